"""Run a method on one clip, within its limits, and hand the prediction to a consumer."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from dimtrack.benchmark.method import (
    Method,
    Prediction,
    RejectedClipError,
    Request,
    convert_rejections,
)
from dimtrack.io import ArraySequence
from dimtrack.labelled import Clip
from dimtrack.metrics.masks import MARGIN
from dimtrack.metrics.points import in_every_frame, label_reach

WARM_UP_SIDE, WARM_UP_FRAMES = 64, 600


@dataclass(frozen=True)
class Scoring:
    """What is measured. The papers' rates are, if there are `false_alarms` to give them at."""

    per_frame: bool = True
    rule: str = "label"
    normalise: bool = False  #: for a method without a threshold: scale each map to 0–1, cut at 0.5
    false_alarms: tuple[float, ...] = ()
    moving: bool = True


@dataclass(frozen=True, eq=False)
class ClipRun:
    """A method's prediction for one clip. Frame indices count the frames that the method saw."""

    clip: Clip
    shape: tuple[int, ...]
    source_frames: np.ndarray  #: the clip's index of each of those frames
    scored_frames: np.ndarray
    truth: pd.DataFrame  #: of the scored frames
    request: Request
    prediction: Prediction
    rejection: str | None = None  #: the error message, if the clip was rejected

    def iterate_maps(self) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each requested frame's index and map; nothing for a prediction of points."""
        return zip(map(int, self.request.frame_indices), self.prediction.maps, strict=False)

    def select_points(self, threshold: float | None) -> pd.DataFrame:
        """Return the points above `threshold` in the scored frames, with tracks interpolated."""
        points = self.prediction.points
        assert points is not None
        if threshold is not None and "score" in points:
            points = points[points["score"] > threshold]
        points = in_every_frame(points, range(self.shape[0]))
        return points[points["frame"].isin(self.scored_frames)].reset_index(drop=True)

    def load_maps(self) -> Self:
        """Return a copy whose maps are in memory, so that they can be iterated again."""
        maps = [scores.copy() for scores in self.prediction.maps]
        return replace(self, prediction=replace(self.prediction, maps=maps))


def run_clip[T](method: Method, clip: Clip, scoring: Scoring, consume: Callable[[ClipRun], T]) -> T:
    """Return `consume` of the prediction, which is empty if the clip is unreadable or rejected.

    The papers' rates have no way to count a rejected clip, so for them it is an error.
    """
    try:
        with convert_rejections():
            sequence = clip.open()
    except RejectedClipError as error:
        return consume(_reject_clip(_describe_unreadable_clip(clip), scoring, error))
    with sequence:
        run = _prepare_run(method, clip, sequence.shape, scoring)
        try:
            with convert_rejections():
                is_limited = len(run.source_frames) < len(sequence)
                shown = ArraySequence(sequence[run.source_frames]) if is_limited else sequence
            return consume(replace(run, prediction=method(shown, run.request)))
        except RejectedClipError as error:
            return consume(_reject_clip(run, scoring, error))


def warm_up(method: Method, clip: Clip, scoring: Scoring) -> None:
    """Run the method on a small crop, which keeps imports and compilation out of the timing."""
    # A method need not accept the crop, and an error that the clip causes too is raised later.
    with suppress(Exception), clip.open() as sequence:
        frame_count = 3 if method.takes == "image" else method.limit.frames or WARM_UP_FRAMES
        frame_count = min(frame_count, max(16, 2**26 // (sequence.shape[1] * sequence.shape[2])))
        crop = ArraySequence(sequence[:frame_count, :WARM_UP_SIDE, :WARM_UP_SIDE].copy())
        request = Request(np.arange(min(len(crop), 3)), False, _is_still(scoring), np.arange(2))
        list(method(crop, request).maps)


def _is_still(scoring: Scoring) -> bool:
    return bool(scoring.false_alarms) and not scoring.moving


def _prepare_run(method: Method, clip: Clip, shape: tuple[int, ...], scoring: Scoring) -> ClipRun:
    """Select the frames and pixels; the prediction is still empty."""
    source_frames, pixel_indices, truth = np.arange(shape[0]), None, clip.truth
    if method.takes == "profiles":
        pixel_indices = _select_pixels(truth, shape[1:], method.limit.pixels)
    elif not _is_still(scoring):
        source_frames = method.limit.select_frames(shape[0])
    scored_frames = np.empty(0, int)
    if scoring.per_frame:
        scored_frames = np.flatnonzero(np.isin(source_frames, clip.get_scored_frames()))
        truth = truth[truth["frame"].isin(source_frames[scored_frames])].reset_index(drop=True)
        truth = truth.assign(frame=source_frames.searchsorted(truth["frame"]))
    requested_frames = np.arange(len(source_frames)) if scoring.false_alarms else scored_frames
    request = Request(requested_frames, scoring.per_frame, _is_still(scoring), pixel_indices)
    shape = (len(source_frames), *shape[1:])
    return ClipRun(clip, shape, source_frames, scored_frames, truth, request, Prediction())


def _describe_unreadable_clip(clip: Clip) -> ClipRun:
    """Return a run over the labelled frames, at a size that holds every label."""
    truth = clip.truth
    extents = truth[["y", "x"]].to_numpy(float) + label_reach(truth)[:, None]
    frames = np.unique(truth["frame"].to_numpy(int))
    shape = (frames.max(initial=0) + 1, *(extents.max(axis=0, initial=0).astype(int) + 2))
    return ClipRun(clip, shape, np.empty(0, int), frames, truth, Request(frames), Prediction())


def _reject_clip(run: ClipRun, scoring: Scoring, error: RejectedClipError) -> ClipRun:
    if scoring.false_alarms:
        raise error
    points = pd.DataFrame(columns=["frame", "x", "y"], dtype=float)
    return replace(run, prediction=Prediction(points), rejection=str(error))


def _select_pixels(
    truth: pd.DataFrame, frame_shape: tuple[int, ...], count: int | None
) -> np.ndarray | None:
    """Return the flat indices of `count` pixels: the path, then the background nearest to it."""
    if count is None:
        return None
    if truth.empty:
        return np.arange(np.prod(frame_shape))[:count]
    path = KDTree(np.unique(np.floor(truth[["y", "x"]].to_numpy(float) + 0.5), axis=0))
    distances, _ = path.query(np.indices(frame_shape).reshape(2, -1).T)
    distances[(distances > 0) & (distances <= MARGIN)] = np.inf  # neither path nor background
    return np.sort(np.argsort(distances, kind="stable")[:count])
