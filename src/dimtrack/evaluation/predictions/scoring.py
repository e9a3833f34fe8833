"""`score_predictions`: one rule applied to saved predictions, clip by clip."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from dimtrack.errors import InputError
from dimtrack.evaluation.predictions.boxes import BoxSource
from dimtrack.evaluation.predictions.coverage import (
    ClipCoverage,
    Coverage,
    check_coverage,
    find_coverage,
)
from dimtrack.evaluation.predictions.maps import MapSource, get_frame_size
from dimtrack.evaluation.predictions.points import PointSource, find_point_files
from dimtrack.evaluation.predictions.scale import Scale, infer_scale
from dimtrack.evaluation.predictions.source import NO_BOXES, Boxes, Prediction, PredictionSource
from dimtrack.metrics.rules import RuleCounts, Scorer

MAX_OUTSIDE_FRACTION = 0.1  # of a clip's boxes; more suggests that they are for resized frames


@dataclass(frozen=True)
class Options:
    """The options of ``dimtrack score``, whose help describes them."""

    rule: str = "centroid"
    split: str | None = None
    sequences: Sequence[str] = ()
    threshold: float = 0.5
    logits: bool = False
    normalise: bool = False
    missing: str = "error"
    dataset: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.threshold < 1:
            raise InputError(f"--threshold must be a probability in [0, 1), got {self.threshold}")


@dataclass(frozen=True)
class Scores:
    """The pooled counts, a row of scores for each clip, and how the predictions were read."""

    counts: RuleCounts
    sequences: pd.DataFrame
    coverage: Coverage
    scale: Scale


def open_predictions(path: Path, dataset: str | None = None) -> PredictionSource:
    """Return the predictions at `path`, of whichever kind they are."""
    path.stat()
    if files := find_point_files(path):
        return PointSource(path, files)
    return BoxSource(path) if path.suffix.lower() == ".json" else MapSource(path, dataset)


def score_predictions(
    source: PredictionSource,
    labels: Path,
    options: Options,
    report_progress: Callable[[float], None],
) -> Scores:
    """Score `source` against `labels`. Whatever is assumed or ignored gives a `UserWarning`."""
    prefer_boxes = options.rule == "coco" or source.kind == "boxes"
    coverage = find_coverage(source, labels, options.split, options.sequences, prefer_boxes)
    check_coverage(coverage, options.missing)
    scale = _choose_scale(source, coverage, options)
    skips_missing = options.missing == "skip" and not source.is_sparse
    frame_count = coverage.predicted_count + (0 if skips_missing else coverage.missing_count)
    total, rows, done_count = RuleCounts(options.rule), [], 0
    for clip_coverage in coverage.clips:
        if skips_missing and not len(clip_coverage.predicted_frames):
            continue
        clip, is_probability = clip_coverage.clip, scale.kind != "logit"
        threshold = options.threshold if is_probability else float(logit(options.threshold))
        # Unlike clip.truth, this is not kept after the clip is scored.
        truth = clip.read_truth()
        scorer = Scorer(truth, get_frame_size(clip), options.rule, threshold, is_probability)
        for frame, prediction in _read_predictions(clip_coverage, not skips_missing):
            if isinstance(prediction, Boxes):
                scorer.add_boxes(frame, prediction.edges, scale.convert_values(prediction.scores))
            else:
                scorer.add_map(frame, scale.convert_values(prediction))
            report_progress((done_count := done_count + 1) / frame_count)
        counts = scorer.get_counts()
        total += counts
        rows.append({"sequence": clip.name, **summarise_counts(counts)})
    if not rows:
        raise InputError(f"{labels} has no frames to score")
    if not total.totals["points"]:
        warnings.warn(
            f"no score ({scale}) is above the threshold {options.threshold}", stacklevel=2
        )
    return Scores(total, pd.DataFrame(rows), coverage, scale)


def summarise_counts(counts: RuleCounts) -> dict[str, float]:
    """Return the rule's scores, and the numbers of frames and targets that they are from."""
    return {**counts.compute_scores(), **{key: counts.totals[key] for key in ("frames", "targets")}}


def _choose_scale(source: PredictionSource, coverage: Coverage, options: Options) -> Scale:
    if options.normalise and source.kind != "maps":
        raise InputError(f"--normalise applies to maps, but the predictions are {source.kind}")
    if options.normalise or (options.logits and source.kind != "points"):
        return Scale("normalised" if options.normalise else "logit")
    return infer_scale(
        prediction.scores if isinstance(prediction, Boxes) else prediction
        for clip in coverage.clips
        for _, prediction in _read_predictions(clip, with_missing=False)
    )


def _read_predictions(
    coverage: ClipCoverage, with_missing: bool
) -> Iterator[tuple[int, Prediction]]:
    """Yield each scored frame's index and prediction in order; a missing one has no detections."""
    clip, frames = coverage.clip, coverage.predicted_frames.tolist()
    predictions = coverage.predictions.read(frames) if coverage.predictions else iter(())
    missing_frames = set(coverage.missing_frames.tolist() if with_missing else ())
    box_count = outside_count = 0
    for frame in sorted([*frames, *missing_frames]):
        prediction = NO_BOXES if frame in missing_frames else next(predictions)
        if isinstance(prediction, Boxes):
            is_outside = (prediction.edges[:, :2] > get_frame_size(clip)[::-1]).any(axis=1)
            box_count += len(is_outside)
            outside_count += int(is_outside.sum())
        elif prediction.dtype.kind == "f" and np.isnan(prediction.max()):
            raise InputError(
                f"the prediction for {clip.name}/{clip.list_frame_names()[frame]} has NaN"
            )
        yield frame, prediction
    if outside_count > MAX_OUTSIDE_FRACTION * box_count:
        warnings.warn(
            f"{outside_count} of {box_count} detections lie outside the frames of {clip.name}; "
            "were they made on resized frames?",
            stacklevel=2,
        )
