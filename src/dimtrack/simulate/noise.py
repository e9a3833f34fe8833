"""Gaussian noise in bulk, several times faster than NumPy draws it."""

from functools import cache

import numpy as np
from scipy.special import ndtri

LEVELS = 1 << 16
TAIL = 64  # levels at each end, where neighbouring quantiles lie too far apart for a table


def fill_normal(out: np.ndarray, rng: np.random.Generator) -> None:
    """Fill a flat float32 array with unit Gaussian noise, exact in the tails."""
    levels = rng.bit_generator.random_raw(-(-out.size // 4)).view(np.uint16)[: out.size]
    _quantiles().take(levels, out=out, mode="wrap")
    tails = np.flatnonzero(levels + np.uint16(TAIL) < 2 * TAIL)  # the sum wraps at the top end
    depth = ndtri((1 - rng.random(len(tails))) * TAIL / LEVELS)
    out[tails] = np.copysign(depth, out[tails])


@cache
def _quantiles() -> np.ndarray:
    return ndtri((np.arange(LEVELS) + 0.5) / LEVELS).astype(np.float32)
