import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage, signal

import dimtrack
from dimtrack.io import ArraySequence
from dimtrack.metrics.tracks import match_tracks
from dimtrack.simulate import Target, inject, make_clip, random_target, with_total_snr

from ...rates import usually

SHAPE = (128, 64, 64)


def faint(target, shape=SHAPE, total=15):
    return with_total_snr(target, shape, total)


def assert_followed(make, check=lambda track: None, **options):
    """`make` gives a clip for a seed, and `check` gets its best track."""

    def followed(seed):
        clip = make(seed)
        result = dimtrack.detect(clip, **options)
        matching = match_tracks(result.points, clip.truth)
        assert len(result.tracks) == len(clip.targets)
        assert (matching.targets.coverage > 0.85).all() and (matching.targets.rms < 0.7).all()
        check(result.tracks.iloc[0])

    usually(followed)


def clips(shape, *targets):
    return lambda seed: make_clip(shape, targets, seed=seed)


@pytest.mark.parametrize("speed", [0.13, 0.3, 0.5, 0.7, 1.0])
@pytest.mark.parametrize("polarity", ["bright", "dark"])
def test_a_target_that_no_pixel_shows_is_found_in_any_direction(speed, polarity):
    def make(seed):
        rng = np.random.default_rng([seed, round(100 * speed)])
        path = random_target(SHAPE, rng, speed=speed, dark=polarity == "dark")
        return make_clip(SHAPE, [faint(path)], seed=seed)

    def check(track):
        assert (track.speed, track.polarity) == (pytest.approx(speed, rel=0.1), polarity)

    assert_followed(make, check)


def test_off_skips_the_search_and_the_summary_says_what_was_searched(cli):
    cli("simulate", "a.tif", "--shape", 512, 48, 48, "--snr", -11, "--psf", 0.7)
    summaries = {}
    for search in ("off", "deep"):
        assert cli("detect", "a.tif", "--out", search, "--search", search).code == 0
        summaries[search] = json.loads(Path(search, "summary.json").read_text())
    assert summaries["deep"]["tracks"] == 1
    assert "search" not in summaries["off"]["notes"]
    searched = summaries["deep"]["notes"]["search"]
    assert searched["speeds"] == [1 / 64, 2]
    assert max(level["longest_path_px"] for level in searched["levels"]) == 48


def test_brightness_and_width_are_measured():
    target = faint(Target(5, 8, 0.4, 0.35, psf=1.0), total=22)

    def check(track):
        assert track.brightness == pytest.approx(20 * target.peak, rel=0.2)
        assert track.width == pytest.approx(1, abs=0.2)

    assert_followed(clips(SHAPE, target), check)


def test_a_path_may_start_and_end_anywhere():
    shape = (256, 64, 64)
    target = faint(Target(50, 15, -0.5, 0.45, first_frame=100, last_frame=163), shape, 17)

    def check(track):
        assert (track.first_frame, track.last_frame) == pytest.approx((100, 163), abs=9)

    assert_followed(clips(shape, target), check)


def test_a_gentle_curve_is_one_track():
    shape = (256, 96, 96)
    assert_followed(clips(shape, faint(Target(3, 20, 0.38, 0, turn=0.003), shape, 22)))


@pytest.mark.parametrize(("snr_db", "psf"), [(-2, 0.5), (12, 1.0), (30, 1.5)])
def test_a_bright_target_neither_has_ghosts_nor_hides_a_faint_one(snr_db, psf):
    crossing = [Target(4, 6, 0.44, 0.4, snr_db, psf), faint(Target(60, 10, -0.44, 0.34), total=16)]
    assert_followed(clips(SHAPE, *crossing))


def test_a_path_across_windows_is_one_track():
    shape = (800, 24, 160)
    target = faint(Target(2, 6, 0.7, 0.05, first_frame=340, last_frame=560), shape, 24)
    assert_followed(clips(shape, target), speed_range=(0.6, 0.9))


def test_dropped_frames_do_not_bend_a_path():
    times = np.delete(np.arange(140.0), np.s_[60:72])
    target = faint(Target(3, 5, 0.4, 0.38), total=17)
    assert_followed(lambda k: inject(ArraySequence(make_clip(SHAPE, seed=k)[:], times), [target]))


@pytest.mark.parametrize("kind", ["correlated", "heavy"])
def test_false_alarms_hold_on_noise_that_is_not_white(kind):
    def false_tracks(seed):
        rng = np.random.default_rng(seed)
        frames = rng.standard_normal((64, 40, 40))
        if kind == "correlated":
            frames = signal.lfilter(
                [1], [1, -0.7], ndimage.gaussian_filter(frames, (0, 1, 1)), axis=0
            )
        else:
            frames = 0.2 * frames + rng.standard_normal(frames.shape) * (
                rng.random(frames.shape) < 0.05
            )
        return len(dimtrack.detect(frames, false_alarms=1).tracks)

    assert np.mean([false_tracks(seed) for seed in range(20)]) <= 2
