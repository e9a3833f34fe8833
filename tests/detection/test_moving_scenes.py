"""Whatever the camera and the scene do, what moves against the scene is a track."""

import json

import numpy as np
import pandas as pd
import pytest

import dimtrack
from dimtrack.metrics.tracks import match_tracks
from dimtrack.simulate import family_clip
from dimtrack.simulate.sky import add_spots, star_field
from dimtrack.simulate.views import draw, texture

from ..rates import usually

SHAPE = (100, 80, 96)
TIME = np.arange(SHAPE[0])
CROSSING, STILL = 8 + 8j + (0.5 + 0.6j) * TIME, np.full(len(TIME), 70.3 + 20.6j)


def night(paths, seed, **sky):
    frames, motion = star_field(np.random.default_rng(seed), SHAPE, stars=30, hot_pixels=10, **sky)
    paths = paths(motion) if callable(paths) else paths
    for path in paths:
        for frame, place in zip(frames, path, strict=True):
            add_spots(frame, place, 6, 1.2)
    truth = [
        pd.DataFrame({"frame": TIME, "target": i, "x": path.real, "y": path.imag})
        for i, path in enumerate(paths)
    ]
    return frames, pd.concat(truth)


def assert_only_the_truth(points, truth):
    match = match_tracks(points, truth)
    assert points["track"].nunique() == truth["target"].nunique()
    assert (match.targets["coverage"] > 0.9).all()
    assert (match.targets["rms"] < 0.8).all()


def test_two_satellites_and_no_stars_or_hot_pixels(cli, tmp_path):
    def check(seed):
        frames, truth = night([CROSSING, STILL], seed, drift=0.3, rotation=0.0005, twinkle=0.1)
        frames[40], frames[61] = 0, frames[60]
        np.save(tmp_path / "night.npy", frames)
        assert cli("detect", "night.npy", "--out", "out", "--overwrite").code == 0
        assert_only_the_truth(pd.read_csv(tmp_path / "out/points.csv"), truth)
        tracks = pd.read_csv(tmp_path / "out/tracks.csv")
        assert tracks.speed[tracks.source == "still"].tolist() == pytest.approx([0], abs=0.01)
        notes = json.loads((tmp_path / "out/summary.json").read_text())["notes"]
        assert notes["sky"]["drift_x"] == pytest.approx(29.7, abs=0.2)
        assert notes["skipped_frames"] == 2

    usually(check)


SKIES = {
    "shaken": (lambda sky: [sky.carry(CROSSING, 0, TIME)], {"drift": 0.1, "shake": 2}),
    "a long pan": ([CROSSING, STILL], {"drift": -2}),
    "still": ([CROSSING], {"drift": 0}),
}


@pytest.mark.parametrize("name", SKIES)
def test_tracks_are_where_the_sensor_saw_them(name):
    def check(seed):
        frames, truth = night(SKIES[name][0], seed, **SKIES[name][1])
        result = dimtrack.detect(frames)
        assert ("sky" in result.summary["notes"]) == (name != "still")
        assert_only_the_truth(result.points, truth)
        track = result.tracks.iloc[0]
        assert track.vx == pytest.approx(
            (track.x1 - track.x0) / (track.last_frame - track.first_frame)
        )

    usually(check)


@pytest.mark.parametrize("travel", [9, 25])
def test_a_slow_asteroid_is_found_however_bright(travel):
    found, count = [], 30
    for seed, peak in enumerate(np.geomspace(4, 300, 8)):
        rng = np.random.default_rng(seed)
        frames, sky = star_field(
            rng, (count, 128, 128), stars=60, drift=0.3j, shake=3, hot_pixels=20
        )
        among_stars = 60 + 55j + travel * np.exp(1j * seed) * np.linspace(0, 1, count)
        path = sky.carry(among_stars, 0, np.arange(count))
        draw(frames, path[:, None], peak, 1.2)
        points = dimtrack.detect(frames).points.query("track == 0")
        found.append(
            (np.abs(points.x + 1j * points.y - path[points.frame]) < 1).sum() > 0.8 * count
        )
    assert sum(found) >= 7


