"""Tracks and masks on the stand-ins for the paper's sequences 1 to 7.

Usage: python benchmarks/detect_accuracy.py [--seeds N] [--search off] [--model NAME]
"""

import argparse

import pandas as pd

import dimtrack
from dimtrack.metrics.masks import mask_rates
from dimtrack.metrics.tracks import match_tracks
from dimtrack.report.tables import markdown
from dimtrack.simulate import standin

PAPER_FOUND = {1: 88.28, 2: 87.5, 3: 79.69, 4: 97.0, 5: 96.0, 6: 95.0, 7: 91.0}  # ResNet-16


def measure(number, seed, args):
    clip = standin(number, seed)
    result = dimtrack.detect(clip[:], args.model, search=args.search)
    target = match_tracks(result.points, clip.truth).targets.iloc[0]
    rates = mask_rates(result.mask, clip.truth)
    return {
        "sequence": number,
        "tracks": len(result.tracks),
        "RMS, px": target.rms,
        "path followed, %": 100 * target.coverage,
        "pixels missed, %": 100 * (1 - rates.detection),
        "paper missed, %": 100 - PAPER_FOUND[number],
        "false pixels, %": 100 * rates.false_alarm,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--search", default="default")
    parser.add_argument("--model")
    args = parser.parse_args()
    rows = [measure(number, seed, args) for number in PAPER_FOUND for seed in range(args.seeds)]
    table = pd.DataFrame(rows).groupby("sequence").mean()
    print(markdown(table.reset_index()))


if __name__ == "__main__":
    main()
