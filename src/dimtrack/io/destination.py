"""The one guard that all output passes: whole or not at all, and never at a user's cost."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from dimtrack.errors import InputError
from dimtrack.io.files import family_of
from dimtrack.io.folders import holds_frames
from dimtrack.io.options import abridge
from dimtrack.io.results import SUMMARY, read_json, result_folders, result_names, write_json

WRITTEN = ".dimtrack.json"  # the digests of the files that may be renewed
SUPERSEDED = "superseded"


@dataclass(frozen=True)
class Destination:
    """A folder that a command writes into.

    Attributes
    ----------
    inputs
        The files that the command reads, which nothing may replace or move.
    overwrite
        The user asked for other files of the same names to be replaced.
    renews
        Files that dimtrack wrote here and that nobody has changed are replaced unasked. This suits
        tables that can be made again from runs or results that are kept.
    """

    folder: Path
    inputs: tuple[Path, ...] = ()
    overwrite: bool = False
    renews: bool = False

    def check(self, names: Iterable[str] = ()) -> None:
        """Raise now, before long work, if files of these `names` could not go here."""
        folder, names = self.folder, list(names)
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise NotADirectoryError(f"{existing} is a file, so results can't go into it")
        if not os.access(existing, os.W_OK | os.X_OK):
            raise PermissionError(f"{existing} is not writable")
        taken = [name for name in names if os.path.lexists(folder / name)]
        if folders := [name for name in taken if (folder / name).is_dir()]:
            raise IsADirectoryError(f"{folder / folders[0]} is a folder")
        if read := self.inputs_among([folder / name for name in taken]):
            raise InputError(f"{read[0]} is an input, which is never replaced; write elsewhere")
        strays = [name for name in names if family_of(Path(name)) and name not in taken]
        if strays and holds_frames(folder, self.inputs, read_json(folder / WRITTEN)):
            raise InputError(
                f"{folder} is a folder of frames, and {strays[0]} would count as one of them; "
                f"write to another folder, such as {folder / 'results'}"
            )
        if not self.overwrite and (kept := [name for name in taken if not self._may_renew(name)]):
            raise FileExistsError(
                f"{folder} already holds other results or files ({abridge(kept)}); "
                "write elsewhere, or replace them with --overwrite (overwrite=True)"
            )

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield a hidden folder to write in, whose files move here if the block succeeds."""
        self.check()
        folder, is_new = self.folder, not self.folder.exists()
        staging = (folder.parent if is_new else folder) / f".partial-{uuid.uuid4().hex[:8]}"
        try:
            staging.mkdir(parents=True)
            yield staging
            names = sorted((file.name for file in staging.iterdir()), key=SUMMARY.__eq__)
            self.check(names)
            if self.renews:
                digests = {name: file_digest(staging / name) for name in names}
                write_json(read_json(folder / WRITTEN) | digests, staging / WRITTEN)
                names.insert(0, WRITTEN)
            if is_new and not folder.exists():
                staging.rename(folder)
                return
            if SUMMARY in names:
                if self.overwrite:
                    self.set_aside(result_folders(folder), {folder / name for name in names})
                (folder / SUMMARY).unlink(missing_ok=True)
            for name in names:
                (staging / name).replace(folder / name)
        except OSError as error:
            if error.errno and not error.filename:  # a full disk, which names no file
                error.filename = str(folder)
            raise
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def set_aside(self, folders: Iterable[Path], but: Iterable[Path] = ()) -> None:
        """Move the results in these `folders` to superseded/N, so that none looks current."""
        files = [folder / name for folder in folders for name in result_names(folder)]
        staying = {*but, *self.inputs_among(files)}
        places = (self.folder / SUPERSEDED / str(number) for number in count(1))
        place = next(place for place in places if not os.path.lexists(place))
        for file in files:
            if file not in staying:
                move(file, place / file.relative_to(self.folder))

    def inputs_among(self, paths: list[Path]) -> list[Path]:
        """Those of `paths` that are inputs, under any name or through any link."""
        read = set(map(_identity, self.inputs if paths else ())) - {None}
        return [path for path in paths if _identity(path) in read]

    def _may_renew(self, name: str) -> bool:
        if not (self.renews and (self.folder / name).is_file()):
            return False
        written = read_json(self.folder / WRITTEN)
        if name in written:
            return bool(written[name] == file_digest(self.folder / name))
        return name in result_names(self.folder)


def move(file: Path, to: Path) -> None:
    """Move a file, making the folder that it enters and removing the one that it leaves empty."""
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, to)
    with suppress(OSError):
        file.parent.rmdir()


def file_digest(file: Path) -> str:
    """The SHA-256 of a file's bytes."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        about = path.stat()
    except OSError:
        return None
    return about.st_dev, about.st_ino
