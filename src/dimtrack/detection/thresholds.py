"""The one place where `false_alarms` becomes a cut.

A track's *evidence* is its log Bayes factor, and `least_evidence` is the threshold on that. The
other cuts only spare the fit those proposals that could not pass it. The laws are those of white
noise; benchmarks/fit_noise_laws.py fits their numbers again.
"""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config

NULL_RANKS = 4  # of the null's best scores, which are compared with white noise's


def least_evidence(false_alarms: float, sources: int, config: Config) -> float:
    """What `false_alarms` tracks reach by chance, if so many `sources` propose them."""
    return config.evidence_offset - config.evidence_slope * math.log(false_alarms / sources)


def probability(evidence: float, odds: float, sources: int, config: Config) -> float:
    """That a track is neither chance nor, by the verifier's log `odds`, clutter.

    The chance tracks that are as good are set against one real target in the recording.
    """
    chance = math.log(sources) - (evidence - config.evidence_offset) / config.evidence_slope
    return float(np.exp(-np.logaddexp.reduce([0, chance, -odds])))


def least_rarity(false_alarms: float, config: Config) -> float:
    """What a proposal needs to be fitted."""
    return -math.log(config.chance_proposals * (false_alarms + config.extra_false_alarms))


def credited(evidence: float, whiteness: float, rarity: float, config: Config) -> float:
    """A fit's evidence, as far as its proposal's rarity bears it out.

    The fit sees the noise beside one path, and takes its tails for Gaussian. The rarity is taken
    against all that the recording holds.
    """
    rarity += config.rarity_slack + config.fit_credit * max(evidence, 0)
    rarity += config.white_credit * whiteness * min(max(evidence, 0), config.most_white_evidence)
    return min(evidence, config.evidence_offset + config.evidence_slope * rarity)


def local_rarities(
    rarities: NDArray, is_stray: NDArray, least: float, config: Config
) -> NDArray[np.float64]:
    """Rarities above `least`, lowered if far more strays are marginal than white noise would make.

    Real noise lingers and has long tails. Real targets are seldom marginal, however many they are.
    """
    excess, expected = rarities[is_stray] - least, math.exp(-least)
    marginal = np.count_nonzero(excess < config.marginal_range)
    excess = excess[excess < 4 * config.marginal_range]
    doubt = float(np.clip(marginal / (expected + 3 * expected**0.5 + 3) - 1, 0, 1))
    if not doubt:
        return rarities
    scale = 1 + doubt * max(float(np.median(excess)) / math.log(2) - 1, 0)
    return (rarities - least) / scale - math.log(expected + doubt * (len(excess) - expected))


def spot_relief(shape: tuple[int, ...], false_alarms: float, config: Config) -> float:
    """How far to lower the spots' threshold, so that a small clip can use its false alarms."""
    chains = config.chains_per_sample * np.prod(shape, dtype=float) * _room(shape)
    relief = np.log(2.5 * false_alarms / chains) / config.chains_rise
    return float(np.clip(relief, 0, config.most_relief))


def spot_z(t_bin: int, relief: float, config: Config) -> float:
    """The least z of a spot."""
    return config.spot_z - relief if t_bin == 1 else config.binned_spot_z - 0.75 * relief


def heavy_tail(z: NDArray, least: float) -> float:
    """From 0 to 1: how many more of the peaks than Gaussian noise's are 1 above their `least`."""
    expected = len(z) * np.exp(-least - 0.5)
    allowed = 1.3 * expected + 3 * expected**0.5 + 2
    return float(np.clip(np.log(max(np.sum(z > least + 1), 1) / allowed), 0, 1))


def chain_rarity(
    score: float, tail: float, spots: int, shape: tuple[int, ...], relief: float, config: Config
) -> float:
    """Chance chains thin out exponentially in their score less the log of the spots' number."""
    scale = config.chain_tail_scale + tail * (config.heavy_tail_scale - config.chain_tail_scale)
    excess = (score - math.log(1 + spots) + config.chain_pivot) / scale
    return excess - math.log(config.chain_count * _room(shape)) + config.chain_count_fall * relief


