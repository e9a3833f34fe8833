"""Targets of every speed, size and habit come out as one track each."""

import numpy as np
import pytest

from dimtrack import detect
from dimtrack.io import ArraySequence
from dimtrack.metrics.tracks import match_tracks
from dimtrack.simulate import Target, make_clip

from ..rates import usually

SHAPE = (256, 64, 64)

CASES = {
    "slowest": ((2048, 32, 32), [Target(10, 10, 0.004, 0.003, 0)]),
    "slow and bright": ((1024, 32, 32), [Target(5, 8, 0.015, 0.01, 30, psf=1.2)]),
    "creeping": ((128, 32, 32), [Target(14, 14, 0.03, 0.02, 12, psf=1)]),
    "a pixel a frame": (SHAPE, [Target(0, 5, 0.8, 0.6, 6, psf=1, first_frame=100)]),
    "five pixels a frame": (SHAPE, [Target(63, 60, -4, -3, 12, first_frame=58)]),
    "fastest": ((32, 64, 192), [Target(0, 5, 19.5, 4, 15, psf=1, first_frame=9)]),
    "narrowest": (SHAPE, [Target(3, 20, 0.2, 0.05, 15, psf=0.25)]),
    "wide": (SHAPE, [Target(8, 10, 0.18, 0.15, -6, psf=2.5)]),
    "wide and bright": (SHAPE, [Target(8, 10, 0.18, 0.15, 30, psf=2.5)]),
    "wide, bright and slow": (SHAPE, [Target(20, 25, 0.06, 0.04, 35, psf=2.5)]),
    "wide, bright and turning": (SHAPE, [Target(3, 10, 0.25, 0, 35, psf=2.5, turn=0.004)]),
    "widest": ((256, 96, 96), [Target(10, 15, 0.3, 0.25, 10, psf=6)]),
    "very bright": (SHAPE, [Target(3, 20, 0.2, 0.1, 50, psf=1)]),
    "very bright and fast": (SHAPE, [Target(3, 20, 2, 1, 50, psf=1, first_frame=80)]),
    "saturated": (SHAPE, [Target(3, 20, 0.2, 0.1, 90, psf=1.5)]),
    "dark": (SHAPE, [Target(60, 20, -0.2, 0.1, 3, psf=1, dark=True)]),
    "sixteen frames": ((16, 48, 48), [Target(5, 5, 1.5, 1, 10, psf=1)]),
    "sixteen frames and slow": ((16, 48, 48), [Target(15, 15, 0.5, 0.3, 25, psf=1)]),
    "along the border": (SHAPE, [Target(2, 0, 0.23, 0, 5, psf=1)]),
    "in the last frames": ((263, 64, 64), [Target(10, 30, 2, 1, 12, psf=1, first_frame=255)]),
    "in the first frames": (SHAPE, [Target(10, 30, 2, 1, 12, psf=1, last_frame=7)]),
    "across seams": ((700, 64, 64), [Target(0, 30, 0.15, 0.02, 3, first_frame=200)]),
    "a whole circle": (SHAPE, [Target(32, 12, 0.5, 0, 8, psf=1, turn=0.025)]),
    "a tight curve": (SHAPE, [Target(32, 12, 2, 0, 12, psf=1, turn=0.1, last_frame=55)]),
    "crossing": (SHAPE, [Target(5, 5, 0.2, 0.2, 5), Target(5, 56, 0.2, -0.2, 5)]),
    "crossing narrowly": (SHAPE, [Target(5, 22, 0.2, 0.07, 8), Target(5, 40, 0.2, -0.07, 8)]),
    "head on": (SHAPE, [Target(5, 30, 0.2, 0, 8), Target(56, 30, -0.2, 0, 8)]),
    "faint across bright": (SHAPE, [Target(5, 5, 0.2, 0.2, 40, 1), Target(5, 56, 0.2, -0.2, 3, 1)]),
    "side by side": (SHAPE, [Target(5, 20, 0.2, 0.1, 8), Target(5, 26, 0.2, 0.1, 8)]),
    "one after another": (
        SHAPE,
        [Target(0, 20, 1, 0.2, 12, first_frame=20), Target(0, 20, 1, 0.2, 12, first_frame=120)],
    ),
    "one ends as another starts": (
        SHAPE,
        [Target(2, 10, 6, 0, 15, 1, 50, 58), Target(55, 50, -6, 0, 15, 1, 64, 72)],
    ),
    "one starts before another ends": (
        (400, 120, 240),
        [Target(214, 110, -1.33, -0.27, 15, 1.1, 58, 184), Target(77, 67, 0.24, 0, 15, 1.1, 144)],
    ),
    "many": (
        (256, 96, 96),
        [
            Target(8 + 7 * k, 5 + 80 * (k % 2), 0.1 - 0.02 * k, 0.3 - 0.6 * (k % 2), 8)
            for k in range(12)
        ],
    ),
}


def assert_one_track_each(result, truth, rms=1.0):
    matching = match_tracks(result.points, truth)
    assert len(result.tracks) == len(matching.targets)
    assert matching.targets.coverage.min() > 0.85
    assert matching.targets.rms.max() < rms


