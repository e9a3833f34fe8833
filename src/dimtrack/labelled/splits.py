"""Resolving a data set's splits to recordings, and to frames where a list names frames."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from dimtrack.io.options import abridge
from dimtrack.labelled.checks import warn_about
from dimtrack.labelled.coco import find_box_files, get_split_name, read_box_file
from dimtrack.labelled.names import fold_name, pair_names, strip_suffix
from dimtrack.labelled.recording import FRAME_DIRECTORIES, MASK_DIRECTORIES, SPLITS, Recording
from dimtrack.labelled.split_lists import find_lists, read_entries

#: SSTNet's test set, which later papers on DAUB use too.
DAUB_TEST_NAMES = ("data6", "data11", "data12", "data15", "data18", "data20", "data21")
CONTAINER_DIRECTORIES = frozenset((*FRAME_DIRECTORIES, *MASK_DIRECTORIES, *SPLITS))
SEPARATORS = re.compile(r"[/\\]+")


@dataclass
class Split:
    """The members of one split.

    Attributes
    ----------
    origin
        The file or directory that defines it.
    members
        The names of each recording's frames in it, or None for all of them.
    missing_names
        What it lists but the data set lacks.
    """

    origin: Path
    members: dict[Recording, set[str] | None] = field(default_factory=dict)
    missing_names: list[str] = field(default_factory=list)


def resolve_splits(root: Path, recordings: list[Recording]) -> dict[str, Split]:
    """Return the splits that lists or directories define, or else DAUB's published ones."""
    files = find_lists(root)
    entries = {name: [e for file in files[name] for e in read_entries(file)] for name in files}
    for file in [] if files else find_box_files(root):  # COCO files beside masks
        if (name := get_split_name(file)) and not _is_split_directory(root, name):
            files.setdefault(name, []).append(file)
            entries.setdefault(name, []).extend(entry.file_name for entry in read_box_file(file))
    listed = {
        name: _resolve_entries(
            Split(files[name][0]), entries[name], _index_recordings(name, entries, recordings), root
        )
        for name in entries
    }
    directories = {
        name: _resolve_directory(root, name, recordings, listed)
        for name in SPLITS
        if name not in listed and _is_split_directory(root, name)
    }
    return listed | directories or _resolve_daub_splits(root, recordings)


def list_splits(root: Path) -> list[str]:
    """Return the names of the splits, without reading their lists."""
    names = {*find_lists(root), *map(get_split_name, find_box_files(root))}
    names.update(name for name in SPLITS if _is_split_directory(root, name))
    return [name for name in SPLITS if name in names] or _list_daub_splits(root)


def _is_split_directory(root: Path, name: str) -> bool:
    return (root / name).is_dir() or (root / "images" / name).is_dir()


def _resolve_directory(
    root: Path, name: str, recordings: list[Recording], listed_splits: dict[str, Split]
) -> Split:
    """Return the recordings in the directory `name`, but those that a held-out list takes."""
    held_out = {
        recording
        for split in listed_splits.values()
        for recording, frame_names in split.members.items()
        if name == "train" and frame_names is None
    }
    members = [r for r in recordings if r.key.startswith(f"{name}/") and r not in held_out]
    return Split(root / name, dict.fromkeys(members))


def _list_daub_splits(root: Path) -> list[str]:
    """Return the splits of the published DAUB protocol that `root` has sequences of."""
    names = {file.stem for file in root.glob("data_label/*.txt") if (root / file.stem).is_dir()}
    if names.isdisjoint(DAUB_TEST_NAMES):
        return []
    return ["train", "test"] if names.difference(DAUB_TEST_NAMES) else ["test"]


