"""Two satellites among drifting stars: one crosses the frame, and one keeps its pixel.

Usage: python benchmarks/moving_sky.py [--seeds N] [RECORDING...]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from dimtrack import detect
from dimtrack.metrics.tracks import match_tracks
from dimtrack.simulate.sky import add_spots, star_field

SHAPE, PEAK = (500, 192, 192), 3.0
SKIES = {
    "Drift of 0.2 px a frame": {},
    "The same, turning by 6°, with 10% twinkle": {"rotation": 0.0002, "twinkle": 0.1},
    "The same drift, with 1.5 px of shake": {"shake": 1.5},
}


def night(seed, sky):
    rng = np.random.default_rng(seed)
    drift = 0.2 * np.exp(2j * np.pi * rng.random())
    frames, motion = star_field(rng, SHAPE, stars=200, drift=drift, hot_pixels=20, **sky)
    time, (a, b, c, d) = np.arange(SHAPE[0]), rng.uniform(20, 170, 4)
    shake = motion.drift(SHAPE) - drift * time
    crossing = np.linspace(a + 8j, b + 183j, SHAPE[0]) + shake
    paths = crossing, np.full(SHAPE[0], c + d * 1j)
    for frame, *places in zip(frames, *paths, strict=True):
        add_spots(frame, places, PEAK, 1.2)
    truth = pd.concat(
        pd.DataFrame({"frame": time, "target": target, "x": path.real, "y": path.imag})
        for target, path in enumerate(paths)
    )
    return frames, truth


def main(seeds, recordings):
    print("| Sky | Satellites followed | Other tracks | Largest RMS error |\n|---|---|---|---|")
    for number, (name, sky) in enumerate(SKIES.items()):
        matches, tracks = [], 0
        for seed in range(seeds):
            frames, truth = night([number, seed], sky)
            result = detect(frames)
            matches.append(match_tracks(result.points, truth).targets)
            tracks += len(result.tracks)
        followed = pd.concat(matches).query("coverage >= 0.8")
        cells = f"{len(followed)} of {2 * seeds}", tracks - len(followed)
        print(f"| {name} | {cells[0]} | {cells[1]} | {followed['rms'].max():.2f} px |", flush=True)
    for path in recordings:
        result = detect(path)
        print(
            f"\n{path.name}: {len(result.tracks)} tracks; sky {result.summary['notes'].get('sky')}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    main(args.seeds, args.recordings)