@pytest.mark.parametrize("name", CASES)
def test_each_target_is_one_track(name):
    def check(seed):
        clip = make_clip(*CASES[name], seed=seed)
        assert_one_track_each(detect(clip), clip.truth, rms=1.5 if name == "widest" else 1)

    usually(check)


def in_legs(legs, shape=SHAPE, seed=1):
    """One target made of several, and its truth."""
    clip = make_clip(shape, legs, seed=seed)
    return clip, clip.truth.assign(target=0)


def flashing(speed, period, lit, frames, snr_db=15):
    whole = Target(2, 10, speed, 0.4 * speed, snr_db, psf=1)
    return [
        Target(*map(float, whole.position(t)), whole.vx, whole.vy, snr_db, 1, t, t + lit - 1)
        for t in range(0, frames, period)
    ]


LEGS = {
    "right angle": [Target(5, 10, 0.4, 0, 8, 1, 0, 120), Target(53, 10.4, 0, 0.4, 8, 1, 121)],
    "fast right angle": [Target(5, 10, 3, 0, 15, 1, 0, 16), Target(53, 13, 0, 3, 15, 1, 17)],
    "there and back": [Target(5, 10, 0.4, 0.1, 8, 1, 0, 120), Target(53, 22, -0.3, 0.1, 8, 1, 121)],
    "a stop": [
        Target(5, 10, 0.3, 0, 10, 1, 0, 90),
        Target(32, 10, 0, 0, 10, 1, 91, 150),
        Target(32, 10, 0.1, 0.3, 10, 1, 151),
    ],
    "hovers to the end": [Target(5, 10, 0.3, 0.1, 10, 1, 0, 120), Target(41, 22, 0, 0, 10, 1, 121)],
    "hovers at first": [Target(9, 9, 0, 0, 10, 1, 0, 129), Target(9, 9, 0.3, 0.2, 10, 1, 130)],
    "hidden a while": [Target(5, 10, 0.2, 0.1, 8, 1, 0, 90), Target(37, 26, 0.2, 0.1, 8, 1, 160)],
    "strobe": flashing(0.2, 10, 1, 256),
    "fast strobe": flashing(1.2, 6, 1, 50),
    "beacon": flashing(0.2, 40, 12, 256),
    "fast beacon": flashing(1, 12, 3, 60),
}


@pytest.mark.parametrize("name", LEGS)
def test_a_target_that_turns_stops_or_flashes_is_one_track(name):
    def check(seed):
        clip, truth = in_legs(LEGS[name], seed=seed)
        assert_one_track_each(detect(clip), truth)

    usually(check)


def with_frames_dropped(targets, keep, seed):
    clip = make_clip((len(keep), 64, 64), targets, seed=seed)
    truth = clip.truth[keep[clip.truth.frame]]
    truth = truth.assign(frame=np.cumsum(keep)[truth.frame] - 1)
    return ArraySequence(clip[:][keep], times=np.flatnonzero(keep) / 25), truth


def test_dropped_frames_and_gaps_neither_bend_nor_split_a_track():
    keep = np.random.default_rng(0).random(500) > 0.2
    keep[150:330] = False

    def check(seed):
        frames, truth = with_frames_dropped([Target(3, 5, 0.11, 0.08, 6, psf=1)], keep, seed)
        result = detect(frames)
        assert_one_track_each(result, truth, rms=0.4)
        assert result.tracks.speed[0] == pytest.approx(np.hypot(0.11, 0.08), rel=0.03)

    usually(check)


@pytest.mark.parametrize("velocity", [(0.3, 0), (-0.1, 0.3)])
def test_a_pause_does_not_join_two_targets_that_meet_only_in_frame_numbers(velocity):
    keep = np.ones(500, bool)
    keep[100:400] = False
    targets = [Target(3, 20, 0.3, 0, 8, 1, 0, 99), Target(33, 20, *velocity, 8, 1, 400)]

    def check(seed):
        frames, truth = with_frames_dropped(targets, keep, seed)
        assert_one_track_each(detect(frames), truth)

    usually(check)


def test_a_track_carries_its_velocity_and_sign():
    target = Target(60, 10, -0.2, 0.15, 12, psf=1.2, dark=True)
    track = detect(make_clip(SHAPE, [target])).tracks.iloc[0]
    assert track.polarity == "dark" and track.brightness < 0
    assert (track.vx, track.vy, track.speed) == pytest.approx((-0.2, 0.15, 0.25), abs=0.01)


def test_points_in_a_gap_are_marked_as_interpolated():
    result = detect(in_legs(LEGS["hidden a while"])[0])
    hidden = result.points[result.points.frame.between(105, 145)]
    assert len(hidden) and not hidden.measured.any() and hidden.brightness.isna().all()


def test_the_speed_range_and_the_ignore_mask_leave_targets_out():
    clip = make_clip(SHAPE, [Target(3, 10, 0.2, 0, 10), Target(0, 50, 2, 0, 15, first_frame=90)])[:]
    assert detect(clip, speed_range=(1, 5)).tracks.y0.round().tolist() == [50]
    ignore = np.zeros(SHAPE[1:], bool)
    ignore[40:] = True
    result = detect(clip, ignore=ignore)
    assert result.tracks.y0.round().tolist() == [10]
    assert not result.mask[40:].any()
