"""The bias and dark current to subtract from the lights and from each flat."""

from dataclasses import dataclass

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.calibration.hot_pixels import HotPixels
from dimtrack.io.calibration.masters import Lights, Master
from dimtrack.io.calibration.sky_fit import SkyFit
from dimtrack.io.calibration.statistics import compute_level

RATIO_TOLERANCE = 0.05  # a dark whose hot pixels match this closely is not scaled
BIAS_OPTIONS = "--bias-frames (bias_frames=) or --bias-level (bias_level=)"


@dataclass(frozen=True)
class OffsetModel:
    """A frame's offset is ``bias + ratio * dark_current``, where `ratio` is 1 for the dark."""

    bias: np.ndarray
    dark_current: np.ndarray
    hot_pixels: HotPixels | None = None
    #: False if `bias` is a raw dark's smooth part, which includes the mean dark current.
    is_bias_exact: bool = True
    is_bias_missing: bool = False

    def compute_offset(self, ratio: float) -> np.ndarray:
        return self.bias + np.float32(ratio) * self.dark_current


def build_offset_model(
    dark: Master | None, bias: np.ndarray | None, dark_state: str | None, shape: tuple[int, ...]
) -> OffsetModel:
    """Return the model for a `dark` and a `bias` in counts, either of which may be absent."""
    zeros = np.zeros(shape, np.float32)
    if dark is None:
        return OffsetModel(zeros if bias is None else bias, zeros)
    hot_pixels = HotPixels(dark.image)
    if dark_state == "bias-subtracted" or (not dark_state and _is_bias_subtracted(dark, bias)):
        known_bias = zeros if bias is None else bias
        return OffsetModel(known_bias, dark.image, hot_pixels, is_bias_missing=bias is None)
    if bias is not None:
        return OffsetModel(bias, dark.image - bias, hot_pixels)
    return OffsetModel(dark.image - hot_pixels.pattern, hot_pixels.pattern, hot_pixels, False)


def measure_dark_ratio(model: OffsetModel, dark: Master | None, lights: Lights) -> float:
    """Return the lights' dark current over the dark's: from hot pixels, else from exposures."""
    if dark is None or model.hot_pixels is None:
        return 1.0
    if (ratio := model.hot_pixels.measure_ratio(lights.image)) is not None:
        value = ratio.value if ratio.differs_from(1) else 1.0
    else:
        value = (model.is_bias_exact and compute_exposure_ratio(lights, dark)) or 1.0
    return 1.0 if abs(value - 1) < RATIO_TOLERANCE else value


def compute_exposure_ratio(frames: Lights | Master, dark: Master) -> float | None:
    """Return the exposure of `frames` over that of `dark`, if both are stated and comparable."""
    exposure, dark_exposure = frames.header.exposure, dark.header.exposure
    if not (exposure and dark_exposure) or min(exposure, dark_exposure) < 0 or dark.header.is_rate:
        return None
    return exposure / dark_exposure


def check_bias_is_removed(
    model: OffsetModel, dark: Master, lights: Lights, fit: SkyFit | None, dark_state: str | None
) -> None:
    """Raise `InputError` if the lights would be divided by the flat with their bias in them."""
    is_raw = lights.frames.dtype.kind != "f"
    if model.is_bias_missing and is_raw:
        cause = "the dark is bias-subtracted"
    elif fit and dark.is_single_image and dark_state != "raw":
        residual = -fit.flat_offset * fit.slope
        if residual < max(4 * dark.level, 3 * fit.error * fit.slope, 0.02 * lights.level):
            return
        cause = f"the dark appears bias-subtracted (about {residual:.4g} counts of offset remain)"
    else:
        return
    raise InputError(
        f"{cause}, so the flat would divide the recording's bias; give {BIAS_OPTIONS}, "
        "which may be 0"
    )


def _is_bias_subtracted(dark: Master, bias: np.ndarray | None) -> bool:
    if dark.header.is_bias_subtracted:
        return True
    if bias is not None:
        return dark.level < 0.8 * compute_level(bias)
    # Raw counts are not negative.
    return dark.is_single_image and compute_level(dark.image, 0.05) < 0
