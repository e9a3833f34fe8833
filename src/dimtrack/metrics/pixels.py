"""Labels with a marked pixel, and false marked pixels, at every threshold of a score map."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dimtrack.jit import kernel
from dimtrack.metrics.levels import LEVELS, ZERO
from dimtrack.metrics.points import is_on_label, label_reach, masks_of, rows_by_frame

PIXEL_RULES = ("label", "deeppro")
DEEPPRO_HIT, DEEPPRO_CLEAR = 1, 4  # pixels round a label: a 3 × 3 and a 9 × 9


class PixelCounts(NamedTuple):
    """The levels that occur, and the number of targets and of false pixels at each."""

    levels: np.ndarray
    targets: np.ndarray
    false_pixels: np.ndarray

    def above(self, level: int = ZERO) -> dict[str, int]:
        """Count with the levels above `level` marked; by default, logits above 0."""
        is_marked = self.levels > level
        return {
            "marked_labels": int(self.targets[is_marked].sum()),
            "map_labels": int(self.targets.sum()),
            "false_pixels": int(self.false_pixels[is_marked].sum()),
        }


class PixelCounter:
    """Counts a clip's targets and false pixels by their level, frame by frame.

    Under the rule "label", a label is marked by any pixel that a detection could hit it from, and
    every other pixel is false. Under "deeppro", it is marked within 3 × 3 of its pixels, or of its
    centre if that is given, and a pixel is false outside 9 × 9; where a data set marks centres, a
    region without one is no target.
    """

    def __init__(self, truth: pd.DataFrame, shape: tuple[int, ...], rule: str) -> None:
        self._shape, self._rows = shape, rows_by_frame(truth["frame"])
        zones = _deeppro_zones(truth) if rule == "deeppro" else _label_zones(truth)
        self._zones = [(self._inside(hit), self._inside(clear)) for hit, clear in zones]
        self._is_target = [len(hit) > 0 for hit, _ in zones]
        self._histograms = np.zeros((2, LEVELS), np.int64)

    def add(self, frame: int, levels: np.ndarray) -> None:
        levels = levels.ravel()
        is_false = np.ones(levels.size, bool)
        for row in self._rows.get(frame, ()):
            if self._is_target[row]:
                hit, clear = self._zones[row]
                self._histograms[0, levels[hit].max(initial=0)] += 1
                is_false[clear] = False
        _tally(levels, is_false, self._histograms[1])

    def counts(self) -> PixelCounts:
        levels = np.flatnonzero(self._histograms.any(axis=0))
        return PixelCounts(levels, *self._histograms[:, levels])

    def _inside(self, pixels: np.ndarray) -> np.ndarray:
        """The flat indices of those (row, column) pixels that lie in the frame."""
        rows, columns = pixels[((pixels >= 0) & (pixels < self._shape)).all(axis=1)].T
        return rows * self._shape[1] + columns


def _centres(truth: pd.DataFrame) -> np.ndarray:
    return np.floor(truth[["y", "x"]].to_numpy(float) + 0.5).astype(int)


def _square(reach: int) -> np.ndarray:
    return np.argwhere(np.ones((2 * reach + 1, 2 * reach + 1))) - reach


def _label_zones(truth: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
    if not len(truth):
        return []
    reaches = np.ceil(label_reach(truth) + 0.5).astype(int)
    squares = {reach: _square(reach) for reach in set(reaches)}
    around = [
        centre + squares[reach] for centre, reach in zip(_centres(truth), reaches, strict=True)
    ]
    label = np.repeat(np.arange(len(truth)), [len(pixels) for pixels in around])
    pixels = np.concatenate(around)
    on = is_on_label(truth, label, pixels[:, 1], pixels[:, 0])
    zones = np.split(pixels[on], np.bincount(label[on])[:-1].cumsum())
    return [(zone, zone) for zone in zones]


def _deeppro_zones(truth: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
    masks, given = (
        masks_of(truth),
        truth.get("centre_given", pd.Series(False, truth.index)).to_numpy(),
    )
    hit, clear = _square(DEEPPRO_HIT), _square(DEEPPRO_CLEAR)
    seeds = [
        masks[row] if row in masks and not given[row] else centre[None]
        for row, centre in enumerate(_centres(truth))
    ]
    for row, pixels in enumerate(truth.get("centre_pixels", ())):
        if isinstance(pixels, np.ndarray):
            seeds[row] = pixels.reshape(-1, 2)
    return [((s[:, None] + hit).reshape(-1, 2), (s[:, None] + clear).reshape(-1, 2)) for s in seeds]


@kernel
def _tally(levels: np.ndarray, is_counted: np.ndarray, steps: np.ndarray) -> None:
    for index, level in enumerate(levels):
        steps[level] += is_counted[index]
