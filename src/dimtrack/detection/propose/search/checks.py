"""What tells a moving point from clutter that merely adds up along a line."""

import math

import numpy as np

from dimtrack.config import Config
from dimtrack.detection.propose.search.condition import Cube
from dimtrack.detection.propose.search.lines import (
    SCORE,
    START,
    STOP,
    VX,
    VY,
    Line,
    evidence_along,
    visible,
)
from dimtrack.jit import kernel

MEMORY = 12  # frames over which the noise's correlation along a path is measured
SAMPLES = 20_000  # of such sums, which gives their deviation to about 1%
DELAYS = 32
LEAST_DELAY = 10  # frames; by then a target has moved off its own spot


def check(cube: Cube, line: Line, config: Config) -> None:
    """Settle the line's ends, and score it against the noise that lines like it meet, in place.

    Targets mostly come and go at the edge of the frame or of the clip, while noise makes use of any
    end that it is allowed. So an end elsewhere has to pay for itself. A line that fails a
    check scores 0.
    """
    first, last = visible(cube, line, 0.0, float(len(cube)))
    values = evidence_along(cube, line, first, last, 0)
    start, stop = int(line[START]) - first, int(line[STOP]) - first
    sums = np.concatenate([[0], np.cumsum(values)])
    square, start, stop = max(
        (
            max(sums[b] - sums[a], 0) ** 2 / (b - a)
            - config.line_end_cost * ((a > 0) + (b < len(values))),
            a,
            b,
        )
        for a in (0, start)
        for b in (stop, len(values))
    )
    line[START], line[STOP], line[SCORE] = first + start, first + stop, 0
    travel = math.hypot(line[VX], line[VY]) * (stop - start)
    if square > 0 and travel > config.least_line_travel:
        line[SCORE] = discounted(cube, line, math.sqrt(square), config)


def discounted(cube: Cube, line: Line, score: float, config: Config) -> float:
    """A line's score on white noise, less what this noise's structure would give it anyway."""
    correlation, spread = _correlation_factor(cube, line), _delayed_spread(cube, line)
    # Correlated noise is made of events, and a short path sums too few of them to be Gaussian.
    excess = max(correlation - config.usual_correlation, spread - config.usual_spread, 0)
    doubt = 1 + excess * config.few_line_frames / (line[STOP] - line[START])
    return score / max(correlation, spread / config.usual_spread) / doubt


@kernel
def _delayed_spread(cube: Cube, line: Line) -> float:
    """The deviation of the same pixels' sums at other times; a shaking edge makes it large."""
    start, stop = int(line[START]), int(line[STOP])
    squares = count = (
        8.0  # as if eight copies were ordinary, which steadies a short clip's estimate
    )
    for delay in range(LEAST_DELAY, len(cube) - LEAST_DELAY + 1, max(3, len(cube) // DELAYS)):
        total = 0.0
        for value in evidence_along(cube, line, start, stop, delay):
            total += value
        squares += min(total**2 / (stop - start), 16)  # capped, so that a second target may follow
        count += 1
    return math.sqrt(squares / count)


@kernel
def _correlation_factor(cube: Cube, line: Line) -> float:
    """How much more sums at the line's velocity vary than if the frames were independent."""
    count, size = len(cube), cube[0].size
    span = min(size, SAMPLES // 8)
    sums = np.empty(span, np.int32)
    coherent = independent = 1.0
    repeats = min(SAMPLES // span, count)
    for repeat in range(repeats):
        first = (count - MEMORY) * repeat // repeats
        sums[:] = 0
        for k in range(MEMORY):
            shift = round(line[VY] * k) * cube.shape[2] + round(line[VX] * k)
            at = (size * repeat // repeats + shift) % size
            frame = cube[first + k].ravel()
            for part, total in ((frame[at : at + span], sums), (frame, sums[size - at :])):
                power = 0
                for i in range(min(len(part), len(total))):
                    total[i] += part[i]
                    power += int(part[i]) ** 2
                independent += power
        for i in range(span):
            coherent += float(sums[i]) ** 2
    return math.sqrt(coherent / independent)
