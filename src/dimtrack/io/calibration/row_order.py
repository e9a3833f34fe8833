"""Whether a master's rows are in the reverse of the lights' order.

The pixels take precedence over ROWORDER, which can be wrong: Siril 1.0 reverses the rows of TIFF
frames and then writes TOP-DOWN.
"""

from dataclasses import replace

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.calibration.headers import BOTTOM_UP, TOP_DOWN, Header
from dimtrack.io.calibration.masters import Lights, Master
from dimtrack.io.calibration.statistics import (
    compute_block_means,
    compute_level,
    estimate_sigma,
    extract_fine_structure,
)
from dimtrack.io.grey import demosaic

MIN_SIGNIFICANCE = 6.0
CLIP_SIGMAS = 5.0  # limits the contribution of a star
MIN_ASYMMETRY_RATIO = 4.0  # of the residual in the rejected row order to that in the accepted one
FLAT_TOLERANCE = 0.005  # of the flat's level; a smaller asymmetry makes the row order irrelevant
OFFSET_TOLERANCE = 0.5  # the same for a dark or bias, in sigmas of the lights


def detect_flip_from_pattern(master: Master, lights: np.ndarray) -> bool | None:
    """Return whether the sensor's fixed pattern matches `lights` flipped; None if inconclusive.

    The pattern is hot pixels, offsets or pixel-to-pixel response, at any scale.
    """
    same, flipped = (extract_fine_structure(image) for image in _get_both_orders(master))
    template, residual = _remove_banding(same - flipped), extract_fine_structure(lights)
    limit = CLIP_SIGMAS * (estimate_sigma(residual) or float(np.abs(residual).mean()))
    residual = _remove_banding(residual.clip(-limit, limit))
    # Noise that grows with the template, as at a fisheye's edge, widens the null distribution.
    products = np.multiply(template, residual, dtype=np.float64)
    white_sigma = np.linalg.norm(template.astype(np.float64)) * residual.std(dtype=np.float64)
    is_significant = abs(products.sum()) > max(
        MIN_SIGNIFICANCE * white_sigma, MIN_SIGNIFICANCE / 2 * np.linalg.norm(products)
    )
    return bool(products.sum() < 0) if is_significant else None


def infer_flip(
    master: Master, lights: Lights, offset: np.ndarray | float, peers: list[Master]
) -> bool:
    """Return whether a master without a usable pattern is flipped, or raise `InputError`.

    `offset` is what the flat's lights must lose. `peers` are masters whose pattern was conclusive.
    """
    for peer in peers:
        is_same_kind = peer.is_single_image == master.is_single_image
        if is_same_kind and _get_origin(peer.header) == _get_origin(master.header):
            return peer.is_flipped
    stated = _get_stated_flip(master.header, lights.header)
    if stated is not None:
        return stated
    has_same_origin = _get_origin(master.header) == _get_origin(lights.header)
    if has_same_origin and not master.is_single_image:
        return False
    signal = _compute_grey_blocks(lights.image - offset)
    same, flipped = map(_compute_grey_blocks, _get_both_orders(master))
    if master.name == "flat":
        is_lit = np.minimum(same, flipped) > 0.2 * compute_level(same, 0.99)
        tolerance = FLAT_TOLERANCE * compute_level(same, 0.99)
        residuals = [signal / np.where(is_lit, blocks, np.nan) for blocks in (same, flipped)]
    else:
        tolerance = OFFSET_TOLERANCE * estimate_sigma(extract_fine_structure(lights.image))
        residuals = [signal - blocks for blocks in (same, flipped)]
    if compute_level(np.abs(same - flipped), 0.98) <= tolerance:
        return False
    if_same, if_flipped = (np.nansum((blocks - blocks[::-1]) ** 2) ** 0.5 for blocks in residuals)
    if max(if_same, if_flipped) > MIN_ASYMMETRY_RATIO * min(if_same, if_flipped):
        return bool(if_flipped < if_same)
    if not _is_fits_conversion(master.header, lights.header):
        return False
    option = "flat" if master.name == "flat" else "dark"
    raise InputError(
        f"the row order of the {master.name} is ambiguous: its file and the recording's don't "
        f"state it, and the pixels don't show it; give --{option}-row-order ({option}_row_order=) "
        "same or flipped"
    )


def _get_stated_flip(master: Header, lights: Header) -> bool | None:
    row_order = master.row_order
    if master.software == "siril" and lights.family != "fits":
        # Siril reverses top-down formats as it reads them, whatever it then writes.
        row_order = None if row_order == TOP_DOWN else BOTTOM_UP
    if row_order is None or lights.row_order is None:
        return None
    return row_order != lights.row_order


def _is_fits_conversion(*headers: Header) -> bool:
    """Return whether one is FITS and the other a top-down format, where programs disagree."""
    others = [header for header in headers if header.family != "fits"]
    return len(others) == 1 and others[0].row_order is not None


def _get_origin(header: Header) -> tuple[str | None, ...]:
    return header.family, header.software, header.row_order


def _get_both_orders(master: Master) -> list[np.ndarray]:
    return [replace(master, is_flipped=is_flipped).image for is_flipped in (False, True)]


def _compute_grey_blocks(image: np.ndarray) -> np.ndarray:
    return compute_block_means(demosaic(image[None])[0])


def _remove_banding(image: np.ndarray) -> np.ndarray:
    image = image - image.mean(axis=0)
    return image - image.mean(axis=1, keepdims=True)
