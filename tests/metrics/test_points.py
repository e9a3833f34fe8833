import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

from dimtrack import score_points
from dimtrack.metrics.following import count_following
from dimtrack.metrics.points import candidate_pairs, in_every_frame

FRAMES = np.arange(10, 110)
TRUTH = pd.DataFrame({"frame": FRAMES, "target": 0, "x": 2.0 * FRAMES, "y": 30.0})
TRACK = TRUTH.rename(columns={"target": "track"})
PERFECT = {"pd": 1, "precision": 1, "f1": 1, "false_per_frame": 0}


def test_a_true_track_is_perfect_from_its_ends_alone_and_so_are_its_points():
    assert score_points(TRACK.iloc[[-1, 0]], TRUTH) == PERFECT
    assert score_points(TRACK.drop(columns="track"), TRUTH) == PERFECT
    assert score_points(TRACK.drop(columns="track").iloc[[0, -1]], TRUTH)["pd"] == 0.02


@pytest.mark.parametrize("frames", [FRAMES[::-1], 10, 0])
def test_a_track_that_is_reversed_or_squeezed_into_one_frame_finds_next_to_nothing(frames):
    scores = score_points(TRACK.assign(frame=frames), TRUTH)
    assert max(scores["pd"], scores["f1"]) <= 0.02


def test_only_the_labelled_frames_count_and_a_label_is_hit_once():
    longer = pd.DataFrame({"track": 1, "frame": [0, 10**9], "x": [0, 2e9], "y": 33})
    scores = score_points(pd.concat([TRACK, longer]), TRUTH)
    assert scores == {"pd": 1, "precision": 0.5, "f1": 2 / 3, "false_per_frame": 1}


def test_nothing_found_and_nothing_to_find():
    nothing = {"pd": 0, "precision": 0, "f1": 0, "false_per_frame": 0}
    assert score_points(TRACK[:0], TRUTH) == score_points(pd.DataFrame(), TRUTH) == nothing
    scores = score_points(TRACK, TRUTH[:0], range(200))
    assert np.isnan(scores["pd"]) and scores["false_per_frame"] == 0.5


@pytest.mark.parametrize(
    ("extent", "on", "off"),
    [
        ({}, (23, 10), (22.2, 12.2)),
        ({"box_w": [12], "box_h": [2]}, (26, 11), (24, 11.1)),
        ({"box_w": [np.nan], "box_h": [np.nan]}, (20, 13), (20, 13.1)),
        ({"pixels": [np.array([[10, 20], [15, 28]])]}, (28.4, 14.6), (27, 15)),
    ],
)
def test_a_hit_is_within_three_pixels_or_on_the_box_or_mask(extent, on, off):
    truth = pd.DataFrame({"frame": [0], "x": [20], "y": [10], **extent})
    found = [pd.DataFrame({"frame": [0], "x": [x], "y": [y]}) for x, y in (on, off)]
    assert [score_points(points, truth)["pd"] for points in found] == [1, 0]


@pytest.mark.parametrize("seed", range(10))
def test_crowds_get_the_largest_matching(seed):
    rng = np.random.default_rng(seed)
    points, truth = (
        pd.DataFrame(
            {"frame": np.arange(n) % 4, "x": rng.uniform(0, 15, n), "y": rng.uniform(0, 15, n)}
        )
        for n in (50, 40)
    )
    near = np.hypot(*(np.subtract.outer(points[a].values, truth[a].values) for a in "xy")) <= 3
    near &= np.equal.outer(points["frame"].values, truth["frame"].values)
    hits = near[linear_sum_assignment(near, maximize=True)].sum()
    assert score_points(points, truth)["pd"] == hits / 40


def following(points, truth=TRUTH):
    found = in_every_frame(points, range(10, 110))
    return tuple(count_following(found, truth, candidate_pairs(found, truth)).values())


def test_targets_followed_fragments_switches_and_false_tracks():
    second = (FRAMES >= 60).astype(int)
    other = TRUTH.assign(target=1, y=60.0)
    assert following(TRACK) == (1, 1, 0, 0, 0)
    assert following(TRACK[:0]) == (1, 0, 0, 0, 0)
    assert following(TRACK.assign(track=second)) == (1, 0, 0, 1, 0)
    assert following(TRACK.assign(track=second).drop(range(45, 55))) == (1, 0, 1, 1, 0)
    assert following(TRACK.assign(y=np.where(abs(FRAMES - 50) < 3, 40, 30))) == (1, 1, 1, 0, 0)
    assert (
        following(pd.concat([TRACK, TRACK.assign(track=7, y=31), TRACK.assign(track=8, y=0)]))[-1]
        == 2
    )
    swapped = pd.concat([TRACK.assign(track=second), TRACK.assign(track=1 - second, y=60)])
    assert following(swapped, pd.concat([TRUTH, other], ignore_index=True)) == (2, 0, 0, 2, 0)
    assert following(TRACK, TRUTH[:0]) == (0, 0, 0, 0, 1)
