"""The screened pixels' profiles, gathered from the pyramid as it passes."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.scene.pyramid import CELL, Step
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.scene.units import KEEP_NAN
from dimtrack.filters.spread import sample_step
from dimtrack.io.sequence import release_pages
from dimtrack.jit import kernel

SAMPLES = 208  # in a profile
FEWEST_SAMPLES = 16
SAMPLES_PER_FRAME = 8  # of the level that nominated it, so that its transient spans 15 to 60
ALONE, BLURRED, LEVEL = range(3)  # the pixel, the same with its neighbours, and the frame's level


class Profiles:
    """Each candidate's place in the scene, over `lengths` samples of `steps` exposures each."""

    def __init__(self, candidates: NDArray, recording: Recording) -> None:
        count, self._recording = len(recording.clock), recording
        steps = np.maximum(candidates["t_bin"] // SAMPLES_PER_FRAME, 1).astype(np.intp)
        enough = count // steps >= FEWEST_SAMPLES
        self.candidates, self.steps = candidates[enough], steps[enough]
        self.lengths = np.minimum(count // self.steps, SAMPLES)
        self.middles = recording.exposure_at(self.candidates["clock"]) if count else self.steps
        first = (self.middles // self.steps - self.lengths // 2).clip(
            0, count // self.steps - self.lengths
        )
        self.starts = first * self.steps
        rows, columns = np.divmod(self.candidates["pixel"], recording.shape[1])
        self.places = columns + 1j * rows
        self._t_bins = CELL ** (np.log2(self.steps) // 2).astype(np.intp)
        #: (kind, candidate, sample) sums; NaN where a sample lacks a value
        self.sums = np.zeros((3, len(first), SAMPLES), np.float32)

    def wants(self) -> dict[int, NDArray]:
        wanted = {}
        for t_bin in np.unique(self._t_bins).tolist():
            own = self._t_bins == t_bin
            edges = np.zeros(len(self._recording.clock) // t_bin + 2, np.intp)
            np.add.at(edges, self.starts[own] // t_bin, 1)
            np.add.at(edges, (self.starts + self.steps * self.lengths)[own] // t_bin, -1)
            wanted[t_bin] = np.flatnonzero(np.cumsum(edges))
        return wanted

    def add(self, step: Step) -> None:
        """Take any run. No sample spans two runs, so threads may add them in any order."""
        run = step.aligned
        starts, per_sample = self.starts // run.t_bin - run.first, self.steps // run.t_bin
        stops = starts + per_sample * self.lengths
        own = np.flatnonzero((self._t_bins == run.t_bin) & (starts < len(run.clock)) & (stops > 0))
        if not len(own):
            return
        motion, frames = self._recording.motion, np.asarray(run.frames)
        places = motion.follow(self.places[own], self.candidates["pose"][own], run.poses[0])
        windows = np.column_stack([starts, stops, per_sample])[own]
        _gather(frames, sample_step(frames.shape, 500), own, places, windows, self.sums)
        release_pages(run.frames)


@kernel(fastmath=KEEP_NAN)
def _gather(
    frames: NDArray, step: int, rows: NDArray, places: NDArray, windows: NDArray, sums: NDArray
) -> None:
    """Frame by frame, each of which stays in the cache while every profile takes its pixels."""
    count, height, width = frames.shape
    # Weights for a blur by (1, 3, 1), which a place between pixels spreads over four.
    taps, pixels = np.empty((len(rows), 2, 16), np.float32), np.empty((len(rows), 16), np.uint32)
    for k in range(len(rows)):
        top, left = int(np.floor(places[k].imag)) - 1, int(np.floor(places[k].real)) - 1
        known = 1.0 if -2 < top < height - 1 and -2 < left < width - 1 else np.nan
        down, across = _taps(places[k].imag % 1), _taps(places[k].real % 1)
        for i in range(16):
            y, x = min(max(top + i // 4, 0), height - 1), min(max(left + i % 4, 0), width - 1)
            pixels[k, i] = y * width + x
            for kind in (ALONE, BLURRED):
                taps[k, kind, i] = known * down[kind][i // 4] * across[kind][i % 4]
    for t in range(count):
        frame, level, seen = frames[t].ravel(), np.float32(0), np.float32(0)
        for y in range(0, height, step):
            for x in range(0, width, step):
                if frames[t, y, x] == frames[t, y, x]:
                    level, seen = level + frames[t, y, x], seen + np.float32(1)
        for k in range(len(rows)):
            if not windows[k, 0] <= t < windows[k, 1]:
                continue
            alone = blurred = np.float32(0)
            middle = frame[pixels[k, 5]]
            for i in range(16):
                value = frame[pixels[k, i]]
                value = value if value == value else middle
                alone += taps[k, ALONE, i] * value
                blurred += taps[k, BLURRED, i] * value
            row, sample = (
                np.uint32(rows[k]),
                np.uint32(t - windows[k, 0]) // np.uint32(windows[k, 2]),
            )
            sums[ALONE, row, sample] += alone
            sums[BLURRED, row, sample] += blurred
            sums[LEVEL, row, sample] += level / seen


@kernel(inline="always")
def _taps(part: float) -> tuple[tuple[float, ...], ...]:
    blurred = (1 - part) / 5, (3 - 2 * part) / 5, (1 + 2 * part) / 5, part / 5
    return (0.0, 1 - part, part, 0.0), blurred
