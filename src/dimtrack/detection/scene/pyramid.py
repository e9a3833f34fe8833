"""The exposures averaged by fours along the scene's motion, again and again.

A *cell* is the mean of four frames of a level. The cells of one level are the frames of the next.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.scene.recording import Epoch, Recording
from dimtrack.detection.scene.storage import HUGE_FRAME, crop, parked, tiles
from dimtrack.detection.scene.units import KEEP_NAN
from dimtrack.filters.workers import thread_map
from dimtrack.jit import kernel

CELL = 4
RUN_SAMPLES = 2**21  # few enough for the cache
LONGEST_RUN = 1024  # frames
RUN_TRAVEL = 4.0  # pixels that the scene may move during a run of more than one cell
IN_FLIGHT = 2**26  # samples that the threads may work on at once
MAX_T_BIN = 1024
MIN_LEVEL_FRAMES = 6
SLOPE = 4.0  # times the step between a cell's middle values, that is no spike but a bright target
SPOILED_SHARE = 0.1  # of a cell's pixels; if more have a spike, a frame is torn or has a flash


class Run(NamedTuple):
    """Consecutive frames of one level."""

    t_bin: int  #: exposures in each frame
    first: int  #: the number of the first frame, in its level
    frames: NDArray[np.float32]
    clock: NDArray[np.float64]
    poses: NDArray[np.intp]  #: the exposure on whose pixels each frame lies

    def part(self, start: int, stop: int) -> Run:
        """A view of some of the frames."""
        own = slice(start, stop)
        return Run(
            self.t_bin, self.first + start, self.frames[own], self.clock[own], self.poses[own]
        )


class Step(NamedTuple):
    """A run as it came, the same with all its frames in one pose, and its cells."""

    run: Run
    aligned: Run
    cells: Run


def t_bins(exposures: float) -> list[int]:
    """How many exposures are averaged at each level that is searched."""
    bins = [1]
    while bins[-1] < MAX_T_BIN and exposures >= (MIN_LEVEL_FRAMES - 0.5) * bins[-1] * CELL:
        bins.append(bins[-1] * CELL)
    return bins


def pyramid(
    recording: Recording,
    epochs: Iterable[Epoch],
    top: int,
    reached: Callable[[Epoch, int], None],
    wanted: NDArray[np.bool_] | None = None,
) -> Iterator[Step]:
    """The steps of every level up to a `top` time bin, each level in time order.

    `reached` is told each exposure of an epoch at which a run starts. With `wanted`, runs without
    such an exposure are left out, and so are the top level's cells.
    """
    pixels = recording.shape[0] * recording.shape[1]
    waiting: dict[int, list[Run]] = {}

    def parts() -> Iterator[tuple[Epoch, int, int]]:
        for epoch in epochs:
            start, count = 0, len(epoch.exposures)
            while start < count:
                if wanted is not None and not wanted[epoch.start + start]:
                    start += CELL
                    continue
                reached(epoch, start)
                stop = min(start + _run_length(recording, epoch.start + start, 1), count)
                if wanted is not None and not (own := wanted[epoch.start :][start:stop]).all():
                    stop = start + int(own.argmin())
                yield epoch, start, stop
                start = stop

    def step_of(run: Run) -> Step:
        return _step(recording, run, wanted is None or run.t_bin < top)

    def first_step(part: tuple[Epoch, int, int]) -> Step:
        epoch, start, stop = part
        own = np.arange(start, stop) + epoch.start
        return step_of(Run(1, own[0], epoch.frames(start, stop), recording.clock[own], own))

    def rise(step: Step) -> Iterator[Step]:
        yield step
        cells = step.cells
        if cells.t_bin > top:
            return
        held = waiting.setdefault(cells.t_bin, [])
        if held and held[-1].first + len(held[-1].clock) != cells.first:
            yield from flush(cells.t_bin, True)  # what lies between was not wanted
        held.append(cells)
        yield from flush(cells.t_bin, False)

    def flush(t_bin: int, whole: bool) -> Iterator[Step]:
        held = waiting[t_bin]
        while held:
            count = sum(len(run.clock) for run in held)
            length = _run_length(recording, held[0].poses[0], t_bin)
            if count < length and not whole:
                return
            run = held[0] if len(held) == 1 else _joined(held)
            held[:] = [run.part(length, count)] if count > length else []
            yield from rise(step_of(run.part(0, length)))

    for step in thread_map(first_step, parts(), IN_FLIGHT // max(RUN_SAMPLES, 2 * CELL * pixels)):
        yield from rise(step)
    t_bin = CELL
    while t_bin in waiting:
        yield from flush(t_bin, True)
        t_bin *= CELL


def _run_length(recording: Recording, start: int, t_bin: int) -> int:
    pixels = recording.shape[0] * recording.shape[1]
    length = CELL if pixels > HUGE_FRAME else np.clip(RUN_SAMPLES // pixels, 2 * CELL, LONGEST_RUN)
    if recording.is_moving:
        moved = recording.motion.part(start, start + length * t_bin).excursion(recording.shape)
        if recording.motion.flow is not None:
            return CELL
        if (moved > RUN_TRAVEL).any():
            length = max(np.argmax(moved > RUN_TRAVEL) // t_bin, CELL)
    return int(length - length % CELL)


def _joined(runs: list[Run]) -> Run:
    _, _, *columns = zip(*runs, strict=True)
    return Run(runs[0].t_bin, runs[0].first, *map(np.concatenate, columns))


def _step(recording: Recording, run: Run, has_cells: bool) -> Step:
    count, motion = len(run.clock), recording.motion
    pose = run.poses[count // 2]
    frames = run.frames
    if not motion.rests(run.poses, pose).all():
        frames = np.empty(run.frames.shape, np.float32)
        for tile in tiles(frames.shape, 0):
            for out, frame, own in zip(frames, run.frames, run.poses, strict=True):
                read = partial(crop, frame)
                out[tile.box] = motion.resample(read, frame.shape, own, pose, tile.box)
    starts = np.arange(0, count * has_cells, CELL)
    cells = np.empty((len(starts), *frames.shape[1:]), np.float32)
    noise_scale = recording.noise_scales[run.poses].max()
    spike = np.float32(recording.config.spike * noise_scale / run.t_bin**0.25)
    _average(np.asarray(frames).reshape(count, -1), spike, cells.reshape(-1, frames[0].size))
    clock = np.add.reduceat(run.clock, starts) / np.diff(np.r_[starts, count])
    is_moved, run = frames is not run.frames, run._replace(frames=parked(run.frames))
    return Step(
        run,
        run._replace(frames=parked(frames) if is_moved else run.frames, poses=np.full(count, pose)),
        Run(run.t_bin * CELL, run.first // CELL, parked(cells), clock, np.full(len(cells), pose)),
    )


@kernel(fastmath=KEEP_NAN)
def _average(frames: NDArray, most: np.float32, cells: NDArray) -> None:
    """A frame may stand out of its cell by at `most` so much, which tames cosmic rays."""
    for k in range(len(cells)):
        cell, own = cells[k], frames[4 * k : 4 * k + 4]
        missing = np.int32(len(own) < 4)
        for spike in (most, np.float32(1)):
            if missing:
                break
            a, b, c, d = own[0], own[1], own[2], own[3]
            spikes = np.int32(0)
            for i in range(len(cell)):
                low1, high1 = _ordered(a[i], b[i])
                low2, high2 = _ordered(c[i], d[i])
                lowest, one = _ordered(low1, low2)
                other, highest = _ordered(high1, high2)
                one, other = _ordered(one, other)
                under, over = one - lowest, highest - other
                limit = spike + np.float32(SLOPE) * (other - one)
                spikes = np.int32(spikes + ((under > limit) | (over > limit)))
                outer = _ordered(over, limit)[0] - _ordered(under, limit)[0]
                zero = (a[i] + b[i] + c[i] + d[i]) * np.float32(0)  # or NaN
                cell[i] = (one + other) * np.float32(0.5) + outer * np.float32(0.25) + zero
                missing = np.int32(missing + (zero != zero))
            if spikes < SPOILED_SHARE * len(cell):
                break
        for i in range(len(cell) if missing else 0):
            if len(own) < 4 or cell[i] != cell[i]:
                total, known = np.float32(0), np.float32(0)
                for t in range(len(own)):
                    if own[t, i] == own[t, i]:
                        total, known = total + own[t, i], known + np.float32(1)
                cell[i] = total / known


@kernel(inline="always")
def _ordered(a: np.float32, b: np.float32) -> tuple[np.float32, np.float32]:
    return a if a < b else b, b if a < b else a
