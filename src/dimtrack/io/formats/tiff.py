"""TIFF in its many dialects: plain, BigTIFF, appended, ImageJ and OME."""

import logging
import math
import operator
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from dimtrack.errors import InputError
from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.axes import infer_axes
from dimtrack.io.clock import Clock
from dimtrack.io.formats import tiff_layout as layout
from dimtrack.io.formats import tiff_values
from dimtrack.io.formats.tiff_times import tiff_clock
from dimtrack.io.options import ReadOptions
from dimtrack.io.orientation import from_tag
from dimtrack.io.sequence import Sequence, check_frame_size
from dimtrack.io.stored import Bytes, Stored

DOUBT = 10  # for an array that tifffile wrote as it came
PHOTOMETRIC = tifffile.PHOTOMETRIC
NATIVE = "<" if sys.byteorder == "little" else ">"


class TiffSequence(ArrangedSequence):
    def __init__(
        self, tiff: Any, page: Any, stored: Stored, axes: str, options: ReadOptions
    ) -> None:
        orientation = from_tag(page.tags.valueof("Orientation"))
        super().__init__(stored, axes, options, page.photometric == PHOTOMETRIC.CFA, orientation)
        self._tiff, self.lossy = tiff, tiff_values.is_lossy(page)

    def _read_clock(self) -> Clock | None:
        return tiff_clock(self._tiff, len(self))


def read(path: Path, options: ReadOptions) -> Sequence:
    file = Bytes(path)
    with _quiet():
        # Files that are being joined stand alone, though their metadata may cover them all.
        spans_files = False if options.join else None
        tiff = tifffile.TiffFile(file.file, offset=0, is_ome=spans_files, is_mmstack=spans_files)
        if not tiff.pages:
            raise InputError("the file is truncated, and no frame is intact")
        check_frame_size(tiff.pages.first.imagelength, tiff.pages.first.imagewidth)
        page, stored, axes, notes = _frames(tiff, file, options)
    sequence = TiffSequence(tiff, page, replace(stored, close=file.close), axes, options)
    sequence.notes = notes
    if tiff.is_ome and not options.join:
        sequence.files = tuple(dict.fromkeys([path, *companions(path)]))
    return sequence


def companions(path: Path) -> list[Path]:
    with _quiet(), tifffile.TiffFile(path) as tiff:
        places = ElementTree.fromstring(tiff.ome_metadata or "<none/>").iterfind(".//{*}UUID")
    names = dict.fromkeys(place.get("FileName", "") for place in places)
    return [path.parent / name for name in names if (path.parent / name).is_file()]


