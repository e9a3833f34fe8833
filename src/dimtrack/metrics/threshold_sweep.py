"""Hits and detections at every threshold, for the threshold with the best F1 and for curves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from dimtrack.metrics.blobs import find_blobs
from dimtrack.metrics.levels import threshold_of, to_levels
from dimtrack.metrics.points import Pairs, candidate_pairs, is_hit

# A frame's candidates come from at most this fraction of its pixels, and are at most so many.
MAX_MARKED_FRACTION, MAX_CANDIDATES = 0.02, 100
CANDIDATE_COLUMNS = ["frame", "x", "y", "peak", "saddle", "floor"]
SEARCH_STEPS, CURVE_POINTS = 48, 100


def find_candidates(frame: int, scores: np.ndarray, label_count: int) -> np.ndarray:
    """Return the highest peaks of one map, as rows of `CANDIDATE_COLUMNS`."""
    count = min(max(int(MAX_MARKED_FRACTION * scores.size), MAX_CANDIDATES), scores.size - 1)
    floor = np.partition(scores.ravel(), -count - 1)[-count - 1]
    if floor > scores.min():  # so that a flat top is not cut off
        floor = np.nextafter(floor, scores.dtype.type(-np.inf))
    blobs = find_blobs(scores, floor)[: MAX_CANDIDATES + 4 * label_count]
    blobs[blobs[:, 3] == floor, 3] = -np.inf  # where they would join lower down is unknown
    return np.c_[np.full(len(blobs), frame), blobs, np.full(len(blobs), floor)]


@dataclass(frozen=True, eq=False)
class ThresholdSweep:
    """Candidates that are detections at the thresholds from their saddle to below their peak."""

    peaks: np.ndarray
    saddles: np.ndarray
    floors: np.ndarray  #: the distinct scores below which no candidates were searched
    pairs: Pairs
    label_count: int

    @classmethod
    def from_candidates(cls, candidates: pd.DataFrame, truth: pd.DataFrame) -> Self:
        peaks, saddles, floors = (candidates[key].to_numpy(float) for key in CANDIDATE_COLUMNS[3:])
        pairs = candidate_pairs(candidates, truth)
        return cls(peaks.copy(), saddles.copy(), np.unique(floors), pairs, len(truth))

    @classmethod
    def concatenate(cls, sweeps: list[Self]) -> Self:
        """Pool the sweeps of several clips."""
        pairs, candidate_count, label_count = [], 0, 0
        for sweep in sweeps:
            detection, label, distance = sweep.pairs
            pairs.append((detection + candidate_count, label + label_count, distance))
            candidate_count += len(sweep.peaks)
            label_count += sweep.label_count
        arrays = zip(*((sweep.peaks, sweep.saddles, sweep.floors) for sweep in sweeps), strict=True)
        peaks, saddles, floors = map(np.concatenate, arrays)
        pooled_pairs = Pairs(*map(np.concatenate, zip(*pairs, strict=True)))
        return cls(peaks, saddles, floors, pooled_pairs, label_count)

    def count_detections(self, threshold: float) -> tuple[int, int]:
        """Return the number of hits, and of all detections, above `threshold`."""
        is_detection = (self.saddles <= threshold) & (threshold < self.peaks)
        pairs = Pairs(*(column[is_detection[self.pairs.detection]] for column in self.pairs))
        return int(is_hit(pairs, len(is_detection)).sum()), int(is_detection.sum())

    def find_best_threshold(self) -> float:
        """Return the threshold with the best F1, by a coarse search and then finer ones."""
        thresholds = self._list_thresholds()
        if not len(thresholds):
            return float(self.peaks.max(initial=self.floors.max(initial=0)))
        while True:
            tried = spread_indices(len(thresholds), SEARCH_STEPS)
            hits, detections = np.transpose([self.count_detections(t) for t in thresholds[tried]])
            best = int(np.argmax(hits / (self.label_count + detections)))
            if len(tried) == len(thresholds):
                return float(thresholds[best])
            first, last = tried[max(best - 1, 0)], tried[min(best + 1, len(tried) - 1)]
            thresholds = thresholds[first : last + 1]

    def compute_precision_recall(self) -> pd.DataFrame:
        """Return the threshold, recall and precision of the points that no other one beats."""
        thresholds = self._list_thresholds()
        thresholds = thresholds[spread_indices(len(thresholds), CURVE_POINTS)]
        counts = np.reshape([self.count_detections(t) for t in thresholds], (-1, 2))
        recall, precision = counts[:, 0] / self.label_count, counts[:, 0] / counts[:, 1].clip(1)
        curve = pd.DataFrame({"threshold": thresholds, "recall": recall, "precision": precision})
        curve = curve.sort_values(["recall", "precision"], ascending=False)
        return curve[curve["precision"] > curve["precision"].cummax().shift(fill_value=0)][::-1]

    def _list_thresholds(self) -> np.ndarray:
        """Return ascending thresholds just below the peak and the saddle of each possible hit.

        Each is about 0.05% lower, or less where that would pass another candidate's score.
        """
        rows = self.pairs.detection
        scores = np.setdiff1d(np.r_[self.peaks[rows], self.saddles[rows]], -np.inf)
        events = np.unique(np.r_[self.peaks, self.saddles, self.floors, -np.inf])
        next_lower = events[np.searchsorted(events, scores) - 1]
        return np.unique(np.maximum(threshold_of(to_levels(scores) - 1), next_lower))


def spread_indices(length: int, count: int) -> np.ndarray:
    """Return up to `count` evenly spaced indices below `length`, with the first and the last."""
    return np.linspace(0, length - 1, min(count, length)).round().astype(int)
