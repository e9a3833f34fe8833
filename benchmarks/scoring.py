"""`score_masks` beside pyirstdmetrics, in CPU time: python benchmarks/scoring.py"""

import time
from functools import partial

import numpy as np
import pandas as pd
import py_irstd_metrics as reference
from scipy.special import expit
from timing import best_seconds

import dimtrack

REFERENCES = {
    "centroid": reference.ProbabilityDetectionAndFalseAlarmRate,
    # At as many thresholds as DeepPro's AUC needs.
    "deeppro": partial(reference.ShootingRuleBasedProbabilityDetectionAndFalseAlarmRate, 27),
}


def draw_maps(frame_count, side):
    """Return probabilities and masks with three targets and a few false pixels in each frame."""
    generator = np.random.default_rng(0)
    masks = np.zeros((frame_count, side, side), bool)
    for mask in masks:
        for row, column in generator.integers(side - 3, size=(3, 2)):
            mask[row : row + 3, column : column + 3] = True
    return expit(2 * generator.standard_normal(masks.shape, np.float32) - 8 + 10 * masks), masks


def run_reference(probabilities, masks, rule):
    overlap = {name: reference.IoUHandler(sample_based=name == "niou") for name in ("iou", "niou")}
    for metric in (REFERENCES[rule](), reference.CMMetrics(metric_handlers=overlap)):
        for frame_probabilities, mask in zip(probabilities, masks, strict=True):
            metric.update(frame_probabilities, mask)


def measure_rule(rule, frame_count, side):
    maps = draw_maps(frame_count, side)
    ours, theirs = (
        1000 * best_seconds(partial(score, *maps, rule), clock=time.process_time) / frame_count
        for score in (dimtrack.score_masks, run_reference)
    )
    return {"rule": rule, "side": side, "ms a frame": ours, "speed-up": theirs / ours}


if __name__ == "__main__":
    sizes = (200, 256), (20, 1024)
    rows = [measure_rule(rule, *size) for rule in REFERENCES for size in sizes]
    print(pd.DataFrame(rows).to_markdown(index=False, floatfmt=".3g"))
