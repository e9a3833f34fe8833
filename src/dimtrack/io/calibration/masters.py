"""Opening calibration frames, and sampling the lights that they are matched to."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.calibration.combine import MAX_FRAME_COUNT, combine_frames, select_indices
from dimtrack.io.calibration.headers import Header, read_header
from dimtrack.io.calibration.statistics import compute_level
from dimtrack.io.files import family_of, open_file
from dimtrack.io.grey import interpolate_phases
from dimtrack.io.options import ReadOptions, shape_text
from dimtrack.io.selection import Selection
from dimtrack.io.sequence import Sequence

SAMPLE_FRAME_COUNT = 5  # of lights or flats, from which the masters' states are determined

type SourceOpener = Callable[..., Sequence]


@dataclass(frozen=True)
class Lights:
    """A sample of the recording, before demosaicing."""

    frames: Sequence
    header: Header
    image: np.ndarray  #: the mean of `SAMPLE_FRAME_COUNT` frames

    @cached_property
    def level(self) -> float:
        return compute_level(self.image)

    @cached_property
    def is_unit_range(self) -> bool:
        # Flat-fielding can lift stars above 1, so a few pixels may exceed it.
        return self.frames.dtype.kind == "f" and compute_level(np.abs(self.image), 0.99) <= 1


@dataclass(frozen=True)
class Master:
    """Calibration frames, and the conversion that matches them to the lights."""

    name: str  #: "bias", "dark" or "flat"
    frames: Sequence
    header: Header
    median: np.ndarray  #: as stored; for a flat, of only `SAMPLE_FRAME_COUNT` frames
    window: tuple[slice, ...]  #: the lights' part of the full frame
    is_flipped: bool = False
    phase_mask: np.ndarray | None = None  #: if set, the 2 × 2 Bayer phases to interpolate from
    scale: float = 1.0
    pedestal: float = 0.0

    @cached_property
    def image(self) -> np.ndarray:
        """`median` in the lights' layout and counts."""
        return self._convert_frame(self.median)

    @cached_property
    def level(self) -> float:
        return compute_level(self.image)

    @property
    def is_single_image(self) -> bool:
        return len(self.frames) == 1

    @cached_property
    def is_unit_range(self) -> bool:
        """Whether the stored values may have been scaled to [0, 1]."""
        maximum = np.fmax.reduce(np.abs(self.median), axis=None)
        return self.frames.dtype.kind == "f" and bool(maximum <= 1.001)

    def has_unit_of(self, other: Master) -> bool:
        """Return whether both are stored in the same data type, range and BUNIT."""
        first, second = ((m.frames.dtype, m.is_unit_range, m.header.unit) for m in (self, other))
        return first == second

    def read_frame(self, index: int) -> np.ndarray:
        """Return the frame at `index` in the lights' layout and counts."""
        return self._convert_frame(_read_frame(self.frames, index))

    def _convert_frame(self, stored: np.ndarray) -> np.ndarray:
        image = (stored[::-1] if self.is_flipped else stored)[self.window].astype(np.float32)
        if self.phase_mask is not None:
            image = interpolate_phases(image, self.phase_mask)
        return image * np.float32(self.scale) - np.float32(self.pedestal)


def sample_lights(frames: Sequence) -> Lights:
    """Return the mean of a few of `frames`. A median's offset is biased if the sky changes."""
    total, count = np.zeros(frames.shape[1:], np.float32), 0
    for index in select_indices(len(frames), SAMPLE_FRAME_COUNT).tolist():
        frame = _read_frame(frames, index)
        if np.fmax.reduce(frame, axis=None) > np.fmin.reduce(frame, axis=None):  # not blank
            total += frame
            count += 1
    image = total / count if count else frame.astype(np.float32)
    return Lights(frames, read_header(frames), np.where(np.isfinite(image), image, np.nan))


@contextmanager
def open_masters(
    options: ReadOptions, lights: Sequence, open_source: SourceOpener
) -> Iterator[list[Master]]:
    """Yield the masters that `options` name, the dark first, and then close their files."""
    (_, top, left), (_, height, width) = lights.origin, lights.shape
    window = np.s_[top : top + height, left : left + width]
    with ExitStack() as open_files:
        masters = []
        for name in ("dark", "bias", "flat"):
            if (frames := getattr(options, f"{name}_frames")) is None:
                continue
            if not isinstance(frames, Sequence):
                frames = _open_frames(frames, options, lights, open_source)
                open_files.enter_context(frames)
            if frames.shape[1:] != lights.full_frame:
                raise InputError(
                    f"the {name} frames are {shape_text(frames.shape[1:])} pixels, "
                    f"but the recording's are {shape_text(lights.full_frame)}"
                )
            max_count = SAMPLE_FRAME_COUNT if name == "flat" else MAX_FRAME_COUNT
            indices = select_indices(len(frames), max_count)
            median = combine_frames(partial(_read_frame, frames), indices, lights.full_frame)
            if np.isnan(median).all():
                raise InputError(f"the {name} frames have no finite pixel")
            masters.append(Master(name, frames, read_header(frames), median, window))
        yield masters


def _open_frames(
    source: Any, options: ReadOptions, lights: Sequence, open_source: SourceOpener
) -> Sequence:
    if isinstance(source, np.ndarray) and source.shape == (*lights.full_frame, 3):
        source = source[None]  # one RGB image
    shared: dict[str, Any] = {"bayer": options.bayer, "byte_order": options.byte_order}
    try:
        frames = open_source(source, channel=options.channel, join=True, **shared)
    except InputError:
        if not options.channel:
            raise
        # A grey or Bayer master has no channels, and serves each of the lights'.
        frames = open_source(source, join=True, **shared)
        if frames.colour_layout == "rgb":
            raise
    is_fits_cube = [family_of(file) for file in frames.files] == ["fits"] and len(frames) == 3
    if is_fits_cube and (lights.colour_layout == "rgb" or read_header(frames).is_stacked):
        frames.close()
        # With `join`, three unmarked planes are one RGB image.
        as_colour = ReadOptions(channel=options.channel, join=True)
        return Selection(open_file(frames.files[0], as_colour), ReadOptions())
    return frames


def _read_frame(frames: Sequence, index: int) -> np.ndarray:
    return frames.read_mosaic(index, index + 1)[0]
