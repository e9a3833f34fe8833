"""Score one clip's prediction frame by frame."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from dimtrack.benchmark.clip_run import ClipRun, Scoring
from dimtrack.benchmark.scale import PROBABILITY, Scale
from dimtrack.metrics.following import count_following
from dimtrack.metrics.points import candidate_pairs, is_hit, rows_by_frame
from dimtrack.metrics.rules import RuleCounts, Scorer
from dimtrack.metrics.rules.arrays import normalise_map
from dimtrack.metrics.threshold_sweep import CANDIDATE_COLUMNS, ThresholdSweep, find_candidates


class ScoredMap(NamedTuple):
    """One scored frame's map. A prediction of points has a probability of 1 at each."""

    run: ClipRun
    frame: int
    scores: np.ndarray
    scale: Scale


type MapObserver = Callable[[ScoredMap], None]


@dataclass(frozen=True, eq=False)
class ClipScores:
    """`totals` has those of `RuleCounts`, and the counts of tracks if the method gives them."""

    name: str
    totals: dict[str, float]
    sweep: ThresholdSweep
    has_maps: bool
    has_masks: bool
    rejection: str | None


def sweep_clip(run: ClipRun, scoring: Scoring, point_threshold: float | None) -> ThresholdSweep:
    """Return the clip's detections at every threshold. Points are detections at all of them."""
    if run.prediction.points is not None:
        points = run.select_points(point_threshold)
        candidates = points.assign(peak=np.inf, saddle=-np.inf, floor=0.0)
        return ThresholdSweep.from_candidates(candidates, run.truth)
    collector = _CandidateCollector(run.truth)
    for frame, scores in _iterate_scored_maps(run, scoring):
        collector.add_map(frame, scores)
    return collector.build_sweep()


def score_clip(
    run: ClipRun,
    scoring: Scoring,
    scale: Scale,
    point_threshold: float | None,
    observers: Iterable[MapObserver] = (),
) -> tuple[ClipScores, RuleCounts]:
    """Count the clip by `scoring.rule`, and pass each scored frame's map to `observers`."""
    truth, has_maps = run.truth, run.prediction.points is None
    if has_maps:
        maps = _iterate_scored_maps(run, scoring)
    else:
        points = run.select_points(point_threshold)
        maps, scale = _draw_points(points, run), PROBABILITY
    scorer = Scorer(
        truth,
        run.shape[1:],
        scoring.rule,
        scale.threshold,
        scale.is_probability,
        with_curve=has_maps,
        roc_logits=scale.get_roc_logits(),
    )
    collector = _CandidateCollector(truth)
    for frame, scores in maps:
        scores = scale.check_map(scores)
        scorer.add_map(frame, scores)
        if has_maps:
            collector.add_map(frame, scores)
        for observe in observers if len(run.source_frames) else ():
            observe(ScoredMap(run, frame, scores, scale))
    counts = scorer.get_counts()
    if run.rejection is not None:  # its labels are missed, and it does not dilute false alarms
        counts = replace(counts, roc_steps=None)
        del counts.totals["pixels"]
    totals: dict[str, float] = {"track_targets": truth["target"].nunique(), **counts.totals}
    if not has_maps:  # at their own positions, which may share a pixel
        pairs = candidate_pairs(points, truth)
        totals |= {"points": len(points), "point_hits": int(is_hit(pairs, len(points)).sum())}
        if "track" in points:
            following = count_following(points, truth, pairs)
            totals |= {"track_targets": following.pop("targets"), **following}
    sweep = collector.build_sweep()
    has_masks = "pixels" in truth
    return ClipScores(run.clip.name, totals, sweep, has_maps, has_masks, run.rejection), counts


class _CandidateCollector:
    def __init__(self, truth: pd.DataFrame) -> None:
        self._truth, self._rows = truth, [np.empty((0, len(CANDIDATE_COLUMNS)))]
        self._max_label_count = int(np.bincount(truth["frame"].to_numpy(int)).max(initial=0))

    def add_map(self, frame: int, scores: np.ndarray) -> None:
        self._rows.append(find_candidates(frame, scores, self._max_label_count))

    def build_sweep(self) -> ThresholdSweep:
        candidates = pd.DataFrame(np.concatenate(self._rows), columns=CANDIDATE_COLUMNS)
        return ThresholdSweep.from_candidates(candidates, self._truth)


def _iterate_scored_maps(run: ClipRun, scoring: Scoring) -> Iterator[tuple[int, np.ndarray]]:
    scored_frames = set(run.scored_frames)
    for frame, scores in run.iterate_maps():
        if frame in scored_frames:
            yield frame, normalise_map(scores) if scoring.normalise else scores


def _draw_points(points: pd.DataFrame, run: ClipRun) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each scored frame with a map that is 1 at the pixel of each point."""
    positions = np.floor(points[["y", "x"]].to_numpy(float) + 0.5)
    pixels = np.clip(positions, 0, np.subtract(run.shape[1:], 1)).astype(int)
    rows = rows_by_frame(points["frame"])
    for frame in run.scored_frames:
        scores = np.zeros(run.shape[1:], np.float32)
        scores[*pixels[rows.get(frame, [])].T] = 1
        yield int(frame), scores
