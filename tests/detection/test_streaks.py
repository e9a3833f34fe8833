"""A target that trails is one track, at any speed; what merely looks like a line is none."""

import cv2
import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.wcs import WCS

from dimtrack import detect, score_points
from dimtrack.config import Config
from dimtrack.detection.thresholds import streak_rarity
from dimtrack.simulate.sky import add_spots, star_field
from dimtrack.simulate.views import draw

from ..rates import usually


def sky(rng, count, side=256, **options):
    return star_field(rng, (count, side, side), stars=50, **{"drift": 0} | options).frames


def cross(rng, frames, speed, count, ridge=5, shutter=1, psf=1.2):
    """Add a streak through the frames' middle; gives its place in each, and its trail."""
    step = speed * np.exp(2j * np.pi * rng.random())
    first, path = (len(frames) - count) // 2, np.full(len(frames), np.nan, complex)
    middle = complex(*frames.shape[:0:-1]) / 2 + complex(*rng.uniform(-5, 5, 2))
    path[first : first + count] = middle + step * (np.arange(count) - (count - 1) / 2)
    draw(frames, path[:, None], ridge, psf, step * shutter)
    return path, step * shutter


def assert_follows(result, path, within=2):
    points, lit = result.points, np.flatnonzero(~np.isnan(path))
    assert len(result.tracks) == 1
    assert points.frame.tolist() == lit.tolist()
    assert abs(points.x + 1j * points.y - path[lit]).max() < within


def assert_lone(result, middle, trail):
    assert len(result.tracks) == 1
    (track,) = result.tracks.itertuples()
    ends = np.array([complex(track.x0, track.y0), complex(track.x1, track.y1)])
    true = middle + trail * np.array([-0.5, 0.5])
    assert min(abs(ends - true).max(), abs(ends[::-1] - true).max()) < 2
    assert np.isnan([track.speed, track.vx, track.vy]).all()


@pytest.mark.parametrize(
    ("speed", "count", "options"),
    [
        (12, 2, {}),
        (12, 15, {}),
        (24, 8, {}),
        (40, 3, {}),
        (100, 2, {}),
        (60, 4, {"shutter": 0.4}),
        (50, 4, {"ridge": -8}),
        (50, 4, {"ridge": 500}),
        (60, 3, {"psf": 2.5}),
        (70, 3, {"ridge": 2}),
    ],
)
def test_a_streak_is_one_track_with_its_points_at_mid_exposure(speed, count, options):
    def check(seed):
        frames = sky(rng := np.random.default_rng(seed), 24, hot_pixels=10)
        path, _ = cross(rng, frames, speed, count, **options)
        result = detect(frames)
        assert_follows(result, path, 2 + 2 * (options.get("ridge") == 2))
        track = result.tracks.iloc[0]
        assert track.speed == pytest.approx(speed, rel=0.1)
        assert track.brightness == pytest.approx(options.get("ridge", 5), rel=0.15)

    usually(check)


@pytest.mark.parametrize("count", [1, 2, 3, 8, 24])
@pytest.mark.parametrize("length", [12, 160])
def test_a_streak_in_one_frame_has_its_ends_and_no_speed(count, length):
    def check(seed):
        frames = sky(rng := np.random.default_rng(seed), count, hot_pixels=10, shake=2)
        path, trail = cross(rng, frames, length, 1)
        result = detect(frames)
        assert_follows(result, path)
        assert_lone(result, path[~np.isnan(path)][0], trail)

    usually(check)


def test_a_streak_through_many_tiles_and_out_of_the_frame():
    def check(seed):
        frames = np.random.default_rng(seed).normal(100, 1, (16, 700, 1300)).astype(np.float32)
        path = np.full(16, np.nan, complex)
        path[3:14] = -140 + 150j + (152 + 50j) * np.arange(11)
        draw(frames, path[:, None], 5, 1.2, 152 + 50j)
        assert_follows(detect(frames), np.where(abs(path.real - 650) < 650, path, np.nan))

    usually(check)


def test_a_streak_that_starts_and_ends_within_exposures_keeps_its_speed():
    def check(seed):
        frames, step = sky(np.random.default_rng(seed), 24), 40 + 20j
        for time in np.arange(9.9, 14.05, 0.01):
            add_spots(frames[round(time)], 30 + 60j + step * (time - 10), 1, 1.2)
        path = np.full(24, np.nan, complex)
        path[10:15] = 30 + 60j + step * np.arange(5)
        assert_follows(detect(frames), path)

    usually(check)


@pytest.mark.parametrize(("flare", "train"), [(100, 0), (3000, 0), (200, 0.15), (3000, 0.05)])
@pytest.mark.parametrize("speed", [9, 30])
def test_a_meteor_that_flares_saturates_or_leaves_a_train_is_one_track(flare, train, speed):
    def check(seed):
        frames = np.random.default_rng(seed).normal(30, 3, (64, 128, 256))
        left, count = np.zeros(frames.shape[1:]), 210 // speed
        for age, frame in enumerate(frames[20:]):
            frame += (left := 0.9 * left)
            if age < count:
                way = age + np.linspace(0, 1, 2 * speed, endpoint=False)
                peaks = (25 + flare * np.sin(np.pi * way / count) ** 4) / 6.5
                light = np.zeros(frame.shape)
                add_spots(light, 20 + 20j + (0.92 + 0.39j) * speed * way, peaks, 1.3)
                frame += light
                left += train * light
        (track,) = detect(frames.round().clip(0, 255).astype("u1")).tracks.itertuples()
        assert track.speed == pytest.approx(speed, rel=0.2)
        assert track.last_frame - track.first_frame >= 0.7 * count

    def as_check(seed):
        try:
            check(seed)
        except ValueError as error:  # not one track
            raise AssertionError from error

    usually(as_check)


