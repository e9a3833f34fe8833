"""Consecutive files as one sequence."""

import re
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.clock import (
    Clock,
    dated_clock,
    first_usable,
    no_clock,
    seconds_from_median,
    stamped_clock,
)
from dimtrack.io.files import FileError, blaming, family_of, open_file
from dimtrack.io.options import ReadOptions, shape_text
from dimtrack.io.results import printable
from dimtrack.io.sequence import Sequence
from dimtrack.io.stamps import repair

LONGEST_PAUSE = 1000.0  # a file may well be taken long before or after the others
NOISE_CACHE_BYTES = 2**27

type FileReader = Callable[[Sequence, int, int], np.ndarray]


class ImageSeries(Sequence):
    """One frame per file. A file is opened only when its frame or time is needed."""

    def __init__(self, files: list[Path], first: Sequence, options: ReadOptions) -> None:
        self._options = options
        self._first = first
        self._kept = {files[0]: first}
        self.files, self.lossy = tuple(files), first.lossy
        self.colour_layout, self.keywords = first.colour_layout, first.keywords
        try:
            self._kept[files[-1]] = open_file(files[-1], options)
        except FileError as error:  # the capture stopped while writing it
            if not options.allow_truncated:
                raise FileError(
                    f"{error}; --allow-truncated (allow_truncated=True) reads the files before it"
                ) from error
            self.files = self.files[:-1]
            self.notes = (f"The last file, {printable(files[-1].name)}, which is unreadable.",)
        super().__init__((len(self.files), *first.shape[1:]), first.dtype)

    def _read(self, start: int, stop: int) -> np.ndarray:
        return self._read_files(_read_grey, start, stop)

    def read_mosaic(self, start: int, stop: int) -> np.ndarray:
        return self._read_files(_read_mosaic, start, stop)

    def _read_files(self, read_file: FileReader, start: int, stop: int) -> np.ndarray:
        block = np.empty((stop - start, *self.shape[1:]), self.dtype)
        for frame, file in zip(block, self.files[start:stop], strict=True):
            with self._open(file) as image, blaming(file):
                if len(image) > 1:
                    raise InputError(f"it holds {len(image)} frames, among single images")
                # A camera's tilt sensor may change the tag part-way, though the sensor stays put.
                shown = read_file(image, 0, 1)[0].astype(image.dtype, copy=False)
                pixels = self._first.orientation.shown(image.orientation.stored(shown))
                if pixels.shape != frame.shape:
                    pixels = shown
                _check_alike(pixels[None], self._first)
                frame[:] = pixels
        return block

    def _read_clock(self) -> Clock | None:
        numbered = _numbered_clock(self.files)
        # Opening every file is slow, so a few speak for whether there are dates at all.
        sampled = [self._clock_of(self.files[i]) for i in {0, len(self) // 2, len(self) - 1}]
        if not any(clock is not None and clock.dates is not None for clock in sampled):
            notes = [note for clock in sampled if clock for note in clock.notes]
            return first_usable(no_clock(len(self)).noting(*notes) if notes else None, numbered)
        clocks = [self._clock_of(file) for file in self.files]
        dated = [clock for clock in clocks if clock is not None and clock.dates is not None]
        usual = next((clock for clock in dated if clock.is_utc), dated[0])
        dates = np.full(len(self), "NaT", "datetime64[us]")
        for index, clock in enumerate(clocks):
            if clock is not None and clock.dates is not None and clock.is_utc == usual.is_utc:
                dates[index] = clock.dates[0]
        _check_order(dates, self.files)
        clock = dated_clock(dates, str(usual.source), LONGEST_PAUSE)
        return first_usable(clock.labelled_as(usual) if clock.source else clock, numbered)

    def _clock_of(self, file: Path) -> Clock | None:
        with self._open(file) as image, blaming(file):
            return image.clock

    def wcs(self, frame: int) -> Any:
        if family_of(self.files[frame]) != "fits":
            return None
        with self._open(self.files[frame]) as image:
            return image.wcs(0)

    def _open(self, file: Path) -> AbstractContextManager[Sequence]:
        kept = self._kept.get(file)
        return open_file(file, self._options) if kept is None else nullcontext(kept)

    def close(self) -> None:
        for image in self._kept.values():
            image.close()


class JoinedSequence(Sequence):
    """Multi-frame files end to end. Only the two last used stay open, to bound memory."""

    def __init__(self, files: list[Path], options: ReadOptions) -> None:
        self._paths, self._options = files, options
        self._open: dict[int, Sequence] = {}
        self._lock = threading.Lock()
        first = self._part(0)
        self.colour_layout, self.keywords = first.colour_layout, first.keywords
        self._noise_cache: dict[int, np.ndarray | None] = {}
        lengths, self._clocks, self.peak_noise = [], [], first.peak_noise
        for index, file in enumerate(files):
            part = self._part(index)
            with blaming(file):
                _check_alike(part, first)
                if (part.peak_noise is None) != (first.peak_noise is None):
                    raise InputError("RMS FF files can be joined only with other FF files")
                self._clocks.append(part.clock)
            lengths.append(len(part))
            self.files += part.files
            self.lossy |= part.lossy
            self.notes += tuple(f"{printable(file.name)}: {note}" for note in part.notes)
        self._starts = np.r_[0, np.cumsum(lengths)]
        self.file_starts = tuple(self._starts[:-1].tolist())
        super().__init__((self._starts[-1], *first.shape[1:]), first.dtype)

    def _part(self, index: int) -> Sequence:
        with self._lock:
            part = self._open.pop(index, None) or open_file(self._paths[index], self._options)
            self._open = {**dict(list(self._open.items())[-1:]), index: part}
            return part

    def _index(self, frame: int) -> int:
        return int(np.searchsorted(self._starts, frame, side="right")) - 1

    def _read(self, start: int, stop: int) -> np.ndarray:
        return self._read_files(_read_grey, start, stop)

    def read_mosaic(self, start: int, stop: int) -> np.ndarray:
        return self._read_files(_read_mosaic, start, stop)

    def get_peak_noise(self, frame_index: int) -> np.ndarray | None:
        if self.peak_noise is None:
            return None
        index, cache = self._index(frame_index), self._noise_cache
        if index not in cache:
            # Replaced, not modified, since other threads may be reading it.
            recent = list(cache.items())[-max(NOISE_CACHE_BYTES // self.peak_noise.nbytes, 1) :]
            self._noise_cache = cache = dict([*recent, (index, self._part(index).peak_noise)])
        return cache[index]

    def _read_files(self, read_file: FileReader, start: int, stop: int) -> np.ndarray:
        blocks = []
        for index in range(self._index(start), self._index(stop - 1) + 1):
            first, end = self._starts[index : index + 2].tolist()
            with blaming(self._paths[index]):
                part = self._part(index)
                blocks.append(read_file(part, max(start - first, 0), min(stop, end) - first))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def _read_clock(self) -> Clock | None:
        clocks = [clock for clock in self._clocks if clock is not None and clock.source]
        notes = [
            f"{printable(file.name)}: {note}"
            for file, clock in zip(self._paths, self._clocks, strict=True)
            for note in (clock.notes if clock else ("It has no times.",))
        ]
        if len(clocks) < len(self._clocks):
            return no_clock(len(self), *notes) if any(self._clocks) else None
        return self._joined([replace(clock, notes=()) for clock in clocks]).noting(*notes)

    def _joined(self, clocks: list[Clock]) -> Clock:
        first, dates = clocks[0], [clock.dates for clock in clocks if clock.dates is not None]
        # Files that all carry the same start, that of the whole recording, just follow each other.
        if len(dates) == len(clocks) and len({part[0] for part in dates}) > 1:
            _check_order(np.array([part[0] for part in dates]), tuple(self._paths), strict=True)
            clock = dated_clock(np.concatenate(dates), str(first.source), LONGEST_PAUSE)
            if clock.source:
                return reduce(Clock.labelled_as, clocks, clock)
        steps = [np.diff(clock.elapsed) for clock in clocks]
        interval = np.median(np.concatenate(steps))
        elapsed = np.cumsum(np.concatenate([np.r_[interval, step] for step in steps])) - interval
        in_seconds = all(clock.in_seconds for clock in clocks)
        joined = Clock(elapsed, f"{first.source}, files end to end", in_seconds=in_seconds)
        if first.dates is None:
            return joined
        return joined.starting_at(first.dates[0], "the first's start").labelled_as(first)

    def wcs(self, frame: int) -> Any:
        index = self._index(frame)
        if family_of(self._paths[index]) != "fits":
            return None
        return self._part(index).wcs(frame - self._starts[index])

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


def _read_grey(sequence: Sequence, start: int, stop: int) -> np.ndarray:
    return sequence[start:stop]


def _read_mosaic(sequence: Sequence, start: int, stop: int) -> np.ndarray:
    return sequence.read_mosaic(start, stop)


def _check_alike(part: Sequence | np.ndarray, first: Sequence) -> None:
    if (part.shape[1:], part.dtype) != (first.shape[1:], first.dtype):
        raise InputError(
            f"its frames are {shape_text(part.shape[1:])} {part.dtype}, but those of "
            f"{first.files[0].name} are {shape_text(first.shape[1:])} {first.dtype}"
        )


def _check_order(dates: np.ndarray, files: tuple[Path, ...], strict: bool = False) -> None:
    """Refuse files that are out of order, unless a wrong stamp here and there explains it."""
    known = np.flatnonzero(~np.isnat(dates))
    stamps = seconds_from_median(dates)[0]
    backwards = np.flatnonzero(np.diff(stamps[known]) < 0)
    if len(backwards) and (strict or not _has_only_wrong_stamps(stamps)):
        later, earlier = (files[known[backwards[0] + step]] for step in (0, 1))
        raise FileError(
            f"{earlier}: it was taken before {later.name} but comes after it; "
            "list the files in time order with --join"
        )


def _has_only_wrong_stamps(stamps: np.ndarray) -> bool:
    """A misplaced file's stamp would fill a vacant slot of the others' cadence."""
    repaired = repair(stamps, LONGEST_PAUSE)
    if repaired is None or len(repaired.steps):
        return False
    kept = repaired.stamps[np.isfinite(repaired.stamps)]
    interval = np.quantile(np.diff(kept), 0.5, method="lower")
    for stamp in stamps[np.isnan(repaired.stamps) & np.isfinite(stamps)]:
        is_among = kept[0] - 1.5 * interval < stamp < kept[-1] + 1.5 * interval
        if is_among and np.abs(kept - stamp).min() > 0.75 * interval:
            return False
    return True


def _numbered_clock(files: tuple[Path, ...]) -> Clock | None:
    """Gaps in otherwise consecutive file numbers are dropped frames."""
    matches = [re.fullmatch(r"(.*?)([0-9]{1,9})([^0-9]*)", file.stem) for file in files]
    parts = [match.groups() for match in matches if match]
    if len(parts) < len(files) or len({(head, tail) for head, _, tail in parts}) > 1:
        return None
    numbers = np.array([int(number) for _, number, _ in parts])
    jumps = np.diff(numbers) != 1
    is_time_of_day = (numbers[:-1][jumps] % 100 == 59).all() and (numbers % 100 < 60).all()
    if not jumps.any() or jumps.mean() > 0.25 or is_time_of_day:
        return None
    return stamped_clock(numbers, "file numbers", in_seconds=False)
