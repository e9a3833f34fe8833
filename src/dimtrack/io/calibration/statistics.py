"""Robust image statistics that stars, hot pixels and NaN don't bias."""

import math

import cv2
import numpy as np

SAMPLE_PIXEL_COUNT = 2**18
BLOCKS_PER_AXIS = 14
MAD_TO_SIGMA = 1.4826
PHASES: tuple[tuple[slice, slice], ...] = tuple(np.s_[y::2, x::2] for y, x in np.ndindex(2, 2))


def subsample_image(image: np.ndarray) -> np.ndarray:
    """Return a view of about `SAMPLE_PIXEL_COUNT` pixels. An odd step keeps all Bayer phases."""
    step = math.isqrt(image.size // SAMPLE_PIXEL_COUNT) | 1
    return image[::step, ::step]


def compute_level(image: np.ndarray, quantile: float = 0.5) -> float:
    """Return a `quantile` of the finite pixels, or NaN if there are none."""
    sample = subsample_image(image)
    values = sample[np.isfinite(sample)]
    return float(np.quantile(values, quantile)) if values.size else math.nan


def extract_fine_structure(image: np.ndarray) -> np.ndarray:
    """Return `image` less the 3 × 3 median within each Bayer phase, with 0 for NaN."""
    is_valid = np.isfinite(image)
    filled = np.where(is_valid, image, np.nan_to_num(compute_level(image))).astype(np.float32)
    for phase in PHASES:
        if filled[phase].size:
            filled[phase] -= cv2.medianBlur(np.ascontiguousarray(filled[phase]), 3)
    return np.where(is_valid, filled, np.float32(0))


def estimate_sigma(residual: np.ndarray) -> float:
    """Return the sigma of a zero-mean image, from its mean absolute value without outliers."""
    sizes = np.abs(subsample_image(residual))
    return 1.25 * float(np.minimum(sizes, np.quantile(sizes, 0.95)).mean())


def compute_block_means(image: np.ndarray) -> np.ndarray:
    """Return the interquartile mean in each block of a grid that is symmetric about the centre."""
    counts = np.minimum(BLOCKS_PER_AXIS, image.shape)
    sizes = image.shape // counts
    starts = [
        np.linspace(0, length - size, count).round().astype(int)
        for length, size, count in zip(image.shape, sizes, counts, strict=True)
    ]
    means = np.empty(counts)
    for row, column in np.ndindex(means.shape):
        block = image[starts[0][row] :, starts[1][column] :][: sizes[0], : sizes[1]]
        values = np.sort(block, axis=None)
        means[row, column] = values[values.size // 4 : values.size - values.size // 4].mean()
    return means
