"""Score a network's maps of whole frames by all three rules, batch by batch."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from torchmetrics import Metric as TorchMetric

from dimtrack.metrics.frame_labels import POINT_RADIUS
from dimtrack.metrics.regions import tabulate_masks
from dimtrack.metrics.rules import RULES, SCORE_NAMES, RuleCounts, Scorer
from dimtrack.training.segmentation.batch import BatchLabels, unpack_batch

MASK_THRESHOLD = 0.5  # above which a soft mask marks a target


class CountedBatch(NamedTuple):
    """A batch's scored maps, each (frames, rows, columns), and what the rules counted in them."""

    labels: BatchLabels
    positions: np.ndarray  #: rows of each map's sample index and index among that sample's maps
    logits: np.ndarray
    masks: np.ndarray
    scorers: dict[str, Scorer]
    counts: dict[str, RuleCounts]

    @property
    def frame_indices(self) -> np.ndarray:
        return self.labels.frame_indices[*self.positions.T]


def count_batch(batch: Any, logits: np.ndarray, with_curve: bool) -> CountedBatch:
    """Apply each rule to a batch's (N, maps, rows, columns) `logits`."""
    masks = unpack_batch(batch)[1].cpu().numpy()
    is_scored = (masks >= 0).any(axis=(2, 3))
    logits, masks = np.where(masks < 0, -np.inf, logits)[is_scored], masks[is_scored]
    labels = batch[2] if len(batch) > 2 else None
    if not isinstance(labels, BatchLabels):
        indices = np.where(is_scored, is_scored.cumsum().reshape(is_scored.shape) - 1, -1)
        labels = BatchLabels("all", indices, tabulate_masks(masks > MASK_THRESHOLD), POINT_RADIUS)
    options: dict[str, Any] = {"with_curve": with_curve, "point_radius": labels.point_radius}
    scorers = {rule: Scorer(labels.truth, masks.shape[1:], rule, **options) for rule in RULES}
    for frame, scores in zip(labels.frame_indices[is_scored], logits, strict=True):
        for scorer in scorers.values():
            scorer.add_map(int(frame), scores)
    counts = {rule: scorer.get_counts() for rule, scorer in scorers.items()}
    is_target = masks > MASK_THRESHOLD
    return CountedBatch(labels, np.argwhere(is_scored), logits, is_target, scorers, counts)


@dataclass(frozen=True)
class Totals:
    """Each rule's counts, and the sums over frames of the user's metric functions."""

    counts: dict[str, RuleCounts] = field(default_factory=lambda: {r: RuleCounts(r) for r in RULES})
    metric_sums: Counter = field(default_factory=Counter)

    def __add__(self, other: Totals) -> Totals:
        metric_sums = self.metric_sums.copy()
        metric_sums.update(other.metric_sums)  # unlike +, this keeps negative sums
        return Totals({r: self.counts[r] + other.counts[r] for r in RULES}, metric_sums)

    def compute_scores(self, rule: str) -> dict[str, float]:
        """Return `SCORE_NAMES`, with `rule` deciding those that several rules have."""
        scores: dict[str, float] = {}
        for name in (*RULES, rule):
            scores |= self.counts[name].compute_scores()
        return {name: scores[name] for name in SCORE_NAMES}

    def tabulate_rules(self) -> pd.DataFrame:
        """Return a row of scores for each rule."""
        return pd.DataFrame([{"rule": r, **self.counts[r].compute_scores()} for r in RULES])


class Evaluation:
    """Accumulates the built-in scores and the user's `metrics`.

    A metric is a function of one frame's logits and boolean mask, which is averaged over frames;
    or a torchmetrics object, which is updated with probabilities and masks.
    """

    def __init__(self, rule: str, metrics: Mapping[str, Any]) -> None:
        self.rule, self.totals = rule, Totals()
        self._metrics = {name: getattr(one, "metric", one) for name, one in metrics.items()}
        for metric in self._metrics.values():
            if isinstance(metric, TorchMetric):
                metric.reset()
                metric.sync_on_compute = metric._to_sync = True  # each process has a part

    def add_batch(self, batch: CountedBatch) -> None:
        sums = {}
        for name, metric in self._metrics.items():
            if isinstance(metric, TorchMetric):
                metric.update(torch.tensor(expit(batch.logits)), torch.tensor(batch.masks).long())
            else:
                pairs = zip(batch.logits, batch.masks, strict=True)
                sums[name] = sum(float(metric(logits, mask)) for logits, mask in pairs)
        self.totals += Totals(batch.counts, Counter(sums))

    def compute_scores(self) -> dict[str, float]:
        scores = self.totals.compute_scores(self.rule)
        frame_count = self.totals.counts[self.rule].totals["frames"] or np.nan
        for name, metric in self._metrics.items():
            if isinstance(metric, TorchMetric):
                scores[name] = float(metric.compute())
            else:
                scores[name] = self.totals.metric_sums[name] / frame_count
        return scores
