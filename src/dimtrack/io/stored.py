"""Arrays that stay in a file, in the file's own axis order, and are read a slab at a time."""

import io
import math
import os
import struct
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.sequence import slice_array

MEMORY_BYTES = 256 * 2**20  # the most that a reader keeps in memory, unpacked


@dataclass(frozen=True)
class Stored:
    """An array whose ``read(start, stop)`` gives that part of its first axis."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[int, int], np.ndarray]
    close: Callable[[], None] = lambda: None
    is_raw: bool = False  #: whether reading is no more than a copy from the file

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Bytes:
    """An open binary file that threads can share, closed when the last of them drops it."""

    def __init__(self, file: Path | IO[bytes]) -> None:
        self.file = file.open("rb") if isinstance(file, Path) else file
        self.size = self.file.seek(0, io.SEEK_END)
        self._lock = threading.Lock()
        self._finalizer = weakref.finalize(self, self.file.close)

    def read(self, offset: int, size: int) -> np.ndarray:
        """Exactly `size` bytes as uint8, checked against the file's length before allocating."""
        if offset < 0 or size < 0 or offset + size > self.size:
            raise InputError("the file is truncated, or its header is damaged")
        data = np.empty(size, np.uint8)
        self.read_into(offset, data)
        return data

    def fields(self, offset: int, layout: struct.Struct) -> tuple[Any, ...]:
        """The values of a header."""
        return layout.unpack(self.read(offset, layout.size).data)

    def read_into(self, offset: int, out: np.ndarray) -> None:
        """Fill a contiguous array from `offset`."""
        with self._lock:
            self.file.seek(offset)
            count = self.file.readinto(out.data)  # type: ignore[attr-defined]
        if count != out.nbytes:
            raise InputError("the file is truncated")

    def array(self, offset: int, shape: tuple[int, ...], dtype: Any) -> Stored:
        """The C-ordered array that starts at `offset`."""
        dtype = np.dtype(dtype)
        stride = math.prod(shape[1:]) * dtype.itemsize

        def read(start: int, stop: int) -> np.ndarray:
            data = self.read(offset + start * stride, (stop - start) * stride)
            slab = data.view(dtype).reshape(stop - start, *shape[1:])
            if dtype.isnative or dtype.names:
                return slab
            return slab.byteswap(inplace=True).view(dtype.newbyteorder("="))

        return Stored(shape, dtype, read, self.close, is_raw=True)

    def close(self) -> None:
        self._finalizer()


def sliceable(array: Any) -> Stored:
    """A NumPy array, an HDF5 data set or anything else that slices like one."""
    dtype = slice_array(array, slice(0, 0)).dtype if np.ma.isMaskedArray(array) else array.dtype
    return Stored(array.shape, dtype, lambda start, stop: slice_array(array, slice(start, stop)))


def mapped(stored: Stored, convert: Callable[[np.ndarray], np.ndarray]) -> Stored:
    """`stored` with its values converted as they are read."""
    dtype = convert(np.zeros(0, stored.dtype.newbyteorder("="))).dtype
    return replace(stored, dtype=dtype, read=lambda a, b: convert(stored.read(a, b)), is_raw=False)


def frame_by_frame(
    items: list[Any], load: Callable[[Any], np.ndarray], frame: tuple[int, ...], dtype: np.dtype
) -> Stored:
    """An array with a frame for each of `items`, which `load` reads."""

    def read(start: int, stop: int) -> np.ndarray:
        return np.fromiter(map(load, items[start:stop]), (dtype, frame), stop - start)

    return Stored((len(items), *frame), dtype, read)


def spool(chunks: Iterable[Any]) -> Bytes:
    """Write buffers to a temporary file that leaves no name behind, for random access."""
    with tempfile.TemporaryFile() as file:
        file.writelines(chunks)
        file.flush()
        return Bytes(os.fdopen(os.dup(file.fileno()), "rb"))
