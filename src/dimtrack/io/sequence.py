"""The one type that every reader returns and every stage reads from."""

import mmap
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.ceiling import Ceiling
from dimtrack.io.clock import Clock
from dimtrack.io.orientation import AS_STORED, Orientation

BLOCK_BYTES = 32 * 2**20
MAX_FRAME_PIXELS = 2**26  # 8192 × 8192


class Sequence(ABC):
    """Grey frames in the sensor's counts, read on demand.

    ``frames[i]`` is a (row, column) array and ``frames[a:b]`` a (frame, row, column) array, in
    native byte order. Either may be a view of shared memory, so never write to it.

    Attributes
    ----------
    shape : (frames, rows, columns)
    dtype : numpy.dtype
    origin : (frame, row, column)
        Where this sequence starts in the whole recording, if it is a part of one.
    full_frame : (rows, columns)
        The size of the whole recording's frames.
    files : tuple of Path
        The files that it reads.
    notes : tuple of str
        What the reader left out or had to assume.
    orientation : Orientation
        How the stored pixels were turned or mirrored, as the file asks.
    lossy : bool
        Whether an encoder may have discarded detail. One that can, such as H.264, counts.
    is_raw : bool
        Whether the frames lie in their file as they are, so that nothing has to be decoded.
    peak_noise : (rows, columns) array, optional
        If the frames hold only each pixel's highest value, how far noise alone raises that. It is
        the first frame's; `get_peak_noise` gives that of any frame of joined files.
    masters : tuple of Path
        The dark, flat and bias frames that it is calibrated with.
    file_starts : tuple of int
        The index of the first frame of each joined multi-frame file.
    colour_layout : {"grey", "mosaic", "rgb"}
        How the file stores the pixels that are converted to grey.
    keywords : optional
        The FITS keywords of the first frame, if its file has any.
    dating : callable, optional
        Gives a clock the date that the file states, for use with a frame rate from elsewhere.
    """

    origin: tuple[int, int, int] = (0, 0, 0)
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    orientation: Orientation = AS_STORED
    lossy: bool = False
    is_raw: bool = False
    masters: tuple[Path, ...] = ()
    peak_noise: np.ndarray | None = None
    dating: Callable[[Clock], Clock] | None = None
    colour_layout: Literal["grey", "mosaic", "rgb"] = "grey"
    keywords: Any = None
    file_starts: tuple[int, ...] = (0,)

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        frames, rows, columns = map(int, shape)
        check_frame_size(rows, columns)
        if frames < 1:
            raise InputError("there are no frames")
        self.shape = (frames, rows, columns)
        self.full_frame, self.ceiling = (rows, columns), Ceiling()
        self.dtype: np.dtype = np.dtype(dtype).newbyteorder("=")
        if self.dtype.kind not in "buif":
            raise InputError(f"pixels must be real numbers, not {self.dtype}")

    @abstractmethod
    def _read(self, start: int, stop: int) -> np.ndarray:
        """Frames `start` to `stop`, a non-empty range within the sequence."""

    @property
    def omission_notes(self) -> tuple[str, ...]:
        """The `notes` on what was not read, without those on calibration."""
        return self.notes

    def read_mosaic(self, start: int, stop: int) -> np.ndarray:
        """Return ``self[start:stop]``, but without demosaicing a Bayer mosaic."""
        return self[start:stop]

    def get_peak_noise(self, frame_index: int) -> np.ndarray | None:
        """Return the `peak_noise` of the file that holds the frame at `frame_index`."""
        return self.peak_noise

    @cached_property
    def clock(self) -> Clock | None:
        """The frames' times with their source, if known."""
        return self._read_clock()

    def _read_clock(self) -> Clock | None:
        return None

    @property
    def times(self) -> np.ndarray | None:
        """Seconds since this sequence's first frame, or None if unknown."""
        if self.clock is None or not self.clock.in_seconds:
            return None
        return self.clock.elapsed - self.clock.elapsed[0]

    @cached_property
    def ticks(self) -> np.ndarray:
        """Each frame's time in frame intervals: 0, 1, 2, ..., with jumps at dropped frames."""
        return np.arange(float(len(self))) if self.clock is None else self.clock.ticks()

    def wcs(self, frame: int) -> Any:
        """The `astropy.wcs.WCS` stated for this very frame, in full-frame pixels, or None.

        A negative `frame` reaches back before the start of a frame range. Raises `InputError` with
        the reason if one is stated but can't be used.
        """
        return None

    def watch(self, frames: np.ndarray) -> None:
        """Learn from frames that were read where the sensor saturates."""
        self.ceiling.watch(frames)

    def saturation(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The values at which these pixels saturate; infinite if none that was watched did."""
        return np.full(len(rows), self.ceiling.count)

    def recording_start(self) -> np.ndarray:
        """This region of the whole recording's first frame, even if a frame range leaves it out."""
        return self[0]

    def blocks(self, max_bytes: int = BLOCK_BYTES) -> Iterator[np.ndarray]:
        """All frames in order, as many at a time as fit in `max_bytes`."""
        step = max(1, max_bytes // (self.shape[1] * self.shape[2] * self.dtype.itemsize))
        return (self[start : start + step] for start in range(0, len(self), step))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        if isinstance(key, tuple):
            frames = self[key[0]]
            return frames[(slice(None),) * (frames.ndim - 2) + key[1:]]
        if isinstance(key, slice):
            key = range(len(self))[key]
            if key and key.step == 1:
                return self._read(key.start, key.stop).astype(self.dtype, copy=False)
        if isinstance(key, range) or np.ndim(key):
            return self._gather(key)
        if not -len(self) <= operator.index(key) < len(self):
            raise IndexError(f"no frame {key} among {len(self)} frames")
        index = operator.index(key) % len(self)
        return self[index : index + 1][0]

    def _gather(self, indices: Any) -> np.ndarray:
        if np.asarray(indices).dtype == bool:
            indices = np.arange(len(self))[indices]
        frames = np.empty((len(indices), *self.shape[1:]), self.dtype)
        for position in np.argsort(indices):  # video decodes forwards only
            frames[position] = self[indices[position]]
        return frames

    def __iter__(self) -> Iterator[np.ndarray]:
        return (frame for block in self.blocks() for frame in block)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self[:], dtype=dtype, copy=copy)

    def close(self) -> None:  # noqa: B027
        """Release open files now, which otherwise happens when the sequence is dropped."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Sequence of {' x '.join(map(str, self.shape))} {self.dtype}>"


class ArraySequence(Sequence):
    """A (frame, row, column) array as a sequence, with optional `times` in seconds."""

    def __init__(self, array: np.ndarray, times: np.ndarray | None = None) -> None:
        if array.ndim != 3:
            raise InputError(f"frames must have the shape (frame, row, column), not {array.shape}")
        super().__init__(array.shape, array.dtype)
        self._array = array
        if times is not None:
            self.clock = given_clock(times, len(self))

    def _read(self, start: int, stop: int) -> np.ndarray:
        return slice_array(self._array, slice(start, stop))


def given_clock(times: np.ndarray, frames: int) -> Clock:
    """The clock for a caller's own times, in seconds."""
    try:
        times = np.asarray(times, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be numbers in seconds: {error}") from None
    if times.shape != (frames,) or not np.isfinite(times).all() or (np.diff(times) <= 0).any():
        raise InputError(f"times must be {frames} increasing numbers, one per frame")
    return Clock(times - times[0], "given times")


def slice_array(array: Any, key: Any) -> np.ndarray:
    """``array[key]``, without letting a memory-mapped file pile up in resident memory."""
    part = array[key]
    if np.ma.isMaskedArray(part):
        return np.ma.filled(part.astype(np.promote_types(part.dtype, np.float32)), np.nan)
    if _shared_mapping(array) is None:
        return np.asarray(part)
    part = np.array(part)
    release_pages(array)
    return part


def release_pages(array: Any) -> None:
    """Take a memory-mapped array's pages out of resident memory. Its content stays."""
    if (mapping := _shared_mapping(array)) is not None:
        mapping.madvise(mmap.MADV_DONTNEED)


def _shared_mapping(array: Any) -> mmap.mmap | None:
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            # Dropping the pages of a copy-on-write map would undo the caller's changes.
            return array.base if array.mode != "c" and hasattr(mmap, "MADV_DONTNEED") else None
        array = array.base
    return None


def check_frame_size(rows: int, columns: int) -> None:
    """Refuse a frame size that is empty or past the limit, before anything is allocated."""
    if rows < 1 or columns < 1:
        raise InputError(f"frames of {rows} × {columns} pixels are empty")
    if rows * columns > MAX_FRAME_PIXELS:
        raise InputError(
            f"frames of {rows} × {columns} pixels are past the limit of {MAX_FRAME_PIXELS:,} pixels"
        )
