"""Counts as pictures: grey levels, colours and round axis marks."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

# Bright on any grey, and distinct for the colour-blind.
COLOURS = ("#ffb000", "#3fd0ff", "#ff5fa2", "#7dff6a", "#b79cff", "#ff7a33", "#fff35c", "#2fe0b8")
SAMPLE_PIXELS = 2**16


def colour_of(number: int) -> str:
    """The colour of a track, the same in every picture."""
    return COLOURS[number % len(COLOURS)]


def usual_limits(values: np.ndarray, high: float = 99.8) -> tuple[float, float]:
    """Black and white levels that a few hot or dead pixels don't decide."""
    sample = values.ravel()[:: values.size // SAMPLE_PIXELS | 1]
    sample = sample[np.isfinite(sample)].astype(np.float64)
    if not sample.size:
        return 0.0, 1.0
    black, white = np.percentile(sample, [0.5, high])
    return float(black), float(white)


def grey_image(values: np.ndarray, limits: tuple[float, float] | None = None) -> Image.Image:
    """An 8-bit picture from black to white between `limits`; NaN is black."""
    black, white = limits or usual_limits(values)
    levels = (values.astype(np.float32) - black) * (255 / ((white - black) or 1))
    return Image.fromarray(np.nan_to_num(levels).clip(0, 255).round().astype(np.uint8))


def shrunk(levels: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """A smaller picture, by maxima, so that single bright pixels stay visible."""
    for axis, count in enumerate(shape):
        levels = np.maximum.reduceat(levels, np.arange(count) * levels.shape[axis] // count, axis)
    return levels


def round_marks(low: float, high: float, most: int = 6, least_step: float = 0.0) -> np.ndarray:
    """At most `most` round numbers from `low` to `high`."""
    rough = max((high - low) / (most - 1), least_step) or 1.0
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step
