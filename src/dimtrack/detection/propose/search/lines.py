"""Kernels that lengthen a seed into a whole path and place it between the pixels.

A line is a float64 row: the fields below. Its place at frame t of the cube is (X + VX t, Y + VY t).
"""

import math

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.propose.search.condition import NEIGHBOURS, UNIT, Cube
from dimtrack.jit import kernel

X, Y, VX, VY, START, STOP, SIGN, SCORE = range(8)
Line = NDArray[np.float64]

SHORTEST = 12  # frames
SLOWEST, FASTEST = 0.35, 1.4  # pixels a frame along the faster axis; seeds have 0.5 to 1
RADIUS = 2.5  # pixels round a line that its target may light
FAN = 1.1  # pixels between the ends that an extension tries


@kernel
def grow(cube: Cube, lines: NDArray[np.float64]) -> None:
    """Double each line at either end, in place, for as long as that raises its score."""
    sums = np.zeros(len(cube) + 1)
    trial, best = np.empty(8), np.empty(8)
    for number in range(len(lines)):
        line = lines[number]
        _fit_span(cube, line, line[START], line[STOP], sums, np.bool_(False))
        stalled, forward = 0, True
        while stalled < 2 and line[SCORE] > 0:
            start, stop = line[START], line[STOP]
            first = start if forward else max(2 * start - stop, 0.0)
            last = min(2 * stop - start, float(len(cube))) if forward else stop
            pivot, end = (start, last) if forward else (stop, first)
            _copy(line, best)
            for k in range(25 if last - first > stop - start else 0):
                _swing(line, pivot, end, FAN * (k % 5 - 2), FAN * (k // 5 - 2), trial)
                if _fit_span(cube, trial, first, last, sums, np.bool_(False)) > best[SCORE]:
                    _copy(trial, best)
            _copy(best, line)
            stalled = 0 if line[STOP] - line[START] > 1.4 * (stop - start) else stalled + 1
            forward = not forward


@kernel
def polish(cube: Cube, line: Line) -> None:
    """Climb to the best sub-pixel line and span near this one, in place."""
    sums, trial, count = np.zeros(len(cube) + 1), np.empty(8), float(len(cube))
    _fit_span(cube, line, 0.0, count, sums, np.bool_(True))
    for step in (0.8, 0.4, 0.15):
        for _ in range(8):
            before = line[SCORE]
            for k in range(12 if before > 0 else 0):
                start, stop = line[START], line[STOP]
                pivot, end = (start, stop) if k < 4 else (stop, start)
                move = step if k & 1 else -step
                dx, dy = (move, 0.0) if k & 2 else (0.0, move)
                _swing(line, pivot if k < 8 else -1e9, end, dx, dy, trial)  # far pivot: a shift
                first, last = max(2 * start - stop, 0.0), min(2 * stop - start, count)
                if _fit_span(cube, trial, first, last, sums, np.bool_(True)) > line[SCORE]:
                    _copy(trial, line)
            if line[SCORE] < before + 0.01:
                break


@kernel
def visible(cube: Cube, line: Line, first: float, last: float) -> tuple[int, int]:
    """The frames from `first` to before `last` in which the line is inside the cube."""
    for place, velocity, size in (
        (line[X], line[VX], cube.shape[2]),
        (line[Y], line[VY], cube.shape[1]),
    ):
        velocity = velocity if abs(velocity) > 1e-9 else 1e-9
        enters, leaves = (-0.49 - place) / velocity, (size - 0.51 - place) / velocity
        first, last = max(first, min(enters, leaves)), min(last, max(enters, leaves) + 1)
    return (math.ceil(first), math.floor(last)) if first + 1 <= last else (0, 0)


@kernel
def evidence_along(cube: Cube, line: Line, first: int, last: int, delay: int) -> NDArray:
    """The line's z-value in each of these frames, read `delay` frames later (wrapping round)."""
    values = np.empty(last - first)
    for t in range(first, last):
        frame = t + delay if t + delay < len(cube) else t + delay - len(cube)
        values[t - first] = between(cube, frame, line[X] + line[VX] * t, line[Y] + line[VY] * t) * (
            line[SIGN] / UNIT
        )
    return values


def places_of(line: Line) -> NDArray[np.complex128]:
    """Its place in each of its frames."""
    frames = np.arange(line[START], line[STOP])
    return complex(line[X], line[Y]) + complex(line[VX], line[VY]) * frames


@kernel
def erase(cube: Cube, first: int, places: NDArray) -> None:
    """Zero the evidence within RADIUS of a path that starts in frame `first`, along either axis."""
    for t in range(max(first, 0), min(first + len(places), len(cube))):
        x, y = places[t - first].real, places[t - first].imag
        for v in range(max(math.ceil(y - RADIUS), 0), min(int(y + RADIUS) + 1, cube.shape[1])):
            for u in range(max(math.ceil(x - RADIUS), 0), min(int(x + RADIUS) + 1, cube.shape[2])):
                cube[t, v, u] = 0


@kernel
def _copy(source: Line, target: Line) -> None:
    for i in range(8):
        target[i] = source[i]


@kernel
def _swing(line: Line, pivot: float, end: float, dx: float, dy: float, out: Line) -> None:
    """The line that stays put at frame `pivot` and moves by (dx, dy) at frame `end`."""
    _copy(line, out)
    for place, velocity, move in ((X, VX, dx), (Y, VY, dy)):
        out[velocity] += move / (end - pivot)
        out[place] -= pivot * move / (end - pivot)


@kernel
def _fit_span(
    cube: Cube, line: Line, earliest: float, latest: float, sums: NDArray, smooth: bool
) -> float:
    """Set the line's START and STOP, within these limits, to what scores best; give the score."""
    first, last = visible(cube, line, earliest, latest)
    line[SCORE] = 0.0
    if last - first < SHORTEST or not SLOWEST <= max(abs(line[VX]), abs(line[VY])) <= FASTEST:
        return 0.0
    x, y, vx, vy, sign = line[X] + 0.5, line[Y] + 0.5, line[VX], line[VY], line[SIGN] / UNIT
    total = sums[first] = 0.0
    for t in range(first, last):
        if smooth:
            total += between(cube, t, line[X] + vx * t, line[Y] + vy * t)
        else:
            total += cube[np.uintp(t), np.uintp(int(y + vy * t)), np.uintp(int(x + vx * t))]
        sums[np.uintp(t + 1)] = sign * total
    # One pass for each end finds the best pair almost always, at a cost linear in the length.
    start = min(max(int(line[START]), first), last - SHORTEST)
    stop, best, stride = last, 0.0, 1 if smooth else 1 + (last - first) // 24
    for t in range(last, start + SHORTEST - 1, -stride):
        total = sums[t] - sums[start]
        if total * abs(total) > best * (t - start):
            best, stop = total * total / (t - start), t
    for t in range(first, stop - SHORTEST + 1, stride):
        total = sums[stop] - sums[t]
        if total * abs(total) > best * (stop - t):
            best, start = total * total / (stop - t), t
    line[START], line[STOP], line[SCORE] = start, stop, math.sqrt(best)
    return line[SCORE]


@kernel(fastmath=True)
def between(cube: Cube, frame: int, x: float, y: float) -> float:
    """Interpolate at a place, restoring the deviation that averaging loses."""
    x, y = min(max(x, 0.0), cube.shape[2] - 1.0), min(max(y, 0.0), cube.shape[1] - 1.0)
    left, top, f = np.uintp(int(x)), np.uintp(int(y)), np.uintp(frame)
    right, bottom = np.uintp(math.ceil(x)), np.uintp(math.ceil(y))
    x, y = x - int(x), y - int(y)
    upper = cube[f, top, left] * (1 - x) + cube[f, top, right] * x
    lower = cube[f, bottom, left] * (1 - x) + cube[f, bottom, right] * x
    loss = 2 * (1 - NEIGHBOURS)
    variance = (1 - loss * x * (1 - x)) * (1 - loss * y * (1 - y))
    return (upper * (1 - y) + lower * y) / math.sqrt(variance)
