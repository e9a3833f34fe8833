"""Matching Bayer masters to the lights, where either may lack its keyword or be demosaiced."""

from dataclasses import replace

import numpy as np

from dimtrack.io.calibration.hot_pixels import HotPixels
from dimtrack.io.calibration.masters import Lights, Master
from dimtrack.io.calibration.statistics import PHASES, compute_level

MIN_FLAT_CONTRAST, MIN_LIGHT_CONTRAST = 0.05, 0.01  # between Bayer phases, of the level
MAX_RAW_SPREAD = 0.12  # bilinear demosaicing gives 0.25 to 0.5
ALL_PHASES = np.ones((2, 2), bool)


def match_mosaics(
    masters: list[Master], lights: Lights, channel: int | None
) -> tuple[list[Master], bool]:
    """Return the masters in the layout to calibrate in, and whether that is the Bayer mosaic."""
    is_marked = [master.frames.colour_layout == "mosaic" for master in masters]
    dark = next((master for master in masters if master.name == "dark"), None)
    hot_pixels = HotPixels(dark.image) if dark else None
    if lights.frames.colour_layout == "mosaic":
        if not (dark and dark.frames.colour_layout == "rgb"):
            return masters, True
    elif _is_raw(lights, hot_pixels, dark):
        return masters, any(is_marked)
    is_mosaic = [
        marked or (master.name == "flat" and _measure_contrast(master.image) > MIN_FLAT_CONTRAST)
        for master, marked in zip(masters, is_marked, strict=True)
    ]
    phase_mask = ALL_PHASES
    if dark and hot_pixels and (any(is_mosaic) or lights.frames.colour_layout == "rgb"):
        spreads = [hot_pixels.measure_spread(image) for image in (dark.image, lights.image)]
        if spreads[0] is not None and spreads[1] is not None:
            is_mosaic[0] |= spreads[0] < MAX_RAW_SPREAD < spreads[1]
        if is_mosaic[0] and channel is not None:
            phase_mask = _find_channel_phases(hot_pixels, lights)
    return [
        replace(master, phase_mask=phase_mask) if mosaic else master
        for master, mosaic in zip(masters, is_mosaic, strict=True)
    ], False


def _is_raw(lights: Lights, hot_pixels: HotPixels | None, dark: Master | None) -> bool:
    """Return whether unmarked lights have a mosaic's contrast or undemosaiced hot pixels."""
    if _measure_contrast(lights.image) > MIN_LIGHT_CONTRAST:
        return True
    is_marked = dark is not None and dark.frames.colour_layout == "mosaic"
    spread = hot_pixels.measure_spread(lights.image) if hot_pixels and is_marked else None
    return spread is not None and spread < MAX_RAW_SPREAD


def _measure_contrast(image: np.ndarray) -> float:
    """Return the largest significant difference between Bayer phases, over the bright level."""
    cells = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
    level = abs(compute_level(image, 0.9))
    if not (cells.size and level):
        return 0.0
    contrasts = [0.0]
    for phase in PHASES[1:]:
        difference = np.nan_to_num(cells[phase] - cells[PHASES[0]], posinf=0, neginf=0)
        error = difference.std() / difference.size**0.5
        if abs(difference.mean()) > 6 * error:
            contrasts.append(abs(float(difference.mean())) / level)
    return max(contrasts)


def _find_channel_phases(hot_pixels: HotPixels, lights: Lights) -> np.ndarray:
    """Return the Bayer phases whose hot pixels appear in the lights' channel."""
    ratios = np.zeros((2, 2))
    for phase in np.ndindex(2, 2):
        selected = (hot_pixels.positions % 2 == phase).all(axis=1)
        ratio = hot_pixels.measure_ratio(lights.image, selected)
        ratios[phase] = ratio.value if ratio else 0
    return ratios >= ratios.max() / 2
