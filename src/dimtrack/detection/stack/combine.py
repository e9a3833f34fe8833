"""Adds up frames: plainly for paper 2, or registered and without cosmic rays."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.scene.storage import crop, tiles
from dimtrack.filters.motion import Motion
from dimtrack.filters.registration import scene_moves
from dimtrack.filters.spikes import without_spikes
from dimtrack.filters.spread import as_float32, deviation, frame_levels, pixel_noise, sparse_sample
from dimtrack.io import Sequence
from dimtrack.jit import kernel

GROUP = 16  # frames among which one outlier per pixel is sought
GROUP_PIXELS = 2**26


class Mean(NamedTuple):
    """A stack, and the motion that was removed in making it."""

    image: NDArray[np.float32]
    coverage: NDArray[np.float32] | None  #: the share of the frames behind each pixel, if uneven
    motion: Motion | None


def plain_mean(sequence: Sequence, ignore: NDArray | None = None) -> NDArray[np.floating]:
    """The mean of each pixel's finite values."""
    precision = np.promote_types(sequence.dtype, np.float32 if len(sequence) <= 256 else np.float64)
    total, missing = None, 0
    for block in sequence.blocks():
        part = block.sum(axis=0, dtype=precision)
        if not np.isfinite(part).all():
            known = np.isfinite(block)
            part, missing = block.sum(0, precision, where=known), missing + (~known).sum(axis=0)
        total = part if total is None else np.add(total, part, out=total)
    assert total is not None
    with np.errstate(invalid="ignore"):
        total /= len(sequence) - missing
    return total if ignore is None else np.where(ignore, np.nan, total)


def robust_mean(sequence: Sequence, ignore: NDArray | None, config: Config) -> Mean:
    """The mean without cosmic rays or changes of level, in the first frame's coordinates."""
    recording = Recording(sequence, ignore, config)
    is_moving = scene_moves(sequence, config)
    total, seen = np.zeros((2, *recording.shape), np.float32)
    for frames in _registered(recording) if is_moving else _as_recorded(sequence, ignore):
        levels = frame_levels(frames)
        noise = deviation(np.diff(sparse_sample(frames) - levels[:, None], axis=0)) / 2**0.5
        frames = frames.view()
        frames.flags.writeable = False  # one compiled version then serves all inputs
        _accumulate(frames, levels, np.float32(noise), config.stack_outlier, total, seen)
    most = seen.max()
    with np.errstate(invalid="ignore"):
        total /= seen
    motion = recording.frame_motion() if recording.is_moving else None
    return Mean(total, None if seen.min() == most else seen / most, motion)


def _groups(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    size = int(np.clip(GROUP_PIXELS // (shape[1] * shape[2]), 4, GROUP))
    return list(pairwise(np.linspace(0, shape[0], 1 - (-shape[0] // size)).astype(int).tolist()))


def _as_recorded(sequence: Sequence, ignore: NDArray | None) -> Iterator[NDArray[np.float32]]:
    for start, stop in _groups(sequence.shape):
        frames = as_float32(sequence[start:stop])
        yield frames if ignore is None else np.where(ignore, np.nan, frames)


def _registered(recording: Recording) -> Iterator[NDArray[np.float32]]:
    for epoch in recording.survey(lambda share: None):
        for start, stop in _groups(epoch.exposures.shape):
            frames = epoch.frames(start, stop)
            for pose, frame in enumerate(frames, epoch.start + start):
                # Resampling would spread a cosmic ray into something like a spot.
                read = partial(crop, without_spikes(frame, pixel_noise(frame)))
                for box, _ in tiles(frame.shape, 0):
                    frame[box] = recording.motion.resample(read, frame.shape, pose, 0, box)
            frames *= np.float32(recording.units.unit)
            yield frames


@kernel
def _accumulate(
    frames: NDArray, levels: NDArray, noise: np.float32, most: float, total: NDArray, seen: NDArray
) -> None:
    """Add each pixel's values to `total`, with an outlier replaced by the mean of the others."""
    count, height, width = frames.shape
    zero, one, far = np.float32(0), np.float32(1), np.float32(3e38)
    limit = np.float32(most**2)
    sums, squares = np.empty(width, np.float32), np.empty(width, np.float32)
    counts, highs = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(height):
        for x in range(width):
            sums[x] = squares[x] = counts[x] = zero
            highs[x] = -far
        for i in range(0, count, 2):  # two frames a pass halve the traffic to the sums
            first, first_level = frames[i, y], levels[i]
            second = frames[min(i + 1, count - 1), y]
            second_level = levels[i + 1] if i + 1 < count else np.float32(np.nan)
            for x in range(width):
                a, b = first[x] - first_level, second[x] - second_level
                has_a, has_b = abs(a) < far, abs(b) < far
                highs[x] = np.fmax(highs[x], max(a if has_a else -far, b if has_b else -far))
                a, b = a if has_a else zero, b if has_b else zero
                sums[x] += a + b
                squares[x] += a * a + b * b
                counts[x] += (one if has_a else zero) + (one if has_b else zero)
        total_row, seen_row = total[y], seen[y]
        for x in range(width):
            others = counts[x] - one
            mean = (sums[x] - highs[x]) / others
            variance = (squares[x] - highs[x] * highs[x]) / others - mean * mean
            variance = variance if variance > noise * noise else noise * noise
            excess = highs[x] - mean
            outlier = (others > zero) & (excess * excess > limit * variance)
            total_row[x] += mean * counts[x] if outlier else sums[x]
            seen_row[x] += counts[x]
