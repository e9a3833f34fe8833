"""Gathering one level's frames into overlapping windows on an even time grid."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.propose.search.condition import RAW_UNIT, Cube
from dimtrack.detection.propose.search.plan import SEED_LENGTHS, Level
from dimtrack.detection.scene.pyramid import Run
from dimtrack.detection.scene.recording import Recording
from dimtrack.filters.motion import matrix
from dimtrack.jit import kernel


class Window(NamedTuple):
    """Frames of a level, in steps of 1 / RAW_UNIT deviations, with zeros in any gaps."""

    first: int  #: the level's frame at which it starts
    frames: Cube


class Windows:
    """Holds one window of a level, at a byte a sample.

    Its pixels are the scene's. What the motion takes off one side comes in on the other.
    """

    def __init__(self, level: Level, recording: Recording) -> None:
        self._level, self._recording = level, recording
        self._frames = np.zeros((level.window, *level.shape[1:]), np.int8)
        self._first = self._filled = self._searched = 0

    def add(self, run: Run) -> Iterator[Window]:
        """Take the next frames. A window that is yielded is valid until the iteration goes on."""
        level = self._level
        slots = ((run.clock + 0.5) // level.time_bin).astype(np.intp)
        gain = np.float32(RAW_UNIT / (level.time_bin // run.t_bin * level.space_bin**2) ** 0.5)
        motion, frames = self._recording.motion, run.frames
        if self._recording.is_moving:
            pose = matrix(motion.turn[run.poses[0]], motion.shift[run.poses[0]])
            how = {"flags": cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_WRAP}
            frames = np.array([cv2.warpAffine(f, pose, f.shape[::-1], **how) for f in frames])
        done = 0
        while True:
            stop = int(np.searchsorted(slots, self._first + level.window))
            if stop > done:
                places = slots[done:stop] - self._first
                _deposit(frames[done:stop], gain, places, level.space_bin, self._frames)
                done, self._filled = stop, int(places[-1]) + 1
            if done == len(slots):
                return
            yield from self.finish()
            self._advance(int(slots[done]))

    def finish(self) -> Iterator[Window]:
        """What has come in since the last window, with its overlap, if that can hold a path."""
        frames = self._frames[: self._filled]
        if self._filled > self._searched and frames.any(axis=(1, 2)).sum() >= SEED_LENGTHS[0]:
            yield Window(self._first, frames)

    def close(self) -> None:
        """Free the window."""
        self._frames = self._frames[:0].copy()

    def _advance(self, next_slot: int) -> None:
        first = max(self._first + 1, next_slot - self._level.window // 4)
        kept = self._frames[first - self._first : self._filled]
        self._frames[: len(kept)] = kept
        self._frames[len(kept) : self._filled] = 0
        self._first, self._filled, self._searched = first, len(kept), len(kept)


@kernel(fastmath=True)
def _deposit(frames: NDArray, gain: np.float32, slots: NDArray, space_bin: int, into: Cube) -> None:
    """Add each frame to its slot, binned by one or two in space."""
    _, height, width = into.shape
    sums, limit = np.empty(frames.shape[2], np.float32), np.float32(127)
    for t in range(len(frames)):
        for y in range(height):
            top, bottom, row = space_bin * y, space_bin * y + space_bin - 1, into[slots[t], y]
            for x in range(len(sums)):
                sums[x] = frames[t, top, x] * gain
            if space_bin == 2:
                for x in range(len(sums)):
                    sums[x] += frames[t, bottom, x] * gain
                for x in range(width):
                    sums[x] = sums[2 * x] + sums[2 * x + 1]
            for x in range(width):
                row[x] = np.int32(np.rint(min(max(sums[x] + np.float32(row[x]), -limit), limit)))
