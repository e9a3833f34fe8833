"""From one level's spots to chains of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import packed
from dimtrack.detection.propose.follow import STRAIGHT, SWERVES, WANDERS, follow
from dimtrack.detection.propose.proposal import Proposal
from dimtrack.detection.propose.spots import WIDTHS
from dimtrack.detection.scene.recording import SHORT_SERIES, Recording
from dimtrack.detection.thresholds import chain_rarity, heavy_tail, spot_z
from dimtrack.filters.workers import thread_map

FEWEST_SEEDS = 50
FEWEST_SPOTS = 1e-4  # for each pixel and frame; white noise gives at least twice this
WINDOW_SPOTS, WINDOW_FRAMES = 200_000, 2**16
OVERLAP = 32  # frames that a window shares with the last one


class Chain(NamedTuple):
    """A proposal whose rarity is not yet known."""

    proposal: Proposal
    score: float  #: log-likelihood ratio
    heavy_tail: float = 0.0  #: from 0 to 1: how far the stray spots are from white noise's


class ChainFinder:
    """Chains one level's spots as they come, a bounded window at a time.

    `relief` is how far the spots' threshold was lowered.
    """

    def __init__(self, recording: Recording, t_bin: int, source: str, relief: float = 0.0) -> None:
        self._recording, self._t_bin, self._source = recording, t_bin, source
        self.relief, self.spots_seen = relief, 0
        self._spots: list[NDArray] = []
        self._clocks: list[NDArray] = []
        self._count = self._frames = 0
        self._chains: list[Chain] = []

    def add(self, spots: NDArray, clock: NDArray[np.float64]) -> None:
        """Take the `SPOT` records of the level's next frames, which lie at `clock`."""
        if self._count > WINDOW_SPOTS or self._frames > WINDOW_FRAMES:
            self._close_window()
        self._spots.append(spots)
        self._clocks.append(clock)
        self._count, self._frames = self._count + len(spots), self._frames + len(clock)
        self.spots_seen += len(spots)

    def finish(self) -> list[Chain]:
        """All the level's chains."""
        if self._count:
            self._close_window()
        return self._chains

    def _close_window(self) -> None:
        spots, clock = np.concatenate(self._spots), np.concatenate(self._clocks)
        kinds = 2 * spots["scale"] + (spots["z"] < 0)
        present = np.flatnonzero(np.bincount(kinds))
        found = list(thread_map(lambda k: self._chain(spots.compress(kinds == k), clock), present))
        if found:
            least = spot_z(self._t_bin, self.relief, self._recording.config)
            tail = heavy_tail(np.concatenate([strays for _, strays in found]), least)
            tail *= min(len(clock) * self._t_bin / SHORT_SERIES, 1)  # strays need time to line up
            self._chains += [c._replace(heavy_tail=tail) for chains, _ in found for c in chains]
        clock = clock[-min(OVERLAP, len(clock) // 4 + 1) :]
        self._spots, self._clocks = [spots[spots["clock"] >= clock[0]]], [clock]
        self._count = self._frames = 0

    def _chain(self, spots: NDArray, clock: NDArray) -> tuple[list[Chain], NDArray]:
        """Chains of spots of one scale and sign, and the other spots' z.

        They are made in the scene, as the window's middle saw it.
        """
        motion, config = self._recording.motion, self._recording.config
        size = 1 << int(spots["scale"][0])
        scene = motion.to_scene(spots["x"] + 1j * spots["y"].astype(float), spots["pose"])
        places = (motion.to_sensor(scene, spots["pose"][len(spots) // 2]) + 0.5 + 0.5j) / size
        order = np.lexsort((places.imag, spots["clock"]))
        spots, scene, places = spots.take(order), scene[order], places[order]
        fewest = FEWEST_SPOTS * len(clock) * np.prod(self._recording.shape) / size**2
        # A crowd's own spots would pass for the noise, so they are left out once they are known.
        is_noise = np.ones(len(spots), bool)
        while True:
            members, scores, is_stray = self._followed(spots, places, clock, is_noise)
            before, is_noise = is_noise.sum(), np.ones(len(spots), bool)
            for own, score in zip(members, scores, strict=True):
                is_noise[own] = score < config.crowd_score
            if max(is_noise.sum(), fewest) > config.crowd_strays * before:
                break
        spot = WIDTHS[spots["scale"][0]], 1 if spots["z"][0] > 0 else -1
        paths = ((spots["clock"][own], scene[own], self._t_bin) for own in members)
        proposals = (Proposal(*path, *spot, self._source, 0.0) for path in paths)
        return list(map(Chain, proposals, scores, strict=True)), abs(spots["z"][is_stray])

    def _followed(
        self, spots: NDArray, places: NDArray, clock: NDArray, is_noise: NDArray
    ) -> tuple[list[NDArray], list[float], NDArray[np.bool_]]:
        """The rows and scores of the chains that cover ground, and which spots are in no chain."""
        config, size = self._recording.config, 1 << int(spots["scale"][0])
        slot = np.searchsorted(clock, spots["clock"])
        starts = np.searchsorted(slot, np.arange(len(clock) + 1))
        x, y, z = places.real, places.imag, np.abs(spots["z"]).astype(float)
        order = np.argsort(-z)
        variance = config.spot_error**2 + (1.5 / z) ** 2  # the pixel grid's share, and the noise's
        # Nothing here assumes Gaussian noise: a spot is rare if few in its level are as strong.
        samples = len(clock) * np.prod(self._recording.shape) / size**2
        density = max(is_noise.sum() / samples, FEWEST_SPOTS)
        stronger = np.cumsum(is_noise[order])[order.argsort()] - is_noise
        strength = (config.rank_tail - 1) * np.log((stronger + 0.5) / samples / density)
        strength += np.log(config.rank_tail)
        rarity = strength - np.log(density)
        table = np.column_stack([spots["clock"] / self._t_bin, x, y, z, variance, rarity, strength])
        fastest = fastest_chain(self._recording, self._t_bin, size)
        models = np.array([SWERVES, WANDERS, *[STRAIGHT] * self._recording.is_short])
        seeds = order[stronger[order] < int(config.seed_share * is_noise.sum()) + FEWEST_SEEDS]
        least_score = config.least_chain_score - 5 * self.relief
        chain, results = follow(
            table, slot, starts, seeds, fastest, least_score, models, packed(config)
        )
        chained = np.flatnonzero(chain >= 0)
        chained = chained[np.argsort(chain[chained], kind="stable")]
        members, scores = [], []
        for own in np.split(chained, np.flatnonzero(np.diff(chain[chained])) + 1):
            extent = np.hypot(np.ptp(x[own]), np.ptp(y[own])) if len(own) else 0
            score, steps, model = results[chain[own[0]]] if len(own) else (0, 0, 0)
            wanders = model == WANDERS
            if extent >= (config.wander_extent if wanders else config.least_extent):
                # To and fro adds nothing. A random walk's steps add up to an area.
                ground = extent * (extent / config.wander_extent if wanders else 1)
                members.append(own)
                scores.append(score * min(2 * ground / (config.chain_step * steps), 1))
        return members, scores, chain < 0


def fastest_chain(recording: Recording, t_bin: int, size: int) -> float:
    """In a level's frames, and in pixels of this `size`. A short series has few pairs to try."""
    fastest = max(recording.config.level_speed, recording.config.max_speed / size * (t_bin == 1))
    return fastest * (SHORT_SERIES / len(recording.clock) if recording.is_short else 1)


def chain_proposals(finders: list[ChainFinder], recording: Recording) -> list[Proposal]:
    """All levels' chains, each with its rarity."""
    spots = sum(finder.spots_seen for finder in finders)
    return [
        proposal._replace(
            rarity=chain_rarity(
                score, tail, spots, recording.shape, finder.relief, recording.config
            )
        )
        for finder in finders
        for proposal, score, tail in finder.finish()
    ]
