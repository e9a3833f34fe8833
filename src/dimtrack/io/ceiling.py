"""The count at which a sensor saturates, from the values that pile up there."""

import numpy as np

FEWEST = 4  # pixels at the highest count
PILE = 3.0  # times those just below it; a spot's top has as many at each count
BELOW = 0.005  # share of the counts' range that is just below


class Ceiling:
    """Watches frames as they are read. `count` is infinite until some have saturated."""

    def __init__(self) -> None:
        self._highest, self._is_piled = -np.inf, False

    @property
    def count(self) -> float:
        return self._highest if self._is_piled else np.inf

    def watch(self, frames: np.ndarray) -> None:
        highest = float(np.fmax.reduce(frames, axis=None)) if frames.size else -np.inf
        if not self._highest < highest < np.inf:
            return
        self._highest = highest
        if frames.dtype.kind in "ui" and highest == np.iinfo(frames.dtype).max:
            self._is_piled = True
            return
        frame = frames[np.fmax.reduce(frames, axis=(1, 2)) == highest][:8]
        step = max(BELOW * (highest - float(frame.flat[0])), frames.dtype.kind != "f")
        top, near = np.count_nonzero(frame == highest), np.count_nonzero(frame >= highest - step)
        # A hot pixel or a noiseless target has its one value in every frame.
        self._is_piled = bool(top >= FEWEST * len(frame) and top > PILE * (near - top))
