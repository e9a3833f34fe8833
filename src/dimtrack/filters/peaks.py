"""Which pixels are peaks, and where a peak lies between the pixels."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.jit import kernel


@kernel
def is_peak(image: NDArray, y: int, x: int) -> bool:
    """Whether no neighbour goes further in this pixel's own sign. The first of equals wins."""
    height, width = image.shape
    sign, peak = np.sign(image[y, x]), abs(image[y, x])
    for v in range(max(y - 1, 0), min(y + 2, height)):
        for u in range(max(x - 1, 0), min(x + 2, width)):
            if sign * image[v, u] > peak or (sign * image[v, u] == peak and (v, u) < (y, x)):
                return False
    return True


@kernel
def peak_place(image: NDArray, y: int, x: int) -> tuple[float, float]:
    """A peak's x and y. On the border it keeps its pixel."""
    height, width = image.shape
    dx = _offset(image[y, x - 1], image[y, x], image[y, x + 1]) if 0 < x < width - 1 else 0.0
    dy = _offset(image[y - 1, x], image[y, x], image[y + 1, x]) if 0 < y < height - 1 else 0.0
    return x + dx, y + dy


@kernel
def _offset(before: float, peak: float, after: float) -> float:
    """Where the Gaussian through three samples peaks, from the middle one; 0 if one is NaN."""
    if not np.isfinite(before + after):
        return 0.0
    low, high = np.log(max(before / peak, 0.05)), np.log(max(after / peak, 0.05))
    return min(max(0.5 * (low - high) / min(low + high, -1e-9), -0.75), 0.75)
