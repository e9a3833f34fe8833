"""How often `detect_stack` finds paper 2's targets, and those of real infrared images.

Usage: python benchmarks/stack_accuracy.py [--sets N] [--sirst FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from dimtrack import detect_stack, open_sequence
from dimtrack.metrics.hits import Hits, count_hits
from dimtrack.simulate.stacks import jittered_stack, jittered_target

LSNRS = (0.5, 0.0, -0.5)


def simulated(sets):
    rng = np.random.default_rng(0)
    counts = {lsnr_db: [] for lsnr_db in LSNRS}
    for _ in range(sets):
        noise = jittered_stack(rng, None).frames
        for lsnr_db, scores in counts.items():
            light, (rows, columns), x, y = jittered_target(rng, lsnr_db)
            frames = noise.copy()
            frames[:, rows, columns] += light
            found = detect_stack(frames, false_alarms=0.1)
            scores.append(count_hits(found[["x", "y"]], (x, y), radius=2))
    print("| LSNR after stacking | Found within 2 px | False targets an image |\n|---|---|---|")
    for lsnr_db, scores in counts.items():
        total = Hits(*np.sum(scores, axis=0))
        print(f"| {lsnr_db} dB | {total.recall:.1%} | {total.false_per_set:.3f} |")


def real(folder):
    """`folder` has images/, masks/ and a targets.csv with the columns image, x and y."""
    first, others = [], []
    for name, targets in pd.read_csv(folder / "targets.csv").groupby("image"):
        found = detect_stack(folder / "images" / f"{name}.png")[["x", "y"]].to_numpy()
        mask = open_sequence(next((folder / "masks").glob(f"{name}[._]*")))[0]
        right = [
            bool(mask[round(y), round(x)] or count_hits((x, y), targets[["x", "y"]]).hits)
            for x, y in found
        ]
        first.append(any(right[:1]))
        others.append(right.count(False))
    print(f"\nThe strongest detection is a labelled target in {sum(first)} of {len(first)} images.")
    print(
        f"Unlabelled detections an image: median {np.median(others):g}, mean {np.mean(others):.1f}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--sirst", type=Path)
    args = parser.parse_args()
    simulated(args.sets)
    if args.sirst:
        real(args.sirst)
