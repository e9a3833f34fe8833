"""Order statistics across a few images, many times faster than `numpy.median`."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.jit import kernel


def ranked(images: NDArray, rank: int | None = None) -> NDArray[np.float32]:
    """Each pixel's `rank`-th smallest value, by default its median, from (image, row, column)."""
    count = len(images)
    low, high = ((count - 1) // 2, count // 2) if rank is None else (rank, rank)
    flat = np.require(images, np.float32, ["C", "W"]).reshape(count, -1)
    return _mean_of_ranks(flat, low, high).reshape(images.shape[1:])


def median(values: NDArray) -> float:
    """Of a few values, without most of `numpy.median`'s overhead."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


@kernel(fastmath=True)
def _mean_of_ranks(images: NDArray, low: int, high: int) -> NDArray[np.float32]:
    """An odd-even sorting network has no branches, so it runs on many pixels at once."""
    count, pixels = images.shape
    result = np.empty(pixels, np.float32)
    work = np.empty((count, 256), np.float32)
    for start in range(0, pixels, 256):
        size = min(256, pixels - start)
        for k in range(count):
            source = images[k, start:]
            for i in range(size):
                work[k, i] = source[i]
        for sweep in range(count):
            for k in range(sweep % 2, count - 1, 2):
                first, second = work[k], work[k + 1]
                for i in range(size):
                    a, b = first[i], second[i]
                    first[i], second[i] = min(a, b), max(a, b)
        for i in range(size):
            result[start + i] = (work[low, i] + work[high, i]) / 2
    return result