def _room(shape: tuple[int, ...]) -> float:
    """Chance chains are mostly fast, and small frames have no room for them. 1 at 64 × 64."""
    return max(1.5 / (1 + (1 / shape[-2] ** 2 + 1 / shape[-1] ** 2) * 32**2), 0.5)


def pair_rarity(z: NDArray, config: Config) -> NDArray[np.float64]:
    """Of pairs of spots, by how far they stand out of the others; scenes change in any manner."""
    return _standing_out(z, np.r_[z, [config.pair_z] * int(config.usual_pairs)], config)


def streak_rarity(z: float, count: int, null: NDArray, samples: float, config: Config) -> float:
    """Of `count` segments in line. `null` has the z of those that can't be its like.

    Real noise has ridges of any strength, so beyond white noise's reach strength counts little.
    """
    white = z**2 / config.line_tail_scale - math.log(config.streaks_per_sample * samples)
    each = np.array(z / count**0.5)
    real = config.pair_tail * np.log(each / config.streak_z)
    if np.count_nonzero(null > 0) >= config.usual_pairs:
        rank = np.count_nonzero(null > each) + 1
        real = min(real, _standing_out(each, null, config), -math.log(rank) if rank > 1 else np.inf)
    return min(white, float(real) + config.streak_link * (count - 1))


def _standing_out(z: NDArray, others: NDArray, config: Config) -> NDArray[np.float64]:
    usual = np.sort(others)[-int(config.usual_pairs)]
    return config.pair_tail * np.log(z / usual) - math.log(config.usual_pairs)


def bend_z(odds: float, shape: tuple[int, ...], config: Config) -> float:
    """The z of a line that is as rare, in a window of this shape, as a bent path of these odds."""
    rarity = odds - math.log(config.bends_per_sample * math.prod(shape))
    return line_z(rarity, line_trials(shape, config), config)


def line_trials(shape: tuple[int, ...], config: Config) -> float:
    """The effective number of lines through a window, which grows with their length."""
    return config.lines_per_sample * math.prod(shape) * min(shape[0], max(shape[1:]))


def line_rarity(z: float, trials: float, config: Config) -> float:
    """The count of distinct lines above z is close to trials × exp(−z² / tail scale)."""
    return z**2 / config.line_tail_scale - math.log(trials)


def line_z(rarity: float, trials: float, config: Config) -> float:
    """The inverse of `line_rarity`."""
    return math.sqrt(config.line_tail_scale * max(rarity + math.log(trials), 1))


def null_stretch(null_scores: list[float], trials: float, config: Config) -> float:
    """The null's best scores as a multiple of those that white noise gives in as many trials."""
    ratios = [
        z / line_z(-math.log(0.5 * (2 * rank + 1) ** config.line_bulk), trials, config)
        for rank, z in enumerate(sorted(null_scores, reverse=True)[:NULL_RANKS])
    ]
    return max(float(np.mean(ratios)), 1.0) if ratios else 1.0


def crossing_z(shape: tuple[int, ...], false_alarms: float, config: Config) -> float:
    """The z-value that the bells of `false_alarms` crossings reach by chance."""
    chance = false_alarms / (config.bells_per_sample * np.prod(shape, dtype=float))
    return -NormalDist().inv_cdf(min(chance, 1e-5))


@lru_cache(maxsize=64)
def peak_z(rate: float, correlation: float) -> float:
    """The z that peaks pass at this `rate` a pixel, given adjacent pixels' correlation."""
    sharpness = math.sqrt((1 - correlation) / (1 + correlation))
    low, high = 1.0, 17.0
    for _ in range(13):
        z = (low + high) / 2
        density = math.erfc(z / math.sqrt(2)) / 2 * math.erf(sharpness * z / math.sqrt(2)) ** 2
        low, high = (z, high) if density > rate else (low, z)
    return high
