"""The one-pass counts for all thresholds, against thresholding and counting directly."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from dimtrack.metrics.blobs import find_blobs
from dimtrack.metrics.levels import threshold_of, to_levels
from dimtrack.metrics.rules import Scorer
from dimtrack.metrics.threshold_sweep import CANDIDATE_COLUMNS, ThresholdSweep, find_candidates


def test_levels_keep_order_and_give_back_their_thresholds():
    rng = np.random.default_rng(0)
    scores = np.sort(rng.normal(size=999) * 10 ** rng.uniform(-20, 20, 999)).astype(np.float32)
    levels = to_levels(scores)
    assert (np.diff(levels) >= 0).all()
    assert ((threshold_of(levels - 1) < scores) & (scores <= threshold_of(levels))).all()
    assert to_levels(np.array([np.nan, -np.inf, -0.0])).tolist() == [0, 0, to_levels(0.0)[0]]


@pytest.mark.parametrize("seed", range(5))
def test_blobs_are_the_connected_regions_at_every_threshold(seed):
    scores = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(40, 50)), 1)
    blobs = find_blobs(scores, -np.inf)
    for cut in np.quantile(scores, [0.3, 0.7, 0.9, 0.99], method="lower"):
        labels, count = ndimage.label(scores > cut, np.ones((3, 3)))
        peaks = ndimage.maximum_position(scores, labels, range(1, count + 1))
        alive = blobs[(blobs[:, 3] <= cut) & (cut < blobs[:, 2])]
        assert sorted(map(tuple, alive[:, [1, 0]])) == sorted(peaks)


def test_a_binary_mask_gives_its_regions_centroids():
    mask = np.random.default_rng(0).random((30, 30)) < 0.3
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    blobs = find_blobs(mask * 1.0, 0.5)
    centroids = ndimage.center_of_mass(mask, labels, range(1, count + 1))
    np.testing.assert_allclose(sorted(blobs[:, [1, 0]].tolist()), sorted(centroids))


@pytest.mark.parametrize(("rule", "centre_given"), [("label", 0), ("deeppro", 0), ("deeppro", 1)])
def test_pixel_rates_at_every_threshold(rule, centre_given):
    rng = np.random.default_rng(0)
    masks, rows = np.zeros((12, 30, 40), bool), []
    for frame in range(1, 12):
        y, x = rng.integers(1, 29), rng.integers(4, 36)
        masks[frame, y - 1 : y + 2, x - 4 : x + 5] = True
        rows.append((frame, x, y, np.argwhere(masks[frame]), centre_given))
    truth = pd.DataFrame(rows, columns=["frame", "x", "y", "pixels", "centre_given"])
    scores = rng.normal(size=masks.shape) + masks

    centres = np.zeros_like(masks)
    centres[truth["frame"], truth["y"], truth["x"]] = True
    if rule == "label":
        disc = np.hypot(*np.ogrid[-3:4, -3:4]) <= 3
        hit = clear = masks | ndimage.binary_dilation(centres, disc[None])
    else:
        seeds = centres if centre_given else masks
        hit, clear = (ndimage.binary_dilation(seeds, np.ones((1, n, n))) for n in (3, 9))
    for threshold in (-1, 1.5, 2.5, 3, 9):
        scorer, marked = Scorer(truth, masks.shape[1:], rule, threshold), scores > threshold
        for frame, frame_scores in enumerate(scores):
            scorer.add_map(frame, frame_scores)
        both, either = ((join(marked, masks)).sum(axis=(1, 2)) for join in (np.minimum, np.maximum))
        expected = {
            "pd": (marked & hit).any(axis=(1, 2)).sum() / 11,
            "fa": (marked & ~clear).mean(),
            "iou": both.sum() / either.sum(),
            "niou": np.mean(both[1:] / either[1:]),
        }
        actual = scorer.get_counts().compute_scores()
        assert {name: actual[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_best_threshold_has_the_highest_f1_of_all_thresholds(seed):
    generator = np.random.default_rng(seed)
    maps = generator.normal(size=(30, 40, 40))
    maps[:, 20, 20] += generator.uniform(3, 6, 30)
    truth = pd.DataFrame({"frame": range(30), "x": 20.0, "y": 20.0})

    def compute_f1(threshold):
        scorer = Scorer(truth, maps.shape[1:], "centroid", threshold, with_curve=False)
        for frame, scores in enumerate(maps):
            scorer.add_map(frame, scores)
        return scorer.get_counts().compute_scores()["f1"]

    sweeps = [
        ThresholdSweep.from_candidates(
            pd.DataFrame(find_candidates(frame, scores, 1), columns=CANDIDATE_COLUMNS),
            truth[frame : frame + 1],
        )
        for frame, scores in enumerate(maps)
    ]
    best_threshold = ThresholdSweep.concatenate(sweeps).find_best_threshold()
    assert compute_f1(best_threshold) == max(map(compute_f1, maps[:, 20, 20] - 1e-9))
