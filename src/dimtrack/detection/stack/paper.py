"""Paper 2's procedure: threshold the superposed image, drop isolated points, take their centre."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.errors import InputError

THRESHOLD = 3.5  # in deviations of the background; the paper doesn't state one
CHUNK = 2**15  # pixels; a whole image's worth of fresh memory would cost more than the sums
NEIGHBOURS = {4: ((0, 1), (1, 0)), 8: ((0, 1), (1, 0), (1, 1), (1, -1))}


class Points(NamedTuple):
    """The scatter plot: each point, and the highest threshold at which it has a neighbour."""

    x: NDArray[np.intp]
    y: NDArray[np.intp]
    survives: NDArray[np.floating]


def cluster_centre(
    image: NDArray, threshold: float = THRESHOLD, neighbours: int = 4
) -> tuple[float, float, float] | None:
    """The (x, y, score) of the one target in a superposed image, or None if no point is left.

    `threshold` is in deviations of the background above its mean, and the score is the highest
    threshold that would still leave a point.
    """
    return centre_above(connected_points(image, threshold, neighbours), threshold)


def centre_above(points: Points, threshold: float) -> tuple[float, float, float] | None:
    """The k-means centre for K = 1, which is the mean, of the points that outlast `threshold`."""
    kept = points.survives > threshold
    if not kept.any():
        return None
    return float(points.x[kept].mean()), float(points.y[kept].mean()), float(points.survives.max())


def connected_points(image: NDArray, threshold: float, neighbours: int = 4) -> Points:
    """The points above `threshold` that have a neighbour above it, for this or any higher one."""
    if neighbours not in NEIGHBOURS:
        raise InputError(f"neighbours must be 4 or 8, not {neighbours}")
    level, deviation = _background(image)
    height, width = image.shape
    y, x = np.divmod(np.flatnonzero(image > level + threshold * deviation), width)
    steps = np.array(NEIGHBOURS[neighbours])
    dy, dx = np.concatenate([steps, -steps]).T[..., None]
    rows, columns = y + dy, x + dx
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    around = np.where(inside, image[rows % height, columns % width], -np.inf)
    survives = (np.minimum(image[y, x], np.fmax.reduce(around)) - level) / deviation
    kept = survives > threshold
    return Points(x[kept], y[kept], survives[kept])


def _background(image: NDArray) -> tuple[float, float]:
    """The mean and deviation of the image, of which the target is a negligible part."""
    pixels = image.ravel()
    rough = pixels[:: pixels.size // 101 + 1].mean()  # keeps float32 sums accurate
    total = power = 0.0
    for start in range(0, pixels.size, CHUNK):
        centred = pixels[start : start + CHUNK] - rough
        total += float(np.einsum("i->", centred))
        power += float(centred @ centred)
    if not np.isfinite(power):
        known = image[np.isfinite(image)]
        return _background(known.astype(np.float64)) if known.size else (0.0, np.inf)
    mean = total / pixels.size
    return float(rough) + mean, max(power / pixels.size - mean**2, 0) ** 0.5 or np.inf
