"""What the tables say of a target is measured, and so agrees with the truth."""

import numpy as np
import pytest

from dimtrack import detect
from dimtrack.config import Config
from dimtrack.detection.scene.pyramid import pyramid
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.scene.residuals import residuals, windows
from dimtrack.simulate import Target, make_clip, random_target, with_total_snr
from dimtrack.simulate.sky import add_spots
from dimtrack.simulate.views import draw

from ..rates import usually

NOISE = 20  # counts, of make_clip's white scene


@pytest.mark.parametrize("psf", [0.7, 1.3, 2.2])
@pytest.mark.parametrize(("frames", "total"), [(256, 25), (64, 300)])
def test_score_brightness_width_and_errors_on_white_noise(psf, frames, total):
    shape, ratios, pulls = (frames, 64, 64), [], []
    for seed in range(6):
        path = random_target(shape, np.random.default_rng(seed), psf=psf, length=50)
        target = with_total_snr(path, shape, total)
        result = detect(make_clip(shape, [target], seed=seed)[:])
        track, points = result.tracks.iloc[0], result.points.query("track == 0 and measured")
        ratios.append(
            [track.score / total, track.brightness / NOISE / target.peak, track.width / psf]
        )
        x, y = target.position(points.frame)
        pulls.append(
            np.mean(np.r_[(points.x - x) / points.x_error, (points.y - y) / points.y_error] ** 2)
        )
    np.testing.assert_array_less(abs(np.mean(ratios, axis=0) - 1), [0.25, 0.15, 0.2])
    assert 1 / 1.5 < np.mean(pulls) ** 0.5 < 1.5


def test_a_brighter_target_scores_higher():
    clips = (
        make_clip((128, 48, 48), [Target(4, 6, 0.3, 0.25, db, psf=1)]) for db in (0, 10, 30, 50)
    )
    scores = [detect(clip).tracks.score[0] for clip in clips]
    assert (np.diff(np.log10(scores)) > 0.3).all()


def test_a_target_on_one_pixel_loses_nothing_to_a_blur():
    def check(seed):
        frames, time = np.random.default_rng(seed).normal(100, 1, (240, 48, 48)), np.arange(240)
        frames[time, 20, 4 + time // 6] += 3.5
        result = detect(frames)
        assert result.tracks.score[0] > 0.75 * 3.5 * 240**0.5

    usually(check)


def test_a_fast_target_on_one_pixel_is_found_as_a_spot_of_the_same_z_is():
    def check(seed):
        frames, time = np.random.default_rng(seed).normal(100, 1, (40, 128, 128)), np.arange(20)
        frames[10 + time, 20 + 3 * time, 10 + 5 * time] += 4
        assert len(detect(frames).tracks) == 1

    usually(check, 5, 4)


def test_the_mask_has_the_path_of_a_target_on_one_pixel():
    def check(seed):
        frames, time = np.random.default_rng(seed).normal(100, 1, (800, 48, 48)), np.arange(800)
        frames[time, 20, 4 + time // 20] += 1.3
        assert detect(frames).mask[20, 4:44].mean() > 0.6

    usually(check)


@pytest.mark.parametrize("dark", [False, True])
def test_a_faint_target_beside_a_bright_one_is_no_ghost(dark):
    shape = (128, 64, 64)
    targets = [Target(4, 10, 0.42, 0.2, 30, psf=1), Target(4, 18, 0.42, 0.2, 6, psf=1, dark=dark)]

    def check(seed):
        tracks = detect(make_clip(shape, targets, seed=seed)).tracks
        assert tracks.y0.round().tolist() == [10, 18]
        assert tracks.brightness[1] == pytest.approx(NOISE * targets[1].peak, rel=0.15)

    usually(check)


@pytest.mark.parametrize("speed", [14, 22])
def test_a_streaks_points_lie_at_its_middles(speed):
    step = speed * (0.96 + 0.28j)
    path = np.full(60, np.nan, complex)
    path[20:29] = 10 + 25j + step * (np.arange(9) + 0.5)

    def check(seed):
        frames = np.random.default_rng(seed).normal(100, 1, (60, 128, 256))
        draw(frames, path[:, None], 30, 1, step)
        result = detect(frames)
        points = result.points.query("track == 0")
        assert len(points) >= 8
        assert np.abs(points.x + 1j * points.y - path[points.frame]).max() < 0.5
        assert result.tracks.brightness[0] == pytest.approx(30, rel=0.2)

    usually(check)


@pytest.mark.parametrize(("flare", "train"), [(200, 0), (3000, 0), (200, 0.1), (3000, 0.05)])
def test_a_meteor_that_flares_saturates_or_leaves_a_train_is_one_track(flare, train):
    def check(seed):
        frames, glow = (
            np.random.default_rng(seed).normal(30, 3, (200, 96, 160)),
            np.zeros((96, 160)),
        )
        for age, frame in enumerate(frames[80:]):
            glow *= 0.93
            peak = (30 + flare * np.sin(np.pi * age / 49) ** 4) * (age < 50)
            for image, share in ((frame, 1), (glow, train)):
                add_spots(image, 15 + 15j + (2.5 + 1.3j) * age, peak * share, 1.5)
            frame += glow
        tracks = detect(frames.round().clip(0, 255).astype(np.uint8)).tracks
        assert len(tracks) == 1 and tracks.last_frame[0] - tracks.first_frame[0] > 44

    usually(check)


def test_a_repeated_frame_is_one_exposure_timed_at_its_middle():
    shape = (128, 64, 64)
    target = with_total_snr(Target(5, 8, 0.4, 0.35, psf=0.7), shape, 14)

    def check(seed):
        frames = make_clip(shape, [target], seed=seed)[:]
        once, thrice = detect(frames), detect(np.repeat(frames, 3, axis=0))
        assert thrice.tracks.score.tolist() == pytest.approx(once.tracks.score.tolist(), rel=0.02)
        points = thrice.points.query("track == 0 and measured")
        assert abs((points.x - target.position((points.frame - 1) / 3)[0]).mean()) < 0.25

    usually(check)


def test_row_noise_does_not_thin_the_mask():
    def check(seed):
        clip = make_clip((600, 48, 56), [Target(2, 8, 0.08, 0.04, 3, psf=0.7)], seed=seed)
        rows = np.random.default_rng(seed).normal(0, 3 * NOISE, (600, 48, 1))
        on_path = clip.truth.y.round().astype(int), clip.truth.x.round().astype(int)
        assert detect(clip[:] + rows).mask[on_path].mean() > 0.75

    usually(check)


def test_texture_leaves_nothing_in_the_residuals():
    """It would add up along paths, and hide the faintest targets."""
    clip = make_clip((256, 96, 96), scene="asphalt")
    recording = Recording(clip, None, Config())
    steps = pyramid(recording, recording.survey(lambda share: None), 1, lambda *_: None)
    whole = slice(0, 96), slice(0, 96)
    mean = np.concatenate([residuals(w, whole, recording).values for w in windows(steps)]).mean(0)
    assert abs(np.corrcoef(mean.ravel(), clip[:].mean(axis=0).ravel())[0, 1]) < 0.1
