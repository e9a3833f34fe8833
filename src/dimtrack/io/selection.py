"""The part of a recording that a user asked for, with the times that they supplied."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.clock import Clock, parse_utc
from dimtrack.io.files import blaming
from dimtrack.io.options import ReadOptions
from dimtrack.io.sequence import BLOCK_BYTES, Sequence

type FrameReader = Callable[[int, int], np.ndarray]


class Selection(Sequence):
    """A frame range and region of `whole`. Errors in reading it name the file."""

    def __init__(self, whole: Sequence, options: ReadOptions) -> None:
        self._whole, self._options = whole, options
        self._frames = _frame_slice(options.frame_range, len(whole))
        self._rows, self._columns = _region_slices(options.region, whole.shape[1:])
        parts = (self._frames, self._rows, self._columns)
        super().__init__(tuple(part.stop - part.start for part in parts), whole.dtype)
        frame, row, column = (a + part.start for a, part in zip(whole.origin, parts, strict=True))
        self.origin = (frame, row, column)
        self.full_frame = whole.full_frame
        self.files, self.notes, self.lossy = whole.files, whole.notes, whole.lossy
        self.masters, self.keywords = whole.masters, whole.keywords
        self.colour_layout = whole.colour_layout
        self.is_raw = whole.is_raw and self.shape[1:] == whole.shape[1:]
        starts = (start - self._frames.start for start in whole.file_starts)
        self.file_starts = (0, *(start for start in starts if 0 < start < len(self)))
        self.peak_noise = self.get_peak_noise(0)

    def _read(self, start: int, stop: int) -> np.ndarray:
        return self._read_region(lambda a, b: self._whole[a:b], start, stop)

    def read_mosaic(self, start: int, stop: int) -> np.ndarray:
        return self._read_region(self._whole.read_mosaic, start, stop)

    def get_peak_noise(self, frame_index: int) -> np.ndarray | None:
        noise = self._whole.get_peak_noise(self._frames.start + frame_index)
        return None if noise is None else noise[self._rows, self._columns]

    def _read_region(self, read_frames: FrameReader, start: int, stop: int) -> np.ndarray:
        first = self._frames.start
        with self._blaming():
            if self.shape[1:] == self._whole.shape[1:]:
                return read_frames(first + start, first + stop)
            # A small region is asked for in long runs, whose whole frames may not fit in memory.
            frame_bytes = self._whole.shape[1] * self._whole.shape[2] * self.dtype.itemsize
            step = max(1, BLOCK_BYTES // frame_bytes)
            block = np.empty((stop - start, *self.shape[1:]), self.dtype)
            for at in range(start, stop, step):
                frames = read_frames(first + at, first + min(at + step, stop))
                block[at - start : at - start + step] = frames[:, self._rows, self._columns]
            return block

    def _read_clock(self) -> Clock | None:
        with self._blaming():
            clock = _supplied_clock(self._whole, self._options)
        self.dating = self._whole.dating if len(self) == len(self._whole) else None
        return None if clock is None else clock[self._frames]

    def wcs(self, frame: int) -> Any:
        return self._whole.wcs(self._frames.start + frame)

    def recording_start(self) -> np.ndarray:
        return self._whole.recording_start()[self._rows, self._columns]

    def close(self) -> None:
        self._whole.close()

    def _blaming(self) -> Any:
        return blaming(self.files[0]) if self.files else nullcontext()


def _supplied_clock(whole: Sequence, options: ReadOptions) -> Clock | None:
    clock = stated = whole.clock
    if options.fps is not None:
        # The file's own stamps still tell where frames were dropped.
        steps = np.maximum(np.rint(np.diff(whole.ticks)), 1)
        clock = Clock(np.r_[0, np.cumsum(steps)] / options.fps, "given frame rate")
        if options.start_time is None and whole.dating is not None:
            clock = whole.dating(clock)
        elif options.start_time is None and stated is not None and stated.dates is not None:
            start = stated.dates[0], f"start from {stated.source}"
            clock = clock.starting_at(*start).labelled_as(stated)
    if options.start_time is None:
        return clock
    if clock is None or not clock.in_seconds:
        raise InputError("a start time needs a frame rate too; give --fps (fps=)")
    return clock.starting_at(parse_utc(options.start_time), "given start time")


def _frame_slice(frame_range: tuple[int | None, int | None] | None, frames: int) -> slice:
    chosen = range(frames)[slice(None) if frame_range is None else slice(*frame_range)]
    if not chosen:
        raise InputError(f"the frame range {frame_range} holds none of the {frames} frames")
    return slice(chosen.start, chosen.stop)


def _region_slices(
    region: tuple[int, int, int, int] | None, frame: tuple[int, ...]
) -> tuple[slice, slice]:
    x, y, width, height = (0, 0, frame[1], frame[0]) if region is None else map(int, region)
    if min(x, y) < 0 or min(width, height) < 1 or x + width > frame[1] or y + height > frame[0]:
        raise InputError(
            f"the region x={x}, y={y}, width={width}, height={height} does not lie within "
            f"frames {frame[1]} wide and {frame[0]} high"
        )
    return slice(y, y + height), slice(x, x + width)
