"""The search as a source of proposals."""

from typing import Any

import numpy as np

from dimtrack.detection import thresholds
from dimtrack.detection.propose.proposal import Proposal
from dimtrack.detection.propose.search.condition import condition
from dimtrack.detection.propose.search.paths import NULL_SHARE, Found, find_paths, null_scores
from dimtrack.detection.propose.search.plan import Level, describe, plan_levels, seed_lengths
from dimtrack.detection.propose.search.windows import Window, Windows
from dimtrack.detection.scene.pyramid import Run
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.settings import Settings
from dimtrack.filters.motion import corners
from dimtrack.filters.workers import thread_map

SMALL_BYTES = 2**26


class PathSearch:
    """Takes the pyramid's weighted residuals, and gives the paths along which they add up."""

    def __init__(self, recording: Recording, frames: int, settings: Settings) -> None:
        levels = plan_levels((frames, *recording.shape), settings, recording.interval)
        self._effort, self._interval = settings.search, recording.interval
        # The levels share the false alarms equally.
        least = thresholds.least_rarity(settings.false_alarms, settings.config)
        self._levels = [LevelSearch(level, recording, least, len(levels)) for level in levels]
        self.t_bins = {level.source_bin for level in levels}

    def add(self, run: Run) -> None:
        """Take the next aligned run of any level, at unit noise."""
        for search in self._levels:
            if search.level.source_bin == run.t_bin:
                search.add(run)

    def finish(self) -> list[Proposal]:
        """Search what remains."""
        # Large windows have enough tiles to keep the threads busy, and their copies cost memory.
        small = sum(search.level.window_bytes for search in self._levels) < SMALL_BYTES
        by_level = (thread_map if small else map)(LevelSearch.finish, self._levels)
        return [proposal for level in by_level for proposal in level]

    @property
    def notes(self) -> dict[str, Any]:
        """For summary.json: which speeds were searched over which lengths, at what threshold."""
        levels: list[dict[str, Any]] = [
            describe(search.level, self._interval) | {"threshold": round(search.threshold, 2)}
            for search in self._levels
            if search.trials
        ]
        ends = [speed for level in levels for speed in level["speeds"]]
        return {
            "effort": self._effort,
            "speeds": [min(ends), max(ends)] if ends else None,
            "speed_unit": "pixels a frame along the faster axis",
            "levels": levels,
            "unsearched": [_unsearched(ends)],
        }


def _unsearched(speeds: list[float]) -> str:
    faint = "Targets too faint to show in any one pixel"
    if not speeds:
        return f"{faint}: the clip is too short, too small or too large to sum along paths."
    return f"{faint}, unless they move {min(speeds):.2g} to {max(speeds):.2g} pixels a frame."


class LevelSearch:
    """One of so many `levels`, window by window. The nulls of those with paths set their rarity."""

    def __init__(
        self, level: Level, recording: Recording, least_rarity: float, levels: int
    ) -> None:
        self.level, self.trials, self._null_trials = level, 0.0, 0.0
        self._recording, self._config = recording, recording.config
        self._least_rarity, self._levels = least_rarity, levels
        self._windows = Windows(level, recording)
        self._found: list[tuple[Proposal, float]] = []
        self._null: list[float] = []

    def add(self, run: Run) -> None:
        for window in self._windows.add(run):
            self._search(window)

    def finish(self) -> list[Proposal]:
        for window in self._windows.finish():
            self._search(window)
        self._windows.close()
        if not self._found:
            return []
        trials, stretch = self.trials * self._levels, self._stretch
        return [
            proposal._replace(rarity=thresholds.line_rarity(z / stretch, trials, self._config))
            for proposal, z in self._found
        ]

    @property
    def threshold(self) -> float:
        """The score that a path needs to be proposed."""
        return self._stretch * self._least_z

    @property
    def _least_z(self) -> float:
        return thresholds.line_z(self._least_rarity, self.trials * self._levels, self._config)

    @property
    def _stretch(self) -> float:
        return thresholds.null_stretch(self._null, self._null_trials, self._config)

    def _search(self, window: Window) -> None:
        lengths = seed_lengths(self.level.seed_length, len(window.frames))
        trials = thresholds.line_trials(window.frames.shape, self._config)
        self.trials += trials
        strong = thresholds.line_z(self._config.strong_line_rarity, trials, self._config)
        cube = condition(window.frames, self._config)
        if paths := find_paths(cube, lengths, self._least_z, strong, self._config):
            self._found += [(self._proposal(path, window), path.score) for path in paths]
            self._null += null_scores(cube, lengths, self._config)
            self._null = sorted(self._null)[-thresholds.NULL_RANKS :]
            self._null_trials += trials * NULL_SHARE

    def _proposal(self, path: Found, window: Window) -> Proposal:
        level, recording = self.level, self._recording
        frames, places = path.first + np.arange(len(path.places)), path.places
        clock = (window.first + frames + 0.5) * level.time_bin - 0.5
        places = (places + 0.5 + 0.5j) * level.space_bin - (0.5 + 0.5j)
        # The window holds the scene wrapped round the frame, so put the path's middle back on it.
        middle, (height, width) = len(frames) // 2, recording.shape
        pose = recording.exposure_at(clock[middle])
        off = complex(recording.motion.to_sensor(places[middle], pose))
        off -= corners(recording.shape).mean()
        laps = complex(round(off.real / width) * width, round(off.imag / height) * height)
        places = places - laps / recording.motion.turn[pose]
        spot = self._config.line_width * level.space_bin
        return Proposal(clock, places, level.time_bin, spot, path.sign, path.source, 0.0)
