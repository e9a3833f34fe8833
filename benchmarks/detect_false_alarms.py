"""The mean number of tracks in white noise, against the `false_alarms` that was asked for.

Usage: python benchmarks/detect_false_alarms.py [--clips N] [--search off]
"""

import argparse

import numpy as np
import pandas as pd

import dimtrack
from dimtrack.report.tables import markdown
from dimtrack.simulate import make_clip

SHAPES = [(64, 64, 64), (256, 64, 64), (2048, 32, 32), (512, 128, 128)]
ASKED = (0.05, 1, 5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=20)
    parser.add_argument("--search", default="default")
    args = parser.parse_args()
    rows = {}
    for number, shape in enumerate(SHAPES):
        counts = []
        for seed in range(args.clips):
            frames = make_clip(shape, seed=1000 * number + seed)[:]
            results = (dimtrack.detect(frames, false_alarms=n, search=args.search) for n in ASKED)
            counts.append([len(result.tracks) for result in results])
        rows[" × ".join(map(str, shape))] = np.mean(counts, axis=0)
    table = pd.DataFrame(rows, index=[f"asked for {n}" for n in ASKED]).T
    print(markdown(table.reset_index(names="shape")))


if __name__ == "__main__":
    main()
