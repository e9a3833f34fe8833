import numpy as np
import pandas as pd
import pytest

from dimtrack.metrics.masks import mask_rates, rates_at
from dimtrack.metrics.tracks import match_tracks
from dimtrack.simulate.targets import Target, truth_table

TRUTH = truth_table([Target(0, 5, 1, 0), Target(0, 30, 1, 0)], (40, 40, 40))


def points(*tracks):
    """Each track is (first frame, last frame, y), moving with the targets."""
    rows = [(n, t, t, y) for n, (first, last, y) in enumerate(tracks) for t in (first, last)]
    return pd.DataFrame(rows, columns=["track", "frame", "x", "y"], dtype=int)


def test_tracks_are_matched_interpolated_and_counted():
    matching = match_tracks(points((0, 39, 18), (0, 29, 6), (30, 39, 5), (0, 9, 30)), TRUTH)
    found, missed = matching.targets.itertuples()
    assert (found.track, found.coverage, found.rms) == (1, 0.75, 1)
    assert (found.pieces, found.followed, found.recovered) == (2, 1, True)
    assert (missed.coverage, missed.recovered) == (0.25, False)
    assert matching.false_tracks == [0]


def test_a_track_that_only_crosses_a_target_is_false():
    crossing = points((0, 39, 5)).assign(y=[0, 25])
    assert match_tracks(crossing, TRUTH).false_tracks == [0]


def test_no_tracks_and_no_targets():
    assert match_tracks(points(), TRUTH).targets.recovered.tolist() == [False, False]
    assert match_tracks(points((0, 9, 5)), TRUTH[:0]).false_tracks == [0]


def test_mask_rates_leave_a_margin_round_the_path():
    truth, mask = TRUTH[TRUTH.target == 0], np.zeros((40, 40), bool)
    mask[5, :10] = mask[8] = mask[9, :2] = True
    assert mask_rates(mask, truth) == pytest.approx((0.25, 2 / (33 * 40)))


def test_a_score_map_is_cut_at_a_given_false_alarm_rate():
    scores = np.random.default_rng(0).normal(size=(40, 40))
    scores[5, :30] = 9
    rates = rates_at(scores, TRUTH[TRUTH.target == 0], 0.01)
    assert rates == pytest.approx((0.75, 13 / (33 * 40)))
