"""The pixels of one FITS image HDU, with BSCALE, BZERO and BLANK applied."""

import threading
from functools import partial
from typing import Any

import numpy as np
from astropy.io import fits

from dimtrack.errors import InputError
from dimtrack.io.formats.fits_cards import Cards
from dimtrack.io.stored import Bytes, Stored, mapped
from dimtrack.io.values import scaled

SHARED_FILE = threading.Lock()  # astropy moves about in a file that its HDUs share


def image_pixels(file: Bytes, hdu: Any, shape: tuple[int, ...]) -> tuple[Stored, int]:
    """The image as an array of `shape`, and how much of its first axis lies within the file.

    `shape` is the HDU's own, give or take leading axes of length one. The HDU must have been
    opened with ``do_not_scale_image_data``, since astropy passes over BLANK in unsigned images.
    """
    cards, place, bits = Cards(hdu.header), hdu.fileinfo(), hdu.header["BITPIX"]
    dtype = np.dtype("u1" if bits == 8 else f">{'i' if bits > 0 else 'f'}{abs(bits) // 8}")
    if isinstance(hdu, fits.CompImageHDU):
        if place["datLoc"] + place["datSpan"] > file.size:
            raise InputError("the file is truncated, and compressed FITS can't be read in part")
        raw, intact = _decompressed(file, hdu, shape, dtype.newbyteorder("=")), shape[0]
    else:
        raw = file.array(place["datLoc"], shape, dtype)
        intact = min(shape[0], (file.size - place["datLoc"]) * shape[0] // raw.nbytes)
    return physical(raw, cards, ("BSCALE", "BZERO", "BLANK")), intact


def physical(raw: Stored, cards: Cards, keys: tuple[str, str, str]) -> Stored:
    """Stored values under the keywords for their scale, their zero and the blank value."""
    if malformed := [key for key in keys[:2] if key in cards and cards.number(key) is None]:
        raise InputError(f"its {malformed[0]} is not a number")
    scale, zero = cards.number(keys[0]) or 1, cards.number(keys[1]) or 0
    blank = None
    if raw.dtype.kind in "ui" and (stated := cards.number(keys[2])) is not None:
        limits = np.iinfo(raw.dtype)
        # One that no stored value can equal was written as an unsigned one.
        blank = int(stated if limits.min <= stated <= limits.max else stated - zero)
    if (scale, zero, blank) == (1, 0, None):
        return raw
    other_sign = -128 if raw.dtype.kind == "u" else 2 ** (8 * raw.dtype.itemsize - 1)
    if raw.dtype.kind in "ui" and (scale, zero, blank) == (1, other_sign, None):
        return mapped(raw, _with_other_sign)
    return mapped(raw, partial(scaled, scale=scale, zero=zero, blank=blank))


def is_lossy(file: Bytes, hdu: Any) -> bool:
    """Whether tile compression quantised floats, or scaled the coefficients of HCOMPRESS."""
    if not isinstance(hdu, fits.CompImageHDU):
        return False
    place = hdu.fileinfo()
    stored = file.read(place["hdrLoc"], place["datLoc"] - place["hdrLoc"]).tobytes()
    table = Cards(fits.Header.fromstring(stored))
    names = {table.text(key): key for key in table if key.startswith(("TTYPE", "ZNAME"))}
    is_scaled = "SCALE" in names and table.number(names["SCALE"].replace("NAME", "VAL"))
    is_quantised = hdu.header["BITPIX"] < 0 and ("ZSCALE" in names or "ZSCALE" in table)
    return bool(is_scaled or (is_quantised and table.text("ZQUANTIZ") != "NONE"))


def _with_other_sign(values: np.ndarray) -> np.ndarray:
    """In place: astropy's `section` does the same with two more copies, in twice the time."""
    unsigned = values.view(f"u{values.itemsize}")
    unsigned ^= unsigned.dtype.type(2 ** (8 * values.itemsize - 1))
    return values.view("i1") if values.itemsize == 1 else unsigned


def _decompressed(file: Bytes, hdu: Any, shape: tuple[int, ...], dtype: np.dtype) -> Stored:
    def read(start: int, stop: int) -> np.ndarray:
        lead = len(hdu.shape) - len(shape)
        with SHARED_FILE:
            return hdu.section[(0,) * lead + (slice(start, stop),)].astype(dtype, copy=False)

    return Stored(shape, dtype, read, file.close)
