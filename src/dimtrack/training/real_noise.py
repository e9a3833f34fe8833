"""DataModules for noise that is not white: simulated clutter, and the user's own footage.

A target's SNR refers to its profile's own standard deviation, clutter included.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io import open_sequence
from dimtrack.simulate.clutter import cluttered_noise, quantise
from dimtrack.simulate.footage import draw_profiles, split
from dimtrack.simulate.profiles import LENGTH, Grid, ProfileSet, Truth, add_targets
from dimtrack.training.data import Part, WhiteProfiles

CHUNK = 4000  # profiles made at a time, to bound the temporary arrays
QUANTISED_SHARE = 0.25
# Outside the test set, some targets are set against the white part of the noise alone, and
# some are up to 35 dB brighter, so that the network knows more than the grid.
FAINT_SHARE, BRIGHT_SHARE, BRIGHTEST_DB = 0.2, 0.06, 35


class ClutteredProfiles(WhiteProfiles):
    """Drift, steps, sawtooth, bursts, flares, spikes, flicker, coloured and quantised noise."""

    def simulate(self, count: int, rng: np.random.Generator, grid: Grid, part: Part) -> ProfileSet:
        truth = grid.draw(count, rng)
        starts = range(0, count, CHUNK)
        chunks = [_cluttered(truth[first : first + CHUNK], rng, part) for first in starts]
        return ProfileSet(np.concatenate(chunks), truth)


class FootageProfiles(WhiteProfiles):
    """Targets injected into profiles from recordings that hold no real movers.

    Parameters
    ----------
    paths
        The recordings, each of 512 frames or more. They contribute equally, and each is split
        among training, validation and testing by `dimtrack.simulate.footage.split`.
    clutter_share
        The share of simulated clutter among the training profiles, which keeps a network from
        learning a small recording by heart.
    split_time
        Whether the parts take separate frames as well as separate pixels.
    settings
        As for `WhiteProfiles`.
    """

    def __init__(
        self,
        paths: str | Sequence[str],
        clutter_share: float = 0.25,
        split_time: bool = True,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.paths = recordings(paths)
        self.clutter_share, self.split_time = clutter_share, split_time
        if not self.paths or not 0 <= clutter_share < 1:
            raise InputError(
                "data.paths must name a recording, and data.clutter_share lie in [0, 1)"
            )
        for path in self.paths:
            self._backgrounds(path, Part.TEST, 0, np.random.default_rng(0))

    def simulate(self, count: int, rng: np.random.Generator, grid: Grid, part: Part) -> ProfileSet:
        truth = grid.draw(count, rng)
        profiles = np.empty((count, LENGTH), np.float32)
        simulated = rng.random(count) < (self.clutter_share if part is Part.TRAIN else 0)
        profiles[simulated] = _cluttered(truth[simulated], rng, part)
        shares = np.array_split(rng.permutation(np.flatnonzero(~simulated)), len(self.paths))
        for path, rows in zip(self.paths, shares, strict=True):
            profiles[rows] = _injected(
                self._backgrounds(path, part, len(rows), rng), truth[rows], rng, part
            )
        return ProfileSet(profiles, truth)

    def _backgrounds(
        self, path: Path, part: Part, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        with open_sequence(path) as frames:
            try:
                region = split(frames.shape, self.split_time)[part]
                return draw_profiles(frames, region, count, rng) if count else np.empty((0, LENGTH))
            except InputError as error:
                raise InputError(f"cannot train on {path}: {error}") from error


def recordings(paths: str | Sequence[str]) -> list[Path]:
    return [Path(path).expanduser() for path in ([paths] if isinstance(paths, str) else paths)]


def _injected(
    profiles: np.ndarray, truth: Truth, rng: np.random.Generator, part: Part
) -> np.ndarray:
    count, training = len(profiles), part is Part.TRAIN
    if training:  # other pixels will drift the other way
        backwards, inverted = rng.random((2, count)) < 0.25
        profiles[backwards] = profiles[backwards, ::-1]
        profiles[inverted] *= -1
    whole_counts = (profiles == profiles.round()).all(axis=1)
    add_targets(profiles, truth, _deviation(profiles))
    if training:  # real targets are rounded with the noise; fractions must not give ours away
        rounded = whole_counts & (rng.random(count) < 0.5)
        profiles[rounded] = profiles[rounded].round()
    return profiles


def _cluttered(truth: Truth, rng: np.random.Generator, part: Part) -> np.ndarray:
    count = len(truth)
    profiles = cluttered_noise(count, rng)
    # A camera quantises the target too; one that is injected into a recording is not.
    draw = rng.random(count) / QUANTISED_SHARE
    before, after = draw < 0.5, (draw >= 0.5) & (draw < 1)
    profiles[before] = quantise(profiles[before], rng)
    sigma = _deviation(profiles)
    if part is not Part.TEST:
        draw = rng.random(count)
        faint, bright = draw < FAINT_SHARE, draw > 1 - BRIGHT_SHARE
        sigma[faint] = np.minimum(sigma[faint], np.abs(np.diff(profiles[faint])).mean(axis=1))
        sigma[bright] *= 10 ** (rng.uniform(0, BRIGHTEST_DB, bright.sum()) / 20)
    add_targets(profiles, truth, sigma)
    profiles[after] = quantise(profiles[after], rng)
    return profiles


def _deviation(profiles: np.ndarray) -> np.ndarray:
    """Each profile's own; one that happens to be constant is given a tenth of a count."""
    deviation = profiles.std(axis=1)
    return np.where(deviation > 0, deviation, np.float32(0.1))
