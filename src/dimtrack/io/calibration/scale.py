"""The factor that converts a master's values to the lights' counts."""

import math

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.calibration.hot_pixels import HotPixels
from dimtrack.io.calibration.masters import Lights, Master
from dimtrack.io.calibration.offsets import compute_exposure_ratio
from dimtrack.io.calibration.statistics import compute_level, estimate_sigma, extract_fine_structure

SENSOR_FULL_SCALES = (16383, 4095, 1023, 255)
CONVERSIONS = (1 / 256, 1 / 16, 1 / 4)  # from 16 bits to 8, 12 and 14
RATIO_TOLERANCE = 0.1
MAX_LEVEL_RATIO = 2.0  # of a dark's level to the lights'
MAX_NOISE_RATIO = 10.0  # of a dark's sigma to the lights'


def infer_offset_scale(master: Master, lights: Lights, default: float | None = None) -> float:
    """Return the factor for a dark or bias, or raise `InputError` if it is ambiguous.

    `default` is the dark's factor, for a bias that is stored in the same way.
    """
    if (factor := _convert_unit(master, lights)) is not None:
        return factor
    if (lights.is_unit_range and master.is_unit_range) or not master.image.any():
        return 1.0
    conventional, others = _list_candidates(master, lights)
    max_scale = _compute_max_scale(master, lights)
    conventional, others = (
        [s for s in scales if s <= max_scale] for scales in (conventional, others)
    )
    if default is not None and default <= max_scale:
        return default
    if conventional and (master.header.software or not master.is_unit_range):
        return conventional[0]
    ratio, has_exposures = _measure_scale(master, lights)
    matching = [scale for scale in others if abs(ratio / scale - 1) < RATIO_TOLERANCE]
    # Without exposures, a quarter of the dark's exposure looks like a 14-bit full scale.
    is_distinct = not conventional and (master.is_unit_range or lights.frames.dtype == np.uint8)
    if matching and (has_exposures or is_distinct):
        return matching[0]
    if not matching and (conventional or others == [1]):
        return (conventional or others)[0]
    raise InputError(
        f"the scale of the {master.name} is ambiguous: its median is {master.level:.4g} and the "
        f"recording's is {lights.level:.4g}; give the factor that converts it to the recording's "
        "counts with --dark-scale (dark_scale=)"
    )


def infer_flat_scale(flat: Master, lights: Lights, offset_masters: list[Master]) -> float:
    """Return the factor for a flat, which matters only where an offset is subtracted from it."""
    for master in offset_masters:
        if flat.has_unit_of(master) and (master.scale != 1 or not flat.is_unit_range):
            return master.scale
    if flat.is_unit_range == lights.is_unit_range:
        return 1.0
    full_scale = 255 if np.uint8 in (lights.frames.dtype, flat.frames.dtype) else 65535
    if not flat.is_unit_range:
        return 1 / full_scale
    is_unscaled_byte = compute_level(flat.image, 0.99) * 65535 <= 255  # as Siril 1.0 writes it
    return 65535 if is_unscaled_byte else full_scale


def _list_candidates(master: Master, lights: Lights) -> tuple[list[float], list[float]]:
    """Return the factors that the programs use, in order of preference, and the other ones."""
    if lights.is_unit_range:
        to_unit_range = 1 / (255 if master.frames.dtype == np.uint8 else 65535)
        return [1, to_unit_range] if master.frames.dtype.kind == "f" else [to_unit_range], []
    if not master.is_unit_range:
        return [1], list(CONVERSIONS)
    # The full scale is that of the data type, not of the sensor. Siril 1.0 always uses 65535.
    maximum = compute_level(lights.image, 1)
    if lights.frames.dtype == np.uint8:
        return [65535, 255], [1]
    return [65535], [*(scale for scale in SENSOR_FULL_SCALES if scale >= maximum), 1]


def _convert_unit(master: Master, lights: Lights) -> float | None:
    """Return the factor that BUNIT implies, or None if it is the lights' unit."""
    unit, light_unit = master.header.unit, lights.header.unit
    factors = []
    if unit.startswith("electron") and not light_unit.startswith("electron"):
        factors.append(master.header.gain and 1 / master.header.gain)
    if master.header.is_rate and not lights.header.is_rate:
        factors.append(lights.header.exposure)
    if not all(factors):
        raise InputError(
            f"the {master.name} has BUNIT {unit!r}; give the factor that converts it to the "
            "recording's counts with --dark-scale (dark_scale=)"
        )
    return math.prod(filter(None, factors)) if factors else None


def _compute_max_scale(master: Master, lights: Lights) -> float:
    """Return the factor beyond which the master's level or noise would exceed the lights'."""
    step = 1 / 255 if lights.is_unit_range else 1  # one count
    light_sigma = estimate_sigma(extract_fine_structure(lights.image)) + step
    sigma = estimate_sigma(extract_fine_structure(master.image))
    max_level = MAX_LEVEL_RATIO * abs(lights.level) + MAX_NOISE_RATIO * light_sigma
    limits = [(max_level, master.level), (MAX_NOISE_RATIO * light_sigma, sigma)]
    if lights.frames.dtype == np.uint8 and master.is_unit_range:
        limits.append((256, compute_level(master.image, 1)))
    max_scale = min((limit / value for limit, value in limits if value > 0), default=math.inf)
    exposure_ratio = None if master.is_unit_range else compute_exposure_ratio(lights, master)
    return max_scale / min(exposure_ratio or 1, 1)  # a longer dark has more dark current


def _measure_scale(master: Master, lights: Lights) -> tuple[float, bool]:
    """Return the factor that the hot pixels imply, and whether it allows for the exposures."""
    ratio = HotPixels(master.image).measure_ratio(lights.image)
    exposure_ratio = compute_exposure_ratio(lights, master)
    return ratio.value / (exposure_ratio or 1) if ratio else math.nan, exposure_ratio is not None
