"""Checks of the methods' input and parameters, and the map onto grey levels."""

from collections.abc import Iterable
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from dimtrack.errors import InputError

WHITE = 255.0


def as_floats(array: ArrayLike, axes: tuple[str, ...]) -> np.ndarray:
    """Finite numbers with one axis per name in `axes`, as contiguous float64."""
    values = np.asarray(array)
    if values.dtype.kind not in "buif":
        raise InputError(f"needs real numbers, got {values.dtype}")
    if values.ndim != len(axes) or values.size == 0:
        raise InputError(f"needs a non-empty ({', '.join(axes)}) array, got shape {values.shape}")
    if np.ma.is_masked(array) or (values.dtype.kind == "f" and not np.isfinite(values).all()):
        raise InputError("the input holds NaN, infinite or masked values; fill them first")
    return np.require(values, np.float64, ["C", "W"])


def to_grey_levels(array: ArrayLike) -> np.ndarray:
    """Put an image or a whole sequence on the 0–255 scale with one affine map.

    Values within 0–1 are multiplied by 255, other values within 0–255 stay as they are, and
    anything else is stretched from its minimum to its maximum. Nothing is rounded.
    """
    values = np.asarray(array, np.float64)
    gain, offset = grey_map(values.min(), values.max())
    return values if (gain, offset) == (1, 0) else np.clip(gain * values + offset, 0, WHITE)


def grey_map(low: float, high: float) -> tuple[float, float]:
    """The gain and offset that `to_grey_levels` gives to data from `low` to `high`."""
    if low >= 0 and high <= WHITE:
        return (WHITE if high <= 1 else 1.0), 0.0
    if low == high:
        return 0.0, WHITE / 2
    gain = WHITE / (high - low)
    return gain, -gain * low


def whole(name: str, value: object, least: int = 1) -> int:
    """A parameter that must be an integer of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be an integer of at least {least}, got {value!r}")
    return int(value)


def odd(name: str, value: object, least: int = 3) -> int:
    """A window length, which must be odd so that it has a centre."""
    if (number := whole(name, value, least)) % 2 == 0:
        raise InputError(f"{name} must be odd, got {value!r}")
    return number


def odd_scales(scales: Iterable[int] | int, image: np.ndarray, least: int = 1) -> list[int]:
    """One cell size or several, none of them larger than the image."""
    listed = scales if isinstance(scales, Iterable) else [scales]
    sizes = sorted({odd("each of scales", size, least) for size in listed})
    if not sizes:
        raise InputError("scales is empty")
    require_length(image, sizes[-1])
    return sizes


def non_negative(name: str, value: object) -> float:
    """A parameter that must be a finite number, 0 or more."""
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"{name} must be a number of at least 0, got {value!r}")
    return float(value)


def require_sides(image: np.ndarray, least: int) -> None:
    """Refuse an image with fewer than `least` rows or columns."""
    if min(image.shape) < least:
        raise InputError(f"needs at least {least} × {least} pixels, got shape {image.shape}")


def require_length(image: np.ndarray, least: int) -> None:
    """Refuse an image whose longer side is below `least`."""
    if max(image.shape) < least:
        raise InputError(f"needs a side of at least {least} pixels, got shape {image.shape}")
