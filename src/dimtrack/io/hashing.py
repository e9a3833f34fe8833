"""Hashes each frame of a recording while it is read for another purpose."""

import math
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dimtrack.io.grey import demosaic
from dimtrack.io.opening import SELECTING, Source, open_sequence, select_frames
from dimtrack.io.options import ReadOptions
from dimtrack.io.selection import Selection
from dimtrack.io.sequence import BLOCK_BYTES, Sequence


def hash_frames(frames: NDArray) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each frame, whatever type stores its values.

    It is the CRC-32 of the column sums and of the row sums, which cover every pixel at a fraction
    of the cost of hashing them. Stored verdicts depend on these values, so a change to this
    function needs a migration.
    """
    is_narrow = frames.dtype.kind == "u" and frames.itemsize <= 2 and max(frames.shape[1:]) < 2**16
    if frames.dtype.kind == "f" and not (is_finite := np.isfinite(frames)).all():
        frames = np.where(is_finite, frames, 0)
    # float32 rounds away the last bits, in which the order of a float64 sum could show.
    with np.errstate(over="ignore"):
        sums = [
            frames.sum(axis, np.uint32 if is_narrow else np.float64).astype("<f4", order="C")
            for axis in (1, 2)
        ]
    checksums = [zlib.crc32(line.data) for lines in zip(*sums, strict=True) for line in lines]
    return np.array(checksums, "<u4").view("<u8")


class HashingSequence(Selection):
    """The frames of `whole`. Each is hashed, before any demosaicing, when it is first read."""

    def __init__(self, whole: Sequence) -> None:
        super().__init__(whole, ReadOptions())
        self._source, self.ceiling = whole, whole.ceiling
        self._hashes, self._is_hashed = np.zeros(len(self), np.uint64), np.zeros(len(self), bool)

    def _read(self, start: int, stop: int) -> np.ndarray:
        frames = self.read_mosaic(start, stop)
        return demosaic(frames) if self.colour_layout == "mosaic" else frames

    def read_mosaic(self, start: int, stop: int) -> np.ndarray:
        frames = super().read_mosaic(start, stop)
        if not self._is_hashed[start:stop].all():
            self._hashes[start:stop] = hash_frames(frames)
            self._is_hashed[start:stop] = True
        return frames

    def get_hashes(self, start: int, stop: int) -> NDArray[np.uint64]:
        """Return the hashes of frames `start` to `stop`, reading those that nothing has read."""
        step = max(BLOCK_BYTES // (math.prod(self.shape[1:]) * self.dtype.itemsize), 1)
        for first in range(start, stop, step):
            if not self._is_hashed[first : (last := min(first + step, stop))].all():
                self.read_mosaic(first, last)
        return self._hashes[start:stop]

    def watch(self, frames: np.ndarray) -> None:
        self._source.watch(frames)

    def saturation(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._source.saturation(rows, columns)


def open_with_hashes(
    source: Source, *, times: np.ndarray | None = None, **options: Any
) -> tuple[Sequence, Callable[[], NDArray[np.uint64]]]:
    """Return what `open_sequence` does, and a function that gives a hash of each of its frames.

    The hashes are of whole, uncalibrated frames, so a region or a master doesn't change them.
    """
    decoding = {name: value for name, value in options.items() if name not in SELECTING}
    whole = HashingSequence(open_sequence(source, times=times, **decoding))
    sequence = select_frames(whole, ReadOptions(**options))
    start = sequence.origin[0] - whole.origin[0]
    return sequence, partial(whole.get_hashes, start, start + len(sequence))
