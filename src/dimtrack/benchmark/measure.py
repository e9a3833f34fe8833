"""The benchmark engine: run a method over a data set, and feed each prediction to the metrics."""

import math
from collections import deque
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from dimtrack.benchmark.clip_run import ClipRun, Scoring, run_clip, warm_up
from dimtrack.benchmark.clip_scores import MapObserver, score_clip, sweep_clip
from dimtrack.benchmark.clips import DataSet
from dimtrack.benchmark.method import Method
from dimtrack.benchmark.outcome import Outcome, Projection
from dimtrack.benchmark.per_frame import ClipPool
from dimtrack.benchmark.scale import PROBABILITY, NotProbabilityError, Scale
from dimtrack.errors import InputError
from dimtrack.labelled import Clip
from dimtrack.metrics.threshold_sweep import ThresholdSweep

MAX_CACHE_BYTES = 2**29  # of maps between choosing a threshold and applying it; the rest are rerun
ALL_CLIPS = ""  # the name of the whole data set among its subsets


@dataclass(frozen=True, eq=False)
class Result:
    """One method's scores on one set of clips. `row` is its line of the results table.

    `outcome` and `score_map` (the first clip's) belong to the papers' rates, and the tables to the
    per-frame scores.
    """

    row: dict[str, Any]
    outcome: Any = None  #: an Outcome, or None
    score_map: np.ndarray | None = None
    clips: Any = None  #: a DataFrame, or None
    roc: pd.DataFrame | None = None
    precision_recall: pd.DataFrame | None = None


def measure_method(
    method: Method,
    data: DataSet,
    scoring: Scoring = Scoring(),  # noqa: B008
    subsets: Mapping[str, Set[str]] | None = None,
    observers: Iterable[MapObserver] = (),
) -> dict[str, Result]:
    """Return the result on `ALL_CLIPS`, and on each named subset of the clips' names.

    A method with maps and no threshold gets the one with the best F1 on all clips, unless
    `scoring.normalise` is set.
    """
    clips = list(data.clips())
    left_out = {
        clip.name: "it is past method.limit.cases"
        for clip in clips[len(clips[: method.limit.cases]) :]
    }
    clips, left_out = clips[: method.limit.cases], left_out | dict(data.left_out)
    scoring = replace(scoring, normalise=scoring.normalise and method.detect_above is None)
    if clips:
        warm_up(method, clips[0], scoring)
    cache: dict[Clip, ClipRun] = {}
    threshold = PROBABILITY.threshold if method.detect_above is None else method.detect_above
    is_chosen = scoring.per_frame and method.detect_above is None and not scoring.normalise
    if is_chosen and clips:
        threshold = _sweep_clips(method, clips, scoring, cache).find_best_threshold()
    members = {ALL_CLIPS: {clip.name for clip in clips}, **(subsets or {})}

    def accumulate_clips(scale: Scale) -> dict[str, _Accumulator]:
        accumulators = {name: _Accumulator(scoring, scale) for name in members}
        for clip in _show_progress(clips):
            selected = [accumulators[name] for name in members if clip.name in members[name]]
            consume = partial(_score_run, method, scoring, scale, observers, selected)
            if clip in cache:
                consume(cache[clip])
            else:
                run_clip(method, clip, scoring, consume)
        return accumulators

    accumulators = None
    if 0 < threshold < 1:
        with suppress(NotProbabilityError):
            accumulators = accumulate_clips(Scale(threshold, is_probability=True))
    accumulators = accumulators or accumulate_clips(Scale(threshold, is_probability=False))
    return {
        name: accumulator.build_result(
            {clip: why for clip, why in left_out.items() if not name or clip in members[name]},
            is_chosen,
        )
        for name, accumulator in accumulators.items()
    }


def compute_objective(method: Method, data: DataSet, scoring: Scoring) -> tuple[float, float]:
    """Return what a fair parameter maximises; the second value separates ties."""
    if scoring.false_alarms:
        outcome = measure_method(method, data, replace(scoring, per_frame=False))[ALL_CLIPS].outcome
        rates = outcome.detection_rates(scoring.false_alarms)
        return rates.mean() + outcome.auc(), -np.log1p(outcome.ranks).mean()
    scoring = replace(scoring, normalise=scoring.normalise and method.detect_above is None)
    sweep = _sweep_clips(method, list(data.clips())[: method.limit.cases], scoring)
    threshold = PROBABILITY.threshold if scoring.normalise else method.detect_above
    hits, detections = sweep.count_detections(
        sweep.find_best_threshold() if threshold is None else threshold
    )
    return 2 * hits / max(sweep.label_count + detections, 1), hits - detections


def _show_progress(clips: list[Clip]) -> Iterable[Clip]:
    return tqdm(clips, unit=" clips", leave=False, disable=None)


