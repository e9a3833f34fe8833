"""Robust measures of noise and clutter in images."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.jit import kernel

MEAN_TO_DEVIATION = 1.2533  # of a Gaussian's absolute value
SAMPLES = 20_000  # gives a deviation to under 1%
CLIP = 2.0  # deviations at which `spread` stops counting
CLIPPED_MEAN = 0.7809  # the mean of min(|z|, CLIP) for standard normal z
TRIM, TRIMMED_MEAN = 2.5, 0.7724  # and the mean of those |z| that are below TRIM


def sample_step(shape: tuple[int, ...], samples: int = SAMPLES) -> int:
    """The step along both axes that leaves about `samples` pixels; odd, so as to mix colours."""
    return int(np.sqrt(shape[-2] * shape[-1] / samples)) | 1


def sparse_sample(frames: NDArray) -> NDArray:
    """About 2,000 pixels of each frame, as (frame, pixel)."""
    step = sample_step(frames.shape, 2000)
    return frames[:, ::step, ::step].reshape(len(frames), -1)


def frame_levels(frames: NDArray) -> NDArray:
    """About the median of each frame's finite pixels; 0 for a frame that has none."""
    sample = sparse_sample(frames)
    known = np.isfinite(sample)
    ordered = np.sort(np.where(known, sample, np.nan), axis=1)
    return np.nan_to_num(ordered[np.arange(len(frames)), known.sum(axis=1) // 2])


def as_float32(frames: NDArray) -> NDArray[np.float32]:
    """Contiguous float32 frames; those of a wider type lose their level first, to keep detail."""
    if np.can_cast(frames.dtype, np.float32):
        return np.ascontiguousarray(frames, np.float32)
    levels = frame_levels(frames)[:, None, None]
    return np.subtract(frames, levels, out=np.empty(frames.shape, np.float32), casting="unsafe")


def pixel_noise(image: NDArray) -> float:
    """The deviation of an image's white noise, from differences that cancel smooth structure."""
    step = sample_step(image.shape)
    left = image[:-1:step, :-1:step] - image[1::step, :-1:step]
    right = image[:-1:step, 1::step] - image[1::step, 1::step]
    bends = np.abs(left - right)
    # Coarse counts are uncertain by their rounding, even where they hardly ever change.
    least_step = bends.min(where=bends > 0, initial=np.inf)
    return max(deviation(bends) / 2, float(least_step) / 12**0.5 if least_step < np.inf else 0)


def deviation(values: NDArray) -> float:
    """The robust deviation about zero of the finite values.

    Exact zeros, from saturation or coarse counts, lower it in proportion but never to nothing.
    """
    values = np.abs(values[np.isfinite(values)], dtype=np.float32)
    varying = values[values > 0]
    return spread(varying) * (varying.size / values.size) ** 0.5 if varying.size else 0.0


@kernel(fastmath=True)
def spread(magnitudes: NDArray[np.float32]) -> float:
    """The deviation of normal values from their magnitudes, ignoring up to a third of outliers."""
    estimate = np.inf
    limit = np.float32(3e38)
    for passes in range(50):
        total = np.float32(0)
        for i in range(len(magnitudes)):
            total += min(magnitudes[i], limit)
        previous, estimate = estimate, float(total) / (max(len(magnitudes), 1) * CLIPPED_MEAN)
        limit = np.float32(CLIP * estimate)
        if passes and estimate >= 0.99 * previous:
            break
    return estimate


@kernel
def _core_spread(magnitudes: NDArray[np.float32]) -> float:
    """Like `spread`, but outliers count for nothing: the noise beside an edge, not across it."""
    estimate = spread(magnitudes)
    for _ in range(10):
        total, count, limit = np.float32(0), 0, np.float32(TRIM * estimate)
        for i in range(len(magnitudes)):
            total += magnitudes[i] if magnitudes[i] <= limit else np.float32(0)
            count += magnitudes[i] <= limit
        previous, estimate = estimate, float(total) / (max(count, 1) * TRIMMED_MEAN)
        if estimate >= 0.9 * previous:
            return previous
    return estimate


@kernel
def magnitudes_around(
    image: NDArray, y: int, x: int, hole: int, reach: int, step: int
) -> NDArray[np.float32]:
    """The magnitude of every `step`-th finite pixel further than `hole` and within `reach`."""
    height, width = image.shape
    magnitudes = np.empty((2 * reach // step + 1) ** 2, np.float32)
    count = 0
    for v in range(max(y - reach, 0), min(y + reach + 1, height), step):
        row = image[v]
        for u in range(max(x - reach, 0), min(x + reach + 1, width), step):
            value = abs(row[u])
            if value < np.inf and (v - y) ** 2 + (u - x) ** 2 >= hole**2:
                magnitudes[count] = value
                count += 1
    return magnitudes[:count]


@kernel
def block_spreads(image: NDArray, size: int, step: int) -> NDArray[np.float64]:
    """The noise in each of the equal blocks, about `size` pixels wide, that tile the image."""
    height, width = image.shape
    rows, columns = max(height // size, 1), max(width // size, 1)
    reach = max(height // rows, width // columns) // 2
    spreads = np.empty((rows, columns))
    for i in range(rows):
        for j in range(columns):
            y, x = (2 * i + 1) * height // (2 * rows), (2 * j + 1) * width // (2 * columns)
            spreads[i, j] = _core_spread(magnitudes_around(image, y, x, 0, reach, step))
    return spreads
