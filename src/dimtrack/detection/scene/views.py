"""What a clip network is given: a piece of the scene now, beside how it looks earlier and later.

A *view* is (channel, row, column), in units of the noise. Its channels are the residual, the
image less the earlier one, the image less the later one, the mean of those two, and where all that
is known.
"""

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.scene.units import Units

LARGEST = 6e4  # of a 16-bit float


def either_side(before: NDArray, after: NDArray) -> tuple[NDArray, NDArray]:
    """The earlier and the later image, each standing in where the other saw nothing."""
    return np.where(np.isnan(before), after, before), np.where(np.isnan(after), before, after)


def contrasts(own: NDArray, before: NDArray, after: NDArray) -> NDArray[np.float32]:
    """A view's three middle channels, from (..., row, column) images; NaN where unknown."""
    channels = np.stack([own - before, own - after, (before + after) / 2], axis=-3)
    known = ~np.isnan(channels[..., :1, :, :])
    total = np.where(known, channels, 0).sum(axis=(-2, -1), keepdims=True)
    level = total / np.maximum(known.sum(axis=(-2, -1), keepdims=True), 1).astype(np.float32)
    return np.where(known, channels - level, np.nan)


def as_view(channels: NDArray, exposures: int, stride: int, units: Units) -> NDArray[np.float32]:
    """From a residual and `contrasts` of so many exposures, in pixels that are `stride` wide."""
    noise = max(float(units.least_noise(exposures * stride**2)), exposures**-0.5 / stride)
    scaled = (channels / np.float32(noise)).clip(-LARGEST, LARGEST)
    known = ~np.isnan(scaled[:1])
    return np.concatenate([np.where(known, scaled, 0), known], dtype=np.float32)


def as_window(counts: NDArray, units: Units) -> NDArray[np.float32]:
    """Plain (frame, row, column) counts about their mean, in units of the noise; 0 if unknown."""
    values = units.scaled(counts)
    known = ~np.isnan(values)
    level = values.sum(where=known) / max(known.sum(), 1)
    return np.where(known, values - np.float32(level), 0).clip(-LARGEST, LARGEST)
