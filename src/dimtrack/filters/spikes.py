"""Repairs pixels that are too sharp to have come through optics."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.jit import kernel


@kernel
def without_spikes(image: NDArray[np.float32], noise: float) -> NDArray[np.float32]:
    """Replace hot and dead pixels, bad lines and cosmic rays by the mean of their neighbours.

    Light spills into a pixel's neighbours along both axes; a defect doesn't.
    """
    height, width = image.shape
    clean = image.copy()
    if min(height, width) < 5:
        return clean
    limit = np.float32(8 * noise)
    suspect = np.ones(width, np.bool_)
    for y in range(height):
        row, up, down = image[y], image[abs(y - 1)], image[_back(y + 1, height)]
        for x in range(width - 2):
            twice = row[x + 1] + row[x + 1]
            bend = max(abs(twice - row[x] - row[x + 2]), abs(twice - up[x + 1] - down[x + 1]))
            suspect[x + 1] = bend > limit
        for x in range(width):
            if suspect[x]:
                clean[y, x] = _repaired(image, y, x, noise)
    return clean


@kernel
def _repaired(image: NDArray[np.float32], y: int, x: int, noise: float) -> float:
    height, width = image.shape
    value = image[y, x]
    left, right = image[y, abs(x - 1)], image[y, _back(x + 1, width)]
    up, down = image[abs(y - 1), x], image[_back(y + 1, height), x]
    across, along = (left + right) / 2, (up + down) / 2
    far_across = (image[y, abs(x - 2)] + image[y, _back(x + 2, width)]) / 2
    far_along = (image[abs(y - 2), x] + image[_back(y + 2, height), x]) / 2
    peak_across, peak_along = (
        (value - left) * (value - right) > 0,
        (value - up) * (value - down) > 0,
    )
    near, far = (across + along) / 2, (far_across + far_along) / 2
    if peak_across and peak_along and _is_sharp(value - far, near - far, 5 * noise, 2.1 * noise):
        return near
    if peak_across and _is_sharp(value - far_across, across - far_across, 7 * noise, 1.5 * noise):
        return across
    if peak_along and _is_sharp(value - far_along, along - far_along, 7 * noise, 1.5 * noise):
        return along
    return value


@kernel
def _back(index: int, length: int) -> int:
    return min(index, 2 * length - 2 - index)


@kernel
def _is_sharp(peak: float, wing: float, least_peak: float, chance_wing: float) -> bool:
    """A spot of deviation 0.45 pixels still puts 8% of its peak on the next pixel."""
    if abs(peak) < least_peak:
        return False
    return -0.25 < wing / peak < min(max(0.06, chance_wing / abs(peak)), 0.25)
