"""What a rule has counted, and the scores and curves that follow from it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from dimtrack.metrics.levels import threshold_of, to_levels
from dimtrack.metrics.rules.coco import compute_average_precision, compute_precision_recall

RULES = ("centroid", "deeppro", "coco")
#: The scores of a training run: five that every rule gives, "deeppro"'s auc and "coco"'s ap50.
SCORE_NAMES = ("iou", "niou", "pd", "fa", "f1", "auc", "ap50")
LOWER_IS_BETTER = ("fa",)
#: The probabilities that DeepPro integrates its ROC over. Each marks the scores at or above it.
AUC_THRESHOLDS = np.array(
    [
        *(0, 1e-20, 1e-10, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 0.2, 0.3, 0.35, 0.4),
        *(0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99, 1),
    ]
)
SATURATED_LOGIT = 24 * np.log(2)  # above which a float32 sigmoid is exactly 1


def list_score_names(rule: str) -> tuple[str, ...]:
    """Return the keys of `RuleCounts.compute_scores` under `rule`."""
    extra = {"deeppro": ("auc",), "coco": ("ap50", "box_precision", "box_f1")}
    return ("iou", "niou", "pd", "fa", "f1", *extra.get(rule, ()))


def create_roc_steps(levels: np.ndarray, hits: np.ndarray, pixels: np.ndarray) -> pd.DataFrame:
    """Tabulate the hits and false pixels that are gained as each of `levels` becomes marked."""
    return pd.DataFrame({"hits": hits, "false_pixels": pixels}, levels, dtype=float)


@dataclass(frozen=True, eq=False)
class RuleCounts:
    """The counts of one or more clips. ``RuleCounts(rule)`` is empty, and starts a sum."""

    rule: str
    totals: Counter = field(default_factory=Counter)  #: at the operating threshold
    roc_steps: pd.DataFrame | None = None  #: from `create_roc_steps`, by the level of a logit
    boxes: tuple[np.ndarray, ...] = ()  #: under "coco", rows of each detection's logit and is_hit

    def __add__(self, other: RuleCounts) -> RuleCounts:
        steps = other.roc_steps if self.roc_steps is None else self.roc_steps
        if self.roc_steps is not None and other.roc_steps is not None:
            steps = self.roc_steps.add(other.roc_steps, fill_value=0)
        return RuleCounts(self.rule, self.totals + other.totals, steps, self.boxes + other.boxes)

    def compute_scores(self) -> dict[str, float]:
        """Return the scores that `list_score_names` lists. One with nothing to count is NaN."""
        scores = compute_rates(self.totals, self.rule)
        if self.rule == "deeppro":
            scores["auc"] = self._compute_auc()
        if self.rule == "coco":
            average_precision = compute_average_precision(self._compute_precision_recall())
            scores["ap50"] = average_precision if self.totals["targets"] else np.nan
        return {name: float(scores[name]) for name in list_score_names(self.rule)}

    def compute_curve(self, as_probability: bool = True) -> pd.DataFrame:
        """Return the ROC as false_alarm and detection, or under "coco" recall and precision.

        The column threshold is the probability at which a point is reached, or else the logit. The
        ROC has only the points that no other one beats in both rates.
        """
        convert = expit if as_probability else np.positive
        if self.rule == "coco":
            curve = self._compute_precision_recall()
            return curve.assign(threshold=convert(curve["threshold"]))
        roc = self._compute_roc()
        roc = roc.sort_values(["false_alarm", "detection"], ascending=[True, False])
        roc = roc[roc["detection"] > roc["detection"].cummax().shift(fill_value=-1)]
        logits = threshold_of(np.maximum(roc.index - 1, 0)).astype(float)
        roc.insert(0, "threshold", convert(logits))
        return roc.reset_index(drop=True)

    def _compute_roc(self) -> pd.DataFrame:
        """Return the rates when each level and all above it are marked, by ascending level."""
        steps = self.roc_steps
        if steps is None:
            steps = create_roc_steps(*np.empty((3, 0), int))
        counts = steps.sort_index()[::-1].cumsum()[::-1]
        return pd.DataFrame(
            {
                "false_alarm": counts["false_pixels"] / (self.totals["pixels"] or np.nan),
                "detection": counts["hits"] / (self.totals["targets"] or np.nan),
            }
        )

    def _compute_auc(self) -> float:
        if not self.totals["targets"]:
            return np.nan
        levels = to_levels(np.minimum(logit(AUC_THRESHOLDS[::-1]), SATURATED_LOGIT))
        roc = self._compute_roc().reindex(levels, method="bfill", fill_value=0)
        return float(np.trapezoid(roc["detection"], roc["false_alarm"]))

    def _compute_precision_recall(self) -> pd.DataFrame:
        logits, is_hit = np.concatenate([np.empty((0, 2)), *self.boxes]).T
        return compute_precision_recall(logits, is_hit, self.totals["targets"])


def compute_rates(totals: Mapping[str, Any], rule: str) -> dict[str, Any]:
    """Return the scores that need only `RuleCounts.totals`, whose values may be arrays."""
    totals = defaultdict(int, totals)
    # BasicIRSTD and pyirstdmetrics count a frame without targets as an IoU of 0.
    iou_frame_count = totals["frames" if rule == "centroid" else "target_frames"]
    label_count = np.where(totals["labels"], totals["labels"], np.nan)
    rates = {
        "iou": _divide(totals["intersection"], totals["union"]),
        "niou": _divide(totals["frame_iou"], iou_frame_count),
        "pd": _divide(totals["hits"], totals["targets"]),
        "fa": _divide(totals["false_pixels"], totals["pixels"]),
        "f1": 2 * totals["point_hits"] / (label_count + totals["points"]),
    }
    if rule == "coco":
        rates["box_precision"] = _divide(totals["hits"], totals["points"])
        rates["box_f1"] = _divide(2 * totals["hits"], totals["targets"] + totals["points"])
    return rates


def _divide(numerator: Any, denominator: Any) -> Any:
    return numerator / np.where(denominator, denominator, np.nan)
