"""A FITS header's celestial WCS, checked. wcslib puts defaults in place of what it can't read."""

import re
import warnings
from typing import Any

import numpy as np
from astropy.io import fits

from dimtrack.errors import InputError
from dimtrack.io.formats.fits_cards import Cards
from dimtrack.io.options import abridge

LONGITUDES = ("RA--", "GLON", "ELON", "SLON")
CELESTIAL = re.compile(r"RA\b|DEC\b|[A-Z]L(ON|AT)|[A-Z]{2}L[NT]")
SIP = re.compile(r"[AB]P?_(\d+_\d+|ORDER)")
FORWARD_SIP = re.compile(r"([AB])_(\d+)_(\d+)")
MAX_SIP_ORDER = 99  # what an eight-character keyword can index
NUMBERS = re.compile(
    r"(CRVAL|CRPIX|CDELT|CROTA)\d|(CD|PC|PV)\d_\d+|(CD|PC)00\d00\d|L(ON|AT)POLE|" + SIP.pattern
)
DISTORTIONS = re.compile(r"(CPDIS|CQDIS|D2IMDIS)\d|(DP|DQ|D2IM)\d\..*|WAT\d_\d+")
SYSTEMS = {"J2000": ("FK5", 2000.0), "B1950": ("FK4", 1950.0)}  # informal, but unambiguous


def celestial_wcs(cards: Cards, axes: tuple[int, int], hdus: Any) -> Any:
    """The WCS of the FITS `axes` that are x and y, or None; `InputError` if it can't be used.

    Its attribute `notes` describes the distortion terms that are not applied.
    """
    kinds = [cards.text(f"CTYPE{axis}").upper() for axis in axes]
    if not any(map(CELESTIAL.match, kinds)):
        return None
    if not any(kind.startswith(LONGITUDES) and len(kind) >= 8 for kind in kinds):
        raise InputError(f"its axes {' and '.join(kinds)} are not a known projection of the sky")
    header = _plain_header(cards, has_sip=kinds[0].endswith("-SIP"))
    _remove_redundant_distortion(header, axes)
    _check_complete(header, cards, axes)

    from astropy.wcs import WCS

    try:
        with warnings.catch_warnings(action="ignore"):
            wcs = WCS(header, hdus, naxis=2 if axes == (1, 2) else list(axes))
            wcs.wcs.set()
    except Exception as error:  # wcslib's faults come as many kinds
        raise InputError(str(error).strip().splitlines()[-1].rstrip(".")) from error
    scales = np.linalg.svd(wcs.pixel_scale_matrix, compute_uv=False)
    if not wcs.has_celestial or scales[1] < 1e-6 * scales[0] or (scales == 1).any():
        raise InputError("its pixel scale is zero, or the placeholder of one degree")
    if wcs.wcs.lngtyp in ("RA", "ELON") and wcs.wcs.radesys not in (
        "ICRS",
        "FK5",
        "FK4",
        "FK4-NO-E",
    ):
        raise InputError(f"its frame {wcs.wcs.radesys} can't be brought to ICRS")
    wcs.notes = _describe_unused_sip(cards, wcs.sip, kinds[0])
    return wcs


def _remove_redundant_distortion(header: Any, axes: tuple[int, int]) -> None:
    """Keep one form of a TAN-SIP header's distortion: SIP, or else SCAMP's PV terms as TPV.

    wcslib rejects the two together. TAN itself has only PV 0 to 4, on its longitude axis.
    """
    projections = {f"CTYPE{axis}": header.get(f"CTYPE{axis}", "") for axis in axes}
    if not all(name.endswith("-TAN-SIP") for name in projections.values()):
        return
    terms = {
        f"PV{axis}_{match[1]}": int(match[1]) > 4
        or not header[f"CTYPE{axis}"].startswith(LONGITUDES)
        for axis in axes
        for key in header
        if (match := re.fullmatch(rf"PV{axis}_(\d+)", key))
    }
    if not any(terms.values()):
        return
    if header.get("A_ORDER", 0) > 1 and any(map(FORWARD_SIP.fullmatch, header)):
        redundant = list(terms)
    else:
        redundant = [key for key in header if SIP.fullmatch(key)]
        header.update({key: name.replace("TAN-SIP", "TPV") for key, name in projections.items()})
    for key in redundant:
        del header[key]


def _describe_unused_sip(cards: Cards, sip: Any, projection: str) -> tuple[str, ...]:
    """Return a note on the non-zero SIP coefficients that `sip` lacks, if there are any."""
    orders = {"A": sip.a_order, "B": sip.b_order} if sip is not None and sip.a is not None else {}
    unused = [
        match[0]
        for match in map(FORWARD_SIP.fullmatch, cards)
        if match
        and cards.number(match[0]) != 0
        and int(match[2]) + int(match[3]) > orders.get(match[1], -1)
    ]
    if not unused:
        return ()
    if projection.endswith("-SIP"):
        cause = "A_ORDER and B_ORDER don't cover them"
    elif projection.endswith("-TPV"):
        cause = "CTYPE specifies the PV terms instead"
    else:
        cause = "CTYPE doesn't end in -SIP; append that unless the frames were resampled"
    return (f"The SIP terms {abridge(unused, 4)} are not applied to ra and dec, since {cause}.",)


def _plain_header(cards: Cards, has_sip: bool) -> Any:
    """Only the WCS keywords, with quoted numbers as numbers."""
    header = fits.Header()
    for key in cards:
        if re.fullmatch(r"CTYPE\d", key):
            header[key] = cards.text(key).upper()
        elif re.fullmatch(r"CUNIT\d", key):
            header[key] = re.sub("degrees?", "deg", cards.text(key).lower())
        elif DISTORTIONS.fullmatch(key):
            header[key] = cards.get(key)
        elif NUMBERS.fullmatch(key) and (has_sip or not SIP.fullmatch(key)):
            if (number := cards.number(key)) is None:
                raise InputError(f"its {key} is not a number")
            if key.endswith("ORDER") and number > MAX_SIP_ORDER:
                raise InputError(f"its {key} is {number:g}, above the limit of {MAX_SIP_ORDER}")
            header[key] = int(number) if key.endswith("ORDER") else number
    system = (cards.text("RADESYS") or cards.text("RADECSYS")).upper()
    system, equinox = SYSTEMS.get(system, (system, None))
    if stated := cards.text("EQUINOX") or cards.text("EPOCH"):
        if not re.fullmatch(r"[JB]?\d{4}(\.\d*)?", stated) and system != "ICRS":
            raise InputError(f"its equinox {stated} is not a year")
        equinox = None if system == "ICRS" else float(stated.lstrip("JB"))
    header.update(
        {key: value for key, value in (("RADESYS", system), ("EQUINOX", equinox)) if value}
    )
    return header


def _check_complete(header: Any, cards: Cards, axes: tuple[int, int]) -> None:
    for axis in axes:
        if missing := [key for key in (f"CRVAL{axis}", f"CRPIX{axis}") if key not in header]:
            raise InputError(f"it lacks {missing[0]}")
    is_pointed = any(cards.text(key).strip("0+-:. ") for key in ("RA", "OBJCTRA"))
    is_zero = not any(header[f"CRVAL{axis}"] for axis in axes) and "RA" in header[f"CTYPE{axes[0]}"]
    if cards.get("PLTSOLVD") is False or (is_zero and is_pointed):
        raise InputError("it is a placeholder, and the frame was never solved")