def _sweep_clips(
    method: Method, clips: list[Clip], scoring: Scoring, cache: dict[Clip, ClipRun] | None = None
) -> ThresholdSweep:
    """Return the detections at every threshold, and put the predictions that fit into `cache`."""
    free_bytes = MAX_CACHE_BYTES

    def sweep_run(run: ClipRun) -> ThresholdSweep:
        nonlocal free_bytes
        map_count = len(run.request.frame_indices) * (run.prediction.points is None)
        map_count += run.prediction.score_map is not None
        size = map_count * math.prod(run.shape[1:]) * np.dtype(float).itemsize
        if cache is not None and size <= free_bytes:
            run = cache[run.clip] = run.load_maps()
            free_bytes -= size
        return sweep_clip(run, scoring, method.detect_above)

    sweeps = [run_clip(method, clip, scoring, sweep_run) for clip in _show_progress(clips)]
    return ThresholdSweep.concatenate(sweeps)


def _score_run(
    method: Method,
    scoring: Scoring,
    scale: Scale,
    observers: Iterable[MapObserver],
    accumulators: list[_Accumulator],
    run: ClipRun,
) -> None:
    """Pass the maps once through every metric, and add the clip to `accumulators`."""
    projection = Projection(run, scoring.moving) if scoring.false_alarms else None
    if projection:
        run = replace(run, prediction=replace(run.prediction, maps=projection.pass_maps()))
    if scoring.per_frame:
        scores, counts = score_clip(run, scoring, scale, method.detect_above, observers)
        for accumulator in accumulators:
            accumulator.pool.add_clip(scores, counts)
    deque(run.prediction.maps, maxlen=0)
    for accumulator in accumulators:
        accumulator.add_run(run, projection, method.takes)


class _Accumulator:
    """The metrics and times of one set of clips."""

    def __init__(self, scoring: Scoring, scale: Scale) -> None:
        self.scoring, self.pool = scoring, ClipPool(scoring.rule, scale)
        self.outcomes: list[Outcome] = []
        self.first_map: np.ndarray | None = None
        self.timings: list[tuple[float, float, int]] = []  # CPU and wall seconds, and frames

    def add_run(self, run: ClipRun, projection: Projection | None, input_type: str) -> None:
        if projection:
            if not self.outcomes and self.scoring.moving:
                self.first_map = projection.get_map()
            self.outcomes.append(projection.compute_outcome())
        timer, pixels = run.prediction.timer, run.request.pixel_indices
        fraction = 1 if pixels is None else len(pixels) / math.prod(run.shape[1:])
        is_indexed = input_type in ("image", "indexed_sequence")
        frame_count = len(run.request.frame_indices) if is_indexed else run.shape[0]
        frame_count *= run.rejection is None
        self.timings.append(
            (timer.cpu_seconds / fraction, timer.wall_seconds / fraction, frame_count)
        )

    def build_result(self, left_out: dict[str, str], is_chosen: bool) -> Result:
        timings = np.reshape(self.timings, (-1, 3))
        result = Result({})
        if self.scoring.per_frame:
            result = self._build_per_frame_result(left_out, is_chosen, timings[:, 1])
        row, unit_count = result.row, timings[:, 2].sum()
        if self.scoring.false_alarms:
            outcome = Outcome.concatenate(self.outcomes) if self.outcomes else None
            if not (outcome and len(outcome.targets) and len(outcome.background)):
                raise InputError(
                    "the data, within the method's limit, must have targets and background"
                )
            row |= outcome.summarise(list(self.scoring.false_alarms)) | {"cases": len(timings)}
            result = replace(result, outcome=outcome, score_map=self.first_map)
            unit_count = unit_count if self.scoring.moving else len(timings)
        cpu_ms, wall_ms = 1000 * timings[:, :2].sum(axis=0) / (unit_count or np.nan)
        row |= {"left_out": len(left_out), "cpu_ms": cpu_ms, "wall_ms": wall_ms}
        row["frames"] = int(timings[:, 2].sum())
        return result

    def _build_per_frame_result(
        self, left_out: dict[str, str], is_chosen: bool, seconds: np.ndarray
    ) -> Result:
        pool = self.pool
        row: dict[str, Any] = pool.compute_scores()
        if is_chosen and pool.has_maps:
            row["best_threshold"] = pool.scale.threshold
        row["clips"] = len(pool.clips)
        row["refused"] = sum(clip.rejection is not None for clip in pool.clips)
        row["labels"] = int(sum(clip.totals.get("labels", 0) for clip in pool.clips))
        table = pool.tabulate_clips()
        table.insert(len(table.columns) - 1, "seconds", seconds)
        notes = [f"Not scored: {reason}" for reason in left_out.values()]
        table = pd.concat([table, pd.DataFrame({"clip": list(left_out), "note": notes})])
        return Result(
            row,
            clips=table.reset_index(drop=True),
            roc=pool.compute_roc(),
            precision_recall=pool.compute_precision_recall(),
        )
