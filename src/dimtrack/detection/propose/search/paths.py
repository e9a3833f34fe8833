"""Finding the best paths in one window of evidence, and in its null."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.propose.search import sweep
from dimtrack.detection.propose.search.bends import bend
from dimtrack.detection.propose.search.checks import check, discounted
from dimtrack.detection.propose.search.condition import Cube
from dimtrack.detection.propose.search.lines import (
    SCORE,
    SIGN,
    START,
    STOP,
    Line,
    erase,
    evidence_along,
    grow,
    places_of,
    polish,
    visible,
)
from dimtrack.detection.thresholds import bend_z
from dimtrack.filters.workers import thread_map

ROUNDS = 3  # of the longest sweep; each is a fresh look behind what the last one found
NULL_RUN = 8  # frames that keep their sign together
NULL_QUADRANTS = sweep.QUADRANTS[:2]
NULL_SHARE = len(NULL_QUADRANTS) / len(sweep.QUADRANTS)
SAMPLES_PER_SEED = 24_000  # in each quadrant; growing them then costs less than the sweep
PARTICLES = (256, 4096)  # a quick look first
CLEAR = 14.0  # a line's score
WHOLE = 0.85  # of the frames in which it is in view: a line that lasts so long has no turn
DEPTH = 8  # lines that are not strong which are examined in any window
SAMPLES_PER_DEPTH = 500_000  # and one more for each so many samples


class Found(NamedTuple):
    """A straight or bent path, with a place in each of its frames."""

    first: int
    places: NDArray[np.complex128]
    sign: int
    score: float
    source: str = "search"


def find_paths(
    cube: Cube, lengths: Sequence[int], least: float, strong: float, config: Config
) -> list[Found]:
    """The distinct paths that score at `least` this, from seeds of each length, shortest first.

    A path that scores above `strong` is erased from `cube` for good, and if the longest seeds find
    one they are tried again, since it may have hidden another.
    """
    found: list[Found] = []
    for length in [*lengths[:-1], *[lengths[-1]] * ROUNDS]:
        seeds = _grown_seeds(cube, length, sweep.QUADRANTS)
        paths = _distinct_paths(cube, seeds, least, strong, config)
        found += paths
        erased = [path for path in paths if path.score > strong]
        for path in erased:
            _erase(cube, path)
        if length == lengths[-1] and not erased:
            break
    return found


def null_scores(cube: Cube, lengths: Sequence[int], config: Config) -> list[float]:
    """The same search with the sign of every other run of frames reversed, in place.

    That cancels a target, and keeps the noise's place, size, tails and nearly all its correlation.
    """
    for first in range(NULL_RUN, len(cube), 2 * NULL_RUN):
        cube[first : first + NULL_RUN] *= -1
    seeds = np.concatenate([_grown_seeds(cube, length, NULL_QUADRANTS) for length in lengths])
    return [path.score for path in _distinct_paths(cube, seeds, 0, np.inf, config)]


def _grown_seeds(cube: Cube, length: int, quadrants: Sequence[tuple[int, int]]) -> NDArray:
    def seeds_of(piece: tuple[slice, ...]) -> NDArray:
        seeds = sweep.best_lines(cube, piece, quadrants)
        count = max(2, cube[piece].size // SAMPLES_PER_SEED) * len(quadrants)
        first, x, y, vx, vy, total = seeds[np.argsort(-np.abs(seeds[:, 5]))[:count]].T
        fields = x - vx * first, y - vy * first, vx, vy, first, first + length
        lines = np.column_stack([*fields, np.sign(total), np.zeros(len(x))])
        grow(cube, lines)
        return lines

    return np.concatenate(list(thread_map(seeds_of, sweep.pieces(cube.shape, length))))


def _distinct_paths(
    cube: Cube, seeds: NDArray, least: float, strong: float, config: Config
) -> list[Found]:
    """Polish the seeds, best first, each on what the earlier ones have left of the evidence."""
    rest = cube.copy()
    paths = []
    depth = DEPTH + cube.size // SAMPLES_PER_DEPTH
    bends = depth // 2 * (least > 0)  # the null needs none
    for line in seeds[np.argsort(-seeds[:, SCORE])]:
        if depth == 0 or line[SCORE] <= 0:
            break
        left = evidence_along(rest, line, int(line[START]), int(line[STOP]), 0)
        if left.sum() < 0.7 * line[SCORE] * len(left) ** 0.5:
            continue
        polish(rest, line)
        bent = _bent(rest, line, least, config) if bends else None
        bends -= bent is not None
        if line[SCORE] > least:
            check(rest, line, config)
        path = Found(int(line[START]), places_of(line), int(line[SIGN]), line[SCORE])
        for one in filter(None, (path, bent)):
            _erase(rest, one)
            paths += [one] * int(one.score > least)
        depth -= (bent or path).score <= strong
    return paths


def _bent(cube: Cube, line: Line, least: float, config: Config) -> Found | None:
    """The line's target followed round its turns, if that finds more of it."""
    frames, seen = line[STOP] - line[START], np.ptp(visible(cube, line, 0.0, float(len(cube))))
    is_bright = line[SCORE] > min(config.spot_z * frames**0.5, CLEAR)  # enough to make a chain
    if line[SCORE] < least - config.bend_slack or frames > WHOLE * seen or is_bright:
        return None
    share = discounted(cube, line, 1.0, config)
    if share < config.bend_calm:
        return None
    for particles in PARTICLES:
        first, places, odds = bend(cube, line, particles, config)
        if odds < max(config.bend_share * line[SCORE] ** 2 / 2, config.least_bend / share**2):
            return None
        if odds > CLEAR**2 / 2:
            break
    score = share * bend_z(odds, cube.shape, config)
    if odds < line[SCORE] ** 2 / 2 or score < least:
        return None
    return Found(first, places, int(line[SIGN]), score, "curve")


def _erase(cube: Cube, path: Found) -> None:
    """With two more frames at either end."""
    if len(path.places) > 1:
        erase(cube, path.first - 2, np.pad(path.places, 2, "reflect", reflect_type="odd"))
