"""Adding targets to any sequence, as it is read."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimtrack.errors import InputError
from dimtrack.io.clock import Clock
from dimtrack.io.sequence import ArraySequence, Sequence
from dimtrack.simulate.spots import stamp
from dimtrack.simulate.targets import Shape, Target, truth_table

STEP_SAMPLES = 1 << 18  # frames are converted in steps that stay in the cache
NOISE_FRAMES = 512


class Injected(Sequence):
    """`footage` with `targets` added. An integer `dtype` rounds and saturates, as a sensor does.

    Attributes
    ----------
    sigma
        The noise that the targets' SNRs refer to, in counts: one value or one per pixel.
    """

    def __init__(
        self, footage: Sequence, targets: Iterable[Target], sigma: np.ndarray | float, dtype: Any
    ) -> None:
        super().__init__(footage.shape, dtype)
        self.footage = footage
        self.targets = tuple(targets)
        self.sigma = sigma
        self.origin, self.full_frame = footage.origin, footage.full_frame
        self.files, self.notes = footage.files, footage.notes
        self.lossy = footage.lossy

    @cached_property
    def truth(self) -> pd.DataFrame:
        """A row for each target in each frame that holds its centre: frame, target, x, y."""
        return truth_table(self.targets, self.shape, self.ticks)

    def _read_clock(self) -> Clock | None:
        return self.footage.clock

    def _read(self, start: int, stop: int) -> np.ndarray:
        frames = np.empty((stop - start, *self.shape[1:]), self.dtype)
        step = max(1, STEP_SAMPLES // frames[0].size)
        for first in range(start, stop, step):
            last = min(first + step, stop)
            frames[first - start : last - start] = self._with_targets(first, last)
        return frames

    def _with_targets(self, start: int, stop: int) -> np.ndarray:
        frames = self.footage[start:stop].astype(np.promote_types(self.dtype, np.float32))
        sigma = np.broadcast_to(self.sigma, self.shape[1:])
        for target in self.targets:
            frame, row, column, signal = stamp(target, self.ticks[start:stop], *self.shape[1:])
            frames[frame, row, column] += signal * sigma[row, column]
        if self.dtype.kind != "f":
            limits = np.iinfo(self.dtype)
            np.rint(frames, out=frames).clip(limits.min, limits.max, out=frames)
        return frames


def inject(
    footage: Sequence | np.ndarray, targets: Iterable[Target], sigma: float | None = None
) -> Injected:
    """Add targets to raw footage, lazily and without changing it.

    The result is floating point, so that nothing of a faint target is rounded or clipped away.

    Parameters
    ----------
    footage
        A sequence, or a (frame, row, column) array.
    sigma
        The noise that the targets' SNRs refer to, in counts; by default `temporal_noise`.
    """
    footage = footage if isinstance(footage, Sequence) else ArraySequence(footage)
    sigma = temporal_noise(footage) if sigma is None else sigma
    if not 0 < sigma < np.inf:
        raise InputError(f"sigma must be above 0 counts, got {sigma}")
    return Injected(footage, targets, sigma, np.promote_types(footage.dtype, np.float32))


def extent(footage: Sequence) -> Shape:
    """The shape within which to place targets: the footage's, with its dropped frames counted."""
    return round(footage.ticks[-1]) + 1, footage.shape[1], footage.shape[2]


def temporal_noise(footage: Sequence) -> float:
    """The median pixel's raw temporal deviation, in counts, from up to 512 evenly spaced frames.

    Blank frames, samples that aren't finite and pixels that never change are left out.
    """
    _, rows, columns = footage.shape
    stride = max(1, round(np.sqrt(rows * columns / 2**14)))
    picks = np.unique(np.linspace(0, len(footage) - 1, NOISE_FRAMES).round().astype(int))
    sample = np.ma.masked_invalid([footage[i][::stride, ::stride].astype(float) for i in picks])
    sample = sample.reshape(len(picks), -1)
    shown = (np.ma.ptp(sample, axis=1) > 0).filled(False) | (sample.shape[1] == 1)
    deviation = sample[shown].std(axis=0).filled(0)
    if not deviation.any():
        raise InputError("no pixel changes over time, so there is no noise for an SNR to refer to")
    return float(np.median(deviation[deviation > 0]))
