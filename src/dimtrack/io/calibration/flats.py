"""The gain of each pixel, from flats that lose their own offset and are normalised one by one."""

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.calibration.combine import combine_frames, select_indices
from dimtrack.io.calibration.masters import Master
from dimtrack.io.calibration.offsets import BIAS_OPTIONS, OffsetModel
from dimtrack.io.calibration.sky_fit import SkyFit
from dimtrack.io.calibration.statistics import (
    PHASES,
    compute_block_means,
    compute_level,
    estimate_sigma,
    extract_fine_structure,
)
from dimtrack.io.grey import demosaic

MIN_RESPONSE = 0.05  # of the lit pixels' median; a pixel below it is NaN
MIN_LIT_RESPONSE = 0.2  # of the flat's bright level; only pixels above it set the normalisation
BRIGHT_QUANTILE, MIN_SIGNAL_TO_NOISE = 0.99, 2.0
MIN_UNLIT_FRACTION, MAX_UNLIT_SPREAD = 0.02, 0.02  # a uniform area outside an image circle
MIN_LEVEL_FRACTION = 0.05  # of a typical flat's level; a dimmer flat is excluded
RESPONSE_TOLERANCE = 0.005  # an offset that changes the response by less is irrelevant
MIN_NORMALISED_PEAK = 0.9  # a 0-1 flat this bright was normalised: a raw one would near saturation
WHOLE_FRAME: tuple[tuple[slice, slice], ...] = (np.s_[:, :],)


def infer_flat_is_raw(
    flat: Master, model: OffsetModel, fit: SkyFit | None
) -> tuple[bool, str | None]:
    """Return whether `flat` contains the bias, and a note if that is not stated or certain."""
    bias, minimum = compute_level(model.bias), compute_level(flat.image, 0.01)
    if flat.header.is_bias_subtracted or bias <= 0 or minimum < bias / 2:
        return False, None
    is_counts = flat.frames.dtype.kind != "f" or _has_integer_values(flat)
    if not flat.header.is_stacked and (
        flat.header.is_camera_frame or (is_counts and not flat.is_single_image)
    ):
        return True, None
    if abs(minimum / bias - 1) < 0.2:  # unlit pixels
        return True, None
    if fit and fit.error < bias / 3:
        for is_raw in (False, True):
            if abs(fit.flat_offset - is_raw * bias) < bias / 3:
                state = "raw" if is_raw else "bias-subtracted"
                return is_raw, f"The flat was treated as {state}, which makes the sky uniform."
    if flat.is_unit_range and compute_level(flat.median, BRIGHT_QUANTILE) > MIN_NORMALISED_PEAK:
        return False, None
    suggests_raw = fit and max(bias / 2, 2 * fit.error) < fit.flat_offset < 2 * bias
    if flat.is_single_image and flat.header.software and not suggests_raw:
        return False, (
            "The flat was treated as bias-subtracted, as Siril's and PixInsight's normally are; "
            "--flat-state (flat_state=) overrides that."
        )
    if compute_response_error(flat, bias) < RESPONSE_TOLERANCE:
        return not flat.is_single_image, None
    raise InputError(
        f"it is ambiguous whether the flat still contains the bias of about {bias:.4g} counts; "
        "give --flat-state (flat_state=) raw or bias-subtracted"
    )


def check_flat_offset(flat: Master, model: OffsetModel, fit: SkyFit | None) -> None:
    """Raise `InputError` if a raw flat's offset is clearly below the level of a longer dark."""
    level = compute_level(model.bias)
    if fit is None or model.is_bias_exact:
        return
    excess = level - fit.flat_offset
    is_significant = 5 * fit.error < excess < level - 3 * fit.error
    if is_significant and compute_response_error(flat, excess) > 2 * RESPONSE_TOLERANCE:
        raise InputError(
            f"the flat's offset is ambiguous: the dark's level is {level:.4g} counts with its dark "
            f"current, but the sky implies {fit.flat_offset:.4g}; give {BIAS_OPTIONS}"
        )


def compute_response_error(flat: Master, offset_error: float) -> float:
    """Return the relative error across the lit field that `offset_error` counts would cause."""
    blocks = compute_block_means(demosaic(flat.image[None])[0])
    lit_blocks = np.where(_find_lit_pixels(blocks), blocks, np.nan)
    dim, bright = (compute_level(lit_blocks, quantile) for quantile in (0.02, 0.98))
    return offset_error * (1 / dim - 1 / bright)


