"""Keep a method's maps of chosen frames, for a panel that shows all methods side by side."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from dimtrack.benchmark.clip_scores import ScoredMap
from dimtrack.benchmark.clips import DataSet
from dimtrack.errors import InputError
from dimtrack.labelled import Clip
from dimtrack.metrics.points import candidate_pairs, is_hit
from dimtrack.metrics.regions import find_regions
from dimtrack.metrics.rules.arrays import normalise_map
from dimtrack.report.map_panel import PanelCell

type PanelCells = dict[str, PanelCell]  #: by "CLIP:FRAME"


class PanelCollector:
    """Collects the frames that the setting `panel` chooses.

    That is a number of evenly spaced clips, or a list of "CLIP:FRAME" and "CLIP". A clip alone
    stands for its middle labelled frame. Clips of other data sets are ignored.
    """

    def __init__(self, data: DataSet, choice: int | list[str]) -> None:
        self.cells: PanelCells = {}
        self._frames: dict[str, set[int]] = defaultdict(set)
        clips = {clip.name: clip for clip in data.clips()} if choice else {}
        if isinstance(choice, int):
            names, count = list(clips), min(choice, len(clips))
            choice = [names[(2 * index + 1) * len(names) // (2 * count)] for index in range(count)]
        for entry in choice:
            name, _, frame = entry.rpartition(":")
            if entry in clips:
                self._frames[entry] |= _find_middle_frame(clips[entry])
            elif name in clips:
                if not frame.isdecimal() or int(frame) not in clips[name].get_scored_frames():
                    raise InputError(f"panel: {frame} is not the index of a scored frame of {name}")
                self._frames[name].add(int(frame))

    def add_map(self, scored: ScoredMap) -> None:
        run, scores, scale = scored.run, scored.scores, scored.scale
        source_frame = int(run.source_frames[scored.frame])
        if run.rejection is not None or source_frame not in self._frames.get(run.clip.name, ()):
            return
        labels = run.truth[run.truth["frame"] == scored.frame]
        peaks = find_regions(scores > scale.threshold, scores).peaks
        points = pd.DataFrame(peaks, columns=["x", "y"]).dropna().assign(frame=scored.frame)
        points["is_hit"] = is_hit(candidate_pairs(points, labels), len(points))
        if not scale.is_probability:
            scores = (
                normalise_map(scores) if scale.threshold else scale.convert_to_probability(scores)
            )
        self.cells[f"{run.clip.name}:{source_frame}"] = PanelCell(
            image=_quantise(normalise_map(run.clip.frames[source_frame])),
            scores=_quantise(scores),
            labels=labels[["x", "y"]].to_numpy(float),
            detections=points[["x", "y", "is_hit"]].to_numpy(float),
        )


def write_cells(cells: PanelCells, path: Path) -> None:
    arrays = {
        f"{field}_{index}": array
        for index, cell in enumerate(cells.values())
        for field, array in cell._asdict().items()
    }
    np.savez_compressed(path, allow_pickle=False, names=list(cells), **arrays)


def read_cells(path: Path) -> PanelCells:
    with np.load(path) as arrays:
        return {
            str(name): PanelCell(*(arrays[f"{field}_{index}"] for field in PanelCell._fields))
            for index, name in enumerate(arrays["names"])
        }


def _find_middle_frame(clip: Clip) -> set[int]:
    """Return the middle frame with a label, or frame 0 of a clip that has none."""
    frames = np.unique(clip.truth.get("frame", ()))
    return {int(frames[len(frames) // 2]) if len(frames) else 0}


def _quantise(values: np.ndarray) -> np.ndarray:
    return np.rint(255 * np.nan_to_num(values)).astype(np.uint8)