def cosmic_rays(rng, frames):
    for frame in frames:
        for style in (cv2.LINE_8, cv2.LINE_4, cv2.LINE_8):
            start, ray = rng.integers(20, 236, 2), np.zeros(frame.shape, np.uint8)
            cv2.line(ray, start.tolist(), (start + rng.integers(-30, 30, 2)).tolist(), 1, 1, style)
            frame += ray * rng.uniform(10, 300) * rng.uniform(0.5, 1.5, frame.shape)


def bad_lines(rng, frames):
    frames[:, 70:, 40] += 30
    frames[:, :, 200:202] -= 20
    frames[len(frames) // 2, 90] += 15
    frames[0, 30:140, 120] += 9


def spikes(rng, frames):
    for place, arms, fading in ((70 + 80j, 4, 1), (180 + 150j, 2, 1), (90 + 200j, 6, 0)):
        turn, radii = rng.random(), np.arange(0, 45, 0.5)
        rays = place + radii * np.exp(2j * np.pi * (turn + np.arange(arms)[:, None] / arms))
        for frame in frames:
            peaks = rng.normal(1, 0.1) * (40 / (1 + radii / 4) if fading else 2 + 0 * radii)
            add_spots(frame, rays.ravel(), np.tile(peaks, arms), 1.1)
            add_spots(frame, place, 20_000, 1.6)
    frames.clip(max=4000, out=frames)


@pytest.mark.parametrize("count", [1, 4, 24])
@pytest.mark.parametrize("fault", [cosmic_rays, bad_lines, spikes])
def test_cosmic_rays_bad_lines_and_spikes_are_no_streaks(fault, count):
    def check(seed):
        frames = sky(rng := np.random.default_rng(seed), count)
        fault(rng, frames)
        assert detect(frames).tracks.empty

    usually(check)


def test_a_single_images_stars_do_not_hide_a_short_streak():
    def check(seed):
        frames = sky(rng := np.random.default_rng(seed), 1)
        (middle,), trail = cross(rng, frames, 30, 1)
        assert_lone(detect(frames), middle, trail)

    usually(check, 20, 13)


def test_a_trail_across_a_bright_star_is_no_spike():
    def check(seed):
        frames = sky(rng := np.random.default_rng(seed), 1)
        (middle,), trail = cross(rng, frames, 150, 1)
        add_spots(frames[0], middle + 0.1 * trail, 300, 1.2)
        assert_lone(detect(frames), middle, trail)

    usually(check)


def test_the_command_reports_a_single_images_streak_with_its_ends_on_the_sky(cli):
    image, wcs = sky(np.random.default_rng(0), 1), WCS(naxis=2)
    draw(image, np.array([[120 + 100j]]), 12, 1.2, 90 + 40j)
    wcs.wcs.ctype, wcs.wcs.crval = ["RA---TAN", "DEC--TAN"], [150, 60]
    wcs.wcs.cdelt = [-1 / 3600, 1 / 3600]
    fits.writeto("one.fits", image[0], wcs.to_header())
    assert cli("detect", "one.fits", "--out", "out").code == 0
    (track,) = pd.read_csv("out/tracks.csv").itertuples()
    x, y = wcs.all_world2pix([track.ra0, track.ra1], [track.dec0, track.dec1], 0)
    assert x + 1j * y == pytest.approx([75 + 80j, 165 + 120j], abs=1)
    with open("out/report.html", encoding="utf-8") as page:  # noqa: PTH123
        assert "a streak in one frame" in page.read()


def test_two_ridges_in_line_are_not_rare_among_thousands_as_strong():
    null = np.linspace(7, 14, 2000)
    few, many = (streak_rarity(12, 2, own, 5e8, Config()) for own in (null[-5:], null))
    assert few > 0 > many


def test_each_real_meteor_among_satellites_has_a_track_of_its_own(shared):
    path = shared / "data/night/satellites_and_meteors.mp4"
    truth, points = pd.read_csv(path.with_suffix(".truth.csv")), detect(path).points
    for _, meteor in truth[truth.target < 4].groupby("target"):
        shares = [score_points(own, meteor)["pd"] for _, own in points.groupby("track")]
        assert max(shares) > 0.5 and np.count_nonzero(shares) == 1


def test_two_stars_side_by_side_in_a_single_image_are_seldom_a_streak():
    images = (star_field(np.random.default_rng(k), (1, 512, 512)).frames for k in range(40))
    assert sum(len(detect(image).tracks) for image in images) <= 2


def even_spikes(rng, frames):
    heading = np.exp(2j * np.pi * rng.random())
    for way in (heading, 1j * heading):
        draw(frames, np.array([[128 + 128j]]), 12, 1.2, 120 * way)
    add_spots(frames[0], 128 + 128j, 2000, 1.4)


def soft_bands(rng, frames):
    profile = np.array([4, 10, 10, 4])
    frames[:, 100:104] += profile[:, None]
    frames[:, :, 60:64] += profile


def crowded_stars(rng, frames):
    frames[:] = star_field(rng, frames.shape, stars=500).frames


@pytest.mark.parametrize(
    ("fault", "most"), [(even_spikes, 3), (soft_bands, 10), (crowded_stars, 2)]
)
def test_a_single_images_own_lines_are_seldom_streaks(fault, most):
    tracks = 0
    for seed in range(20):
        frames = sky(rng := np.random.default_rng(seed), 1)
        fault(rng, frames)
        tracks += len(detect(frames).tracks)
    assert tracks <= most
