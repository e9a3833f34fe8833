"""Folders, patterns and lists of files as one recording."""

import errno
import glob
import os
import re
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import replace
from pathlib import Path

from natsort import natsorted, ns

from dimtrack.errors import InputError
from dimtrack.io.files import companions, family_of, open_file
from dimtrack.io.joined import ImageSeries, JoinedSequence
from dimtrack.io.options import ReadOptions, abridge
from dimtrack.io.results import result_names
from dimtrack.io.sequence import Sequence

MAYBE_SINGLE = ("image", "netpbm", "tiff", "fits", "xisf", "npy")


def open_paths(paths: list[Path], options: ReadOptions) -> Sequence:
    """Open one file, folder or pattern, or join several in the order given."""
    if len(paths) == 1 and paths[0].is_file():
        return open_file(paths[0], replace(options, join=False))
    files = [file for path in paths for file in _one_series(path, expand(path))]
    if len(files) == 1:
        return open_file(files[0], replace(options, join=False))
    apart = replace(options, join=True)
    first = open_file(files[0], apart)
    if len(first) == 1:
        return ImageSeries(files, first, apart)
    first.close()
    if len(paths) == 1 and not options.join:
        raise InputError(
            f"{paths[0]}: its {len(files)} files hold several frames each; name them to search "
            "each on its own, or read them as one recording with --join (join=True)"
        )
    return JoinedSequence(files, apart)


def expand(path: Path) -> list[Path]:
    """The files that a path stands for, in natural order: frame2 comes before frame10."""
    if path.is_dir():
        return _recordings(path.iterdir(), path)
    if path.exists():
        return [path]
    if not glob.has_magic(str(path)):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if path.parent.is_dir():  # whose own name may hold brackets
        return _recordings(path.parent.glob(path.name), path)
    return _recordings([Path(name) for name in glob.glob(str(path), recursive=True)], path)  # noqa: PTH207


def source_files(paths: list[Path]) -> list[Path]:
    """Every file whose bytes go into a recording, with those that its files refer to."""
    files = [file for path in paths for file in expand(path)]
    return list(dict.fromkeys([*files, *(other for file in files for other in companions(file))]))


def holds_frames(folder: Path, inputs: Iterable[Path], besides: Container[str]) -> bool:
    """Whether `folder`, less the names `besides`, is a recording with a file for each frame.

    It is if its files are one numbered series of single images, or if several are being read.
    """
    try:
        files = [file for file in _recordings(folder.iterdir(), folder) if file.name not in besides]
    except InputError, OSError:
        return False
    if len({(_letters(file), family_of(file)) for file in files}) > 1:
        here = {parent for parent in {file.parent for file in inputs} if parent.samefile(folder)}
        files = [file for file in inputs if file.parent in here and family_of(file)]
        if len(files) < 3:  # a single image, and perhaps its mask
            return False
    return len(files) > 1 and are_single_images(files, ReadOptions())


def are_single_images(files: list[Path], options: ReadOptions) -> bool:
    """Whether these files hold a frame each, to judge by one of them."""
    if family_of(files[0]) not in MAYBE_SINGLE:
        return False
    for file in (files[len(files) // 2], files[0], files[-1]):
        try:
            with open_file(file, replace(options, join=True)) as sequence:
                return len(sequence) == 1
        except InputError, OSError:
            continue
    return False


def natural_order(paths: list[Path]) -> list[Path]:
    """Sort by name, comparing runs of digits as numbers.

    High-speed cameras number the frames before the trigger negatively. A dash is such a sign if
    it follows an underscore or if other names lack it, and a mere hyphen otherwise.
    """
    parts = [re.fullmatch(r"(.*?)(-?[0-9]+)", path.stem) for path in paths]
    heads = {(path.parent, part and part[1]) for path, part in zip(paths, parts, strict=True)}
    numbers = [part[2] for part in parts if part]
    if len(heads) == 1 and numbers:
        is_hyphenated = not str(heads.pop()[1]).endswith("_") and all(n[0] == "-" for n in numbers)
        if not is_hyphenated:
            return [path for _, path in sorted(zip(map(int, numbers), paths, strict=True))]
    return natsorted(sorted(paths), key=str, alg=ns.IGNORECASE)


def without_sidecars(files: list[Path]) -> list[Path]:
    """Leave out Photron headers whose pixels are listed too, since the pair is one recording."""
    pixels = {file.with_suffix("") for file in files if file.suffix.lower() == ".mraw"}
    headers = (".cih", ".cihx")
    return [f for f in files if f.suffix.lower() not in headers or f.with_suffix("") not in pixels]


def _recordings(candidates: Iterable[Path], origin: Path) -> list[Path]:
    visible = [path for path in candidates if not path.name.startswith(".")]
    files = without_sidecars([path for path in visible if family_of(path) and not path.is_dir()])
    if not files:
        raise InputError(f"{origin}: no images or recordings found")
    results = {parent: result_names(parent) for parent in {file.parent for file in files}}
    files = [file for file in files if file.name not in results[file.parent]] or files
    # Photron also saves folders of images with a header beside them.
    return natural_order([file for file in files if family_of(file) != "photron"] or files)


def _one_series(folder: Path, files: list[Path]) -> list[Path]:
    """Refuse a folder that mixes series, such as lights with darks, or frames with previews."""
    if not folder.is_dir():
        return files
    kinds = Counter((_letters(file), family_of(file)) for file in files)
    unnumbered = len(kinds) == len(files) and len({family for _, family in kinds}) == 1
    if len(kinds) == 1 or unnumbered:
        return files
    examples = {(_letters(file), family_of(file)): file for file in files}
    patterns = (
        f"{re.sub(r'[0-9].*', '*', examples[kind].stem)}{examples[kind].suffix} ({count})"
        for kind, count in kinds.most_common()
    )
    raise InputError(
        f"{folder}: it holds several series of files; name one with a quoted pattern "
        f"from: {abridge(patterns)}"
    )


def _letters(file: Path) -> str:
    return "".join(filter(str.isalpha, file.stem)).lower()
