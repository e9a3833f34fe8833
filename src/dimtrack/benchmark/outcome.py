"""The papers' rates, which score each clip as one map: scores on targets and on background."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from dimtrack.benchmark.clip_run import ClipRun
from dimtrack.benchmark.method import InvalidPredictionError
from dimtrack.metrics.masks import Regions
from dimtrack.metrics.points import is_within_radius, masks_of
from dimtrack.metrics.profiles import auc, detection_rate

SIDE_LOBES = 10  # pixels from a still target, up to which a score is not counted as false
ROC_POINTS, RESAMPLES = 100, 100


@dataclass(frozen=True, eq=False)
class Outcome:
    """Scores that a threshold turns into detections and false alarms; −inf is never either.

    With moving targets an entry is a pixel, on the path or in the background (paper 1). With
    still ones it is a target's best score, or an image's best score away from them (paper 2).
    """

    targets: np.ndarray
    background: np.ndarray
    ranks: np.ndarray  #: how many background pixels score as high as each target
    lsnr_db: np.ndarray  #: of each target, or empty
    marked_targets: np.ndarray  #: the method's own decision on each entry, or empty
    marked_background: np.ndarray

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def detection_rates(self, false_alarms: np.ndarray | list[float]) -> np.ndarray:
        """The fraction of targets found when at most each fraction of the background passes."""
        return detection_rate(*self._label_scores(), np.asarray(false_alarms))

    def auc(self) -> float:
        """The area under `detection_rates`. A tie counts as a miss, so a blank map scores 0."""
        return auc(*self._label_scores(), tie_weight=0)

    def errors(self, false_alarms: list[float]) -> np.ndarray:
        """Bootstrap deviations of the detection rates and, last, of the AUC."""
        generator, estimates = np.random.default_rng(0), []
        for _ in range(RESAMPLES):
            targets, background = (
                generator.choice(scores, len(scores)) for scores in (self.targets, self.background)
            )
            resampled = replace(self, targets=targets, background=background)
            estimates.append([*resampled.detection_rates(false_alarms), resampled.auc()])
        # The bootstrap is sure of a rate of 0 or 1, however few the targets.
        return np.maximum(np.std(estimates, axis=0), 1 / (len(self.targets) + 2))

    def compute_roc(self) -> pd.DataFrame:
        """Return the columns false_alarm, from 0, and detection."""
        count = len(self.background)
        rates = np.r_[0, np.unique(np.geomspace(1, count, ROC_POINTS).round())] / count
        # At a rate of 1 there is no threshold left, and even a blank map would find everything.
        detections = self.detection_rates(np.minimum(rates, 1 - 1 / count))
        return pd.DataFrame({"false_alarm": rates, "detection": detections})

    def summarise(self, false_alarms: list[float]) -> dict[str, float]:
        """Return the columns of the results table."""
        names = [*map(rate_column, false_alarms), "auc"]
        values = [*self.detection_rates(false_alarms), self.auc()]
        row: dict[str, float] = {}
        for name, value, error in zip(names, values, self.errors(false_alarms), strict=True):
            row |= {name: value, f"{name}_std": error}
        if len(self.marked_targets):
            row |= {"own_pd": self.marked_targets.mean(), "own_fa": self.marked_background.mean()}
        return row | {"targets": len(self.targets), "background": len(self.background)}

    def _label_scores(self) -> tuple[np.ndarray, np.ndarray]:
        scores = np.concatenate([self.targets, self.background])
        return scores, np.arange(len(scores)) < len(self.targets)


class Projection:
    """Reduces a prediction to one map: each pixel's maximum, or for still targets its mean."""

    def __init__(self, run: ClipRun, moving: bool) -> None:
        self.run, self.moving = run, moving
        self._total = np.full(run.shape[1:], -np.inf if moving else 0.0)

    def pass_maps(self) -> Iterator[np.ndarray]:
        """Yield the prediction's maps for another metric, and accumulate them on the way."""
        for scores in self.run.prediction.maps:
            if self.run.prediction.score_map is None:
                (np.maximum if self.moving else np.add)(self._total, scores, out=self._total)
            yield scores

    def get_map(self) -> np.ndarray:
        """Return the map, once `pass_maps` is exhausted."""
        prediction = self.run.prediction
        if prediction.score_map is not None:
            return prediction.score_map
        if prediction.points is not None:
            return _draw_scores(prediction.points, self.run.shape[1:])
        return self._total if self.moving else self._total / self.run.shape[0]

    def compute_outcome(self) -> Outcome:
        truth, scores = self.run.clip.truth, self.get_map()
        if self.moving:
            return _score_path(scores, truth, self.run.prediction.mask)
        return _score_still_targets(scores, truth)


def rate_column(false_alarm: float) -> str:
    """The name of the detection rate at a false-alarm rate, which it gives in per cent."""
    return f"pd_fa{100 * false_alarm:g}"


def _draw_scores(points: pd.DataFrame, shape: tuple[int, ...]) -> np.ndarray:
    if not {"x", "y", "score"} <= set(points):
        raise InvalidPredictionError(
            f"a table of points needs the columns x, y and score, not {list(points)}"
        )
    y, x, score = points[["y", "x", "score"]].dropna().to_numpy(float).T
    pixels = np.clip(np.rint([y, x]).T, 0, np.subtract(shape, 1)).astype(int)
    scores = np.full(shape, -np.inf)
    np.maximum.at(scores, tuple(pixels.T), score)
    return scores


def _score_path(scores: np.ndarray, truth: pd.DataFrame, mask: np.ndarray | None) -> Outcome:
    path, background = (region & ~np.isnan(scores) for region in Regions.of(truth, scores.shape))
    ranks = background.sum() - np.searchsorted(np.sort(scores[background]), scores[path])
    marked = (np.empty(0, bool),) * 2 if mask is None else (mask[path], mask[background])
    return Outcome(scores[path], scores[background], ranks, np.empty(0), *marked)


def _score_still_targets(scores: np.ndarray, truth: pd.DataFrame) -> Outcome:
    background, masks, peaks = scores.copy(), masks_of(truth), []
    for row, position in enumerate(truth[["y", "x"]].to_numpy(float)):
        pixels = masks.get(row, position[None])
        first = np.maximum(pixels.min(axis=0).astype(int) - SIDE_LOBES, 0)
        last = np.minimum(pixels.max(axis=0).astype(int) + SIDE_LOBES + 2, scores.shape)
        window = np.s_[first[0] : last[0], first[1] : last[1]]
        distances, _ = KDTree(pixels).query(np.moveaxis(np.mgrid[window], 0, -1))
        peaks.append(scores[window][is_within_radius(distances)].max())
        background[window][distances <= SIDE_LOBES] = -np.inf
    ranks = np.array([np.count_nonzero(background >= peak) for peak in peaks])
    lsnr_db, empty = np.array(truth.get("lsnr_db", ())), np.empty(0, bool)
    return Outcome(np.array(peaks), np.array([background.max()]), ranks, lsnr_db, empty, empty)
