"""`detect` on real recordings: false tracks and injected targets.

Usage: python benchmarks/detect_footage.py DATA [backgrounds] [paper] [--search off]

DATA/backgrounds holds recordings without labels; --skip names those that have real movers.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import dimtrack
from dimtrack.metrics.masks import mask_rates
from dimtrack.metrics.tracks import match_tracks
from dimtrack.report.tables import markdown
from dimtrack.simulate import inject, random_target, temporal_noise

LEAST_SIDE = 30  # pixels, for a crossing to be injected
PAPER_FRAMES = 512


def _backgrounds(args):
    for path in sorted((args.data / "backgrounds").iterdir()):
        if path.stem not in args.skip:
            yield path.stem, dimtrack.open_sequence(path)[:]


def _injected(frames, trials, **target):
    rng, sigma = np.random.default_rng(0), temporal_noise(dimtrack.open_sequence(frames))
    return (
        inject(frames, [random_target(frames.shape, rng, **target)], sigma) for _ in range(trials)
    )


def backgrounds(args):
    """False tracks; and a target of deviation 1 px that crosses the frame during the clip."""
    for name, frames in _backgrounds(args):
        row = {"recording": name, "tracks": len(dimtrack.detect(frames, search=args.search).tracks)}
        if min(frames.shape[1:]) >= LEAST_SIDE:
            found = 0
            for clip in _injected(frames, args.trials, snr_db=args.snr_db, psf=1.0):
                points = dimtrack.detect(clip, search=args.search).points
                found += match_tracks(points, clip.truth).targets.recovered.all()
            row[f"found at {args.snr_db:g} dB"] = f"{found} of {args.trials}"
        yield row


def paper(args):
    """Both methods' masks, for a 3 dB target that stays on a pixel for 60 frames."""
    for name, frames in _backgrounds(args):
        for method in ("paper", "auto") if len(frames) >= PAPER_FRAMES else ():
            clips = list(_injected(frames, args.trials, snr_db=3.0, psf=0.5, speed=0.05))
            results = [dimtrack.detect(clip, method=method, search=args.search) for clip in clips]
            pairs = list(zip(results, clips, strict=True))
            rates = 100 * np.mean([mask_rates(r.mask, c.truth) for r, c in pairs], axis=0)
            found = sum(match_tracks(r.points, c.truth).targets.recovered.all() for r, c in pairs)
            yield {
                "recording": name,
                "method": method,
                "path marked, %": round(rates[0], 1),
                "false pixels, %": round(rates[1], 2),
                "tracked": f"{found} of {args.trials}",
            }


def main():
    parts = {part.__name__: part for part in (backgrounds, paper)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--skip", nargs="*", default=["microscope_particles"])
    parser.add_argument("--search", default="default")
    parser.add_argument("--snr-db", type=float, default=0.0)
    parser.add_argument("--trials", type=int, default=10)
    args = parser.parse_args()
    for name in args.parts:
        print(markdown(pd.DataFrame(parts[name](args))), end="\n\n")


if __name__ == "__main__":
    main()
