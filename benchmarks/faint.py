"""How faint a target `detect` recovers, and how many false tracks it makes on the way.

Usage: python benchmarks/faint.py {default,limit,deep,real}... [--backgrounds FOLDER] [--trials 20]

A target is recovered if one track follows half of its path within 3 pixels, and stays within
1.5 pixels RMS of it. Every trial has its own noise (or, on real footage, its own path).
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import dimtrack
from dimtrack.io import ArraySequence
from dimtrack.metrics.tracks import match_tracks
from dimtrack.report.tables import markdown
from dimtrack.simulate import inject, make_clip, random_target, temporal_noise, with_total_snr

SEQUENCE_1 = (10_240, 128, 128)
#: The clip's shape and the speed, for paths of 120 pixels.
DEEP = {
    "128 frames at 1 px a frame": ((128, 128, 128), 1.0),
    "a quarter of 600 frames": ((600, 128, 128), 120 / 150),
    "384 × 384 pixels, 160 frames": ((160, 384, 384), 120 / 159),
}
LEAST_SIDE = 30


def outcomes(clips, **options):
    """Search each clip; count the targets recovered and the false tracks."""
    found, errors, false, count = 0, [], 0, 0
    for count, clip in enumerate(clips, 1):  # noqa: B007
        frames = ArraySequence(clip[:])
        frames.clock = clip.clock
        matching = match_tracks(dimtrack.detect(frames, **options).points, clip.truth)
        good = matching.targets.query("recovered and rms <= 1.5")
        found, false = found + len(good), false + len(matching.false_tracks)
        errors += good["rms"].tolist()
    rms = round(float(np.median(errors)), 2) if errors else np.nan
    return {"clips": count, "recovered": found, "median RMS, px": rms, "false tracks": false}


def like_sequence_1(snr_db, first_seed, trials):
    for seed in range(first_seed, first_seed + trials):
        rng = np.random.default_rng(seed)
        targets = [] if snr_db is None else [random_target(SEQUENCE_1, rng, snr_db)]
        yield make_clip(SEQUENCE_1, targets, scene="asphalt", seed=seed)


def default(args):
    for row, snr_db in enumerate((None, -20, -24)):
        name = "empty" if snr_db is None else f"{snr_db} dB"
        clips = like_sequence_1(snr_db, 1000 * row, args.trials)
        yield {"sequence 1's geometry": name} | outcomes(clips)


def limit(args):
    for snr_db in (-25, -26):
        for verifier in ("none", "clipnet"):
            clips = like_sequence_1(snr_db, -1000 * snr_db, args.trials)
            yield {"dB": snr_db, "verifier": verifier} | outcomes(clips, verifier=verifier)


def deep(args):
    def clips(shape, speed, total):
        for seed in range(1000 * total, 1000 * total + args.trials):
            path = random_target(shape, np.random.default_rng(seed), speed=speed, length=120)
            yield make_clip(shape, [with_total_snr(path, shape, total)], seed=seed)

    for name, (shape, speed) in DEEP.items():
        for total in (16, 10):
            row = {"deep": name, "√(Σ signal²)/σ": total}
            yield row | outcomes(clips(shape, speed, total), search="deep")


def real(args):
    if args.backgrounds is None:
        raise SystemExit("the real section needs --backgrounds")
    for file in sorted(args.backgrounds.iterdir()):
        footage = dimtrack.open_sequence(file)
        if min(footage.shape[1:]) < LEAST_SIDE or file.stem in args.skip:
            continue
        rng, sigma = np.random.default_rng(0), temporal_noise(footage)
        clips = (
            inject(footage, [random_target(footage.shape, rng, -3, psf=1)], sigma)
            for _ in range(args.trials)
        )
        empty = {
            f"tracks without a target, search {search}": len(
                dimtrack.detect(footage, search=search).tracks
            )
            for search in ("off", "default")
        }
        yield {"at −3 dB, psf 1": file.stem} | outcomes(clips) | empty


if __name__ == "__main__":
    sections = {section.__name__: section for section in (default, limit, deep, real)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="+", choices=sections)
    parser.add_argument("--backgrounds", type=Path, help="a folder of recordings without movers")
    parser.add_argument("--skip", nargs="+", default=(), metavar="NAME", help="those with movers")
    parser.add_argument("--trials", type=int, default=20)
    arguments = parser.parse_args()
    for name in arguments.sections:
        print(markdown(pd.DataFrame(sections[name](arguments))), end="\n\n", flush=True)
