"""Recordings from box labels, whose images are grouped into sequences by their directories."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from natsort import natsorted

from dimtrack.errors import InputError
from dimtrack.io.options import abridge, shape_text
from dimtrack.labelled.checks import check_positions
from dimtrack.labelled.coco import SPLIT_IN_NAME, ImageEntry, get_split_name, read_box_file
from dimtrack.labelled.frames import FrameIndex
from dimtrack.labelled.names import pair_names, strip_suffix
from dimtrack.labelled.recording import FRAME_DIRECTORIES, Recording
from dimtrack.labelled.truth import BOX, restrict_truth, truth_table

type Members = dict[Recording, set[str] | None]


@dataclass(frozen=True)
class BoxLabels:
    """The entries of one recording's images, by frame name, and the file that they are from."""

    path: Path
    entries: dict[str, ImageEntry]

    def get_scored_frames(self, frames: FrameIndex) -> np.ndarray:
        return np.array(list(self._pair_entries(frames)), int)

    def read_truth(self, frames: FrameIndex) -> pd.DataFrame:
        entries = self._pair_entries(frames)
        for entry in entries.values():
            if entry.size not in (None, frames.shape[1:]):
                raise InputError(
                    f"{self.path} gives {entry.file_name} the size {shape_text(entry.size or ())}, "
                    f"but the frames of {frames.path} have {shape_text(frames.shape[1:])}"
                )
        # COCO's origin is the corner of the first pixel, whose centre is (0, 0) here.
        rows = [
            (frame, left + width / 2 - 0.5, top + height / 2 - 0.5, width, height, track_id)
            for frame, entry in entries.items()
            for left, top, width, height, track_id in entry.boxes
        ]
        table = pd.DataFrame(rows, columns=["frame", "x", "y", *BOX, "target"])
        table = table.astype(dict.fromkeys(BOX, float))
        track_ids = table.pop("target")
        if track_ids.notna().all() and not track_ids.eq(-1).any():
            table["target"] = track_ids.astype(str).factorize()[0]
        truth = truth_table(check_positions(table, frames, self.path))
        scored_frames = np.array(list(entries), int)
        has_gaps = frames.split_names is not None or (np.diff(scored_frames) > 1).any()
        return restrict_truth(truth, scored_frames) if has_gaps else truth

    def _pair_entries(self, frames: FrameIndex) -> dict[int, ImageEntry]:
        """Return the entry of each frame in the split that has one, in frame order."""
        names = [n for n in self.entries if frames.split_names is None or n in frames.split_names]
        indices = pair_names(names, frames.list_names()).indices
        if missing := [name for name, index in zip(names, indices, strict=True) if index is None]:
            raise InputError(f"{self.path} lists {abridge(missing)}, which {frames.path} lacks")
        pairs = sorted(
            (index, n) for index, n in zip(indices, names, strict=True) if index is not None
        )
        return {index: self.entries[name] for index, name in pairs}


def find_box_recordings(
    root: Path, files: list[Path], split: str | None
) -> tuple[list[Recording], dict[str, Members]]:
    """Return the recordings that `files` label, and the frames of each in each split.

    An image in several files has the boxes and id that the file of `split` gives it.
    """
    groups: dict[Path, dict[str, ImageEntry]] = defaultdict(dict)
    label_paths: dict[Path, dict[Path, None]] = defaultdict(dict)
    split_names: dict[str, dict[Path, set[str]]] = defaultdict(lambda: defaultdict(set))
    keys: dict[Path, str] = {}
    for file in sorted(files, key=lambda file: get_split_name(file) != split):
        file_split = get_split_name(file)
        for path, key, entries in _group_entries(root, file):
            groups[path] = entries | groups[path]
            label_paths[path][file], keys[path] = None, key
            if file_split:
                split_names[file_split][path].update(entries)
    counts = Counter(keys.values())
    recordings = {
        path: _create_recording(
            keys[path] if counts[keys[path]] == 1 else f"{path.parent.name}/{keys[path]}",
            path,
            groups[path],
            tuple(label_paths[path]),
        )
        for path in natsorted(groups, key=str)
    }
    splits: dict[str, Members] = {
        name: {
            recordings[path]: _omit_if_whole(names, recordings[path])
            for path, names in members.items()
        }
        for name, members in split_names.items()
    }
    return list(recordings.values()), splits


def _omit_if_whole(names: set[str], recording: Recording) -> set[str] | None:
    """Return None, which means all frames, if `names` has every frame of `recording`."""
    return None if names.issuperset(recording.frames.list_unordered_names()) else names


def _group_entries(root: Path, file: Path) -> Iterator[tuple[Path, str, dict[str, ImageEntry]]]:
    """Yield the path, key and entries of each sequence or independent image in `file`."""
    directories: dict[str, dict[str, ImageEntry]] = defaultdict(dict)
    for entry in read_box_file(file):
        directory, name = posixpath.split(entry.file_name.replace("\\", "/"))
        if (known := directories[directory].setdefault(name, entry)) is not entry:
            if entry.id is not None:
                raise InputError(f"{file} lists the image {entry.file_name} twice")
            known.boxes += entry.boxes
    for directory, entries in directories.items():
        path = _locate_directory(root, file, directory, next(iter(entries)))
        parts = [part for part in directory.split("/") if part not in ("", ".", *FRAME_DIRECTORIES)]
        has_prefix = len(parts) > 1 and SPLIT_IN_NAME.fullmatch(parts[-2])
        is_sequence = parts and not SPLIT_IN_NAME.match(parts[-1]) and parts[-1] != root.name
        if is_sequence and len({entry.size for entry in entries.values()} - {None}) <= 1:
            key = "/".join(parts[-2 if has_prefix else -1 :])
            yield path, key, {strip_suffix(name): entry for name, entry in entries.items()}
        else:
            for name, entry in entries.items():
                yield path / name, strip_suffix(name), {strip_suffix(name): entry}


def _locate_directory(root: Path, file: Path, directory: str, image_name: str) -> Path:
    """Return where `directory` is. The labels may give its path on their authors' machine."""
    split = get_split_name(file) or ""
    parts = [part for part in directory.split("/") if part not in ("", ".")]
    bases = [root, file.parent, root / "images", root / split, root / "images" / split]
    bases += [root / f"{split}2017", root / "images" / f"{split}2017", root / split / "images"]
    candidates = [
        base.joinpath(*parts[start:]) for start in range(len(parts) or 1) for base in bases
    ]
    candidates.append(root / directory)
    return next((path for path in candidates if (path / image_name).is_file()), candidates[0])


def _create_recording(
    key: str, path: Path, entries: dict[str, ImageEntry], label_paths: tuple[Path, ...]
) -> Recording:
    frames = FrameIndex(path)
    if not path.exists():  # boxes can be scored without their images
        size = next(iter(entries.values())).size
        frames = replace(frames, declared_names=tuple(natsorted(entries)), declared_size=size)
    image_ids = {name: entry.id for name, entry in entries.items() if entry.id is not None}
    return Recording(
        key, frames, BoxLabels(label_paths[0], entries), label_paths, image_ids=image_ids
    )
