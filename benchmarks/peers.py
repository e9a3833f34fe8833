"""The faintest target that dimtrack, trackpy, SEP and a plain matched filter find, and their times.

Usage: python benchmarks/peers.py

The three peers look for spots frame by frame, so they get the clip averaged in time, less its
median image, and trackpy links what they find. Each is tried with every binning and threshold
below. A setting counts if it makes at most one false track in ten empty clips, which is also what
dimtrack is asked for, and the peer is credited with its best setting on the very clips it is
scored on.
"""

import time
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
import sep
import trackpy
from scipy import ndimage

import dimtrack
from dimtrack.evaluation.recovery_curve import RecoveryCurve
from dimtrack.metrics.tracks import match_tracks
from dimtrack.report.tables import markdown
from dimtrack.simulate import make_clip, random_target

SHAPE = (5120, 64, 64)  # sequence 1's speed and spot, over half its path
SNRS_DB = np.arange(-24, -8)
TARGETS, EMPTY_CLIPS, FALSE_TRACKS = 4, 10, 1
BINNINGS = (64, 128, 256)
SPOTS_PER_FRAME = (3, 6, 12, 24)  # thresholds, as the count of spots that noise takes past them
SPEED = 0.012
KERNEL = np.outer(*[[0.35, 1, 0.35]] * 2)


def trackpy_spots(frames):
    tables = [
        trackpy.locate(frame, 3, noise_size=0.65, smoothing_size=15, threshold=0)
        for frame in frames
    ]
    return [table[["x", "y", "signal"]].to_numpy() for table in tables]


def sep_spots(frames):
    """SEP scales the kernel to a sum of 1, so 0.9 is about two deviations."""
    tables = [sep.extract(f, 0.9, minarea=1, filter_kernel=KERNEL, clean=False) for f in frames]
    return [np.column_stack([table["x"], table["y"], table["cpeak"]]) for table in tables]


def matched_spots(frames):
    filtered = ndimage.convolve(frames, KERNEL[None], mode="constant")
    peaks = (filtered == ndimage.maximum_filter(filtered, (1, 3, 3))) & (filtered > 2)
    return [
        np.column_stack([*np.nonzero(at)[::-1], scores[at]])
        for at, scores in zip(peaks, filtered, strict=True)
    ]


PEERS = {"trackpy": trackpy_spots, "SEP": sep_spots, "matched filter": matched_spots}


def binned(frames, binning):
    sums = frames.reshape(-1, binning, *frames.shape[1:]).sum(axis=1, dtype=np.float32)
    sums -= np.median(sums, axis=0)
    return sums / sums.std()


def spot_table(per_frame):
    rows = [np.column_stack([np.full(len(spots), n), spots]) for n, spots in enumerate(per_frame)]
    return pd.DataFrame(np.concatenate(rows), columns=["frame", "x", "y", "score"])


def linked(spots, threshold, binning):
    """Tracks with a spot in a third of the frames, as points in the clip's own frames."""
    spots = spots[spots["score"] > threshold].astype({"frame": int})
    tracks = trackpy.link(spots, 1.5 + 1.5 * SPEED * binning, memory=2)
    tracks = trackpy.filter_stubs(tracks, SHAPE[0] // binning // 3).reset_index(drop=True)
    return tracks.assign(frame=(tracks["frame"] + 0.5) * binning - 0.5, track=tracks["particle"])


def timed(function, *args, **options):
    start = time.process_time()
    return function(*args, **options), time.process_time() - start


def searches(frames, thresholds):
    """Each method and setting, with its points and CPU time. The first clip sets `thresholds`."""
    for search in ("default", "off"):
        result, seconds = timed(
            dimtrack.detect, frames, false_alarms=FALSE_TRACKS / EMPTY_CLIPS, search=search
        )
        yield (f"dimtrack, search {search}", "none"), result.points, seconds
    for binning in BINNINGS:
        prepared, preparing = timed(binned, frames, binning)
        for name, find in PEERS.items():
            found, finding = timed(find, prepared)
            spots = spot_table(found)
            for count in SPOTS_PER_FRAME:
                key = name, f"{binning} frames averaged, {count} noise spots in each"
                thresholds.setdefault(key, spots["score"].nlargest(count * len(prepared)).min())
                points, linking = timed(linked, spots, thresholds[key], binning)
                yield key, points, preparing + finding + linking


def clips():
    rng = np.random.default_rng(0)
    for seed in range(EMPTY_CLIPS):
        yield make_clip(SHAPE, seed=seed)
    for seed, snrs in enumerate(rng.permutation(np.repeat(SNRS_DB, TARGETS)).reshape(-1, TARGETS)):
        targets = [random_target(SHAPE, rng, float(snr)) for snr in snrs]
        yield make_clip(SHAPE, targets, seed=EMPTY_CLIPS + seed)


def main():
    trackpy.quiet()
    warnings.filterwarnings("ignore", module="trackpy")
    thresholds, false, times = {}, defaultdict(int), defaultdict(list)
    curves = defaultdict(lambda: RecoveryCurve(SNRS_DB.mean()))
    for clip in clips():
        for key, points, seconds in searches(clip[:], thresholds):
            matching = match_tracks(points, clip.truth)
            false[key] += 0 if clip.targets else len(matching.false_tracks)
            times[key].append(seconds)
            for target, recovered in zip(clip.targets, matching.targets["recovered"], strict=True):
                curves[key].add(target.snr_db, recovered)
    table = pd.DataFrame(
        {
            "method": key[0],
            "setting": key[1],
            "50% limit, dB": round(curve.limit(0.5).snr_db, 1),
            "its 90% interval": "{1:.1f} to {2:.1f}".format(*curve.limit(0.5)),
            f"false tracks in {EMPTY_CLIPS} clips": false[key],
            "CPU-seconds": round(float(np.median(times[key])), 2),
        }
        for key, curve in curves.items()
        if false[key] <= FALSE_TRACKS or key[0] not in PEERS
    )
    print(markdown(table.sort_values("50% limit, dB").drop_duplicates("method")))


if __name__ == "__main__":
    main()