@pytest.mark.parametrize("family", ["zoom", "parallax", "cloud", "followed"])
def test_a_target_and_at_most_one_other_track(family):
    def check(seed):
        clip = family_clip(family, seed)
        result = dimtrack.detect(clip.frames)
        assert match_tracks(result.points, clip.truth).targets.coverage[0] > 0.8
        assert len(result.tracks) <= 2

    usually(check, 4, 3)


def test_a_meridian_flip_is_one_scene_for_detect_and_for_the_stack():
    def check(seed):
        frames, _ = night([CROSSING], seed, drift=0)
        stars = dimtrack.detect_stack(frames)
        frames[50:] = frames[50:, ::-1, ::-1]
        flipped = np.where(TIME < 50, CROSSING, 95 + 79j - CROSSING)
        truth = pd.DataFrame({"frame": TIME, "target": 0, "x": flipped.real, "y": flipped.imag})
        assert_only_the_truth(dimtrack.detect(frames).points, truth)
        assert abs(len(dimtrack.detect_stack(frames)) - len(stars)) <= 3

    usually(check)


def test_a_formation_over_a_still_scene_is_not_the_scene():
    starts = 10 + 10j + np.array([0, 14, 28, 7 + 14j, 21 + 14j, 35 + 14j, 28j, 14 + 28j, 28 + 28j])
    paths = starts + (0.4 + 0.3j) * TIME[:, None]

    def check(seed):
        rng = np.random.default_rng(seed)
        frames = rng.normal(100, 1, SHAPE) + texture(rng, 8, (1.5, 4))[:80, :96]
        draw(frames, paths, 30, 1.1)
        result = dimtrack.detect(frames)
        assert "sky" not in result.summary["notes"] and len(result.tracks) == len(starts)

    usually(check)


def test_the_sensors_flaws_stay_out_of_tracks_and_of_the_stack():
    def check(seed):
        rng = np.random.default_rng(seed)
        frames, _ = star_field(rng, (60, 96, 96), stars=30, peaks=(8, 100), drift=0.2, shake=2)
        stars = dimtrack.detect_stack(frames)
        flaws = rng.normal(0, 1.5, (96, 96))
        flaws[rng.integers(96, size=60), rng.integers(96, size=60)] += 2 * 200 ** rng.random(60)
        flaws[:, 40] += 15
        assert dimtrack.detect(frames + flaws).tracks.empty
        assert len(dimtrack.detect_stack(frames + flaws)) <= len(stars) + 1

    usually(check, 4, 3)


def test_a_real_asteroid_comes_first(shared):
    result = dimtrack.detect(shared / "data/night/asteroid_2713")
    truth = pd.read_csv(shared / "data/night/asteroid_2713.truth.csv")
    followed = match_tracks(result.points, truth).targets.iloc[0]
    assert followed["track"] == 0 and followed["coverage"] > 0.9 and len(result.tracks) <= 3


def test_a_real_drifting_field_has_no_tracks(shared):
    result = dimtrack.detect(shared / "data/formats/fits_folder")
    assert (len(result.tracks), "sky" in result.summary["notes"]) == (0, True)


def test_a_real_panning_camera_follows_its_aircraft(shared):
    result = dimtrack.detect(shared / "data/targets/ir_clouds_30_frames.npz")
    truth = pd.read_csv(shared / "data/targets/ir_clouds_30_frames.truth.csv")
    followed = match_tracks(result.points, truth).targets.iloc[0]
    assert (followed["track"], followed["coverage"] > 0.8, len(result.tracks) <= 3) == (
        0,
        True,
        True,
    )


def test_stars_behind_a_wide_lens_are_no_tracks():
    def check(seed):
        rng = np.random.default_rng(seed)
        frames = rng.normal(100, 1, (300, 160, 240)).astype(np.float32)
        stars, peaks = (
            rng.uniform((-80, -20), (260, 180), (150, 2)) @ [1, 1j],
            rng.uniform(10, 60, 150),
        )
        for time, frame in enumerate(frames):
            ideal = stars + 0.2 * time - (120 + 80j)
            add_spots(frame, 120 + 80j + ideal * (1 + 0.12 * abs(ideal / 120) ** 2), peaks, 1.2)
            add_spots(frame, 20 + 30j + (0.3 + 0.3j) * time, 6, 1.2)
        tracks = dimtrack.detect(frames).tracks
        assert np.isclose(tracks.vy, 0.3, atol=0.02).any() and len(tracks) <= 3

    usually(check)
