"""Fits the laws of white noise in `dimtrack.config.Config` again, and prints their numbers.

Usage: python benchmarks/fit_noise_laws.py [--clips N]

The evidence's law depends on the others, so after changing those, run it once more.
"""

import argparse
from unittest.mock import patch

import numpy as np
from scipy import ndimage, special

from dimtrack.config import Config
from dimtrack.detection import thresholds
from dimtrack.detection.crossings.screen import Screen
from dimtrack.detection.fit.decide import decide, fit_pieces
from dimtrack.detection.propose.scan import scan
from dimtrack.detection.propose.shortlist import Shortlist
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.settings import Settings
from dimtrack.simulate import make_clip

SHAPES = [(64, 64, 64), (256, 64, 64), (2048, 32, 32), (128, 128, 128)]
COUNTS = np.geomspace(0.05, 3, 8)  # a clip, at which the laws are fitted
CONFIG = Config()


def chance(shape, seed, false_alarms, config=CONFIG, search="default"):
    """The proposals and the tracks of one empty clip."""
    settings = Settings(false_alarms=false_alarms, search=search, config=config)
    recording = Recording(make_clip(shape, seed=seed), None, config)
    found = scan(recording, settings, Screen(shape, np.inf, config), lambda share: None)
    if search == "off":
        return found.proposals, []
    pieces = fit_pieces(found.proposals, recording, settings, lambda share: None, kept=found.kept)
    tracks = decide(pieces, recording, settings, None)
    return Shortlist(found.proposals, false_alarms, recording.config).proposals, tracks


def law(values, clips):
    """The offset and slope of the value that a count of them a clip reaches, by its log."""
    ranked = np.sort(values)[::-1]
    ranks = COUNTS * clips
    reached = np.interp(ranks[ranks < len(ranked)], np.arange(len(ranked)) + 0.5, ranked)
    slope, offset = np.polyfit(-np.log(COUNTS[: len(reached)]), reached, 1)
    return offset, slope


def chains_by_relief(clips):
    """How the chains of any score, and the rare ones, grow as the spots' bar is lowered."""
    shape, reliefs, counts = SHAPES[1], np.array([0.6, 0.9, 1.2]), []
    for relief in reliefs:
        config = CONFIG._replace(most_relief=relief, chains_per_sample=1e-30)
        assert thresholds.spot_relief(shape, 1, config) == relief
        found = [chance(shape, seed, 1, config, "off")[0] for seed in range(4 * clips)]
        rarities = np.array([one.rarity for own in found for one in own])
        counts.append([len(rarities) / len(found), np.sum(rarities > -1) / len(found)])
    (rise, fall), (level, _) = np.polyfit(reliefs, np.log(np.maximum(counts, 1e-3)), 1)
    return {
        "chains_per_sample": np.exp(level) / np.prod(shape),
        "chains_rise": rise,
        "chain_count_fall": CONFIG.chain_count_fall - fall,
    }


def line_bulk(nulls):
    """How fast the rarity of a null's best lines falls with their rank."""
    best = [sorted(z)[::-1] for z in nulls if len(z) == thresholds.NULL_RANKS]
    ranks = np.log(2 * np.arange(thresholds.NULL_RANKS) + 1)
    return -np.polyfit(ranks, np.mean(np.square(best), axis=0) / CONFIG.line_tail_scale, 1)[0]


def bells_per_sample(z=4.5):
    """Distinct bells above z in white profiles, over those that independent samples would give."""
    noise = np.random.default_rng(0).standard_normal(2**24, np.float32)
    bells = [ndimage.gaussian_filter1d(noise, width) for width in (2, 4, 8, 16, 32)]
    is_high = np.any([abs(bell) > z * bell.std() for bell in bells], axis=0)
    return ndimage.label(is_high)[1] / len(noise) / special.ndtr(-z)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=25, help="of each shape")
    clips = parser.parse_args().clips
    with patch.object(thresholds, "null_stretch", wraps=thresholds.null_stretch) as stretch:
        found = [chance(shape, 10**6 + seed, 3) for shape in SHAPES for seed in range(clips)]
    proposals, tracks = ([one for own in kind for one in own] for kind in zip(*found, strict=True))

    def of(source, things, name):
        return law([getattr(one, name) for one in things if one.source == source], len(found))

    fitted = chains_by_relief(clips)
    # A rarity is right if its law has an offset of 0 and a slope of 1.
    offset, slope = of("spots", proposals, "rarity")
    fitted["chain_tail_scale"] = CONFIG.chain_tail_scale * slope
    fitted["chain_count"] = CONFIG.chain_count ** (1 / slope) * np.exp(offset / slope)
    offset, slope = of("search", proposals, "rarity")
    fitted["lines_per_sample"] = CONFIG.lines_per_sample * np.exp(offset / slope)
    fitted["line_tail_scale"] = CONFIG.line_tail_scale * slope
    offset, slope = law([track.evidence for track in tracks], len(found))
    fitted |= {"evidence_offset": offset - slope * np.log(2), "evidence_slope": slope}
    gap = of("search", tracks, "evidence")[0] - of("spots", tracks, "evidence")[0]
    fitted["chain_bonus"] = CONFIG.chain_bonus + gap
    fitted["line_bulk"] = line_bulk({tuple(call.args[0]) for call in stretch.call_args_list})
    fitted["bells_per_sample"] = bells_per_sample()
    print("| Number | In use | Fitted |\n|---|--:|--:|")
    for name, value in fitted.items():
        print(f"| `{name}` | {getattr(CONFIG, name):.3g} | {value:.3g} |")


if __name__ == "__main__":
    main()
