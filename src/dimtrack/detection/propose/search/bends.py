"""Follows a line's target round its turns, with a particle filter through the evidence."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config, packed
from dimtrack.detection.propose.search.condition import UNIT, Cube
from dimtrack.detection.propose.search.lines import (
    SCORE,
    SIGN,
    START,
    STOP,
    VX,
    VY,
    Line,
    X,
    Y,
    between,
)
from dimtrack.jit import kernel

# A prime number of them, so that no particle gets the same ones twice.
KICKS = np.random.default_rng(0).standard_normal(2 * 65521).view(complex)
TRACED = 32  # particles whose ancestors make the mean path
SPEEDS = (0.25, 2.5)  # pixels a frame; anything slower is a blob of clutter
BRIGHTEST = 2.5  # z in one frame; the evidence is clipped not far above


class Bend(NamedTuple):
    """A path with a place in each of its frames."""

    first: int
    places: NDArray[np.complex128]
    odds: float  #: nats for the whole, summed over all the ways in which it might have gone


def bend(cube: Cube, line: Line, particles: int, config: Config) -> Bend:
    """The path that starts out both ways from the line's middle."""
    middle, velocity = int(line[START] + line[STOP]) // 2, complex(line[VX], line[VY])
    place = complex(line[X], line[Y]) + velocity * middle
    height = line[SCORE] / (line[STOP] - line[START]) ** 0.5
    height = line[SIGN] * min(config.bend_height * height, BRIGHTEST)
    (earlier, back), (later, forth) = (
        _followed(
            cube, middle, step, place, step * velocity, height, particles, KICKS, packed(config)
        )
        for step in (-1, 1)
    )
    return Bend(middle - len(earlier), np.r_[earlier[::-1], place, later], back + forth)


@kernel(fastmath=True)
def _followed(
    cube: Cube,
    start: int,
    step: int,
    place: complex,
    velocity: complex,
    height: float,
    particles: int,
    kicks: NDArray,
    config: Config,
) -> tuple[NDArray[np.complex128], float]:
    """The mean places after frame `start`, as far as the odds rise, and those odds."""
    count = start if step < 0 else len(cube) - 1 - start
    places = np.empty((count + 1, particles), np.complex128)
    parents = np.empty((count + 1, particles), np.int32)
    # Each particle's velocity, acceleration and agility, before and after it is drawn again.
    old, new = np.zeros((3, particles), np.complex128), np.zeros((3, particles), np.complex128)
    weights = np.empty(particles)
    for i in range(particles):
        places[0, i], parents[0, i] = place + 0.5 * kicks[i], i
        old[0, i], old[2, i] = (
            velocity + 0.08 * kicks[-1 - i],
            config.bend_swerve * config.bend_range ** (i % 3 - 1),
        )
    odds, best, length = 0.0, 0.0, 0
    for t in range(1, count + 1):
        total = 0.0
        for i in range(particles):
            parent = parents[t - 1, i]
            new[2, i] = old[2, parent if (i + t) % 32 else i]  # so that no agility dies out
            new[1, i] = (
                config.bend_memory * old[1, parent]
                + new[2, i] * kicks[(t * particles + i) % len(kicks)]
            )
            new[0, i] = old[0, parent] + new[1, i]
            at = places[t, i] = places[t - 1, parent] + new[0, i]
            z = 0.0
            is_inside = 0 <= at.real <= cube.shape[2] - 1 and 0 <= at.imag <= cube.shape[1] - 1
            if (
                is_inside
                and SPEEDS[0] ** 2 < new[0, i].real ** 2 + new[0, i].imag ** 2 < SPEEDS[1] ** 2
            ):
                z = between(cube, start + step * t, at.real, at.imag) / UNIT
            weights[i] = total = total + np.exp(height * (z - height / 2))
        parent = 0
        for i in range(particles):
            while weights[parent] < (i + 0.5) * total / particles:
                parent += 1
            parents[t, i] = parent
        old, new, odds = new, old, odds + np.log(total / particles)
        if odds > best:
            best, length = odds, t
        elif odds < best - config.bend_patience:
            break
    path = np.zeros(length, np.complex128)
    for i in range(0, particles, particles // TRACED):
        particle = i
        for t in range(length, 0, -1):
            particle = parents[t, particle]
            path[t - 1] += places[t, particle] / TRACED
    return path, best
