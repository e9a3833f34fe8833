"""Which HDUs of a FITS file hold the frames."""

import re
from typing import Any

from astropy.io import fits

from dimtrack.io.options import ReadOptions, shape_text

AUXILIARY = re.compile(
    r"ERR|DQ|MASK|WEIGHT|WHT|VAR|UNCERT|APERTURE|FLAG|QUAL|BPM|SAMP|THUMB|REJECTION|SLOPE_MAP"
)


def choose_hdus(hdus: list[Any], options: ReadOptions) -> list[Any]:
    """One table of pixels, one cube, or the like-named images that are a frame each."""
    groups = _groups(hdus)
    wanted = None if options.dataset is None else str(options.dataset).upper()
    if wanted is None:
        science = {name: g for name, g in groups.items() if not AUXILIARY.match(name)}
        groups = science or groups
    choices = {name: _describe(group) for name, group in groups.items()}
    if wanted is not None and wanted not in groups:
        for index, hdu in enumerate(hdus):
            if wanted in (str(index), hdu.name) and _holds_frames(hdu):
                return [hdu]
    return groups[wanted if wanted in groups else options.choose_dataset(choices)]


def is_pixel_table(hdu: Any) -> bool:
    """Whether this is a Kepler or TESS target pixel table."""
    if type(hdu) is not fits.BinTableHDU:
        return False
    fields = hdu.columns.dtype
    return "FLUX" in fields.names and fields["FLUX"].ndim == 2


def _holds_frames(hdu: Any) -> bool:
    return (hdu.is_image and len(hdu.shape) >= 2 and all(hdu.shape)) or is_pixel_table(hdu)


def _groups(hdus: list[Any]) -> dict[str, list[Any]]:
    """HDUs by the name of their series; a series without a name goes by its first HDU's number."""
    series: dict[Any, list[int]] = {}
    for index, hdu in enumerate(hdus):
        if _holds_frames(hdu):
            is_frame = hdu.is_image and all(size == 1 for size in hdu.shape[:-2])
            series.setdefault((_stem(hdu), hdu.shape) if is_frame else index, []).append(index)
    # The primary HDU has no name of its own, and is often the first frame of a named series.
    lone = ("", hdus[0].shape)
    for key, members in series.items():
        is_series = len(members) > 1 or hdus[members[0]].name[-1:].isdigit()
        fits_in = isinstance(key, tuple) and key[1] == lone[1] and not AUXILIARY.match(key[0])
        if is_series and fits_in and series.get(lone) == [0]:
            members.insert(0, series.pop(lone)[0])
            break
    groups: dict[str, list[Any]] = {}
    for members in series.values():
        name = _stem(hdus[members[-1]])
        groups[name if name and name not in groups else str(members[0])] = [
            hdus[index] for index in members
        ]
    return groups


def _stem(hdu: Any) -> str:
    return "" if hdu.name in ("PRIMARY", "COMPRESSED_IMAGE") else hdu.name.rstrip("0123456789_- ")


def _describe(group: list[Any]) -> str:
    if not group[0].is_image:
        return "pixel table"
    return shape_text(group[0].shape if len(group) == 1 else (len(group), *group[0].shape))
