"""An image smoothed at scales that double: the levels from which spot filters are mixed.

Level 0 is the image. Each further level is the one before, smoothed by (1, 4, 6, 4, 1)/16 with
its taps spread twice as far, so that every level costs the same. Borders are mirrored.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dimtrack.jit import kernel

TAPS = np.array([1, 4, 6, 4, 1]) / 16


def level_sigma(level: int) -> float:
    """The deviation in pixels of a level's kernel: 0, 1, 2.2, 4.6, 9.2, ..."""
    return float(np.sqrt((4**level - 1) / 3))


def smooth_levels(image: NDArray, count: int) -> NDArray[np.float32]:
    """Levels 0 to `count` − 1 of a (row, column) image, as (level, row, column)."""
    levels = np.empty((count, *image.shape), np.float32)
    levels[0] = image
    fill_levels(levels)
    return levels


@kernel(fastmath=True)
def fill_levels(levels: NDArray[np.float32]) -> None:
    """Compute levels 1 and up from ``levels[0]``, in place."""
    count, height, width = levels.shape
    six, four, norm = np.float32(6), np.float32(4), np.float32(1 / 256)
    for level in range(1, count):
        step = 1 << (level - 1)
        pad = 2 * step
        source = levels[level - 1]
        line = np.empty(width + 2 * pad, np.float32)
        taps = line, line[step:], line[pad:], line[pad + step :], line[2 * pad :]
        rows = _mirrored(height, pad)
        columns = _mirrored(width, pad) + np.uint32(pad)
        right, right_columns = line[pad + width :], columns[pad + width :]
        for y in range(height):
            a, b, c = source[rows[y]], source[rows[y + step]], source[y]
            d, e = source[rows[y + 3 * step]], source[rows[y + 4 * step]]
            middle = taps[2]
            for x in range(width):
                middle[x] = a[x] + e[x] + four * (b[x] + d[x]) + six * c[x]
            for x in range(pad):
                line[x] = line[columns[x]]
                right[x] = line[right_columns[x]]
            a, b, c, d, e = taps
            out = levels[level, y]
            for x in range(width):
                out[x] = (a[x] + e[x] + four * (b[x] + d[x]) + six * c[x]) * norm


@kernel
def _mirrored(length: int, pad: int) -> NDArray[np.uint32]:
    indices = np.empty(length + 2 * pad, np.uint32)
    for i in range(len(indices)):
        folded = (i - pad) % (2 * length)
        indices[i] = min(folded, 2 * length - 1 - folded)
    return indices


@lru_cache(maxsize=32)
def kernels(length: int, count: int) -> NDArray[np.float64]:
    """Each level's weights along an axis of `length` pixels, as (level, pixel, source pixel)."""
    operators = [np.eye(length)]
    for level in range(count - 1):
        step = 2**level
        padded = np.pad(operators[-1], ((2 * step, 2 * step), (0, 0)), "symmetric")
        operators.append(sum(w * padded[k * step :][:length] for k, w in enumerate(TAPS)))  # type: ignore[arg-type]
    return np.array(operators)


def white_noise_deviation(
    weights: NDArray, shape: tuple[int, ...], at: tuple[NDArray, NDArray] | None = None
) -> NDArray[np.float32]:
    """The deviation at each pixel of a weighted sum of levels, on white noise of deviation 1.

    It is exact up to the border, where mirroring counts some pixels twice. `at` limits it to
    those (rows, columns).
    """
    (down, rows), (across, columns) = (_covariances(length, len(weights)) for length in shape)
    down = down * np.outer(weights, weights).ravel()
    if at is None:
        variance = (down @ across.T).astype(np.float32)[:, columns][rows]
    else:
        variance = (down[rows[at[0]]] * across[columns[at[1]]]).sum(axis=1)
    return np.sqrt(np.maximum(variance, 0), dtype=np.float32)


@lru_cache(maxsize=32)
def _covariances(length: int, count: int) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Levels' covariances along a short axis, and the place there of each pixel of a long one."""
    reach = 2**count
    short = min(length, 2 * reach + 1)
    weights = kernels(short, count).transpose(1, 0, 2)
    pixels = np.arange(length)
    places = np.maximum(np.minimum(pixels, reach), pixels - (length - short))
    return (weights @ weights.transpose(0, 2, 1)).reshape(short, -1), places
