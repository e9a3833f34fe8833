import numpy as np
import pandas as pd
import pytest

from dimtrack import open_sequence
from dimtrack.config import Config
from dimtrack.filters.motion import Motion, corners
from dimtrack.filters.registration import register
from dimtrack.simulate.sky import add_spots, star_field

SHAPE = (24, 96, 128)


def largest_error(found, truth, shape):
    frames = np.arange(shape[0])[:, None]
    return np.abs(
        found.carry(corners(shape), 0, frames) - truth.carry(corners(shape), 0, frames)
    ).max()


@pytest.mark.parametrize(
    "how",
    [
        {"drift": 0.3 - 0.2j},
        {"drift": 0, "rotation": 0.008},
        {"drift": 1j, "rotation": -0.002, "shake": 3},
        {"drift": 0.5, "hot_pixels": 200},
        {"drift": 6},
    ],
)
def test_the_motion_is_recovered(how):
    frames, truth = star_field(np.random.default_rng(0), SHAPE, stars=50, **how)
    assert largest_error(register(frames, Config()), truth, SHAPE) < 0.5


def test_stars_too_faint_for_one_frame_are_followed_in_bins():
    shape = (128, 96, 96)
    frames, truth = star_field(np.random.default_rng(0), shape, stars=40, peaks=(1, 1.5), drift=0.1)
    assert largest_error(register(frames, Config()), truth, shape) < 1


def test_blank_frames_are_bridged_along_their_times():
    frames, truth = star_field(np.random.default_rng(1), SHAPE, stars=50, drift=1)
    frames[0], frames[10], frames[11] = 0, np.nan, 0
    kept = np.r_[0:11, 15:24]
    found = register(frames[kept], Config(), kept)
    np.testing.assert_allclose(found.drift(SHAPE), truth.drift(SHAPE)[kept], atol=0.2)


def test_a_sky_is_followed_behind_a_brighter_foreground():
    rng = np.random.default_rng(2)
    frames, truth = star_field(rng, SHAPE, stars=30, drift=0.7)
    lamps = np.zeros(SHAPE[1:])
    add_spots(lamps, rng.uniform(0, 128, 60) + 1j * rng.uniform(70, 96, 60), 300, 1.0)
    assert largest_error(register(frames + lamps, Config()), truth, SHAPE) < 1


def test_a_still_scene_stays_unregistered_though_a_few_targets_move_together():
    frames, _ = star_field(np.random.default_rng(3), SHAPE, stars=50, drift=0)
    for t, frame in enumerate(frames):
        add_spots(frame, np.array([10 + 10j, 30 + 50j, 20 + 80j, 60 + 30j]) + t, 50, 1.0)
    assert register(frames, Config()) is None


def test_the_real_drifting_field(shared):
    frames = open_sequence(shared / "data/formats/fits_folder")
    labels = pd.read_csv(shared / "data/formats/fits_folder.shifts.csv")
    drift = register(frames, Config()).drift(frames.shape)
    assert np.abs(drift - (labels["dx"] + 1j * labels["dy"])).max() < 0.6


@pytest.mark.parametrize("angle", [0, 0.001, 0.5])
def test_resampling_keeps_a_smooth_image_and_marks_what_is_outside(angle):
    rows, columns = np.indices((40, 50))
    turn, shift = np.exp(1j * angle), 3.3 - 2.6j
    source = turn * (columns + 1j * rows) + shift
    image, motion = (
        (np.sin(columns / 5) + np.cos(rows / 4)).astype("f4"),
        Motion(np.array([1, turn]), np.array([0, shift])),
    )
    out = motion.resample(lambda box: image[box], image.shape, 1, 0, np.s_[0:40, 0:50])
    depth = np.minimum(24.5 - abs(source.real - 24.5), 19.5 - abs(source.imag - 19.5))
    expected = np.sin(source.real / 5) + np.cos(source.imag / 4)
    np.testing.assert_allclose(out[depth > 2], expected[depth > 2], atol=0.03)
    assert np.isnan(out[depth < -0.2]).all()
    assert np.isfinite(out[depth > 0]).all()


@pytest.mark.parametrize(("count", "speed"), [(12, 0.3), (12, 1.0), (40, 0.3)])
def test_a_swarm_of_targets_is_no_scene(count, speed):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        frames = rng.normal(size=(60, 96, 96))
        places = rng.uniform(10, 86, (count, 2)) @ [1, 1j]
        velocities = speed * (rng.normal(0.7, 0.6, (count, 2)) @ [1, 1j])
        for t, frame in enumerate(frames):
            add_spots(frame, places + t * velocities, 20, 1.0)
        assert register(frames, Config()) is None
