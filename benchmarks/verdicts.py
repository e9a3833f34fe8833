"""How much of a site's recurring junk a few verdicts and `experiment=labelled` take away.

Usage: python benchmarks/verdicts.py [--junk KIND...] [--judged N]

Each clip of one site has a false mover and two real targets. A few are searched and
judged from the truth, the verifier is adapted to them, and new clips are searched with it.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import dimtrack
from dimtrack.report.tables import markdown
from dimtrack.review.night import Night
from dimtrack.simulate.paths import random_velocity
from dimtrack.simulate.views import draw, texture

SHAPE, NEW_CLIPS = (96, 128, 128), 20
#: Its deviation, its fixed extent, whether it keeps to one road, and the ground's contrast.
JUNK = {
    "soft": (2.2, 0, False, 6),
    "soft_on_sky": (2.2, 0, False, 0),
    "long": (1.0, 4j, False, 6),
    "road": (1.1, 0, True, 6),
}


def clip(kind, seed):
    """Frames, and the (frame, mover) places; the junk is the first."""
    rng, (psf, extent, has_road, contrast) = np.random.default_rng(seed), JUNK[kind]
    ground = texture(np.random.default_rng(0), contrast, (2, 8))[:128, :128]
    frames = rng.normal(100, 1, SHAPE) + ground
    time = np.linspace(-0.5, 0.5, SHAPE[0])
    paths = [
        complex(*rng.uniform(45, 83, 2)) + random_velocity(rng, 50, 80) * time for _ in range(3)
    ]
    if has_road:
        frames[:, 108:113] -= 12
        paths[0] = 64 + 110j + rng.choice([-1, 1]) * rng.uniform(70, 110) * time
    draw(frames, paths[0][:, None], rng.uniform(6, 12), psf, extent)
    for path in paths[1:]:
        draw(frames, path[:, None], rng.uniform(3, 12), rng.uniform(0.8, 1.3))
    return frames.astype(np.float32), np.array(paths).T


def mover_of(points, paths):
    apart = np.median(abs(np.c_[points["x"] + 1j * points["y"]] - paths[points["frame"]]), axis=0)
    return apart.argmin() if apart.min() < 2 else None


def command(*words, folder):
    words = [sys.executable, "-m", "dimtrack", *words]
    return subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True).stdout


def adapted(kind, judged, folder):
    """The model file of a verifier that was taught this junk."""
    for seed in range(judged):
        np.save(folder / f"{kind}{seed}.npy", clip(kind, seed)[0])
    command("detect", *(f"{kind}{n}.npy" for n in range(judged)), "--out", kind, folder=folder)
    for seed, searched in enumerate(Night(folder / kind).recordings):
        for row, track in enumerate(searched.tracks["track"]):
            is_real = mover_of(searched.points.iloc[searched.rows[track]], clip(kind, seed)[1])
            searched.judge(row, "accepted" if is_real else "rejected")
    said = command("train", "experiment=labelled", f"data.path={kind}", folder=folder)
    return next(folder.glob(f"**/{re.findall('runs:/([0-9a-f]+)', said)[-1]}/**/model.pt"))


def rows(kinds, judged, folder):
    for kind in kinds:
        for name, verifier in (("shipped", None), ("adapted", adapted(kind, judged, folder))):
            counts = np.zeros(3, int)
            for seed in range(100, 100 + NEW_CLIPS):
                frames, paths = clip(kind, seed)
                tracks = dimtrack.detect(frames, verifier=verifier).points.groupby("track")
                counts[list({mover_of(points, paths) for _, points in tracks} - {None})] += 1
            found = {
                f"Junk, of {NEW_CLIPS}": counts[0],
                f"Targets, of {2 * NEW_CLIPS}": counts[1:].sum(),
            }
            yield {"Junk": kind, "Verifier": name, **found}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--junk", nargs="+", choices=JUNK, default=list(JUNK))
    parser.add_argument("--judged", type=int, default=4, choices=range(1, 11), help="clips")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(markdown(pd.DataFrame(rows(args.junk, args.judged, Path(folder)))))


if __name__ == "__main__":
    main()
