"""The noise of joined RMS FF files, as a scale for each frame times a map of the pixels."""

from bisect import bisect_right

import numpy as np
from numpy.typing import NDArray

from dimtrack.filters.motion import Box
from dimtrack.filters.spread import sparse_sample
from dimtrack.io.sequence import Sequence


def compute_noise_scales(sequence: Sequence, frames: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return the noise of each of `frames`' files over that of the first file."""
    if sequence.peak_noise is None:
        return np.ones(len(frames))
    starts = np.array(sequence.file_starts)
    used_starts, inverse = np.unique(
        starts[starts.searchsorted(frames, "right") - 1], return_inverse=True
    )
    medians = [_compute_median(_get_noise_map(sequence, start)) for start in used_starts.tolist()]
    return np.array(medians)[inverse] / _compute_median(sequence.peak_noise)


def compute_relative_noise(
    sequence: Sequence, first_frame: int, last_frame: int, box: Box
) -> NDArray[np.float32]:
    """Return each pixel's noise over its file's median, the highest among the frames' files."""
    starts = sequence.file_starts
    used_starts = starts[bisect_right(starts, first_frame) - 1 : bisect_right(starts, last_frame)]
    noise_maps = (_get_noise_map(sequence, start) for start in used_starts)
    return np.max([noise[box] / np.float32(_compute_median(noise)) for noise in noise_maps], axis=0)


def _get_noise_map(sequence: Sequence, frame_index: int) -> NDArray[np.float32]:
    noise = sequence.get_peak_noise(frame_index)
    assert noise is not None
    return noise


def _compute_median(noise: NDArray) -> float:
    return float(np.median(sparse_sample(noise[None])))
