"""Which recordings a command's paths stand for, and a folder name for each."""

import re
from collections import Counter
from itertools import groupby
from pathlib import Path

from dimtrack.errors import InputError
from dimtrack.io.destination import SUPERSEDED
from dimtrack.io.files import family_of
from dimtrack.io.folders import are_single_images, expand, natural_order, without_sidecars
from dimtrack.io.options import ReadOptions
from dimtrack.io.results import BATCH_FILES, printable

Recording = tuple[Path, ...]

RESERVED = (*BATCH_FILES, SUPERSEDED)
LONGEST_NAME_BYTES = 200


def find_recordings(paths: list[Path], options: ReadOptions) -> list[Recording]:
    """Group paths into recordings: single images belong together, and movies stand alone."""
    paths = without_sidecars(list({path.resolve(): path for path in paths}.values()))
    if options.join:
        return [_unshuffled(paths)]
    recordings: list[Recording] = []
    for _, run in groupby(paths, lambda path: (path.parent, family_of(path), path.is_file())):
        files = list(run)
        if not files[0].is_file():
            recordings += [found for path in files for found in _within(path, options)]
        elif len(files) > 1 and are_single_images(files, options):
            recordings.append(_unshuffled(files))
        else:
            recordings += [(file,) for file in files]
    return recordings


def folder_names(recordings: list[Recording]) -> list[str]:
    """A name for each: its stem, with its suffix and parent folders as far as equal names need."""
    spellings = [_spellings(recording) for recording in recordings]
    names = [options.pop(0) for options in spellings]
    while True:
        # Some file systems ignore case.
        counts = Counter(name.casefold() for name in (*names, *RESERVED))
        clashing = [i for i, name in enumerate(names) if counts[name.casefold()] > 1]
        if not clashing:
            return names
        for index in clashing:
            remaining = spellings[index]
            names[index] = remaining.pop(0) if remaining else f"{names[index]}-{index + 1}"


def label_of(recording: Recording) -> str:
    """A recording as the user named it."""
    more = f" to {recording[-1].name}" if len(recording) > 1 else ""
    return printable(f"{recording[0]}{more}")


def _within(path: Path, options: ReadOptions) -> list[Recording]:
    try:
        files = expand(path)
    except InputError, OSError:
        return [(path,)]  # whose search will fail, and name the cause
    # A meteor camera's night also holds its masks, stacks and time lapse.
    summaries = [file for file in files if file.match("FF_*.fits")]
    if summaries and not are_single_images(summaries, options):
        return [(file,) for file in summaries]
    commonest = Counter(map(family_of, files)).most_common(1)[0][0]
    typical = [file for file in files if family_of(file) == commonest]
    is_series = len(typical) > 1 or len(files) == 1
    if is_series and are_single_images(typical, options):
        return [(path,)]
    previews = ("image", "netpbm")
    return [(file,) for file in files if family_of(file) not in previews] or [(path,)]


def _unshuffled(paths: list[Path]) -> Recording:
    """Undo a shell's sorting, which puts part10 before part2; any other order is the user's."""
    names = [str(path) for path in paths]
    alphabetical = names in (sorted(names), sorted(names, key=_as_collated))
    return tuple(natural_order(paths) if alphabetical else paths)


def _as_collated(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()


def _spellings(recording: Recording) -> list[str]:
    path = (recording[0] if len(recording) == 1 else recording[0].parent).absolute()
    stem = path.name if path.is_dir() else path.stem
    parents = path.parts[1:-1]
    longer = ["-".join([*parents[-depth:], path.name]) for depth in range(1, len(parents) + 1)]
    return [_safe(name) for name in (stem, path.name, *longer)]


def _safe(name: str) -> str:
    name = re.sub(r'[\x00-\x1f<>:"\\|?*]', "_", printable(name))
    return name.encode()[-LONGEST_NAME_BYTES:].decode(errors="ignore").strip(". ") or "recording"
