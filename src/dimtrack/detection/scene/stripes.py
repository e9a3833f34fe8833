"""Offsets of whole rows and columns: read-out noise, and lamps seen through a rolling shutter."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.scene.units import KEEP_NAN
from dimtrack.filters.spread import deviation, frame_levels, sparse_sample
from dimtrack.jit import kernel

SHORTEST = 24  # pixels in a line; a target would be much of a shorter one
LIMITS = (12.0, 6.0, 3.0)  # deviations; values beyond the first are clipped, beyond others left out


def striped(changes: NDArray, is_moving: bool, config: Config) -> tuple[bool, bool]:
    """Whether the rows, and the columns, of (pair, row, column) changes have offsets.

    Only those count that differ from the lines' nearby. A scene that moves has such changes too,
    though not from one line to the next.
    """
    lag = 1 if is_moving else 4

    def evident(lines: NDArray) -> bool:
        if lines.shape[2] < SHORTEST or lines.shape[1] <= 2 * lag:
            return False
        lines = lines[:, lag:-lag] - (lines[:, : -2 * lag] + lines[:, 2 * lag :]) / 2
        means = lines.mean(axis=2)
        rough = deviation(lines[:, ::3, ::3] - means[:, ::3, None])
        offset = deviation(means - np.median(means, axis=1, keepdims=True))
        return offset > config.stripe_ratio * rough / lines.shape[2] ** 0.5 > 0

    return evident(changes), evident(changes.transpose(0, 2, 1))


def remove_stripes(frames: NDArray, background: NDArray, rows: bool, columns: bool) -> None:
    """Subtract each line's offset from the `background`, in place."""
    frames -= background
    frames -= frame_levels(frames)[:, None, None]
    noise = np.median(np.abs(np.nan_to_num(np.diff(sparse_sample(frames)))), axis=1)
    _remove(frames, np.maximum(noise, 1), rows, columns)
    frames += background


@kernel(fastmath=KEEP_NAN)
def _remove(frames: NDArray, noise: NDArray, rows: bool, columns: bool) -> None:
    """Subtract each line's mean, again and again, leaving out ever more of any target on it."""
    count, height, width = frames.shape
    sums, members = np.empty(width, np.float32), np.empty(width, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for t in range(count):
        for attempt in range(len(LIMITS)):
            limit = np.float32(LIMITS[attempt] * noise[t])
            outlier = zero if attempt else one  # the weight of a value beyond the limit
            for x in range(width):
                sums[x], members[x] = zero, one
            for y in range(height):
                total, inliers = zero, one
                for x in range(width if rows else 0):
                    share, value = _counted(frames[t, y, x], limit, outlier)
                    total, inliers = total + share * value, inliers + share
                for x in range(width):
                    frames[t, y, x] -= total / inliers
                    share, value = _counted(frames[t, y, x], limit, outlier)
                    sums[x] += share * value
                    members[x] += share
            for x in range(width):
                sums[x] /= members[x]
            for y in range(height if columns else 0):
                for x in range(width):
                    frames[t, y, x] -= sums[x]


@kernel(inline="always")
def _counted(value: np.float32, limit: np.float32, outlier: np.float32) -> tuple:
    known = value if value == value else np.float32(0)
    return np.float32(1) if abs(value) < limit else outlier, min(max(known, -limit), limit)
