"""A clip network on whole frames: a map of log odds for each, with no proposals or fit."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.scene.pyramid import CELL, Run, pyramid
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.scene.storage import crop
from dimtrack.detection.scene.units import Units
from dimtrack.detection.scene.views import as_view, as_window, contrasts, either_side
from dimtrack.detection.verify import window_frames
from dimtrack.errors import InputError
from dimtrack.io.sequence import Sequence

if TYPE_CHECKING:
    from dimtrack.nets.clip_model import ClipModel

SIDE_CELLS = 3  # averaged on either side
MOST_SAMPLES = 2**29  # the frames and their maps are all held


def target_maps(sequence: Sequence, model: ClipModel, config: Config) -> NDArray[np.float32]:
    """(frame, row, column) log odds of a point target."""
    if math.prod(sequence.shape) > MOST_SAMPLES:
        raise InputError(f"whole frames are mapped for clips of up to {MOST_SAMPLES:,} samples")
    recording = Recording(sequence, None, config, still=bool(model.window))
    maps = np.full(sequence.shape, -np.inf, np.float32)
    if model.window:
        recording.skim()
        for start in range(0, len(sequence), model.map_count):
            frames = window_frames(start + model.map_count // 2, model.window, len(sequence))
            block = sequence[frames[0] : frames[-1] + 1][frames - frames[0]]
            predicted = model.maps(as_window(block, recording.get_units(start))[None])[0]
            maps[start : start + model.map_count] = predicted[: len(sequence) - start]
        return maps
    for exposure, channels in _channels(recording):
        own = slice(recording.first_frames[exposure], recording.last_frames[exposure] + 1)
        scaled = channels / np.float32(recording.noise_scales[exposure])
        maps[own] = _at_each_stride(scaled, model, recording.units)
    return maps


def _at_each_stride(channels: NDArray, model: ClipModel, units: Units) -> NDArray[np.float32]:
    """The network knows wide targets from binned cut-outs, so it gets binned frames too."""
    best = model.maps(as_view(channels, 1, 1, units)[None])[0, 0]
    height, width = (side // 2 for side in best.shape)
    parts = [channels[:, y : 2 * height : 2, x : 2 * width : 2] for y, x in np.ndindex(2, 2)]
    coarse = model.maps(as_view(np.mean(parts, axis=0), 1, 2, units)[None])[0, 0]
    both = best[: 2 * height, : 2 * width]
    np.maximum(both, coarse.repeat(2, 0).repeat(2, 1), out=both)
    return best


def _channels(recording: Recording) -> Iterator[tuple[int, NDArray]]:
    """Each exposure's residual and contrasts. With no path, the sides are at a fixed lag."""
    steps = list(pyramid(recording, recording.survey(lambda _: None), 1, lambda *_: None))
    cells = [step.cells.part(k, k + 1) for step in steps for k in range(len(step.cells.clock))]
    config = recording.config
    lag = config.moving_map_lag if recording.is_moving else config.still_map_lag
    lag = max(min(round(lag / CELL), len(cells) // 2), 1)
    for run, *_ in steps:
        for k, (frame, pose) in enumerate(zip(run.frames, run.poses, strict=True)):
            cell = (run.first + k) // CELL
            before = cells[: max(cell - lag + 1, 0)][-SIDE_CELLS:]
            sides = (
                _mean(own, pose, recording) for own in (before, cells[cell + lag :][:SIDE_CELLS])
            )
            channels = contrasts(frame, *either_side(*sides))
            residual = channels[:2].mean(axis=0, keepdims=True)
            yield pose, np.concatenate([residual, channels])


def _mean(cells: list[Run], pose: int, recording: Recording) -> NDArray[np.float32]:
    shape, resample = recording.shape, recording.motion.resample
    box = slice(0, shape[0]), slice(0, shape[1])
    total, seen = np.zeros((2, *shape), np.float32)
    for cell in cells:
        image = resample(partial(crop, cell.frames[0]), shape, cell.poses[0], pose, box)
        known = ~np.isnan(image)
        total, seen = total + np.where(known, image, 0), seen + known
    return np.divide(total, seen, out=np.full_like(total, np.nan), where=seen > 0)
