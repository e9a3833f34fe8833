"""Evens out an image's background: its broad trend, stripes, holes and thinly covered parts."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.scene.stripes import striped
from dimtrack.filters.starlet import smooth_levels

TREND_DEGREE = 3
FILL_LEVELS = 6


def without_trend(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """The image less a polynomial surface, so that slopes make no ridge at a mirrored border."""
    down, across = (_polynomials(length) for length in image.shape)
    trend = down @ (down.T @ image @ across) @ across.T
    return np.subtract(image, trend, out=trend)


def without_stripes(image: NDArray, config: Config) -> NDArray[np.float32] | None:
    """The image less the offsets of its lines, or None if it has none.

    A line's median is its offset: a clipped mean, which suits residuals, takes in the scene.
    """
    rows, columns = striped(image[None], True, config)
    for axis in np.flatnonzero([columns, rows]):
        detail = image - smooth_levels(image, FILL_LEVELS)[-1]
        image = image - np.median(detail, axis, keepdims=True)
    return image if rows or columns else None


@lru_cache(maxsize=8)
def _polynomials(length: int) -> NDArray[np.float32]:
    terms = min(TREND_DEGREE, length // 16) + 1
    return np.linalg.qr(np.vander(np.linspace(-1, 1, length), terms))[0].astype(np.float32)


def evened(image: NDArray, coverage: NDArray) -> NDArray[np.float32]:
    """Fill holes from their surroundings, and quieten pixels that few frames covered.

    `coverage` is the share of the frames in which each pixel was seen.
    """
    known = np.where(coverage > 0, image, 0)
    weights = smooth_levels(coverage, FILL_LEVELS)
    sums = smooth_levels(known * coverage, FILL_LEVELS)
    background = np.full(image.shape, np.average(known, weights=coverage), np.float32)
    for weight, total in zip(weights[:1:-1], sums[:1:-1], strict=True):
        background = (total + 0.02 * background) / (weight + 0.02)
    return (background + (known - background) * np.sqrt(coverage)).astype(np.float32)
