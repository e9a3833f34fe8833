"""From the masters and a sample of the lights to each pixel's offset and gain."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dimtrack.io.calibration import flats, offsets
from dimtrack.io.calibration.masters import Lights, Master
from dimtrack.io.calibration.mosaic import match_mosaics
from dimtrack.io.calibration.row_order import detect_flip_from_pattern, infer_flip
from dimtrack.io.calibration.scale import infer_flat_scale, infer_offset_scale
from dimtrack.io.calibration.sky_fit import fit_sky
from dimtrack.io.grey import demosaic
from dimtrack.io.options import ReadOptions


class Correction(NamedTuple):
    """A calibrated frame is ``(frame - offset) * gain``, demosaiced afterwards if `is_mosaic`."""

    offset: np.ndarray
    gain: np.ndarray
    is_mosaic: bool
    notes: tuple[str, ...]


def compute_correction(lights: Lights, masters: list[Master], options: ReadOptions) -> Correction:
    """Return the correction, or raise `InputError` naming the option that resolves an ambiguity."""
    masters, is_mosaic = match_mosaics(
        _align_masters(masters, lights, options), lights, options.channel
    )
    notes = _describe_conversions(masters)
    if is_mosaic and lights.frames.colour_layout != "mosaic":
        notes.append("The frames were demosaiced, since they match a Bayer master.")
    elif lights.frames.colour_layout == "mosaic" and not is_mosaic:
        lights = replace(lights, image=demosaic(lights.image[None])[0])
    by_name = {master.name: master for master in masters}
    dark, flat, shape = by_name.get("dark"), by_name.get("flat"), lights.image.shape
    bias = by_name["bias"].image if "bias" in by_name else None
    if options.bias_level is not None:
        bias = np.full(shape, options.bias_level, np.float32)

    model = offsets.build_offset_model(dark, bias, options.dark_state, shape)
    ratio = offsets.measure_dark_ratio(model, dark, lights)
    offset = model.compute_offset(ratio)
    if ratio != 1:
        subject = "The dark current was" if model.is_bias_exact else "The dark's hot pixels were"
        notes.append(f"{subject} scaled by {ratio:.2f} to match.")
    needs_bias = not lights.header.is_bias_subtracted
    if not needs_bias and model.is_bias_exact:
        offset = offset - model.bias
    if flat is None:
        if model.is_bias_missing and needs_bias:
            notes.append(
                "The dark is bias-subtracted, so the frames keep their bias, which changes no "
                f"flux; {offsets.BIAS_OPTIONS} removes it."
            )
        return Correction(offset, np.ones(shape, np.float32), is_mosaic, tuple(notes))

    fit = fit_sky(lights.image - offset, flat.image)
    if dark and bias is None and needs_bias:
        offsets.check_bias_is_removed(model, dark, lights, fit, options.dark_state)
    is_raw, note = options.flat_state == "raw", None
    if options.flat_state is None:
        is_raw, note = flats.infer_flat_is_raw(flat, model, fit)
    exposure_ratio = dark and offsets.compute_exposure_ratio(flat, dark)
    if is_raw and not 0.9 < (exposure_ratio or 0) < 1.1:
        flats.check_flat_offset(flat, model, fit)
    gain, excluded_count = flats.compute_gain(flat, model, is_raw, exposure_ratio or 0, is_mosaic)
    notes += [note] if note else []
    if excluded_count:
        notes.append(f"{excluded_count} of the flats were excluded as unlit or saturated.")
    return Correction(offset, gain, is_mosaic, tuple(notes))


def _align_masters(masters: list[Master], lights: Lights, options: ReadOptions) -> list[Master]:
    """Return the masters, of which the flat is last, in the lights' row order and counts."""
    aligned: list[Master] = []
    peers: list[Master] = []
    for master in masters:
        is_flat = master.name == "flat"
        # Hot pixels would mask a flat's pattern, and the bias would dilute its vignetting.
        offset = max(aligned, key=lambda other: other.level).image if is_flat and aligned else 0.0
        row_order = options.flat_row_order if is_flat else options.dark_row_order
        is_flipped = (
            row_order == "flipped"
            if row_order
            else detect_flip_from_pattern(master, lights.image - offset)
        )
        master = _convert_to_counts(
            replace(master, is_flipped=bool(is_flipped)), lights, aligned, options
        )
        if is_flipped is None:
            master = replace(master, is_flipped=infer_flip(master, lights, offset, peers))
        elif not row_order:
            peers.append(master)
        aligned.append(master)
    return aligned


def _convert_to_counts(
    master: Master, lights: Lights, aligned: list[Master], options: ReadOptions
) -> Master:
    if master.name == "flat":
        scale = infer_flat_scale(master, lights, aligned)
    elif options.dark_scale and all(map(master.has_unit_of, aligned)):
        scale = options.dark_scale
    else:
        alike = [other.scale for other in aligned if master.has_unit_of(other)]
        scale = infer_offset_scale(master, lights, *alike)
    # PEDESTAL is in 16-bit counts, also in a file that is scaled to [0, 1].
    pedestal = master.header.pedestal / (65535 if master.is_unit_range else 1)
    return replace(master, scale=scale, pedestal=pedestal * scale)


def _describe_conversions(masters: list[Master]) -> list[str]:
    notes = []
    for master in masters:
        if master.scale != 1 and master.name != "flat":
            notes.append(f"The {master.name} was multiplied by {master.scale:g} to give counts.")
        if master.is_flipped:
            notes.append(f"The {master.name} was flipped to the recording's row order.")
    return notes
