"""FITS: cubes, one frame per HDU, tile or gzip compression, Kepler, TESS and RMS files."""

import gzip
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.axes import infer_axes
from dimtrack.io.clock import Clock, first_usable
from dimtrack.io.formats import fits_times, rms
from dimtrack.io.formats.fits_cards import Cards
from dimtrack.io.formats.fits_dates import instants
from dimtrack.io.formats.fits_layout import choose_hdus
from dimtrack.io.formats.fits_pixels import SHARED_FILE, image_pixels, is_lossy, physical
from dimtrack.io.formats.fits_sky import celestial_wcs
from dimtrack.io.options import ReadOptions
from dimtrack.io.sequence import BLOCK_BYTES, Sequence, check_frame_size
from dimtrack.io.stored import Bytes, Stored, frame_by_frame, spool

DOUBT = 10


class FitsSequence(ArrangedSequence):
    """Frames with their HDUs: one for each frame, or one for all. `file` lists every HDU."""

    def __init__(
        self, stored: Stored, axes: str, options: ReadOptions, hdus: list[Any], file: Any
    ) -> None:
        self._cards = [Cards(hdu.header, file[0].header) for hdu in hdus]
        pattern = self._cards[0].text("BAYERPAT")
        super().__init__(
            stored, axes, options, len(pattern) == 4 and "G" in pattern and "S" not in axes
        )
        self._file, self.keywords = file, self._cards[0]
        # FITS counts axes from 1, and from the other end.
        self._numbers = {letter: len(axes) - index for index, letter in enumerate(axes)}

    def _read_clock(self) -> Clock | None:
        if len(self) == 1:
            return fits_times.images_clock(self._cards)
        own, shared, axis = None, self._cards[0], self._numbers["T"]
        if len(self._cards) > 1:
            own = fits_times.images_clock(self._cards)
            if own is not None and own.source:
                return own
        self.dating = partial(fits_times.dated, cards=shared) if instants(shared) else None
        return first_usable(own, fits_times.cube_clock(shared, len(self), axis))

    def wcs(self, frame: int) -> Any:
        if frame >= len(self._cards):
            return None
        cards = self._cards[frame]
        if not cards.is_own("CTYPE1") and self._file[0].shape:  # the WCS of the primary's own image
            return None
        with SHARED_FILE:
            return celestial_wcs(cards, (self._numbers["X"], self._numbers["Y"]), self._file)


def read(path: Path, options: ReadOptions) -> Sequence:
    file = Bytes(path)
    if file.read(0, 2).tobytes() == b"\x1f\x8b":
        file = spool(_gunzip(path))
    file.file.seek(0)
    with warnings.catch_warnings(action="ignore"):  # astropy warns of what is checked here
        hdus = fits.open(
            file.file, memmap=False, ignore_missing_end=True, do_not_scale_image_data=True
        )
        if options.dataset is None and rms.is_summary(list(hdus)):
            with closing(file):
                return rms.SummarySequence(path, list(hdus), file.size)
        chosen = choose_hdus(list(hdus), options)
        if not chosen[0].is_image:
            return _pixel_table(file, chosen[0], hdus, options)
        check_frame_size(*chosen[0].shape[-2:])
        if len(chosen) > 1:
            stored, axes, notes = _one_per_hdu(file, chosen, hdus[-1], options)
        else:
            stored, axes, notes = _cube(file, chosen[0], options)
    sequence = FitsSequence(stored, axes, options, chosen[: stored.shape[0]], hdus)
    sequence.notes, sequence.lossy = notes, is_lossy(file, chosen[0])
    return sequence


def _gunzip(path: Path) -> Iterator[bytes]:
    with gzip.open(path) as stream, suppress(EOFError):  # a cut shows when frames are counted
        yield from iter(lambda: stream.read1(2**20), b"")


def _cube(file: Bytes, hdu: Any, options: ReadOptions) -> tuple[Stored, str, tuple[str, ...]]:
    lead = next((i for i, size in enumerate(hdu.shape[:-2]) if size > 1), len(hdu.shape) - 2)
    shape = hdu.shape[lead:]
    cards = Cards(hdu.header)
    if len(shape) == 3 and shape[0] == 3 and (options.join or _states_colour(cards)):
        axes = "SYX"
    else:
        number = fits_times.time_axis(cards, len(shape))
        if number and options.time_axis is None and shape[-number] > 1:
            options = replace(options, time_axis=len(shape) - number)
        axes = infer_axes(shape, options, usual=0, doubt=DOUBT)
    stored, intact = image_pixels(file, hdu, shape)
    notes = options.check_intact(intact if axes[0] == "T" or intact == shape[0] else 0, shape[0])
    return replace(stored, shape=(intact, *shape[1:])), axes, notes


def _states_colour(cards: Cards) -> bool:
    """Return whether three planes are RGB. Siril writes a sequence as one HDU per frame."""
    is_marked = "RGB" in cards.text("CTYPE3") + cards.text("COLORSPC")
    return is_marked or cards.text("PROGRAM").lower().startswith("siril")


def _one_per_hdu(
    file: Bytes, hdus: list[Any], last: Any, options: ReadOptions
) -> tuple[Stored, str, tuple[str, ...]]:
    rows, columns = hdus[0].shape[-2:]
    found = (image_pixels(file, hdu, (rows, columns)) for hdu in hdus)
    images = [image for image, intact_rows in found if intact_rows == rows]
    place = last.fileinfo()
    end = place["datLoc"] + place["datSpan"]
    # The file stops within its last HDU, or within the header of one more.
    is_cut = file.size < end or (file.size > end and file.read(end, 1).tobytes() == b"X")
    notes = options.check_intact(len(images)) if is_cut else ()
    dtype = np.result_type(*{image.dtype for image in images})
    stored = frame_by_frame(images, lambda image: image.read(0, rows), (rows, columns), dtype)
    return replace(stored, close=file.close), "TYX", notes


def _pixel_table(file: Bytes, hdu: Any, hdus: Any, options: ReadOptions) -> Sequence:
    record, declared = hdu.columns.dtype.newbyteorder(">"), hdu.header["NAXIS2"]
    offset = hdu.fileinfo()["datLoc"]
    intact = min(declared, (file.size - offset) // record.itemsize)
    notes = options.check_intact(intact, declared)
    rows = file.array(offset, (intact,), record)
    step = max(1, BLOCK_BYTES // record.itemsize)

    def column(name: str, start: int = 0, stop: int = intact) -> np.ndarray:
        dtype = record[name].base.newbyteorder("=")
        parts = (rows.read(at, min(at + step, stop)) for at in range(start, stop, step))
        return np.concatenate([part[name].astype(dtype) for part in parts])

    flux = record["FLUX"]
    stored = Stored((intact, *flux.shape), flux.base, lambda a, b: column("FLUX", a, b), file.close)
    cards, number = Cards(hdu.header, hdus[0].header), record.names.index("FLUX") + 1
    stored = physical(stored, cards, (f"TSCAL{number}", f"TZERO{number}", f"TNULL{number}"))
    apertures = [other for other in hdus if other.name == "APERTURE"]  # these carry the WCS
    sequence = FitsSequence(stored, "TYX", options, apertures[:1] or [hdu], hdus)
    sequence.notes, sequence.clock = notes, None
    if "TIME" in record.names:
        correction = column("TIMECORR") if "TIMECORR" in record.names else None
        sequence.clock = fits_times.mission_clock(cards, column("TIME"), correction)
    return sequence
