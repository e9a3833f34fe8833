"""Decoded frames in a temporary file, so that each is decoded once and memory stays constant."""

import math
import shutil
import tempfile
from typing import NamedTuple

import numpy as np

from dimtrack.io import Sequence
from dimtrack.labelled import Clip

MAX_FREE_DISK_FRACTION = 0.5
MAX_WHOLE_CLIP_BYTES = 2**28  # a one-file recording up to this size is cached at its first read


class _Entry(NamedTuple):
    shape: tuple[int, int, int]
    dtype: np.dtype
    offsets: dict[int, int]  #: in the file, by frame index


class FrameCache:
    """Holds up to `max_bytes` of frames. Any others are read from their recordings each time."""

    def __init__(self, max_bytes: float) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        free_bytes = shutil.disk_usage(tempfile.gettempdir()).free
        self._max_bytes, self._size = min(max_bytes, MAX_FREE_DISK_FRACTION * free_bytes), 0
        self._entries: dict[Clip, _Entry] = {}
        self._opened: tuple[Clip, Sequence] | None = None

    def __del__(self) -> None:
        self._file.close()

    def get_shape(self, clip: Clip) -> tuple[int, int, int]:
        """Return the clip's (frames, rows, columns)."""
        return self._get_entry(clip).shape

    def read_frame(self, clip: Clip, index: int, rows: slice = slice(None)) -> np.ndarray:
        """Return these `rows` of a frame, in the recording's own type."""
        shape, dtype, offsets = self._get_entry(clip)
        if index not in offsets:
            frame = self._open_clip(clip)[index]
            self._store_frame(offsets, index, frame)
            return frame[rows]
        start, stop, _ = rows.indices(shape[1])
        pixels = np.empty((stop - start, shape[2]), dtype)
        self._file.seek(offsets[index] + start * shape[2] * dtype.itemsize)
        self._file.readinto(pixels.data)
        return pixels

    def _get_entry(self, clip: Clip) -> _Entry:
        if clip not in self._entries:
            frames = self._open_clip(clip)
            self._entries[clip] = entry = _Entry(frames.shape, frames.dtype, {})
            # Opening a short video decodes all of it.
            byte_count = math.prod(frames.shape) * frames.dtype.itemsize
            limit = min(MAX_WHOLE_CLIP_BYTES, self._max_bytes - self._size)
            if len(frames.files) <= 1 and byte_count <= limit:
                for index, frame in enumerate(frames):
                    self._store_frame(entry.offsets, index, frame)
        return self._entries[clip]

    def _open_clip(self, clip: Clip) -> Sequence:
        """Only one recording is open at a time, since an open video may hold its frames."""
        if self._opened is not None and self._opened[0] is not clip:
            self._opened[1].close()
            self._opened = None
        self._opened = self._opened or (clip, clip.open())
        return self._opened[1]

    def _store_frame(self, offsets: dict[int, int], index: int, frame: np.ndarray) -> None:
        if self._size + frame.nbytes <= self._max_bytes:
            self._file.seek(self._size)
            if self._file.write(frame.tobytes()) == frame.nbytes:  # less on a full disk
                offsets[index], self._size = self._size, self._size + frame.nbytes
