"""The one protocol of benchmark methods: ``method(sequence, request)`` gives points or maps."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
import pandas as pd

from dimtrack.baselines.checks import grey_map, whole
from dimtrack.errors import InputError
from dimtrack.io import ArraySequence, Sequence

LAZY_INPUT_TYPES = ("sequence", "indexed_sequence")
INPUT_TYPES = ("image", "frames", "profiles", "recording", *LAZY_INPUT_TYPES)
BLOCK_SAMPLES = 2**23  # of profiles in one call
MAX_SAMPLES = 2**30  # of a recording that a method gets as one array


class InvalidPredictionError(InputError):
    """A method's return value breaks the protocol, so it would on every clip."""


class RejectedClipError(InputError):
    """The method, or the reader of its frames, raised `InputError` for one clip."""


@dataclass(frozen=True)
class Limit:
    """How much of the data a slow method sees; None is all of it.

    Attributes
    ----------
    cases
        The first so many stacks, images or recordings.
    frames
        So many evenly spaced frames of a moving target's recording; not for profile methods.
    pixels
        The profiles of so many pixels, the target's path and the background nearest to it.
    """

    cases: int | None = None
    frames: int | None = None
    pixels: int | None = None

    def __post_init__(self) -> None:
        for name, count in vars(self).items():
            if count is not None:
                whole(f"method.limit.{name}", count)

    def select_frames(self, frame_count: int) -> np.ndarray:
        """Return the indices of the frames that a method sees."""
        limit = min(self.frames or frame_count, frame_count)
        return (2 * np.arange(limit) + 1) * frame_count // (2 * limit)

    def divide(self, divisor: int) -> Self:
        return replace(
            self, **{k: -(-count // divisor) for k, count in vars(self).items() if count}
        )


@dataclass(frozen=True, eq=False)
class Request:
    """The part of a prediction that will be scored."""

    frame_indices: np.ndarray  #: ascending
    per_frame: bool = True  #: False if only each pixel's highest score is needed
    is_still: bool = False  #: an image method then gets the mean of the frames
    pixel_indices: np.ndarray | None = None  #: flat, for a profile method; None for all


@dataclass
class Timer:
    """Sums the time that is spent in a method's function."""

    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0

    def time_call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        cpu_start, wall_start = time.process_time(), time.perf_counter()
        result = function(*arguments, **keywords)
        self.cpu_seconds += time.process_time() - cpu_start
        self.wall_seconds += time.perf_counter() - wall_start
        return result


@dataclass(frozen=True, eq=False)
class Prediction:
    """Either `points` (frame, x, y, and perhaps score and track), or a map per requested frame.

    `maps` may be lazy, and `timer` is then complete once they are consumed. `score_map` and `mask`
    are the method's own scores and decision for the whole sequence, if it has them.
    """

    points: pd.DataFrame | None = None
    maps: Iterable[np.ndarray] = ()
    score_map: np.ndarray | None = None
    mask: np.ndarray | None = None
    timer: Timer = field(default_factory=Timer)


@dataclass(frozen=True)
class Method:
    """A function with its parameters, and the input type that it `takes`.

    conf/method/custom.yaml describes the attributes. Calling it raises `RejectedClipError` where
    the function raises `InputError`; any other exception passes unchanged.
    """

    function: Callable[..., Any]
    takes: str = "image"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    grey_levels: bool = False
    limit: Limit = Limit()
    detect_above: float | None = None

    def __post_init__(self) -> None:
        if self.takes not in INPUT_TYPES:
            choices = ", ".join(INPUT_TYPES)
            raise InputError(f"method.takes must be one of {choices}, not {self.takes!r}")
        threshold = self.detect_above
        if threshold is not None and not (
            type(threshold) in (int, float) and np.isfinite(threshold)
        ):
            raise InputError(f"method.detect_above must be a number, not {threshold!r}")

    def __call__(self, sequence: Sequence, request: Request) -> Prediction:
        with convert_rejections():
            call = _TimedCall(self, sequence)
            if self.takes == "image":
                prediction = _predict_images(call, sequence, request)
            elif self.takes == "profiles":
                prediction = _predict_profiles(call, load_frames(sequence), request)
            else:
                prediction = _predict_sequence(call, sequence, request)
        return replace(prediction, maps=_iterate_maps(prediction.maps), timer=call.timer)


@contextmanager
def convert_rejections() -> Iterator[None]:
    """Raise the block's `InputError` as `RejectedClipError`."""
    try:
        yield
    except InvalidPredictionError:
        raise
    except InputError as error:
        raise RejectedClipError(str(error)) from error


def load_frames(sequence: Sequence) -> np.ndarray:
    """Return all frames as one array, if they have at most `MAX_SAMPLES` samples."""
    if math.prod(sequence.shape) > MAX_SAMPLES:
        name = sequence.files[0] if sequence.files else "the recording"
        raise InputError(f"{name} has more than {MAX_SAMPLES:,} samples; cut it into parts")
    return sequence[:]


class _TimedCall:
    """Converts an input as the method asks, and times its function alone."""

    def __init__(self, method: Method, sequence: Sequence) -> None:
        self.method, self.timer, self.grey_map = method, Timer(), None
        if method.grey_levels:
            ranges = np.array([(block.min(), block.max()) for block in sequence.blocks()], float)
            self.grey_map = grey_map(ranges.min(), ranges.max())

    def __call__(self, frames: Any, *arguments: Any) -> Any:
        method = self.method
        if self.grey_map:
            gain, offset = self.grey_map
            frames = np.clip(np.asarray(frames, float) * gain + offset, 0, 255)
            frames = ArraySequence(frames) if method.takes in LAZY_INPUT_TYPES else frames
        elif method.takes not in ("recording", *LAZY_INPUT_TYPES):
            # Integers would wrap round in a subtraction.
            frames = frames.astype(np.promote_types(frames.dtype, np.float32))
        return self.timer.time_call(method.function, frames, *arguments, **method.parameters)


def _predict_images(call: _TimedCall, sequence: Sequence, request: Request) -> Prediction:
    if request.is_still:
        result = call(load_frames(sequence).mean(axis=0, dtype=float))
        return _parse_result(result, sequence.shape[1:], request)
    results = (call(sequence[index]) for index in request.frame_indices)
    if not len(request.frame_indices):
        return Prediction()
    results = chain([first := next(results)], results)  # type: ignore[assignment]
    if hasattr(first, "score_map") or not isinstance(_get_points(first), pd.DataFrame):
        return Prediction(maps=(_check_map(result, sequence.shape[1:]) for result in results))
    tables = map(_get_points, results)
    numbered = [
        t.assign(frame=i) for i, t in zip(request.frame_indices, tables, strict=True) if len(t)
    ]
    return Prediction(
        pd.concat(numbered or [_get_points(first).assign(frame=0)], ignore_index=True)
    )


def _predict_sequence(call: _TimedCall, sequence: Sequence, request: Request) -> Prediction:
    if call.method.takes != "indexed_sequence":
        frames = sequence if call.method.takes == "sequence" else load_frames(sequence)
        return _parse_result(call(frames), sequence.shape, request)
    if not isinstance(result := call(sequence, request.frame_indices), Iterable):
        raise InvalidPredictionError(f"the method must yield maps, not {type(result).__name__}")
    maps = iter(result)
    results = (call.timer.time_call(next, maps, None) for _ in request.frame_indices)
    return Prediction(maps=(_check_map(result, sequence.shape[1:]) for result in results))


def _predict_profiles(call: _TimedCall, frames: np.ndarray, request: Request) -> Prediction:
    """Call the function on blocks of (N, T) profiles. Pixels that are not requested get NaN."""
    frame_count, *frame_shape = frames.shape
    columns = frames.reshape(frame_count, -1)
    pixels = np.arange(columns.shape[1]) if request.pixel_indices is None else request.pixel_indices
    score_map, mask = np.full(columns.shape[1], np.nan), None
    maps = np.full((frame_count * request.per_frame, columns.shape[1]), -np.inf, np.float32)
    block_size = max(1, BLOCK_SAMPLES // frame_count)
    for block in np.split(pixels, range(block_size, len(pixels), block_size)):
        profiles = np.ascontiguousarray(columns.take(block, axis=1).T)
        result = call(profiles)
        scores = _check_map(result, profiles.shape, (len(block),)).reshape(len(block), -1)
        score_map[block] = scores.max(axis=1)
        if hasattr(result, "score_map") and getattr(result, "mask", None) is not None:
            mask = np.zeros(len(score_map), bool) if mask is None else mask
            mask[block] = result.mask
        if hasattr(result, "crossings"):  # each holds for the middle third of its box: ±1 sigma
            for crossing in result.crossings.sort_values("score").itertuples():
                start, stop = np.rint(crossing.frame + crossing.duration * np.array([-1, 1]) / 6)
                maps[max(int(start), 0) : int(stop) + 1, block[crossing.x]] = crossing.score
        elif request.per_frame:
            maps[:, block] = scores.T
    frame_indices = request.frame_indices if request.per_frame else ()
    return Prediction(
        maps=(maps[index].reshape(frame_shape) for index in frame_indices),
        score_map=score_map.reshape(frame_shape),
        mask=None if mask is None else mask.reshape(frame_shape),
    )


def _parse_result(result: Any, shape: tuple[int, ...], request: Request) -> Prediction:
    """Parse the result for an input of `shape`. One that names no frame holds in every frame."""
    points, score_map, mask = _get_points(result), None, None
    if hasattr(result, "score_map"):
        score_map, mask = _check_map(result, shape[-2:]), getattr(result, "mask", None)
    if isinstance(points, pd.DataFrame):
        if "frame" not in points:
            points = points.merge(pd.DataFrame({"frame": request.frame_indices}), how="cross")
        return Prediction(points, (), score_map, mask)
    scores = _check_map(result, shape, shape[-2:])
    if scores.ndim == 2:
        return Prediction(None, repeat(scores, len(request.frame_indices)), scores, mask)
    return Prediction(maps=(scores[index] for index in request.frame_indices))


def _get_points(result: Any) -> Any:
    points = result if isinstance(result, pd.DataFrame) else getattr(result, "points", None)
    if isinstance(points, pd.DataFrame) and len(points) and not {"x", "y"} <= set(points):
        raise InvalidPredictionError(
            f"a table of points needs the columns x and y, not {list(points)}"
        )
    return points


def _check_map(result: Any, *shapes: tuple[int, ...]) -> np.ndarray:
    """Return the scores of `result`, which must have one of `shapes`, as floats; NaN is −inf."""
    result = getattr(result, "score_map", result)
    scores = np.asarray(result)
    if scores.shape not in shapes or scores.dtype.kind not in "buif":
        expected = " or ".join(map(str, dict.fromkeys(shapes)))
        raise InvalidPredictionError(
            f"the method must return numbers of shape {expected}, "
            f"not {type(result).__name__} of shape {scores.shape}"
        )
    scores = scores.astype(np.promote_types(scores.dtype, np.float32), copy=False)
    return np.where(np.isnan(scores), -np.inf, scores) if np.isnan(scores.max()) else scores


def _iterate_maps(maps: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    with convert_rejections():
        yield from maps
