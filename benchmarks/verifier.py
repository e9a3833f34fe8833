"""What the verifier buys on labelled clips that it has not seen, and its speed on whole frames.

Usage: python benchmarks/verifier.py FOLDER... [--verifier NAME]

Without it, `detect` gets the cut on `score` or on `probability` that is best for these very clips.
"""

import argparse
import time

import numpy as np
import pandas as pd

import dimtrack
from dimtrack.api.models import clip_model
from dimtrack.config import Config
from dimtrack.detection.maps import target_maps
from dimtrack.io import ArraySequence
from dimtrack.metrics.points import candidate_pairs, in_every_frame, is_hit, labelled_frames, rates
from dimtrack.nets.trained import one_thread
from dimtrack.report.tables import markdown
from dimtrack.simulate.views import texture, view
from dimtrack.training.clips.evaluation import unseen_clips

RUNS = [("none", 0.05), ("none", 1.0), (None, 0.05)]  # verifier and false alarms


def scored_tracks(clip, verifier, false_alarms):
    """Each track, with its detections in the labelled frames and the labels that it hits."""
    result = dimtrack.detect(clip.frames, verifier=verifier, false_alarms=false_alarms)
    rows = []
    for track in result.tracks.itertuples():
        points = result.points[result.points["track"] == track.track]
        found = in_every_frame(points, labelled_frames(clip.truth))
        pairs = candidate_pairs(found, clip.truth)
        labels = {(clip, row) for row in pairs.label[is_hit(pairs, len(found))[pairs.detection]]}
        rows.append((track.score, track.probability, len(found), labels))
    return rows


def pooled(tracks, labels):
    hits = len(set().union(*tracks["hits"]))
    found = rates(hits, labels, tracks["detections"].sum(), 1)
    return {name: float(found[name]) for name in ("pd", "precision", "f1")}


def best_cut(tracks, labels):
    cuts = (tracks[tracks[key] >= cut] for key in ("score", "probability") for cut in tracks[key])
    return max((pooled(kept, labels) for kept in cuts), key=lambda scores: scores["f1"])


def accuracy(folders, model):
    clips = [clip for folder in folders for clip in unseen_clips(model, folder)]
    labels, rows = sum(len(clip.truth) for clip in clips), [[] for _ in RUNS]
    for clip in clips:
        for own, (verifier, false_alarms) in zip(rows, RUNS, strict=True):
            own += scored_tracks(clip, verifier or model, false_alarms)
    columns = ["score", "probability", "detections", "hits"]
    plain, lenient, verified = (pd.DataFrame(own, columns=columns) for own in rows)
    best = max((best_cut(one, labels) for one in (plain, lenient)), key=lambda s: s["f1"])
    table = {
        "none": pooled(plain, labels),
        "none, at its best cut": best,
        model.name: pooled(verified, labels),
        f"{model.name}, at its best cut": best_cut(verified, labels),
    }
    print(f"{len(clips)} clips, {labels} labels\n")
    print(pd.DataFrame(table).T.to_markdown(floatfmt=".4f"), end="\n\n")
    seen = verified[verified["detections"] > 0]
    is_true = seen["hits"].map(len) > seen["detections"] / 2
    bands = is_true.groupby(pd.cut(seen["probability"], [0, 0.8, 0.9, 0.97, 1]), observed=False)
    print(markdown(bands.agg(tracks="size", labelled="sum").rename(str).reset_index()), end="\n\n")


def speed(model):
    rng, shape = np.random.default_rng(0), (100, 256, 256)
    for name, pan in (("still", 0), ("panning", 0.7 + 0.3j)):
        frames = view(texture(rng, 10, (1.5, 4, 12)), shape, pan * np.arange(shape[0]))
        frames += rng.standard_normal(shape, np.float32)
        for _ in range(2):
            start = time.process_time()
            with one_thread():
                target_maps(ArraySequence(frames), model, Config())
        print(
            f"256 × 256, {name}: {shape[0] / (time.process_time() - start):.0f} frames a CPU-second"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*")
    parser.add_argument("--verifier", default="clipnet")
    args = parser.parse_args()
    if args.folders:
        accuracy(args.folders, clip_model(args.verifier))
    speed(clip_model(args.verifier))
