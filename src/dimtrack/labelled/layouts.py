"""Finding the recordings in a directory, in whichever of the known layouts it is."""

import configparser
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from natsort import natsorted

from dimtrack.errors import InputError
from dimtrack.io.folders import without_sidecars
from dimtrack.labelled.frames import FrameIndex, has_frames, is_recording
from dimtrack.labelled.masks import MaskLabels
from dimtrack.labelled.recording import (
    CENTRE_DIRECTORY,
    FRAME_DIRECTORIES,
    MASK_DIRECTORIES,
    SPLITS,
    Recording,
)
from dimtrack.labelled.single_frames import are_independent_images, find_single_frames
from dimtrack.labelled.split_lists import find_lists
from dimtrack.labelled.tables import (
    TableLabels,
    parse_daub_labels,
    parse_mot_labels,
    parse_truth_csv,
)

TRUTH = ".truth.csv"


def find_recordings(root: Path) -> list[Recording]:
    """Return the recordings in `root` and in its train, val and test directories."""
    root = root.resolve() if root.name in ("", "..") else root
    if recordings := _find_image_set(root):
        return recordings
    if recording := _find_labelled_recording(root):
        return [recording]
    if not root.is_dir():
        raise InputError(f"{root} has no {recording_name(root)}{TRUTH} beside it")
    recordings = list(_list_recordings(root))
    for split in SPLITS:
        if (root / split).is_dir() and not truth_beside(root / split):
            members = _find_image_set(root / split, True) or _list_recordings(root / split)
            recordings += (replace(member, key=f"{split}/{member.key}") for member in members)
    return recordings


def find_mask_recordings(root: Path) -> list[Recording]:
    """Return a recording for each directory of masks under `root`; the masks are its frames."""
    directories = []
    for parent, names, _ in root.walk(follow_symlinks=True):
        names[:] = [name for name in names if name[0] != "." and name != CENTRE_DIRECTORY]
        if has_frames(parent):
            directories.append(parent)
    if any(directory.name in FRAME_DIRECTORIES for directory in directories):
        return []
    recordings = []
    for directory in natsorted(directories, key=str):
        parts = [part for part in directory.relative_to(root).parts if part not in MASK_DIRECTORIES]
        key, centres = "/".join(parts), _find_centres(directory)
        if not parts and (find_lists(root) or are_independent_images(directory)):
            recordings += find_single_frames(directory, directory, centres)
        else:
            recordings.append(_create_mask_recording(key or root.name, directory, directory))
    return recordings


def recording_name(path: Path) -> str:
    """A directory's name, or a file's without its suffix, which may be .fits.gz or .ome.tif."""
    if path.is_dir():
        return path.name
    stem = path.stem if path.suffix.lower() not in (".gz", ".fz") else Path(path.stem).stem
    return stem.removesuffix(".ome")


def truth_beside(recording: Path) -> Path | None:
    """A recording's NAME.truth.csv, or the truth.csv within a directory of frames."""
    names = (recording_name(recording), recording.stem, recording.name)
    paths = [*(recording.with_name(name + TRUTH) for name in names), recording / TRUTH[1:]]
    return next(filter(Path.is_file, paths), None)


def _find_image_set(directory: Path, is_split: bool = False) -> list[Recording]:
    """Return the one-frame recordings in images/ and masks/, unless those are one sequence."""
    images = _find_child(directory, FRAME_DIRECTORIES)
    masks = _find_child(directory, MASK_DIRECTORIES)
    if not (images and masks) or truth_beside(directory):
        return []
    if is_split or find_lists(directory) or are_independent_images(images):
        return find_single_frames(images, masks, _find_centres(masks))
    return []


def _list_recordings(directory: Path) -> Iterator[Recording]:
    paths = _list_visible(directory)
    skipped_names = set(SPLITS)
    if (directory / "images").is_dir():  # IRDST and IRSatVideo-LEO
        skipped_names |= {"images", "masks", CENTRE_DIRECTORY}
        for images in filter(has_frames, _list_visible(directory / "images")):
            masks = directory / "masks" / images.name
            if images.name in SPLITS and has_frames(masks):
                yield from find_single_frames(images, masks, None, f"{images.name}/")
            elif masks.is_dir():
                yield _create_mask_recording(images.name, images, masks)
            else:
                yield Recording(images.name, FrameIndex(images))
    owners: dict[Path, Path] = {}
    for path in without_sidecars(paths):
        if path.name in skipped_names and not truth_beside(path):
            continue
        if recording := _find_labelled_recording(path):
            if (truth := truth_beside(path)) and owners.setdefault(truth, path) != path:
                raise InputError(f"{truth} could belong to {owners[truth].name} or to {path.name}")
            yield recording
        elif has_frames(images := _find_child(path, FRAME_DIRECTORIES) or path) or is_recording(
            path
        ):
            yield Recording(recording_name(path), FrameIndex(images))
    if orphans := [path for path in paths if path.name.endswith(TRUTH) and path not in owners]:
        name = orphans[0].name.removesuffix(TRUTH)
        raise InputError(f"{orphans[0]} needs a recording {name}.* or a directory {name} beside it")


def _find_labelled_recording(path: Path) -> Recording | None:
    images = _find_child(path, FRAME_DIRECTORIES) or path
    if not (has_frames(images) or is_recording(path)):
        return None
    name, frames = recording_name(path), FrameIndex(images)
    if file := truth_beside(path):
        return Recording(name, frames, TableLabels(file, parse_truth_csv), (file,))
    if not path.is_dir():
        return None
    if masks := _find_child(path, MASK_DIRECTORIES):  # NUDT-MIRSDT and SatVideoIRSDT
        return _create_mask_recording(name, images, masks)
    if file := next(filter(Path.is_file, (path / "gt" / "gt.txt", path / "gt.txt")), None):
        fps = _read_mot_frame_rate(path / "seqinfo.ini")
        return Recording(name, frames, TableLabels(file, parse_mot_labels, 1), (file,), fps)
    if (file := path.with_name("data_label") / f"{path.name}.txt").is_file():
        return Recording(name, frames, TableLabels(file, parse_daub_labels, 0), (file,))
    return None


def _create_mask_recording(key: str, images: Path, masks: Path) -> Recording:
    centres = _find_centres(masks)
    paths = (masks, centres) if centres else (masks,)
    return Recording(key, FrameIndex(images), MaskLabels(masks, centres), paths)


def _find_centres(masks: Path) -> Path | None:
    """Return the masks_centroid counterpart of NAME/masks or masks/NAME, if it has images."""
    if masks.name == "masks":
        return _find_child(masks.parent, (CENTRE_DIRECTORY,))
    if masks.parent.name == "masks":
        return _find_child(masks.parent.with_name(CENTRE_DIRECTORY), (masks.name,))
    return None


def _read_mot_frame_rate(path: Path) -> float | None:
    settings = configparser.ConfigParser(interpolation=None)
    try:
        settings.read(path, "utf-8-sig")
        return settings.getfloat("Sequence", "frameRate", fallback=0) or None
    except (configparser.Error, ValueError) as error:
        raise InputError(f"{path} can't be read: {error}") from None


def _list_visible(directory: Path) -> list[Path]:
    return natsorted((path for path in directory.iterdir() if path.name[0] != "."), key=str)


def _find_child(directory: Path, names: tuple[str, ...]) -> Path | None:
    return next((directory / name for name in names if has_frames(directory / name)), None)
