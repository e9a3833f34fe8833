"""Which frames go into a window, and which of them a network predicts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from dimtrack.errors import InputError

TargetFrames = Literal["last", "center", "all"]
MAX_WINDOW = 1024
UNUSED = -1  # in place of a frame index, for a map that is not needed


@dataclass(frozen=True)
class Windowing:
    """Windows of `length` consecutive frames, of which `target_frames` are predicted."""

    length: int
    target_frames: TargetFrames

    def __post_init__(self) -> None:
        if not (isinstance(self.length, int) and 1 <= self.length <= MAX_WINDOW):
            raise InputError(
                f"window must be an integer in [1, {MAX_WINDOW}], got {self.length!r:.20}"
            )
        if self.target_frames not in get_args(TargetFrames):
            raise InputError(
                f"target_frames must be last, center or all, got {self.target_frames!r:.20}"
            )

    @property
    def target_slice(self) -> slice:
        """The positions in a window that are predicted."""
        if self.target_frames == "all":
            return slice(0, self.length)
        position = self.length - 1 if self.target_frames == "last" else self.length // 2
        return slice(position, position + 1)

    @property
    def map_count(self) -> int:
        return self.length if self.target_frames == "all" else 1

    def get_indices(self, start: int, frame_count: int) -> np.ndarray:
        """Return the frame indices of the window that starts at `start`.

        The first and last frames repeat past a recording's ends. If all frames are predicted, the
        window is moved inside the recording instead, as far as it fits.
        """
        if self.target_frames == "all":
            start = max(min(start, frame_count - self.length), 0)
        return np.arange(start, start + self.length).clip(0, frame_count - 1)

    def cover_frames(self, frames: np.ndarray, frame_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return windows that predict each of the sorted `frames` once.

        They are (N, `length`) input indices and (N, `map_count`) output indices, or `UNUSED`.
        """
        inputs, outputs, position = [], [], 0
        while position < len(frames):
            indices = self.get_indices(frames[position] - self.target_slice.start, frame_count)
            predicted = indices[self.target_slice]
            stop = int(np.searchsorted(frames, predicted[-1], "right"))
            output = np.full(self.map_count, UNUSED)
            output[np.searchsorted(predicted, frames[position:stop])] = frames[position:stop]
            inputs.append(indices)
            outputs.append(output)
            position = stop
        return (
            np.array(inputs, int).reshape(-1, self.length),
            np.array(outputs, int).reshape(-1, self.map_count),
        )


def read_windows(
    read_frame: Callable[[int], np.ndarray], inputs: np.ndarray, batch_size: int
) -> Iterator[np.ndarray]:
    """Yield float32 batches of the (N, length) `inputs`. Overlapping windows share their reads."""
    frames: dict[int, np.ndarray] = {}
    for first in range(0, len(inputs), batch_size):
        batch = inputs[first : first + batch_size]
        frames = {
            index: frames[index] if index in frames else read_frame(index)
            for index in np.unique(batch).tolist()
        }
        yield np.array([[frames[index] for index in row] for row in batch.tolist()], np.float32)
