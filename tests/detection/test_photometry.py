"""Flux, saturation and magnitudes, against what was put in."""

import numpy as np
import pytest

from dimtrack import detect
from dimtrack.simulate.sky import add_spots, star_field
from dimtrack.simulate.views import draw


def passing(seed, peak, psf, speed=0.7, count=64, trail=0, noise=3):
    rng = np.random.default_rng(seed)
    step = speed * np.exp(2j * np.pi * rng.random())
    path = 48 + 48j + rng.random() + step * (np.arange(count) - count / 2)
    light = np.zeros((count, 96, 96), np.float32)
    draw(light, path[:, None], peak * noise, psf, trail * step)
    return light + rng.normal(500, noise, light.shape), light


@pytest.mark.parametrize(
    "options",
    [
        {"peak": 4, "psf": 1.2},
        {"peak": 100, "psf": 1.2},
        {"peak": -8, "psf": 0.7},
        {"peak": 4, "psf": 2.5, "speed": 2, "count": 32},
        {"peak": 8, "psf": 1.2, "speed": 4, "count": 18, "trail": 1},
    ],
    ids=str,
)
def test_flux_is_unbiased_near_the_limit_and_has_honest_errors(options):
    pulls, misses, ratios = [], [], []
    for seed in range(8):
        frames, light = passing(seed, **options)
        points = detect(frames).points.query("track == 0 and measured")
        flux, each = light.sum(axis=(1, 2)).mean(), len(frames) / len(points)
        limit = 3 * abs(flux) / np.sqrt(np.square(light).sum(axis=(1, 2)).mean() * each)
        pulls += ((points.flux - flux) / points.flux_error).tolist()
        misses += ((points.flux - flux) / limit).tolist()
        ratios.append(points.flux.mean() / flux)
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)
    assert np.std(misses) < 1.3
    assert np.sqrt(np.mean(np.square(pulls))) == pytest.approx(1, abs=0.2)


def test_a_streaks_flux_is_all_its_light_in_that_exposure():
    frames, light = passing(0, 10, 1.2, speed=25, count=3, trail=1)
    empty = np.random.default_rng(1).normal(500, 3, (20, 96, 96))
    points = detect(np.r_[empty[:10], frames, empty[10:]]).points
    assert points.flux.tolist() == pytest.approx(light.sum(axis=(1, 2)), rel=0.08)


@pytest.mark.parametrize(("dtype", "ceiling"), [("u1", 255), ("u2", 4095), ("f4", 3000.5)])
def test_only_saturated_points_are_flagged(dtype, ceiling):
    rng, time = np.random.default_rng(0), np.arange(60)
    frames, peaks = rng.normal(40, 2, (60, 48, 96)), ceiling * np.where(time < 30, 0.5, 5)
    draw(frames, np.c_[10 + 24j + 1.2 * time], np.c_[peaks], 1.3)
    points = detect(frames.clip(0, ceiling).astype(dtype)).points.query("measured")
    assert len(points) > 50
    assert points.saturated.tolist() == (points.frame >= 30).tolist()


def test_the_brightest_thing_in_a_recording_is_not_saturated():
    frames, _ = passing(0, 300, 1.3)
    assert not detect(frames.astype("u2")).points.saturated.any()


@pytest.mark.parametrize("drift", [0, 0.3])
def test_magnitudes_show_the_targets_light_and_not_the_weather(drift):
    rng, time = np.random.default_rng(1), np.arange(60)
    frames, motion = star_field(rng, (60, 160, 160), stars=0, drift=drift)
    stars = (np.mgrid[25:140:36, 25:140:36].reshape(2, -1).T + rng.uniform(-4, 4, (16, 2))) @ [
        1,
        1j,
    ]
    heights, own = np.geomspace(100, 900, 16), np.where(time < 30, 100, 200)
    for t, frame in enumerate(frames):
        clear, psf = 0.7 + 0.3 * np.cos(t / 4), 1.3 + 0.15 * np.sin(t / 3)
        places = motion.carry(np.r_[stars, 30 + 44j + 1.2 * t], 0, t)
        add_spots(frame, places, np.r_[heights, own[t]] * clear / psf**2, psf)
    result = detect(frames)
    points = result.points.query("track == 0 and measured")
    errors = points.magnitude + 2.5 * np.log10(own[points.frame] / np.median(heights))
    assert (2.5 * np.log10(points.flux / own[points.frame])).std() > 0.25
    assert errors.std() < 0.04
    assert abs(errors.mean()) < 0.2
    assert len(result.summary["notes"]["stars"]) >= 12


def test_without_stars_there_are_no_magnitudes():
    result = detect(passing(0, 10, 1.2)[0])
    assert result.points.magnitude.isna().all()
    assert result.tracks.flux.notna().all()