def compute_gain(
    flat: Master, model: OffsetModel, is_raw: bool, default_ratio: float, is_mosaic: bool
) -> tuple[np.ndarray, int]:
    """Return the gain, NaN where unlit, and the number of flats that were excluded.

    `default_ratio` is the flats' dark current over the dark's, where no hot pixels measure it.
    Each Bayer phase is normalised separately, so that the flat's colour is not applied.
    """

    def subtract_offset(frame: np.ndarray) -> np.ndarray:
        if model.hot_pixels is None:
            return frame - model.bias if is_raw else frame
        ratio = model.hot_pixels.measure_ratio(frame)
        if not is_raw:  # subtracting a bias leaves the hot pixels in
            value = ratio.value if ratio and ratio.differs_from(0) else 0
            return frame - np.float32(value) * model.hot_pixels.pattern
        is_measured = ratio is not None and ratio.differs_from(default_ratio)
        return frame - model.compute_offset(ratio.value if ratio and is_measured else default_ratio)

    planes = PHASES if is_mosaic and min(flat.image.shape) > 1 else WHOLE_FRAME
    reference, is_lit = subtract_offset(flat.image), np.zeros(flat.image.shape, bool)
    noise = estimate_sigma(extract_fine_structure(reference))
    if not compute_level(compute_block_means(reference), 1) > MIN_SIGNAL_TO_NOISE * noise:
        raise InputError("the flat frames hold no light above their offset and noise")
    for plane in planes:
        is_lit[plane] = _find_lit_pixels(reference[plane])

    def measure_levels(frame: np.ndarray) -> np.ndarray:
        return np.array([compute_level(np.where(is_lit[p], frame[p], np.nan)) for p in planes])

    min_levels, excluded = MIN_LEVEL_FRACTION * measure_levels(reference), []

    def normalise_frame(index: int) -> np.ndarray:
        stored = flat.read_frame(index)
        frame = subtract_offset(stored)
        levels = measure_levels(frame)
        if not (levels > min_levels).all() or _is_saturated(stored[is_lit], flat):
            excluded.append(index)
            return np.full_like(frame, np.nan)
        for plane, level in zip(planes, levels, strict=True):
            frame[plane] /= level
        return frame

    response = combine_frames(normalise_frame, select_indices(len(flat.frames)), is_lit.shape)
    for plane, level in zip(planes, measure_levels(response), strict=True):
        if not level > 0:
            raise InputError("the flat frames hold no light, or are saturated")
        response[plane] /= level
    min_response = MIN_RESPONSE + _measure_stray_light(response, is_lit)
    return 1 / np.where(response > min_response, response, np.float32(np.nan)), len(excluded)


def _find_lit_pixels(image: np.ndarray) -> np.ndarray:
    return image > MIN_LIT_RESPONSE * max(compute_level(image, BRIGHT_QUANTILE), 0)


def _measure_stray_light(response: np.ndarray, is_lit: np.ndarray) -> float:
    """Return the level of a uniform unlit area, as outside a fisheye's circle, or else 0."""
    unlit = np.where(is_lit, np.nan, response)
    low, median, high = (compute_level(unlit, quantile) for quantile in (0.25, 0.5, 0.75))
    is_uniform = 1 - is_lit.mean() > MIN_UNLIT_FRACTION and high - low < MAX_UNLIT_SPREAD
    return max(median, 0) if is_uniform else 0.0


def _is_saturated(lit_values: np.ndarray, flat: Master) -> bool:
    """Return whether most `lit_values` are clipped at full scale, or above the typical flat."""
    maximum = np.fmax.reduce(lit_values)
    is_clipped = np.mean(lit_values == maximum) > 0.5
    is_full_scale = flat.frames.dtype.kind == "u" and maximum >= np.iinfo(flat.frames.dtype).max
    return bool(is_clipped and (is_full_scale or maximum > compute_level(flat.image, 1)))


def _has_integer_values(flat: Master) -> bool:
    """Return whether the first flat holds whole counts, though perhaps scaled to [0, 1]."""
    counts = np.nan_to_num(flat.frames.read_mosaic(0, 1)[0], posinf=0, neginf=0) * np.float64(
        flat.scale
    )
    return compute_level(np.abs(counts - counts.round()), 0.9) < 0.01
