"""`open_labelled`: a data set's clips, by its official splits."""

import errno
import os
from collections import Counter
from pathlib import Path

from dimtrack.errors import InputError
from dimtrack.io.options import abridge
from dimtrack.labelled.boxes import find_box_recordings
from dimtrack.labelled.clip import Clips
from dimtrack.labelled.coco import find_box_files
from dimtrack.labelled.layouts import TRUTH, find_mask_recordings, find_recordings
from dimtrack.labelled.overlap import Member, check_overlap
from dimtrack.labelled.recording import SPLITS, Recording
from dimtrack.labelled.splits import Split, list_splits, resolve_splits


class LayoutError(InputError):
    """A path that holds no labels in any known layout."""


class MissingClipsError(InputError):
    """A split lists clips that the data set lacks."""


def open_labelled(folder: str | os.PathLike[str], split: str | None = None) -> Clips:
    """Open a labelled data set without reading its frames or masks.

    Parameters
    ----------
    folder
        Recordings or directories of frames, each beside ``NAME.truth.csv``; a data set in the
        layout of NUDT-MIRSDT, IRDST, IRSatVideo-LEO, SatVideoIRSDT, SIRST, DAUB, COCO or
        MOTChallenge; one such clip; or a COCO file.
    split
        "train", "val" or "test", for the clips and frames that the data set lists so. By default,
        all. Overlap between the training split and a held-out one raises `InputError`.

    Returns
    -------
    list of Clip
        Each with ``.name``, ``.frames``, ``.truth`` and ``.get_scored_frames()``. The list's
        ``.left_out`` gives the name of every other recording in the data set, with the reason.
    """
    return _open_clips(folder, split)


def open_labels(path: Path, split: str | None = None, prefer_boxes: bool = False) -> Clips:
    """Open what `open_labelled` does, or else a tree of mask images, which serve as the frames.

    With `prefer_boxes`, a data set's COCO files take precedence over its other labels.
    """
    return _open_clips(path, split, allow_masks_only=True, prefer_boxes=prefer_boxes)


def is_labelled(path: Path) -> bool:
    """Return whether `path` has labels in a layout that `open_labelled` reads."""
    try:
        return bool(open_labelled(path))
    except LayoutError:
        return False


def official_splits(folder: str | os.PathLike[str]) -> list[str]:
    """Those of "train", "val" and "test" that the data set defines."""
    return list_splits(Path(folder).expanduser().absolute())


def select_default_split(splits: list[str]) -> str | None:
    """Return the one of `splits` that is scored by default: test, or else val; None means all."""
    return next((name for name in ("test", "val") if name in splits), None)


def _open_clips(
    path: str | os.PathLike[str],
    split: str | None,
    allow_masks_only: bool = False,
    prefer_boxes: bool = False,
) -> Clips:
    root = Path(path).expanduser().absolute()
    if not root.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    box_files = find_box_files(root)
    recordings = [] if box_files == [root] else find_recordings(root)
    box_splits = None
    if box_files and (prefer_boxes or not _has_labels(recordings)):
        box_recordings, members = find_box_recordings(_get_image_root(root), box_files, split)
        recordings = box_recordings or recordings
        box_splits = {name: Split(root, members[name]) for name in members}
    if allow_masks_only and root.is_dir() and not _has_labels(recordings):
        recordings = find_mask_recordings(root)
    if not _has_labels(recordings):
        raise LayoutError(
            f"{path} has no file NAME{TRUTH}, and is not laid out as NUDT-MIRSDT, IRDST, "
            "SatVideoIRSDT, SIRST, DAUB, COCO or MOTChallenge"
        )
    if split is None:
        return _create_clips(recordings, dict.fromkeys(recordings), split)
    definitions = box_splits or resolve_splits(root, recordings)
    if split not in definitions:
        names = ", ".join(name for name in SPLITS if name in definitions) or "none"
        raise InputError(f"{root} has no {split!r} split; it has {names}")
    _check_split(root, definitions, split)
    if not (clips := _create_clips(recordings, definitions[split].members, split)):
        raise MissingClipsError(f"the {split} split of {path} has no labelled clips")
    return clips


def _check_split(root: Path, definitions: dict[str, Split], name: str) -> None:
    # Scores on a part of a split would pass for the published ones.
    if missing := definitions[name].missing_names:
        raise MissingClipsError(
            f"{definitions[name].origin} lists {abridge(missing)}, which {root} lacks"
        )
    members = {
        key: [Member(r.key, r.frames.path, names) for r, names in split.members.items()]
        for key, split in definitions.items()
    }
    for held_out in ("test", "val"):
        if name in ("train", held_out) and "train" in members and held_out in members:
            check_overlap(members["train"], members[held_out], held_out)


def _create_clips(
    recordings: list[Recording], members: dict[Recording, set[str] | None], split: str | None
) -> Clips:
    # A name needs its split's directory only if another split has the same name.
    counts = Counter(_remove_split_prefix(recording.key) for recording in members)
    clips = Clips()
    for recording in recordings:
        if recording not in members:
            clips.left_out[recording.key] = f"it is not in the {split} split"
        elif recording.labels is None:
            clips.left_out[recording.key] = "it has no labels"
        else:
            name, frame_names = _remove_split_prefix(recording.key), members[recording]
            name = name if counts[name] == 1 else recording.key
            clips.append(recording.create_clip(name, frame_names))
    return clips


def _remove_split_prefix(key: str) -> str:
    prefix, _, name = key.partition("/")
    return name if name and prefix in SPLITS else key


def _has_labels(recordings: list[Recording]) -> bool:
    return any(recording.labels for recording in recordings)


def _get_image_root(path: Path) -> Path:
    """Return the data set's directory, if `path` is one of its label files."""
    if path.is_dir():
        return path
    return path.parent.parent if path.parent.name in ("annotations", "json") else path.parent
