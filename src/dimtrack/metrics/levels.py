"""Scores as about a million ordered levels, so that every threshold can be counted in one pass."""

import numpy as np

from dimtrack.jit import kernel

DROPPED_BITS = 12  # of a float32, which leaves steps of 0.05% of the value
LEVELS = 1 << (32 - DROPPED_BITS)
ZERO = LEVELS // 2  # the level of a score of 0
SIGN = np.uint32(1 << 31)


def to_levels(scores: np.ndarray | float) -> np.ndarray:
    """Each score's level, as int32. Higher scores never have lower levels, and NaN has level 0."""
    with np.errstate(over="ignore"):
        values = np.atleast_1d(scores).astype(np.float32) + np.float32(0)  # which clears −0
    return _compute_levels(values.ravel()).reshape(values.shape)


@kernel
def _compute_levels(values: np.ndarray) -> np.ndarray:
    """Order the floats' bit patterns: flip all bits of a negative one, and else the sign bit."""
    levels, patterns = np.empty(len(values), np.int32), values.view(np.uint32)
    for index in range(len(values)):
        bits = patterns[index]
        ordered = np.uint32(~bits) if bits & SIGN else np.uint32(bits | SIGN)
        levels[index] = ordered >> DROPPED_BITS if values[index] > -np.inf else 0
    return levels


def threshold_of(level: np.ndarray | int) -> np.ndarray:
    """The highest score that is still at `level`."""
    order = (np.asarray(level, np.uint32) + np.uint32(1) << DROPPED_BITS) - np.uint32(1)
    scores = np.where(order & SIGN, order ^ SIGN, ~order).astype(np.uint32).view(np.float32)
    return np.where(np.isnan(scores), np.where(order & SIGN, np.inf, -np.inf), scores)
