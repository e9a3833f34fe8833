"""Per-frame scores of a set of clips: a row for each, pooled with intervals, and curves."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dimtrack.benchmark.clip_scores import ClipScores
from dimtrack.benchmark.scale import Scale
from dimtrack.metrics.points import rates
from dimtrack.metrics.rules import RuleCounts
from dimtrack.metrics.rules.counts import compute_rates
from dimtrack.metrics.threshold_sweep import ThresholdSweep, spread_indices

RESAMPLES, CONFIDENCE = 2000, 0.95
CURVE_POINTS = 200
TRACK_COUNTS = ("fragments", "switches", "false_tracks")
CLIP_COUNTS = {"frames": "frames", "labels": "labels", "detections": "points", "hits": "point_hits"}


class ClipPool:
    """Accumulates the scores of some clips under one rule."""

    def __init__(self, rule: str, scale: Scale) -> None:
        self.clips: list[ClipScores] = []
        self.counts, self.scale = RuleCounts(rule), scale

    def add_clip(self, scores: ClipScores, counts: RuleCounts) -> None:
        self.clips.append(scores)
        self.counts += counts

    @property
    def has_maps(self) -> bool:
        return any(clip.has_maps for clip in self.clips)

    def compute_scores(self) -> dict[str, float]:
        """Return the rates of the summed counts, each with a bootstrap interval over the clips."""
        if not (clip_count := len(self.clips)):
            return {}
        totals = self._tabulate_totals()
        weights = np.full(clip_count, 1 / clip_count)
        draws = np.random.default_rng(0).multinomial(clip_count, weights, RESAMPLES)
        resampled = self._compute_rates(
            dict(zip(totals, (draws @ totals.to_numpy()).T, strict=True))
        )
        scores: dict[str, float] = {}
        for name, value in self._compute_rates(totals.sum().to_dict()).items():
            values = np.broadcast_to(resampled[name], RESAMPLES)
            values, quantiles = (
                values[np.isfinite(values)],
                (0.5 - CONFIDENCE / 2, 0.5 + CONFIDENCE / 2),
            )
            has_interval = clip_count > 1 and len(values)
            low, high = np.quantile(values, quantiles) if has_interval else (np.nan, np.nan)
            scores |= {name: float(value), f"{name}_low": low, f"{name}_high": high}
        curve_scores = self.counts.compute_scores()
        # DeepPro's thresholds are probabilities, which only these two scales translate to.
        if (
            "auc" in curve_scores
            and self.has_maps
            and (self.scale.is_probability or not self.scale.threshold)
        ):
            scores["map_auc"] = curve_scores["auc"]
        if "ap50" in curve_scores:
            scores["ap50"] = curve_scores["ap50"]
        return scores

    def tabulate_clips(self) -> pd.DataFrame:
        """Return each clip's rates and counts, with a note if it was rejected."""
        totals = self._tabulate_totals()
        arrays: dict[Any, Any] = defaultdict(
            float, {name: totals[name].to_numpy() for name in totals}
        )
        notes = [
            "" if clip.rejection is None else f"Refused, so all is missed: {clip.rejection}"
            for clip in self.clips
        ]
        columns = {
            "clip": [clip.name for clip in self.clips],
            **(self._compute_rates(arrays) if self.clips else {}),
            **{column: arrays[name] for column, name in CLIP_COUNTS.items() if self.clips},
            "note": notes,
        }
        return pd.DataFrame(columns, index=range(len(self.clips)))

    def compute_roc(self) -> pd.DataFrame | None:
        """Return threshold, fa and map_pd, which reach the operating point; None without a ROC."""
        if not self.has_maps or self.counts.rule == "coco":
            return None
        curve = self._compute_rule_curve()
        curve = curve.rename(columns={"false_alarm": "fa", "detection": "map_pd"})
        scores = compute_rates(self.counts.totals, self.counts.rule)
        if not ((curve["fa"] <= scores["fa"]) & (curve["map_pd"] >= scores["pd"])).any():
            curve.loc[len(curve)] = self.scale.threshold, float(scores["fa"]), float(scores["pd"])
        return curve.sort_values("threshold", ascending=False, ignore_index=True)

    def compute_precision_recall(self) -> pd.DataFrame | None:
        """Return threshold, recall and precision: of boxes under "coco", and else of peaks."""
        if not self.has_maps:
            return None
        if self.counts.rule == "coco":
            return self._compute_rule_curve()
        sweep = ThresholdSweep.concatenate([clip.sweep for clip in self.clips])
        return sweep.compute_precision_recall()

    def _compute_rule_curve(self) -> pd.DataFrame:
        curve = self.counts.compute_curve(self.scale.is_probability)
        return curve.iloc[spread_indices(len(curve), CURVE_POINTS)].reset_index(drop=True)

    def _tabulate_totals(self) -> pd.DataFrame:
        return pd.DataFrame(
            [clip.totals | {"clips": 1} for clip in self.clips], dtype=float
        ).fillna(0)

    def _compute_rates(self, totals: Mapping[Any, Any]) -> dict[str, Any]:
        """Return every rate that these totals, or arrays of them, allow."""
        totals, rule = defaultdict(float, totals), self.counts.rule
        scores = rates(*(totals[name] for name in ("point_hits", "labels", "points", "frames")))
        if "followed" in totals:
            targets = totals["track_targets"]
            scores["followed"] = totals["followed"] / np.where(targets, targets, np.nan)
            scores |= {name: totals[name] / totals["clips"] for name in TRACK_COUNTS}
        rule_scores = compute_rates(totals, rule)
        scores |= {"map_pd": rule_scores.pop("pd"), "fa": rule_scores.pop("fa")}
        if rule != "label" or any(clip.has_masks for clip in self.clips):
            scores |= {name: value for name, value in rule_scores.items() if name != "f1"}
        return scores
