"""A few dithered, unevenly spaced frames of stars are enough for an asteroid."""

import numpy as np
import pandas as pd
import pytest

from dimtrack import detect, open_sequence
from dimtrack.simulate.sky import star_field
from dimtrack.simulate.views import draw

from ..rates import usually


def series(seed, count, peak, travel=None, steps=None, **options):
    """Frames, their times, and the asteroid's place in each."""
    rng = np.random.default_rng([seed, count])
    options = {"stars": 100, "drift": 0, "shake": 5, "hot_pixels": 40, "psf": 1.3} | options
    frames, motion = star_field(rng, (count, 192, 192), **options)
    times = np.r_[0, np.cumsum(steps or rng.uniform(200, 500, count - 1))]
    way = (travel or rng.uniform(12, 40)) * np.exp(2j * np.pi * rng.random())
    path = motion.carry(96 + 96j + way * (times / times[-1] - 0.5), 0, np.arange(count))
    draw(frames, path[:, None], peak, options["psf"])
    return frames, times, path


def assert_found(frames, times, path):
    result = detect(frames, times=times)
    points = result.points
    assert len(result.tracks) == 1
    assert len(points) >= 0.8 * len(path)
    assert abs(points.x + 1j * points.y - path[points.frame]).max() < 1


@pytest.mark.parametrize(("count", "peak"), [(3, 10), (4, 8), (5, 6), (12, 3), (15, 3), (4, 2000)])
def test_an_asteroid_is_found(count, peak):
    usually(lambda seed: assert_found(*series(seed, count, peak)), seeds=10, at_least=9)


@pytest.mark.parametrize(
    "options",
    [
        {"count": 3, "travel": 150},
        {"count": 3, "steps": [300, 900]},
        {"count": 6, "steps": [60, 60, 1500, 60, 60], "travel": 30},
        {"count": 4, "shake": 0},
        {"count": 4, "shake": 15},
        {"count": 4, "twinkle": 0.1, "peaks": (2, 3000)},
        {"count": 5, "rotation": 0.01},
    ],
    ids=str,
)
def test_it_is_found_however_the_frames_were_taken(options):
    usually(lambda seed: assert_found(*series(seed, peak=12, **options)))


@pytest.mark.parametrize("count", [2, 3, 5, 12])
def test_stars_hot_pixels_and_cosmic_rays_make_few_tracks(count):
    tracks = 0
    for seed in range(10):
        frames, times, _ = series(seed, count, 0, twinkle=0.03)
        rng = np.random.default_rng(seed)
        frames.flat[rng.integers(frames.size, size=15 * count)] += rng.uniform(8, 200, 15 * count)
        tracks += len(detect(frames, times=times).tracks)
    assert tracks <= 1


def test_two_frames_say_that_they_are_too_few_for_a_point():
    frames, *_ = series(0, 2, 10)
    assert any("need 3 frames" in line for line in detect(frames).summary["unsearched"])


@pytest.mark.parametrize("chosen", [[9, 15, 21], [9, 12, 15, 18, 21], list(range(0, 22, 2))])
def test_a_few_real_frames_give_their_asteroid(shared, chosen):
    whole = open_sequence(shared / "data/night/asteroid_2713")
    truth = pd.read_csv(shared / "data/night/asteroid_2713.truth.csv").set_index("frame")
    best = detect(whole[chosen], times=whole.times[chosen]).tracks.iloc[0]
    assert [best.x0, best.y0] == pytest.approx(truth.loc[chosen[0], ["x", "y"]].tolist(), abs=1)
    assert [best.x1, best.y1] == pytest.approx(truth.loc[chosen[-1], ["x", "y"]].tolist(), abs=1)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("steps", [[1, 3000], [3000, 1], [1, 3000, 3000, 1]])
def test_very_uneven_times_leave_the_thresholds_finite(steps):
    frames, times, _ = series(0, len(steps) + 1, 0, steps=steps)
    assert len(detect(frames, times=times).tracks) <= 1
