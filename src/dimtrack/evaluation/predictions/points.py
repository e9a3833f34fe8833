"""Points and tracks: the points.csv of results, or any table with frame, x and y."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dimtrack.errors import InputError
from dimtrack.evaluation.predictions.source import Assignment, Boxes, ClipPredictions
from dimtrack.evaluation.predictions.tree import GENERIC_NAMES, Directory, NameTree
from dimtrack.io.destination import SUPERSEDED
from dimtrack.io.results import read_summary
from dimtrack.labelled import Clip, Clips
from dimtrack.labelled.names import strip_suffix
from dimtrack.labelled.sheets import read_sheet
from dimtrack.metrics.points import in_every_frame, rows_by_frame

POINTS_FILE = "points.csv"


class PointSource:
    """Tables of points, each named after the recording in its summary or else after its path."""

    kind, is_sparse = "points", False

    def __init__(self, root: Path, files: list[Path]) -> None:
        self._files: dict[Directory, Path] = {}
        root_name = root.resolve().name if root.is_dir() else root.stem
        for file in files:
            directory = _get_recording_path(file)
            if root in (file, file.parent):
                names = [name for name in directory if name not in GENERIC_NAMES]
                root_name, directory = names[-1] if names else root_name, ()
            else:
                directory = directory or (file.parent.name,)
            if (other := self._files.setdefault(directory, file)) != file:
                raise InputError(f"{other} and {file} are results for the same recording")
        self._tree = NameTree({directory: [] for directory in self._files}, root_name)

    def list_files(self) -> list[Path]:
        return list(self._files.values())

    def assign_to_clips(self, clips: Clips, split: str | None) -> Assignment:
        locations = self._tree.locate_clips(clips, split)
        files = {clip: self._files[location.directory] for clip, location in locations.items()}
        unused_files = set(self._files.values()).difference(files.values())
        by_clip = {clip: _match_table(clip, file) for clip, file in files.items()}
        return Assignment(by_clip, sorted(map(str, unused_files)))


def find_point_files(path: Path) -> list[Path]:
    """Return `path` if it is a CSV file, or the points.csv in it and in its directories."""
    if not path.is_dir():
        return [path] if path.suffix.lower() == ".csv" else []
    files = [*path.glob(POINTS_FILE), *path.glob(f"[!.]*/{POINTS_FILE}")]
    return sorted(file for file in files if file.parent.name != SUPERSEDED)


def _read_input_summary(file: Path) -> dict[str, Any]:
    """Return what `detect` recorded of its input, if `file` is one of its results."""
    return read_summary(file.parent).get("input", {}) if file.name == POINTS_FILE else {}


def _get_recording_path(file: Path) -> Directory:
    if not (names := _read_input_summary(file).get("files")):
        return ()
    first = Path(str(names[0]))
    return (*first.parent.parts, *[strip_suffix(first.name)] * (len(names) == 1))


def _match_table(clip: Clip, file: Path) -> ClipPredictions:
    searched_frames = frames = range(len(clip.list_frame_names()))
    match _read_input_summary(file):
        case {"origin": {"frame": int(start)}, "shape": [int(count), _, _]}:
            searched_frames = range(start, start + count)
    points = _read_points(file)
    is_outside = ~points["frame"].between(0, len(frames) - 1)
    unknown_names = [f"{file}, frame {frame:g}" for frame in points["frame"][is_outside].unique()]

    def read_points(requested_frames: Sequence[int]) -> Iterator[Boxes]:
        filled = in_every_frame(_read_points(file), frames)
        positions, rows = filled[["x", "y"]].to_numpy(float), rows_by_frame(filled["frame"])
        for frame in requested_frames:
            centres = positions[rows.get(frame, [])]
            yield Boxes(np.hstack([centres - 0.5, centres + 0.5]), np.ones(len(centres)))

    return ClipPredictions(searched_frames, read_points, unknown_names)


def _read_points(file: Path) -> pd.DataFrame:
    points = read_sheet(file, ("frame", "x", "y"), texts=("track",)).dropna()
    return points.mask(points == "")
