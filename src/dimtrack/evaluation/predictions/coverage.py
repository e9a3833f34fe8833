"""Choosing the split that predictions cover, and accounting for each frame and prediction."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dimtrack.errors import InputError
from dimtrack.evaluation.predictions.source import ClipPredictions, PredictionSource
from dimtrack.io.options import abridge
from dimtrack.labelled import Clip, Clips, official_splits, select_clips
from dimtrack.labelled.opening import open_labels
from dimtrack.labelled.overlap import OverlapError

ALL = "all"


@dataclass(frozen=True)
class ClipCoverage:
    """A clip's scored frames, divided by whether they have a prediction."""

    clip: Clip
    predictions: ClipPredictions | None
    predicted_frames: np.ndarray
    missing_frames: np.ndarray


@dataclass(frozen=True)
class Coverage:
    """How a source's predictions cover the selected clips of one split.

    Attributes
    ----------
    unknown_names
        Predictions that contradict the labels, such as one past a clip's last frame.
    unassigned_names
        Predictions that are for no clip of the split.
    unscored_count
        Predictions for frames of the selected clips that are not scored.
    """

    split: str
    clips: list[ClipCoverage]
    left_out: dict[str, str]
    unknown_names: list[str]
    unassigned_names: list[str]
    unscored_count: int
    is_sparse: bool

    @property
    def predicted_count(self) -> int:
        return sum(len(clip.predicted_frames) for clip in self.clips)

    @property
    def missing_count(self) -> int:
        return sum(len(clip.missing_frames) for clip in self.clips)

    def is_complete(self) -> bool:
        if self.is_sparse:  # no frame can be missing, so most detections must be in the split
            return not self.unknown_names and self.unscored_count <= self.predicted_count
        return not (self.unknown_names or self.missing_count)


def find_coverage(
    source: PredictionSource,
    labels: Path,
    split: str | None,
    sequences: Sequence[str],
    prefer_boxes: bool,
) -> Coverage:
    """Return the coverage of `split`, or else of the first of test, val, train and all to fit."""
    splits = [split] if split else [*reversed(official_splits(labels)), ALL]
    candidates, errors = [], []
    for name in splits:
        try:
            clips = open_labels(labels, None if name == ALL else name, prefer_boxes)
            candidates.append(_compute_coverage(source, clips, name, sequences))
        except OverlapError:
            raise
        except InputError as error:
            errors.append((name, error))
            continue
        if candidates[-1].is_complete():
            break
    if not candidates:
        raise errors[0][1]
    best = candidates[-1]
    if not best.is_complete():
        best = max(candidates, key=lambda c: (c.predicted_count, -c.missing_count))
        if errors and not best.predicted_count:
            raise errors[0][1]
    for name, cause in errors:
        if splits.index(name) < splits.index(best.split) and not sequences:
            warnings.warn(f"the {name} split can't be scored: {cause}", stacklevel=2)
    return best


def check_coverage(coverage: Coverage, missing: str) -> None:
    """Reject or report every frame without a prediction, and every prediction without a frame."""
    scope = "the labels" if coverage.split == ALL else f"the {coverage.split} split"
    unassigned = abridge(coverage.unassigned_names, 3)
    if names := coverage.unknown_names:
        hint = "; integer ids need the COCO file as LABELS" if coverage.is_sparse else ""
        raise InputError(f"these predictions match no frame of {scope}: {abridge(names, 4)}{hint}")
    if not (coverage.predicted_count or coverage.is_sparse):
        expected = abridge((clip.clip.name for clip in coverage.clips), 3)
        raise InputError(
            f"no prediction ({unassigned}) is named after a sequence of {scope} ({expected})"
        )
    notes = [clip.predictions.note for clip in coverage.clips if clip.predictions]
    if coverage.missing_count and not coverage.is_sparse:
        gaps = abridge(
            (_describe_gap(clip) for clip in coverage.clips if len(clip.missing_frames)), 4
        )
        fault = f"{coverage.missing_count} frames of {scope} have no prediction: {gaps}"
        if missing == "error":
            raise InputError(
                f"{fault}; select fewer with --sequences or --split, or add --missing empty or skip"
            )
        notes.append(
            f"{fault}; they are {'not scored' if missing == 'skip' else 'scored as empty'}"
        )
    empty_names = [clip.clip.name for clip in coverage.clips if not len(clip.predicted_frames)]
    if coverage.is_sparse and empty_names:
        notes.append(f"{len(empty_names)} sequences have no detection: {abridge(empty_names, 4)}")
    if coverage.unassigned_names:
        count = len(coverage.unassigned_names)
        notes.append(f"{count} extra predictions are not in {scope} and are ignored: {unassigned}")
    if coverage.unscored_count:
        count = coverage.unscored_count
        notes.append(
            f"{count} predictions are for frames without labels in {scope} and are ignored"
        )
    for note in filter(None, dict.fromkeys(notes)):
        warnings.warn(note, stacklevel=2)


def _compute_coverage(
    source: PredictionSource, clips: Clips, split: str, sequences: Sequence[str]
) -> Coverage:
    selected = select_clips(clips, sequences) if sequences else clips
    by_clip, unassigned_names = source.assign_to_clips(clips, split)
    if len(selected) == 1 < len(clips) and not by_clip:  # they need not name the only sequence
        by_clip, unassigned_names = source.assign_to_clips(selected, split)
    coverages, unscored_count = [], 0
    unknown_names = unassigned_names.copy() if source.is_sparse else []
    for clip in selected:
        predictions, frames = by_clip.get(clip), clip.get_scored_frames()
        is_predicted = np.isin(frames, list(predictions.frames) if predictions else [])
        coverages.append(
            ClipCoverage(clip, predictions, frames[is_predicted], frames[~is_predicted])
        )
        if predictions:
            unknown_names += predictions.unknown_names
            unscored_count += len(predictions.frames) - int(is_predicted.sum())
    return Coverage(
        split,
        coverages,
        selected.left_out,
        unknown_names,
        unassigned_names,
        unscored_count,
        source.is_sparse,
    )


def _describe_gap(coverage: ClipCoverage) -> str:
    clip, frames = coverage.clip, coverage.missing_frames
    if not len(coverage.predicted_frames):
        return f"all of {clip.name}"
    names = clip.list_frame_names()
    return f"{clip.name} ({abridge((names[frame] for frame in frames), 4)})"
