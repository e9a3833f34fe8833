"""Short series, streaks, crowds and curves: how often `detect` finds them, with its defaults.

Usage: python benchmarks/targets.py [--trials N] [--data FOLDER]

trackpy is tried on the crowds with every setting below, and is credited with its best on the very
clips that it is scored on. FOLDER holds night/ and scenes/, which are not in this repository.
"""

import argparse
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import trackpy

import dimtrack
from dimtrack.metrics.points import candidate_pairs, in_every_frame
from dimtrack.report.tables import markdown
from dimtrack.simulate.paths import random_velocity
from dimtrack.simulate.sky import star_field
from dimtrack.simulate.views import draw, path_truth

DIAMETERS, MASSES, RANGES, MEMORIES = (5, 7, 9), (8, 12, 16, 24), (3, 5, 8), (1, 3, 6)
FOLLOWED = 0.8  # of a path


def followed(points, path, within):
    """The share of the path that the best track follows."""
    points = in_every_frame(points, range(len(path)))
    is_near = abs(points["x"] + 1j * points["y"] - path[points["frame"]]) < within
    return (
        is_near.groupby(points["track"]).sum().max() / np.sum(~np.isnan(path)) if len(points) else 0
    )


def short_series(trials):
    for count, peak in ((3, 10), (5, 6), (12, 3)):
        found = others = 0
        for seed, height in product(range(trials), (peak, 0)):
            rng = np.random.default_rng([count, seed, height])
            psf, times = rng.uniform(1, 1.8), np.cumsum(rng.uniform(150, 450, count))
            frames, motion = star_field(
                rng, (count, 256, 256), stars=150, psf=psf, drift=0, shake=4, hot_pixels=80
            )
            way = random_velocity(rng, 12, 40) * (times - times[0]) / np.ptp(times)
            path = motion.carry(complex(*rng.uniform(60, 196, 2)) + way, 0, np.arange(count))
            draw(frames, path[:, None], height, psf)
            result = dimtrack.detect(frames, times=times)
            found += bool(height) and followed(result.points, path, 2) >= FOLLOWED
            others += 0 if height else len(result.tracks)
        yield {"Frames": count, "Peak": peak, "Found": found, "Tracks without it": others}


def streaks(trials):
    cases = (12, 1), (12, 15), (40, 1), (40, 2), (40, 8), (160, 1), (160, 3)
    for clip, (speed, count) in (
        *product([32], cases),
        *product([1], [(12, 1), (40, 1), (160, 1)]),
    ):
        found, errors = 0, []
        for seed in range(trials):
            rng = np.random.default_rng([speed, count, seed])
            frames = star_field(rng, (clip, 512, 512), drift=0, hot_pixels=40).frames
            step, path = random_velocity(rng, speed, speed), np.full(clip, np.nan, complex)
            middle = complex(*rng.uniform(250, 262, 2))
            path[clip // 4 : clip // 4 + count] = middle + step * (
                np.arange(count) - (count - 1) / 2
            )
            draw(frames, path[:, None], 5, rng.uniform(0.8, 1.5), step)
            points = dimtrack.detect(frames).points
            found += points["track"].nunique() == 1 and followed(points, path, 2) == 1
            errors += abs(points["x"] + 1j * points["y"] - path[points["frame"]]).dropna().tolist()
        case = {"Pixels a frame": speed, "Frames": f"{count} of {clip}"}
        yield case | {"Found": found, "Median error, px": f"{np.median(errors):.2f}"}


def trackpy_tracks(frames):
    """For each setting, its points and its CPU time."""
    frames = frames - np.median(frames)
    for diameter in DIAMETERS:
        start = time.process_time()
        spots = trackpy.batch(frames, diameter, minmass=min(MASSES), threshold=0.2, processes=1)
        locating = time.process_time() - start
        for mass, reach, memory in product(MASSES, RANGES, MEMORIES):
            start, kept = time.process_time(), spots[spots["mass"] > mass]
            if kept.empty:
                continue
            try:
                linked = trackpy.link(kept, reach, memory=memory)
            except trackpy.SubnetOversizeException:
                continue
            linked = trackpy.filter_stubs(linked, 5).reset_index(drop=True)
            seconds = locating + time.process_time() - start
            yield (diameter, mass, reach, memory), linked.assign(track=linked["particle"]), seconds


