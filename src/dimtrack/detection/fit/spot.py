"""The target's image: a Gaussian spot, perhaps trailed. Offsets are from a cut-out's centre."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.jit import kernel

SPOT, ACROSS, DOWN, WIDER = range(4)  # the templates that `project` uses
REACH = 4.0  # deviations


def blurred(width: float, blur: float) -> tuple[float, float]:
    """The width and height that a blur gives a spot of height 1."""
    return float(np.hypot(width, blur)), width**2 / (width**2 + blur**2)


@kernel(fastmath=True)
def project(
    residual: NDArray,
    weight: NDArray,
    offsets: NDArray,
    trails: NDArray,
    width: float,
    high_pass: float,
) -> tuple[NDArray, NDArray]:
    """Each cut-out's normal equations, (cut-out, 4, 4) and (cut-out, 4).

    The templates are a spot of height 1 that moves by its trail, and its derivatives by x, y and
    the log of its width. With a `high_pass`, they have lost their blur of that deviation.
    """
    count, side, _ = residual.shape
    gram, products = np.zeros((count, 4, 4)), np.zeros((count, 4))
    templates, profiles = np.zeros((side, side, 4)), np.zeros((2, side, 3))
    wide = np.hypot(width, high_pass)
    reach, share = max(REACH * width, 3 * wide, 1.5), (width / wide) ** 2
    for n in range(count):
        steps = 1 + int(1.5 * abs(trails[n]) / width)
        top, bottom = _within(offsets[n].imag, reach + abs(trails[n].imag) / 2, side)
        left, right = _within(offsets[n].real, reach + abs(trails[n].real) / 2, side)
        templates[top:bottom, left:right] = 0
        for part in range(2 * steps if high_pass else steps):
            place = offsets[n] + trails[n] * ((part % steps + 0.5) / steps - 0.5)
            own, height, kept = (width, 1.0, 1.0) if part < steps else (wide, -share, share)
            rows, columns = _within(place.imag, reach, side), _within(place.real, reach, side)
            for axis, centre, pixels in ((0, place.imag, rows), (1, place.real, columns)):
                for i in range(*pixels):
                    u = (i - side // 2 - centre) / own
                    profiles[axis, i, 0] = value = np.exp(-0.5 * u * u)
                    profiles[axis, i, 1] = value * u / own
                    profiles[axis, i, 2] = value * (kept * u * u + 1 - kept)
            for y in range(*rows):
                scale = height / steps
                a, b, c = (
                    profiles[0, y, 0] * scale,
                    profiles[0, y, 1] * scale,
                    profiles[0, y, 2] * scale,
                )
                for x in range(*columns):
                    templates[y, x, SPOT] += a * profiles[1, x, 0]
                    templates[y, x, ACROSS] += a * profiles[1, x, 1]
                    templates[y, x, DOWN] += b * profiles[1, x, 0]
                    templates[y, x, WIDER] += a * profiles[1, x, 2] + c * profiles[1, x, 0]
        for y in range(top, bottom):
            for x in range(left, right):
                for j in range(4):
                    weighted = weight[n, y, x] * templates[y, x, j]
                    products[n, j] += weighted * residual[n, y, x]
                    for k in range(4):
                        gram[n, j, k] += weighted * templates[y, x, k]
    return gram, products


@kernel(fastmath=True)
def paint(images: NDArray, offsets: NDArray, heights: NDArray, width: float) -> None:
    """Add spots to the cut-outs; `offsets` and `heights` are (cut-out, spot)."""
    side = images.shape[1]
    across = np.zeros(side, np.float32)
    for n in range(len(images)):
        for k in range(offsets.shape[1]):
            top, bottom = _within(offsets[n, k].imag, REACH * width, side)
            left, right = _within(offsets[n, k].real, REACH * width, side)
            if heights[n, k] == 0 or top >= bottom:
                continue
            for x in range(left, right):
                across[x] = np.exp(-0.5 * ((x - side // 2 - offsets[n, k].real) / width) ** 2)
            for y in range(top, bottom if left < right else 0):
                down = np.exp(-0.5 * ((y - side // 2 - offsets[n, k].imag) / width) ** 2)
                for x in range(left, right):
                    images[n, y, x] += np.float32(heights[n, k] * down) * across[x]


@kernel
def shift_and_add(images: NDArray, offsets: NDArray) -> NDArray[np.float32]:
    """The sum of the cut-outs, each moved by whole pixels so that its offset lies at the centre."""
    side = images.shape[1]
    total = np.zeros((side, side), np.float32)
    for n in range(len(images)):
        dy, dx = round(offsets[n].imag), round(offsets[n].real)
        for y in range(max(-dy, 0), min(side - dy, side)):
            for x in range(max(-dx, 0), min(side - dx, side)):
                total[y, x] += images[n, y + dy, x + dx]
    return total


@kernel(inline="always")
def _within(offset: float, reach: float, side: int) -> tuple[int, int]:
    centre = min(max(offset, -1e6), 1e6) + side // 2
    return min(max(int(np.ceil(centre - reach)), 0), side), min(
        max(int(centre + reach + 1), 0), side
    )
