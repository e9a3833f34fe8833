"""The median of calibration frames, in bounded memory."""

import math
import warnings
from collections.abc import Callable

import numpy as np

MAX_FRAME_COUNT = 64
MIN_GROUP_SIZE, GROUP_BYTES = 5, 2**28


def combine_frames(
    read_frame: Callable[[int], np.ndarray], indices: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """Return the float32 median of the frames at `indices`, ignoring NaN.

    If they exceed `GROUP_BYTES`, it is the mean of the medians of consecutive groups.
    """
    group_size = max(GROUP_BYTES // (4 * math.prod(shape)), MIN_GROUP_SIZE)
    group_count = min(math.ceil(len(indices) / group_size), max(len(indices) // MIN_GROUP_SIZE, 1))
    total, count = np.zeros(shape, np.float32), np.zeros(shape, np.uint8)
    for group in np.array_split(indices, group_count):
        frames = map(read_frame, group.tolist())
        median = _compute_median(np.fromiter(frames, (np.float32, shape), len(group)))
        is_valid = np.isfinite(median)
        total += np.where(is_valid, median, 0)
        count += is_valid
    return np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)


def select_indices(frame_count: int, max_count: int = MAX_FRAME_COUNT) -> np.ndarray:
    """Return up to `max_count` evenly spaced frame indices."""
    return np.linspace(0, frame_count - 1, min(frame_count, max_count)).round().astype(int)


def _compute_median(frames: np.ndarray) -> np.ndarray:
    median = np.median(frames, axis=0, overwrite_input=True)
    # nanmedian is several times slower, so it runs only on the pixels that need it.
    is_incomplete = np.isnan(median)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all-NaN pixels
        median[is_incomplete] = np.nanmedian(frames[:, is_incomplete], axis=0)
    return median