def crowds(trials):
    for step in (1, 2):
        rows = []
        for seed in range(max(trials // 5, 1)):
            rng = np.random.default_rng([step, seed])
            walks = rng.normal(0, step, (100, 25, 2)).cumsum(axis=0)
            paths = (rng.uniform(15, 145, (25, 2)) + walks) @ np.array([1, 1j])
            draw(frames := rng.normal(100, 1, (100, 160, 160)).astype("f4"), paths, 6, 1.3)
            start, truth = time.process_time(), path_truth(paths, frames.shape)
            own = ("", dimtrack.detect(frames).points, time.process_time() - start)
            for setting, points, seconds in (own, *trackpy_tracks(frames)):
                f1 = dimtrack.score_points(points, truth)["f1"]
                rows.append((str(setting), f1, points["track"].nunique(), seconds))
        runs = pd.DataFrame(rows, columns=["setting", "F1", "Tracks", "CPU s"]).groupby("setting")
        means = runs.mean()[runs.size() == runs.size().max()].round(2)
        best = means["F1"].drop("").idxmax()
        for name, setting in (("dimtrack", ""), (f"trackpy {best}", best)):
            yield {"Step, px": step, "Method": name, **means.loc[setting]}


def curves(trials):
    for total in (25, 21, 18):
        shares = []
        for seed in range(trials):
            rng, time = np.random.default_rng([total, seed]), np.arange(400)
            sway = 8 * np.sin(2 * np.pi * (time / rng.uniform(110, 150) + rng.random()))
            along = rng.uniform(70, 90) * (time / 400 - 0.5)
            path = 64 + 64j + random_velocity(rng, 1, 1) * (along + 1j * sway)
            frames = rng.standard_normal((400, 128, 128), np.float32)
            draw(frames, path[:, None], total / np.sqrt(400 * np.pi), 1)
            shares.append(followed(dimtrack.detect(frames).points, path, 3))
        found, half = (np.sum(np.array(shares) >= share) for share in (FOLLOWED, 0.5))
        yield {"Total SNR": total, "Found": found, "Half of it followed": half}


def recordings(folder):
    names = ("night/*.mp4", "night/FF_*.fits", "night/*.gif", "scenes/*.mp4")
    for path in (path for name in names for path in sorted(folder.glob(name))):
        result, labels = dimtrack.detect(path), path.with_suffix(".truth.csv")
        row = {"Recording": path.stem[:22], "Tracks": len(result.tracks)}
        row["In one frame"] = result.tracks["speed"].isna().sum()
        if labels.exists():
            truth = pd.read_csv(labels)
            found = in_every_frame(result.points, range(result.summary["input"]["shape"][0]))
            pairs = candidate_pairs(found, truth)
            hits = pd.crosstab(
                truth["target"].array[pairs.label], found["track"].array[pairs.detection]
            )
            holds = hits.div(truth["target"].value_counts(), axis=0) > 0.5
            row |= {
                "Labelled movers": truth["target"].nunique(),
                "Followed": holds.any(axis=1).sum(),
            }
            row["Tracks with two"] = (holds.sum() > 1).sum()
        yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--data", type=Path)
    tables = {table.__name__: table for table in (short_series, streaks, crowds, curves)}
    parser.add_argument("--only", nargs="*", choices=tables, default=list(tables))
    args = parser.parse_args()
    trackpy.quiet()
    warnings.simplefilter("ignore")
    dimtrack.detect(np.random.default_rng(0).normal(size=(64, 32, 32)))  # loads the kernels
    for name in args.only:
        print(
            f"{name}, of {args.trials}\n{markdown(pd.DataFrame(tables[name](args.trials)))}\n",
            flush=True,
        )
    if args.data:
        print(markdown(pd.DataFrame(recordings(args.data))))


if __name__ == "__main__":
    main()
