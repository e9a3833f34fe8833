"""The methods that look along lines and gradients round a pixel."""

import numpy as np

from dimtrack.baselines import checks
from dimtrack.baselines.cells import add_row, cell_means, raise_row
from dimtrack.errors import InputError
from dimtrack.jit import kernel


def maxmean(image: np.ndarray, size: int = 5) -> np.ndarray:
    """Max-mean filter: the pixel less the largest mean of four lines of `size` through it."""
    size = checks.odd("size", size)
    checks.require_length(image, size)
    return _above_lines(np.pad(image, size // 2, mode="symmetric"), size)


def lig(image: np.ndarray, size: int = 11, k: float = 0.2, intensity: str = "demo") -> np.ndarray:
    """Local intensity and gradient: brightness times gradients that converge from all sides.

    The weakest quadrant must reach `k` times the strongest. `intensity` picks the brightness term
    of the authors' "demo" or of their "paper".
    """
    size, k = checks.odd("size", size), checks.non_negative("k", k)
    if intensity not in ("demo", "paper"):
        raise InputError(f"intensity must be 'demo' or 'paper', got {intensity!r}")
    checks.require_sides(image, size + 1)
    return _lig(
        np.pad(image, 1, mode="edge"), cell_means(image, size), size, k, intensity == "demo"
    )


@kernel
def _lig(extended: np.ndarray, means: np.ndarray, size: int, k: float, demo: bool) -> np.ndarray:
    (height, width), reach = means.shape, size // 2
    scores, quadrants = np.zeros((height, width)), np.empty((4, width - size))
    columns, counts = np.empty((2, width)), np.empty(width - size)
    for y in range(reach, height - reach - 1):  # the demo's blank margins are uneven
        for index in range(4):
            dy, dx = index // 2 * 2 - 1, index % 2 * 2 - 1
            columns.fill(0.0)
            for i in range(reach + 1):
                here, ahead = extended[1 + y - i * dy][1:], extended[1 + y - i * dy + dy][1 + dx :]
                for x in range(width):
                    rise = max(ahead[x] - here[x], 0.0)
                    columns[0, x] += rise * rise
                    columns[1, x] += 1.0 if rise > 0 else 0.0
            quadrant = quadrants[index]
            quadrant.fill(0.0)
            counts.fill(0.001)
            for j in range(reach + 1):
                add_row(quadrant, columns[0][reach - j * dx :])
                add_row(counts, columns[1][reach - j * dx :])
            for x in range(counts.size):
                quadrant[x] /= counts[x]
        row, pixels, around = scores[y][reach:], extended[1 + y][1 + reach :], means[y][reach:]
        for x in range(counts.size):
            a, b, c, d = quadrants[0, x], quadrants[1, x], quadrants[2, x], quadrants[3, x]
            excess = pixels[x] - around[x]
            brightness = excess**2 if demo else max(excess, 0.0) * size**2 / (size**2 - 1)
            row[x] = (a + b + c + d) * brightness if min(a, b, c, d) >= k * max(a, b, c, d) else 0.0
    return scores


@kernel
def _above_lines(extended: np.ndarray, size: int) -> np.ndarray:
    height, width = extended.shape[0] - size + 1, extended.shape[1] - size + 1
    reach = size // 2
    scores, largest, sums = np.empty((height, width)), np.empty(width), np.empty(width)
    for y in range(height):
        largest.fill(-np.inf)
        for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
            sums.fill(0.0)
            for step in range(-reach, reach + 1):
                add_row(sums, extended[y + reach + step * dy][reach + step * dx :])
            raise_row(largest, sums)
        pixels = extended[y + reach][reach:]
        for x in range(width):
            scores[y, x] = pixels[x] - largest[x] / size
    return scores
