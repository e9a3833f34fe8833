"""What a TIFF page says about its stored numbers."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC

from dimtrack.errors import InputError
from dimtrack.io.stored import Stored, mapped
from dimtrack.io.values import inverted, scaled

# The codecs that can discard detail, by a part of their names.
LOSSY = ("JPEG", "JP2000", "JXL", "WEBP", "LERC", "PIXARLOG", "SGILOG", "JETRAW")
NOT_BRIGHTNESS = ("SEPARATED", "CIELAB", "ICCLAB", "ITULAB")
NO_DATA = "GDAL_NODATA"


def as_meant(stored: Stored, page: Any) -> Stored:
    """The pixels of pages like `page`, with brighter as larger and blanks as NaN."""
    kind = getattr(page.photometric, "name", "")
    if kind in NOT_BRIGHTNESS:
        raise InputError(f"its colours are {kind} (CMYK or Lab); save it as grey or RGB")
    if kind == "YCBCR" and "JPEG" not in _codec(page):  # the JPEG decoder gives RGB
        return _luma(stored, page.axes.index("S") - len(page.axes))
    if (palette := _grey_palette(page)) is not None:
        return mapped(stored, palette.__getitem__)
    blank = page.nodata if NO_DATA in page.tags else None
    if _is_white_zero(page):
        stored = mapped(stored, partial(inverted, bits=page.bitspersample))
        if blank is not None:
            blank = inverted(np.array([blank], page.dtype), page.bitspersample).item()
    return stored if blank is None else mapped(stored, partial(scaled, blank=blank))


def is_lossy(page: Any) -> bool:
    return any(part in _codec(page) for part in LOSSY)


def _codec(page: Any) -> str:
    return getattr(page.compression, "name", "")


def _is_white_zero(page: Any) -> bool:
    # tifffile marks every array of booleans so, though its writer meant True to be "set".
    is_array_of_flags = page.dtype == bool and page.software == "tifffile.py"
    is_stated = "PhotometricInterpretation" in page.tags
    return is_stated and page.photometric == PHOTOMETRIC.MINISWHITE and not is_array_of_flags


def _luma(stored: Stored, axis: int) -> Stored:
    """The first sample in place of all three, whose mean is taken later."""
    return replace(stored, read=lambda start, stop: stored.read(start, stop).take([0, 0, 0], axis))


def _grey_palette(page: Any) -> np.ndarray | None:
    """Each index's grey, unless the indices are the counts, as in ImageJ or under a rising ramp."""
    if page.photometric != PHOTOMETRIC.PALETTE or page.parent.is_imagej or page.colormap is None:
        return None
    grey = page.colormap.mean(axis=0).astype(np.uint16)
    return grey if (grey[1:] < grey[:-1]).any() else None
