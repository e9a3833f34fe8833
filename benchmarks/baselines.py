"""Speed of the 16 comparison methods, in CPU time.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/baselines.py
"""

import time
from functools import partial

import numpy as np
from scipy import ndimage
from timing import best_seconds

from dimtrack.baselines import METHODS, score
from dimtrack.simulate import standin
from dimtrack.studies.paper1.published_sequences import MS_PER_FRAME

FILTERS = ("maxmean", "lcm", "mpcm", "admd", "aagd", "tllcm", "wslcm", "lig")
SOLVERS = ("anlpt", "ntla", "srws", "ipi")
TEMPORAL = ("iclsp", "trlcm", "naf", "kernel")

cpu_seconds = partial(best_seconds, clock=time.process_time)


def clouds(side, frames):
    """8-bit frames of cloud at three scales, with noise and one moving target."""
    rng = np.random.default_rng(0)
    layers = ((40, 40), (12, 6), (4, 0.4))
    sky = sum(w * ndimage.gaussian_filter(rng.normal(size=(side, side)), s) for s, w in layers)
    y, x = np.mgrid[:side, :side] - side // 3
    targets = [60 * np.exp(-((x - 2 * t) ** 2 + y**2) / 3) for t in range(frames)]
    counts = 110 + 25 * (sky - sky.mean()) / sky.std() + rng.normal(targets, 2)
    return np.clip(counts, 0, 255).round().astype(np.uint8)


def spatial():
    small, large = clouds(128, 3), clouds(501, 3)
    yardstick = partial(ndimage.uniform_filter, large[0].astype(float), 9)
    print("| Method | 128 × 128 (ms) | 501 × 501 (ms) | × one 9 × 9 `uniform_filter` |")
    print("|---|---:|---:|---:|")
    for name in FILTERS + SOLVERS:
        which = slice(None) if METHODS[name].takes == "frames" else 0
        first = cpu_seconds(partial(score, name, small[which]), 3)
        second = cpu_seconds(partial(score, name, large[which]), 9 if name in FILTERS else 1)
        label = METHODS[name].label + (", three frames" if which else "")
        ratio = second / cpu_seconds(yardstick, 9)
        print(f"| {label} | {1e3 * first:.2f} | {1e3 * second:.1f} | {ratio:.1f} |", flush=True)


def temporal():
    frames = standin(1)[:]
    profiles = frames[:, :2].reshape(len(frames), -1).T.copy()
    print("\n| Method | Sequence 1, scaled from 256 pixels (ms/frame) | Paper 1 | Times faster |")
    print("|---|---:|---:|---:|")
    for name in TEMPORAL:
        seconds = cpu_seconds(partial(score, name, profiles, window=81))
        ours, paper = 1e3 * seconds * frames[0].size / profiles.size, MS_PER_FRAME[name][0]
        print(f"| {METHODS[name].label} | {ours:.2f} | {paper} | {paper / ours:.0f} |")


if __name__ == "__main__":
    spatial()
    temporal()
