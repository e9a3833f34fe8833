"""From a level's frames to residuals and weights, which hold only what comes and goes."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.scene.peak_noise import compute_relative_noise
from dimtrack.detection.scene.photometry import remove_changes, scene_patterns
from dimtrack.detection.scene.pyramid import CELL, Run, Step
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.scene.short import noise_by_contrast, short_scene
from dimtrack.detection.scene.storage import crop
from dimtrack.detection.scene.units import KEEP_NAN
from dimtrack.filters.motion import Box
from dimtrack.filters.order import ranked
from dimtrack.filters.spread import deviation, sample_step, sparse_sample, spread
from dimtrack.jit import kernel

CONTEXT = 3  # cells on either side of a frame's own
GROUPS = 5  # stretches of time; a passing target spoils two at most
STRIP = 1024  # pixels that stay in the fastest cache
POOL = 5  # pixels a side that share an estimate of the noise
VEIL = 7  # pixels a side over which cloud is smooth
CLAMPED = 1.09  # the deviation of a residual over its robust spread; a ninth of them are 0
Cell = tuple[NDArray[np.float32], int]  #: an image and its pose


class Window(NamedTuple):
    """An aligned run, with its own cells and up to `CONTEXT` more on either side."""

    run: Run
    cells: list[Cell]
    before: int | None  #: how many come before its own; None if they are a whole short series


class Residuals(NamedTuple):
    """``values * pixel_weights * frame_weights`` has unit noise, and is 0 where unknown."""

    values: NDArray[np.float32]  #: (frame, row, column)
    pixel_weights: NDArray
    frame_weights: NDArray[np.float32]


def windows(steps: Iterable[Step]) -> Iterator[Window]:
    """Each run, as soon as the cells after it are known."""
    levels: dict[int, tuple[list[Run], list[Cell], list[int]]] = {}

    def ready(t_bin: int, needed: int) -> Iterator[Window]:
        runs, cells, before = levels[t_bin]
        while runs and len(cells) >= (stop := before[0] + -(-len(runs[0].clock) // CELL)) + needed:
            yield Window(runs.pop(0), cells[: stop + CONTEXT], before[0])
            before[0] = min(stop, CONTEXT)
            del cells[: stop - before[0]]

    for _, run, own in steps:
        runs, cells, _ = levels.setdefault(run.t_bin, ([], [], [0]))
        runs.append(run)
        cells += zip(own.frames, own.poses, strict=True)
        yield from ready(run.t_bin, CONTEXT)
    for t_bin in levels:
        yield from ready(t_bin, 0)


def short_windows(steps: Iterable[Step]) -> Iterator[Window]:
    """The runs of a short series, in which every exposure is a cell."""
    steps = list(steps)
    cells = [cell for step in steps for cell in zip(step.run.frames, step.run.poses, strict=True)]
    return (Window(step.aligned, cells, None) for step in steps)


def residuals(window: Window, box: Box, recording: Recording, in_place: bool = False) -> Residuals:
    """Keep what stands out of both the frames before and the frames after.

    Each pixel loses the median of itself, its mean 5 to 12 frames earlier and its mean as much
    later. Unlike a linear filter, this removes steps whole and leaves no dark ghost of a target.
    In a short series it loses its median over all exposures.
    With `in_place`, a box that is the whole frame overwrites the run.
    """
    run, config = window.run, recording.config
    resample = recording.motion.resample
    cells = np.array(
        [
            resample(partial(crop, cell), recording.shape, pose, run.poses[0], box)
            for cell, pose in window.cells
        ]
    )
    shape, scales = cells.shape[1:], recording.noise_scales[run.poses]
    least = float(recording.units.least_noise(run.t_bin) * scales.min())
    expected_noise = max(least, float(scales.min()) * run.t_bin**-0.5)
    averaged = 1 if window.before is None else CELL
    patterns = scene_patterns(cells, expected_noise / averaged**0.5, config)
    flat = cells.reshape(len(cells), -1)
    for cell, amounts in zip(flat, patterns.amounts(flat, config), strict=True):
        remove_changes(cell, patterns.images, amounts, 0)

    values = crop(run.frames, box).reshape(len(run.clock), -1)
    if not in_place and np.may_share_memory(values, run.frames):
        values = values.copy()
    amounts = patterns.amounts(values, config)
    if veil := _veil(cells, expected_noise, config):
        for image, own in zip(values, amounts, strict=True):
            remove_changes(image, patterns.images, own, 0)
        amounts[:] = 0
        middle = cells[len(cells) // 2].copy()
        for image in (*cells, *values.reshape(-1, *shape)):
            image -= _smooth(image - middle, veil)
    if window.before is None:
        scene = short_scene(cells, len(recording.sequence))
        for image, own in zip(values, amounts, strict=True):
            remove_changes(image, patterns.images, own, 0)
        values = np.nan_to_num(values.reshape(-1, *shape) - scene, copy=False)
        weights = 1 / noise_by_contrast(cells - scene, scene)
    else:
        _high_pass(values, patterns.images, amounts, flat, window.before)
        values = values.reshape(-1, *shape)
        weights = 1 / _relative_noise(cells, least, config)
    noise = CLAMPED * _frame_noise(values, weights, sample_step(shape, 1000))
    # A frame's own estimate is rough, so it counts only where it clearly differs.
    usual = max(float(np.median(noise)), least)
    noise = np.where(abs(noise / usual - 1) > config.frame_noise_margin, noise, usual)
    weights = np.minimum(weights, np.float32(usual / least))
    noise = np.maximum(noise, usual / 2)
    if recording.sequence.peak_noise is not None:
        frames = recording.first_frames[run.poses]
        weights /= compute_relative_noise(recording.sequence, frames[0], frames[-1], box)
        noise = np.maximum(noise, least * scales / scales.min())
    return Residuals(values, weights, (1 / noise).astype(np.float32))


def _veil(cells: NDArray, noise: float, config: Config) -> float:
    """The size of the smooth changes, as of cloud or a warming sensor, or 0 if they are slight.

    They part the earlier mean from the later one, and a target would hide between the two.
    """
    change = cells[min(2 * CONTEXT - 1, len(cells) - 1)] - cells[0]
    size = deviation(sparse_sample(_smooth(change, np.inf)[None]))
    return size if size > config.least_veil * noise else 0.0


def _smooth(change: NDArray, size: float) -> NDArray[np.float32]:
    """Clipped, so that a bright target digs no moat."""
    return cv2.blur(cv2.patchNaNs(change).clip(-4 * size, 4 * size, out=change), (VEIL, VEIL))


def _relative_noise(cells: NDArray, least: float, config: Config) -> NDArray[np.float32]:
    """Each pixel's noise over the usual, from how much it changes from cell to cell.

    That takes in shot noise, twinkling, foliage, and what registration leaves on stars and edges.
    Neighbours share one estimate, except for a pixel that is clearly noisier than they are.
    """
    steps = len(cells) - 1
    if steps < GROUPS - 1:  # a target can't be told from a restless place
        return np.ones(cells.shape[1:], np.float32)
    sizes = _step_sizes(cells.reshape(len(cells), -1), min(GROUPS, steps))
    own = ranked(sizes.reshape(-1, *cells.shape[1:]), (len(sizes) - 1) // 2)
    pooled = cv2.blur(own, (POOL, POOL))
    seen = sparse_sample(pooled[None])
    usual = max(float(np.median(seen[seen > 0])) if seen.any() else 0.0, least / CELL**0.5)
    chance = config.pixel_noise_margin / steps**0.5
    _combine_noise(
        own.ravel(), pooled.ravel(), usual, chance, config.least_noise, config.most_noise
    )
    return own


@kernel(fastmath=True)
def _combine_noise(
    own: NDArray, pooled: NDArray, usual: float, chance: float, least: float, most: float
) -> None:
    alone, shared = np.float32(1 / usual / (1 + chance)), np.float32(1 + chance / POOL)
    low, high = np.float32(1 / usual / shared), np.float32(shared / usual)
    for i in range(len(own)):
        noise = max(min(max(pooled[i] * low, np.float32(1)), pooled[i] * high), own[i] * alone)
        own[i] = min(max(noise, np.float32(least)), np.float32(most))


@kernel(fastmath=KEEP_NAN)
def _step_sizes(cells: NDArray, groups: int) -> NDArray[np.float32]:
    """(group, pixel): the mean size of the steps from cell to cell, in each stretch of time."""
    steps = len(cells) - 1
    sizes = np.zeros((groups, cells.shape[1]), np.float32)
    for group in range(groups):
        first, stop, out = group * steps // groups, (group + 1) * steps // groups, sizes[group]
        share, unknown = np.float32(1 / (stop - first)), np.float32(1)
        for k in range(first, stop):
            a, b = cells[k], cells[k + 1]
            for i in range(len(out)):
                size = abs(a[i] - b[i])
                out[i] += share * (size if size == size else unknown)
    return sizes


@kernel(fastmath=True)
def _frame_noise(values: NDArray, weights: NDArray, step: int) -> NDArray[np.float64]:
    """The robust spread of each weighted frame, from some of its rows that hold anything."""
    count, height, width = values.shape
    noise, sizes = np.zeros(count), np.empty(height * width, np.float32)
    for t in range(count):
        filled = 0
        for y in range(step**2 // 2 % height, height, min(step**2, max(height // 4, 1))):
            out, any_size = sizes[filled:], np.float32(0)
            for x in range(width):
                out[x] = abs(values[t, y, x] * weights[y, x])
                any_size += out[x]
            filled += width * (any_size > 0)
        noise[t] = spread(sizes[:filled])
    return noise


@kernel(fastmath=KEEP_NAN)
def _high_pass(
    frames: NDArray,
    patterns: NDArray,
    amounts: NDArray,
    cells: NDArray,
    before: int,
) -> None:
    count, pixels = frames.shape
    low, high, half = np.empty(STRIP, np.float32), np.empty(STRIP, np.float32), np.float32(0.5)
    for own in range(-(-count // CELL)):
        k, last = before + own, len(cells) - 1
        # At an end of the recording, the two cells on the other side stand for both.
        near = (max(k - 3, 0), max(k - 2, 0), min(k + 2, last), min(k + 3, last))
        if k == 0:
            near = (near[2], near[2], near[3], near[3])
        elif k == last:
            near = (near[0], near[0], near[1], near[1])
        for start in range(0, pixels, STRIP):
            size = min(STRIP, pixels - start)
            a, b = cells[near[0], start:], cells[near[1], start:]
            c, d = cells[near[2], start:], cells[near[3], start:]
            for i in range(size):
                low[i] = (_either(a[i], b[i]) + _either(b[i], a[i])) * half
                high[i] = (_either(c[i], d[i]) + _either(d[i], c[i])) * half
            for i in range(size):
                one, other = _either(low[i], high[i]), _either(high[i], low[i])
                low[i], high[i] = one if one < other else other, other if one < other else one
            for t in range(own * CELL, min((own + 1) * CELL, count)):
                values = frames[t, start : start + size]
                remove_changes(values, patterns, amounts[t], start)
                for i in range(size):
                    over, under = values[i] - high[i], values[i] - low[i]
                    values[i] = over if over > 0 else under if under < 0 else np.float32(0)


@kernel(inline="always")
def _either(value: np.float32, otherwise: np.float32) -> np.float32:
    return value if value == value else otherwise
