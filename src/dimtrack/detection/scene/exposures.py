"""Reading a recording in epochs: stretches that are decoded once and then used at will.

An *exposure* is a frame with its repeats. Blank frames belong to none.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.scene.storage import crop, on_disk
from dimtrack.filters.motion import Box
from dimtrack.io.sequence import BLOCK_BYTES, Sequence

EPOCH_BYTES = 2**30
HELD_BYTES = 3 * 2**27  # a larger epoch goes to a temporary file
LEFT_PIXELS = 2**19  # raw frames up to this size stay in their file; larger ones are used in tiles
NEW, REPEAT, BLANK = range(3)
EPOCH_FRAMES = (32, 2**16)  # the fewest and the most; multiples of the pyramid's cell


class _Unread:
    """Raw frames that stay in their file, which is as quick to read as a copy would be."""

    def __init__(self, sequence: Sequence, start: int, count: int) -> None:
        self._sequence, self._start, self.shape = sequence, start, (count, *sequence.shape[1:])

    def __getitem__(self, key: slice) -> NDArray:
        start, stop, _ = key.indices(self.shape[0])
        return self._sequence[self._start + start : self._start + stop]


class Exposures:
    """One epoch's exposures, which index like an array of (exposure, row, column) counts.

    `first_frames` and `last_frames` are each one's in the recording.
    """

    def __init__(
        self, blocks: list[NDArray | _Unread], first_frames: NDArray, last_frames: NDArray
    ) -> None:
        self.first_frames, self.last_frames = first_frames, last_frames
        self.shape = (len(first_frames), *blocks[0].shape[1:])
        self._blocks, self._starts = blocks, np.cumsum([0, *(b.shape[0] for b in blocks)]).tolist()

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: slice) -> NDArray:
        return self.box(key, (slice(None), slice(None)))

    def box(self, key: slice, box: Box) -> NDArray:
        """A part of some exposures."""
        start, stop, _ = key.indices(len(self))
        own = range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, stop))
        ends = ((k, max(start - self._starts[k], 0), stop - self._starts[k]) for k in own)
        parts = [crop(self._blocks[k][low:high], box) for k, low, high in ends]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def read_epochs(
    sequence: Sequence, progress: Callable[[int, int, float], None], start: int = 0
) -> Iterator[Exposures]:
    """The epochs from frame `start` on. `progress` is told an epoch's frames and the share read."""
    count, height, width = sequence.shape
    frame_bytes = height * width * sequence.dtype.itemsize
    most = int(np.clip(EPOCH_BYTES // frame_bytes // 8 * 8, *EPOCH_FRAMES))
    previous = None
    while start < count:
        room = count - start if count - start < most + EPOCH_FRAMES[0] else most
        # An array's blocks are views, which cost nothing to keep.
        is_held = room * frame_bytes <= HELD_BYTES or not sequence.files
        begin, held, kinds = start, 0, []
        blocks: list[NDArray | _Unread] = []
        while start < count and held < room:
            block = sequence[start : start + min(max(BLOCK_BYTES // frame_bytes, 1), room - held)]
            kinds.append(_kinds(block, previous))
            sequence.watch(block if (kinds[-1] != BLANK).all() else block[kinds[-1] != BLANK])
            start, previous = start + len(block), block[-1]
            new = kinds[-1] == NEW
            if new.all() and sequence.is_raw and height * width <= LEFT_PIXELS:
                blocks.append(_Unread(sequence, start - len(block), len(block)))
            elif new.any():
                block = block if new.all() else block[new]
                blocks.append(block if is_held else on_disk(block))
            held += int(new.sum())
            progress(begin, begin + room, held / room)
        kind = np.concatenate(kinds)
        firsts, ends = np.flatnonzero(kind == NEW), np.flatnonzero(np.r_[kind, NEW] != REPEAT)
        if held:
            yield Exposures(
                blocks, begin + firsts, begin - 1 + ends[ends.searchsorted(firsts, "right")]
            )


def _kinds(frames: NDArray, previous: NDArray | None) -> NDArray[np.intp]:
    """Whether each frame is new, repeats the one before, or is blank (one value, or NaN)."""
    # A glance at a few pixels clears nearly every frame.
    _, height, width = frames.shape
    glance = frames[:, height // 6 :: 1 + height // 3, width // 2 : width // 2 + 8]
    glance = glance.reshape(len(frames), -1)
    kinds = np.full(len(frames), NEW)
    for i in np.flatnonzero(~_varies(glance)):
        kinds[i] = NEW if _varies(frames[i].reshape(1, -1))[0] else BLANK
    alike = np.append(True, _same(glance[1:], glance[:-1]).all(axis=1))
    for i in np.flatnonzero(alike & (kinds == NEW)):
        before = frames[i - 1] if i else previous
        kinds[i] = REPEAT if before is not None and _same(frames[i], before).all() else NEW
    return kinds


def _varies(rows: NDArray) -> NDArray[np.bool_]:
    return np.fmax.reduce(rows, axis=1) > np.fmin.reduce(rows, axis=1)


def _same(a: NDArray, b: NDArray) -> NDArray[np.bool_]:
    return (a == b) | ((a != a) & (b != b)) if a.dtype.kind == "f" else a == b
