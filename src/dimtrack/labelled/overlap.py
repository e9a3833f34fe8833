"""Rejecting data that is both trained on and held out."""

import filecmp
import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from pathlib import Path
from typing import NamedTuple

from dimtrack.errors import InputError
from dimtrack.io.options import abridge
from dimtrack.labelled.clip import Clip
from dimtrack.labelled.frames import is_recording
from dimtrack.labelled.names import strip_suffix

SAMPLE_BYTES = 2**16

type FileId = tuple[int, int]
type MemberFiles = tuple[Member, list[FrameFile]]


class OverlapError(InputError):
    """Data that is both trained on and held out."""


class Member(NamedTuple):
    """A recording's name and path, and the names of its frames in a split; None for all."""

    name: str
    path: Path
    frame_names: Set[str] | None = None


class FrameFile(NamedTuple):
    path: str
    file_id: FileId
    size: int


def check_overlap(training: Iterable[Member], held_out: Iterable[Member], split: str) -> None:
    """Raise `OverlapError` if a recording or frame is in both, under any name or through any link.

    Separate files with equal bytes only give a warning, since a data set may repeat an image.
    """
    training, held_out = list(training), list(held_out)
    training_files = [(member, _list_files(member)) for member in training]
    held_out_files = [(member, _list_files(member)) for member in held_out]
    training_links = _index_unique_files(training_files)
    overlaps = list(_find_shared_recordings(training, held_out)) or [
        f"{path} (the same file as {training_links[file_id]})"
        for file_id, path in _index_unique_files(held_out_files).items()
        if file_id in training_links
    ]
    if overlaps:
        raise OverlapError(
            f"the train and {split} splits overlap: both have {abridge(overlaps, 6)}"
        )
    if copies := list(_find_copies(training_files, held_out_files)):
        warnings.warn(
            f"the train and {split} splits overlap in content: {abridge(copies, 6)}", stacklevel=2
        )


def check_clip_overlap(training: Iterable[Clip], held_out: Iterable[Clip], split: str) -> None:
    """Apply `check_overlap` to those of the clips that are from `open_labelled`."""
    training_members, held_out_members = (
        [
            Member(clip.name, index.path, index.split_names)
            for clip in clips
            if (index := clip.frame_index)
        ]
        for clips in (training, held_out)
    )
    check_overlap(training_members, held_out_members, split)


def _find_shared_recordings(training: list[Member], held_out: list[Member]) -> Iterator[str]:
    members = defaultdict(list)
    for member in training:
        members[_get_file_id(member.path)].append(member)
    for member in held_out:
        for other in members.get(_get_file_id(member.path), ()):
            alias = f" (also named {other.name})" if other.name != member.name else ""
            if member.frame_names is None or other.frame_names is None:
                yield member.name + alias
            else:
                shared_names = sorted(member.frame_names & other.frame_names)
                yield from (f"{member.name}/{name}{alias}" for name in shared_names)


def _get_file_id(path: Path) -> FileId | Path:
    if not path.exists():
        return path
    status = path.stat()
    return status.st_dev, status.st_ino


def _list_files(member: Member) -> list[FrameFile]:
    """Return the files of the member's frames in the split, sorted by path."""
    if member.path.is_dir():
        with os.scandir(member.path) as entries:
            paths = [
                entry.path
                for entry in entries
                if is_recording(entry)
                and (member.frame_names is None or strip_suffix(entry.name) in member.frame_names)
            ]
    else:
        is_whole = member.frame_names is None or member.frame_names == {
            strip_suffix(member.path.name)
        }
        paths = [str(member.path)] * is_whole
    files = []
    for path in sorted(paths):
        try:
            status = os.stat(path)  # noqa: PTH116
        except FileNotFoundError:  # a broken link is reported when its frame is read
            continue
        files.append(FrameFile(path, (status.st_dev, status.st_ino), status.st_size))
    return files


def _index_unique_files(members: list[MemberFiles]) -> dict[FileId, str]:
    """Return the paths by file id, without files that a split repeats, such as a blank frame."""
    files = [file for _, files in members for file in files]
    counts = Counter(file.file_id for file in files)
    return {file.file_id: file.path for file in files if counts[file.file_id] == 1}


def _find_copies(training: list[MemberFiles], held_out: list[MemberFiles]) -> Iterator[str]:
    """Yield the held-out recordings whose file sizes and last file equal a training one's."""
    candidates = defaultdict(list)
    for member, files in training:
        if files:
            candidates[tuple(file.size for file in files)].append(
                (member.name, Path(files[-1].path))
            )
    samples: dict[tuple[int, ...], dict[int, tuple[str, Path]]] = {}
    for member, files in held_out:
        if (sizes := tuple(file.size for file in files)) not in candidates:
            continue
        if sizes not in samples:
            samples[sizes] = {_hash_sample(path): (name, path) for name, path in candidates[sizes]}
        last_file = Path(files[-1].path)
        match = samples[sizes].get(_hash_sample(last_file))
        if match and filecmp.cmp(last_file, match[1], shallow=False):
            yield f"{member.name} is a copy of {match[0]}"


def _hash_sample(file: Path) -> int:
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - SAMPLE_BYTES, 0) // 2)
        return hash(stream.read(SAMPLE_BYTES))
