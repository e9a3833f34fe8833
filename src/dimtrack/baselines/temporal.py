"""The four temporal-profile methods. All are reconstructions: no paper or code was available.

Each takes (N, T) profiles and an odd `window`, about as long as a target stays on a pixel, and
returns a score per sample. Profiles are mirrored at both ends.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from scipy import ndimage

from dimtrack.baselines import checks, sliding
from dimtrack.errors import InputError

BLOCK_SAMPLES = 1 << 16  # keeps a block's temporaries in the cache
TRLCM_COUNTS = np.array([[2, 4], [5, 9], [9, 16]])  # per 81 samples, for (middle, side) cells


def iclsp(profiles: np.ndarray, window: int) -> np.ndarray:
    """Reconstruction of ICLSP: the smoothed profile above the line that joins its minima."""
    return _by_blocks(_iclsp, profiles, window)


def naf(profiles: np.ndarray, window: int) -> np.ndarray:
    """Reconstruction of NAF: a Wiener-type gain on what a running median leaves."""
    return _by_blocks(_naf, profiles, window)


def kernel(profiles: np.ndarray, window: int) -> np.ndarray:
    """Reconstruction of the kernel method: the discrepancy between a window and its flanks."""
    return _by_blocks(_kernel, profiles, window)


def trlcm(profiles: np.ndarray, window: int) -> np.ndarray:
    """Reconstruction of TRLCM: a window's largest samples against those of its two neighbours."""
    return _by_blocks(_trlcm, profiles, window)


def _by_blocks(
    method: Callable[[np.ndarray, int], np.ndarray], profiles: np.ndarray, window: int
) -> np.ndarray:
    window, length = checks.odd("window", window), profiles.shape[1]
    if length <= 2 * window:
        raise InputError(f"needs more than 2 × window = {2 * window} samples, got {length}")
    scores = np.empty(profiles.shape)
    rows = max(1, BLOCK_SAMPLES // length)

    def fill(first: int) -> None:
        scores[first : first + rows] = method(profiles[first : first + rows], window)

    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        list(pool.map(fill, range(0, len(profiles), rows)))
    return scores


def _mirrored(profiles: np.ndarray, margin: int) -> np.ndarray:
    return np.pad(profiles, ((0, 0), (margin, margin)), mode="symmetric")


def _noise(profiles: np.ndarray) -> np.ndarray:
    steps = np.diff(profiles)
    power = np.einsum("ij,ij->i", steps, steps) / steps.shape[1]
    return np.maximum(np.sqrt(power / 2), 1e-12)[:, None]


def _iclsp(profiles: np.ndarray, window: int) -> np.ndarray:
    weights = np.exp(-0.5 * ((np.arange(window) - window // 2) / (window / 6)) ** 2)
    weights /= weights.sum()
    heights = sliding.above_minima(_mirrored(profiles, window // 2), weights)
    heights /= _noise(profiles) * np.linalg.norm(weights)
    return heights


def _naf(profiles: np.ndarray, window: int) -> np.ndarray:
    # SciPy's fast running median is for 1-D arrays only, so the profiles go through end to end.
    extended = _mirrored(profiles, 2 * window)
    medians = ndimage.median_filter(extended.ravel(), 4 * window + 1).reshape(extended.shape)
    rest = profiles - medians[:, 2 * window : -2 * window]
    segments = rest[:, : rest.shape[1] // window * window].reshape(len(rest), -1, window)
    noise = np.maximum(np.median(segments.var(axis=2, ddof=1), axis=1, keepdims=True), 1e-24)
    power = ndimage.uniform_filter1d(rest * rest, window, mode="reflect")
    return (1 - noise / np.maximum(power, noise)) * rest / np.sqrt(noise)


def _kernel(profiles: np.ndarray, window: int) -> np.ndarray:
    heights = (profiles - profiles.min(axis=1, keepdims=True)) / _noise(profiles)
    return sliding.discrepancy(_mirrored(heights, window + window // 2), window)


def _trlcm(profiles: np.ndarray, window: int) -> np.ndarray:
    counts, index = np.unique(-(-TRLCM_COUNTS * window // 81), return_inverse=True)
    means = sliding.largest_means(_mirrored(profiles, window + window // 2), window, counts)
    best = np.zeros(profiles.shape)
    for middle, side in index.reshape(-1, 2):
        centre = means[middle, :, window:-window]
        flank = np.maximum(means[side, :, : -2 * window], means[side, :, 2 * window :])
        np.maximum(best, centre**2 / np.maximum(flank, 1e-12) - centre, out=best)
    return best