def _resolve_daub_splits(root: Path, recordings: list[Recording]) -> dict[str, Split]:
    splits = {name: Split(root / "data_label") for name in _list_daub_splits(root)}
    for recording in recordings:
        if (name := "test" if recording.key in DAUB_TEST_NAMES else "train") in splits:
            splits[name].members[recording] = None
    keys = {recording.key for recording in recordings}
    if splits and (missing := [name for name in DAUB_TEST_NAMES if name not in keys]):
        warn_about(root, f"it lacks {abridge(missing)} of DAUB's published test split")
    return splits


def _index_recordings(
    split: str, entries: dict[str, list[str]], recordings: list[Recording]
) -> dict[str, Recording]:
    """Return the recording that each name means in the list of `split`."""
    # SatVideoIRSDT reuses its names in each split's directory, so a name that another split's list
    # has is not looked up in that split's directory. Equal val and test lists are the exception.
    reserved_keys = {
        f"{other}/{entry}"
        for other, other_entries in entries.items()
        if other != split and ("train" in (split, other) or other_entries != entries[split])
        for entry in other_entries
    }
    exact: dict[str, Recording] = {}
    for prefix in (*(f"{other}/" for other in SPLITS if other != split), "", f"{split}/"):
        exact |= {
            recording.key.removeprefix(prefix): recording
            for recording in recordings
            if recording.key.startswith(prefix) and not (prefix and recording.key in reserved_keys)
        }
    folded = defaultdict(list)
    for key, recording in exact.items():
        folded[fold_name(key)].append(recording)
    return {key: matches[0] for key, matches in folded.items() if len(matches) == 1} | exact


def _resolve_entries(
    split: Split, entries: list[str], index: dict[str, Recording], root: Path
) -> Split:
    def find_recording(parts: list[str], position: int, name: str) -> Recording | None:
        has_prefix = position > 0 and parts[position - 1] in SPLITS
        keys = [f"{parts[position - 1]}/{name}", name] if has_prefix else [name]
        return next((index[k] for key in keys for k in (key, fold_name(key)) if k in index), None)

    frame_names: dict[Recording, dict[str, None]] = defaultdict(dict)
    whole_recordings: dict[Recording, None] = {}
    sequences: dict[tuple[str, ...], Recording | None] = {}
    for entry in entries:
        *directories, last = parts = [p for p in SEPARATORS.split(entry) if p not in ("", ".")] or [
            entry
        ]
        if (key := tuple(directories)) not in sequences:
            matches = (find_recording(parts, k, parts[k]) for k in reversed(range(len(key))))
            sequences[key] = next(filter(None, matches), None)
        if sequence := sequences[key]:
            if last in CONTAINER_DIRECTORIES:
                whole_recordings[sequence] = None
            else:
                frame_names[sequence][strip_suffix(last)] = None
            continue
        position = len(directories)
        recording = find_recording(parts, position, last)
        recording = recording or find_recording(parts, position, strip_suffix(last))
        # In "45/1", 1 is a frame of a missing sequence, even if there is a sequence 1.
        may_be_frame = directories and directories[-1] not in (*CONTAINER_DIRECTORIES, root.name)
        if recording and not (may_be_frame and recording.frames.path.is_dir()):
            whole_recordings[recording] = None
        else:
            names = [part for part in parts if part not in CONTAINER_DIRECTORIES]
            split.missing_names.append(names[0] if len(names) > 1 and len(parts) < 4 else entry)
    for recording, listed_names in frame_names.items():
        split.members[recording] = _resolve_frames(split, recording, list(listed_names))
    split.members |= whole_recordings
    split.missing_names = list(dict.fromkeys(split.missing_names))
    return split


def _resolve_frames(split: Split, recording: Recording, names: list[str]) -> set[str] | None:
    """Return the frames that `names` mean, or None for all. Unknown ones are added to `split`."""
    frame_names = recording.frames.list_unordered_names()
    indices = pair_names(names, frame_names).indices
    pairs = list(zip(names, indices, strict=True))
    split.missing_names += [f"{recording.key}/{name}" for name, index in pairs if index is None]
    members = {frame_names[index] for index in indices if index is not None}
    return None if len(members) == len(frame_names) else members