def _frames(
    tiff: Any, file: Bytes, options: ReadOptions
) -> tuple[Any, Stored, str, tuple[str, ...]]:
    """A typical page, the pixels, their axes, and the notes."""
    if layout.is_imagej_block(tiff):  # which spares a walk along all the pages
        lead, letters = layout.declared_axes(tiff)
        source, length_is_known = _Block(tiff.pages.first, math.prod(lead), file), True
    else:
        pointer = layout.dangling_pointer(tiff, file)
        source, lead, letters = _find_pages(tiff, file, pointer, options)
        length_is_known = not pointer or bool(lead) or isinstance(source, _Block)
    lead, axes = layout.time_and_channels(lead or (source.count,), letters or "T", options)
    page, per_step = source.keyframe, math.prod(lead[1:])
    if page.dtype is None or set(page.axes) - set("YXS"):
        raise InputError("its pages are not plain grey or colour images")
    intact = min(source.intact // per_step, lead[0])
    if intact < lead[0] and axes[0] != "T":
        intact = 0
    notes = options.check_intact(intact, lead[0] if length_is_known else None)
    shape = (intact, *lead[1:], *page.shape)

    def read_steps(start: int, stop: int) -> np.ndarray:
        return source.read(start * per_step, stop * per_step).reshape(stop - start, *shape[1:])

    stored = tiff_values.as_meant(Stored(shape, page.dtype, read_steps), page)
    return page, stored, _all_axes(axes, page, shape, options), notes


def _all_axes(lead: str, page: Any, shape: tuple[int, ...], options: ReadOptions) -> str:
    """Add a page's own axes. Time may hide among them, as bands or as the last of three."""
    if page.axes == "YX" and lead == "T" and shape[0] > 1:
        return infer_axes(shape, options, usual=0, doubt=DOUBT if page.is_shaped else math.inf)
    is_colour = page.photometric > PHOTOMETRIC.MINISBLACK or page.samplesperpixel <= 4
    if is_colour:
        return lead + page.axes
    if math.prod(shape[: len(lead)]) > 1:
        return lead + page.axes.replace("S", "C")
    return "C" * len(lead) + page.axes.replace("S", "T")


def _find_pages(
    tiff: Any, file: Bytes, pointer: int, options: ReadOptions
) -> tuple[Any, tuple[int, ...], str]:
    """The pages, with the sizes and letters of their axes where the file's own hold true."""
    # Some writers make each frame an OME image of its own.
    if tiff.is_ome and not pointer and not 1 < len(tiff.pages) == len(tiff.series):
        series = layout.ome_series(tiff, options)
        depth = series.ndim - series.keyframe.ndim
        lead, letters = series.shape[:depth], series.axes[:depth]
        if series.dataoffset is not None and not series.is_multifile:
            return _Block(series[0], math.prod(lead), file), lead, letters
        return _Pages(list(series.pages), file), lead, letters
    first = tiff.pages.first
    lead, letters = layout.declared_axes(tiff)
    declared = math.prod(lead)
    in_block = layout.pages_in_one_block(tiff, declared, pointer)
    source = (
        _Block(first, in_block, file)
        if in_block
        else _Pages(layout.matching_pages(tiff, options), file)
    )
    if source.keyframe.shape != first.shape or declared == 1:
        return source, (), ""
    if source.count <= declared:
        return source, lead, letters
    # More was appended after the first stack was described.
    per_step = math.prod(lead[1:])
    if source.count % per_step and not pointer:
        return source, (), ""
    return source, (source.count // per_step + bool(pointer), *lead[1:]), letters


class _Block:
    """Pages that follow each other without a gap, and may have no directory entries at all."""

    def __init__(self, first: Any, count: int, file: Bytes) -> None:
        offset, first = first.dataoffsets[0], first.keyframe
        self.keyframe, self.count = first, count
        self.intact = min(count, max(file.size - offset, 0) // first.nbytes)
        dtype = first.dtype.newbyteorder(first.parent.byteorder)
        self.read = file.array(offset, (count, *first.shape), dtype).read


class _Pages:
    """Pages that are decoded one by one."""

    def __init__(self, pages: list[Any], file: Bytes) -> None:
        self.keyframe, self.count = next(page for page in pages if page).keyframe, len(pages)
        check_frame_size(self.keyframe.imagelength, self.keyframe.imagewidth)
        self.intact = next((i for i, page in enumerate(pages) if not _is_whole(page)), len(pages))
        self._pages, self._file, self._lock = pages, file, threading.Lock()

    def read(self, start: int, stop: int) -> np.ndarray:
        block = np.empty((stop - start, *self.keyframe.shape), self.keyframe.dtype)
        with self._lock:
            for page, pixels in zip(self._pages[start:stop], block, strict=True):
                self._decode(page, pixels)
        return block

    def _decode(self, page: Any, pixels: np.ndarray) -> None:
        """Pages of one strip skip `asarray`, whose set-up costs more than a small frame."""
        if len(page.dataoffsets) > 1 or page.keyframe.is_tiled or page.parent.is_ome:
            page.asarray(out=pixels, maxworkers=1)
        elif page.keyframe.is_final and page.parent.byteorder == NATIVE:
            self._file.read_into(page.dataoffsets[0], pixels)
        else:
            data = self._file.read(page.dataoffsets[0], page.databytecounts[0]).tobytes()
            strip = page.keyframe.decode(data, 0, jpegtables=page.jpegtables)[0]
            pixels[:] = strip.reshape(pixels.shape)


def _is_whole(page: Any) -> bool:
    if page is None or not page.dataoffsets or len(page.dataoffsets) != len(page.databytecounts):
        return False
    end = max(map(operator.add, page.dataoffsets, page.databytecounts, strict=True))
    return bool(end <= page.parent.filehandle.size)


@contextmanager
def _quiet() -> Iterator[None]:
    """tifffile logs the damage that this module reports as one error."""
    logger = logging.getLogger("tifffile")
    previous, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = previous
