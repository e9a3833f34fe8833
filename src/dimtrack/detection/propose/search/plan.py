"""Which speeds are searched, and how thoroughly."""

import math
from dataclasses import dataclass, replace
from typing import Any

from dimtrack.detection.propose.search import sweep
from dimtrack.detection.scene.pyramid import t_bins
from dimtrack.detection.settings import Settings

SEED_LENGTHS = (16, 32, 64)  # frames; growth does as well from 64 as a sweep of 128 does alone
SPACE_BINS = (1, 2)  # for spots with deviations up to about 1.3 and 2.6 pixels
WINDOW = 512  # frames; a quarter of each window is searched again in the next
WINDOW_BYTES = {"default": 2**29, "deep": 2**30}  # for all levels together

WINDOW_EFFORT, BLOCK_EFFORT = 4e6, 0.15e6  # nanoseconds, whatever their size


@dataclass(frozen=True)
class Level:
    """A binning of the recording, searched for 0.5 to 1 of its pixels in each of its frames."""

    time_bin: int
    space_bin: int
    shape: tuple[int, int, int]
    seed_length: int = 0
    window: int = WINDOW

    @property
    def source_bin(self) -> int:
        """The time bin of the pyramid's level, a power of four, that this one is made from."""
        return 4 ** ((self.time_bin.bit_length() - 1) // 2)

    @property
    def speeds(self) -> tuple[float, float]:
        """In the recording's pixels a frame, along the faster axis."""
        return 0.5 * self.space_bin / self.time_bin, self.space_bin / self.time_bin

    @property
    def window_bytes(self) -> int:
        return min(self.window, self.shape[0]) * self.shape[1] * self.shape[2]

    @property
    def effort(self) -> float:
        """The expected cost of searching this level, its null included."""
        if not self.seed_length:
            return 0.0
        frames, pixels = self.shape[0], self.shape[1] * self.shape[2]
        windows = 1 + max(frames - self.window, 0) / (0.75 * self.window)
        held = min(frames, self.window)
        sweeps = sum(
            math.ceil(held / length) * _block_effort(self.shape, length)
            for length in seed_lengths(self.seed_length, held)
        )
        return windows * (WINDOW_EFFORT + 10 * held * pixels + 1.5 * sweeps)


def _block_effort(shape: tuple[int, int, int], length: int) -> float:
    samples = length * shape[1] * shape[2] * sweep.overlap_factor(shape, length)
    return BLOCK_EFFORT + samples * (3.5 + 0.32 * length)


def seed_lengths(longest: int, frames: int) -> list[int]:
    """The sweeps for a window. Short seeds find short paths, and clear bright ones cheaply."""
    fitting = [length for length in SEED_LENGTHS if length <= min(longest, frames)]
    return fitting[::-2][::-1]


def plan_levels(
    shape: tuple[int, int, int], settings: Settings, interval: float = 1.0
) -> list[Level]:
    """The levels to search, slowest first, for exposures that are `interval` frames apart.

    By default the cheapest improvement is made until the effort is spent. That buys long seeds for
    slow targets, which gain the most from summing, and short ones or none for fast targets.
    Wide spots are rarer than narrow ones, so their levels wait longer than their cost alone says.
    """
    config, (slowest, fastest) = settings.config, settings.speed_range or (0, math.inf)
    levels = _wanted_levels(shape, slowest * interval, fastest * interval)
    effort = max(config.least_effort, config.effort_per_sample * math.prod(shape))
    options = [
        (index, replace(level, seed_length=length))
        for index, level in enumerate(levels)
        for length in SEED_LENGTHS
        if length <= min(level.shape[0], max(level.shape[1:]))
    ]
    for index, better in sorted(options, key=lambda pair: pair[1].effort * pair[1].space_bin ** 3):
        extra = better.effort - levels[index].effort
        if extra <= effort or settings.search == "deep":
            levels[index], effort = better, effort - extra
    levels = [level for level in levels if level.seed_length]
    return sorted(_fit_memory(levels, WINDOW_BYTES[settings.search]), key=lambda one: one.speeds)


def _wanted_levels(shape: tuple[int, int, int], slowest: float, fastest: float) -> list[Level]:
    frames, rows, columns = shape
    levels = [
        Level(time_bin, space_bin, (frames // time_bin, rows // space_bin, columns // space_bin))
        for source in t_bins(frames)
        for time_bin in (source, 2 * source)
        for space_bin in SPACE_BINS
        if space_bin <= min(rows, columns)
    ]
    # A diagonal path is √2 times as fast as it is along either axis.
    return [one for one in levels if one.speeds[0] <= fastest and 2**0.5 * one.speeds[1] >= slowest]


def _fit_memory(levels: list[Level], limit: int) -> list[Level]:
    """Shorten all windows alike until they fit. A search holds two more copies of one window."""
    for window in range(WINDOW, SEED_LENGTHS[0] - 1, -8):
        sizes = [replace(one, window=window).window_bytes for one in levels]
        if sum(sizes) + 2 * max(sizes, default=0) <= limit:
            break
    longest = max(length for length in SEED_LENGTHS if length <= window)
    return [
        replace(one, window=window, seed_length=min(one.seed_length, longest)) for one in levels
    ]


def describe(level: Level, interval: float = 1.0) -> dict[str, Any]:
    """A level for summary.json. Lengths are those of a path at the level's top speed."""
    frames = min(level.window, level.shape[0])
    return {
        "speeds": [speed / interval for speed in level.speeds],
        "time_bin": level.time_bin,
        "space_bin": level.space_bin,
        "exhaustive_length_px": level.seed_length * level.space_bin,
        "longest_path_px": min(frames, max(level.shape[1:])) * level.space_bin,
    }
