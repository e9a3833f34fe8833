import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

from dimtrack import detect_stack, open_sequence
from dimtrack.metrics.hits import Hits, count_hits
from dimtrack.simulate.sky import add_spots, star_field
from dimtrack.simulate.stacks import jittered_stack

PLACES = np.array([20.3 + 30.7j, 90.5 + 20.1j, 60.8 + 75.4j])


def stack(score=15, psf=1.0, count=10, seed=0):
    """Frames in whose mean a perfect filter gives each of the three spots this `score`."""
    image = np.full((100, 120), 50.0)
    add_spots(image, PLACES, score / (np.sqrt(np.pi * count) * psf), psf)
    return image + np.random.default_rng(seed).normal(size=(count, *image.shape))


def assert_finds_the_three(frames, radius=0.6, **options):
    found = detect_stack(frames, **options)[["x", "y"]]
    assert count_hits(found, np.c_[PLACES.real, PLACES.imag], radius) == Hits(hits=3, sets=1)


@pytest.mark.parametrize("psf", [0.7, 1.0, 2.0, 3.5])
def test_spots_of_any_size_are_placed_and_measured(psf):
    found = detect_stack(stack(40, psf)).sort_values("x")
    misses = found["x"] + 1j * found["y"] - np.sort(PLACES)
    assert (np.abs(misses) < 4 * found["x_error"]).all()
    np.testing.assert_allclose(found["width"], psf, rtol=0.2)
    np.testing.assert_allclose(found["brightness"], 40 / np.sqrt(10 * np.pi) / psf, rtol=0.25)


def test_the_papers_sets_at_0_db():
    rng = np.random.default_rng(0)
    sets = [jittered_stack(rng, 0, superposed=True) for _ in range(60)]
    counts = [count_hits(detect_stack(f, false_alarms=0.1)[["x", "y"]], xy, 2) for f, *xy in sets]
    assert Hits(*np.sum(counts, axis=0)).recall >= 0.9


def test_false_alarms_means_what_it_says():
    images = np.random.default_rng(0).normal(size=(60, 128, 128))
    assert 1 <= np.mean([len(detect_stack(image, false_alarms=2)) for image in images]) <= 2


@pytest.mark.parametrize("count", [1, 2, 10, 40])
def test_hot_pixels_and_cosmic_rays_are_no_targets(count):
    rng, frames = np.random.default_rng(1), stack(count=count)
    frames[:, rng.integers(0, 100, 30), rng.integers(0, 120, 30)] += np.geomspace(3, 3000, 30)
    frames[0, [50, 51, 52, 53], [100, 101, 102, 103]] += 500
    if count > 1:
        add_spots(frames[1], 30 + 80j, 500, 1.0)
    assert_finds_the_three(frames)


@pytest.mark.parametrize("background", ["cloud", "slope", "horizon", "stripes", "flicker"])
def test_uneven_backgrounds(background):
    rng, (rows, columns) = np.random.default_rng(2), np.indices((100, 120))
    scenes = {
        "cloud": 200 * gaussian_filter(rng.normal(size=(100, 120)), 8),
        "slope": 3.0 * columns,
        "horizon": 50 / (1 + np.exp(50 - rows - 0.1 * columns)),
        "stripes": rng.normal(size=120),
        "flicker": rng.normal(0, 100, (10, 1, 1)),
    }
    assert_finds_the_three(stack(20) + scenes[background])


def test_a_faint_spot_beside_a_bright_one():
    frames, glare = stack(), np.zeros((100, 120))
    add_spots(glare, PLACES + 9, 300, 1.0)
    found = detect_stack(frames + glare)[["x", "y"]]
    truth = np.r_[PLACES, PLACES + 9]
    assert count_hits(found, np.c_[truth.real, truth.imag], 1) == Hits(hits=6, sets=1)


def test_missing_values_and_ignored_pixels():
    frames, ignore = stack(), np.zeros((100, 120), bool)
    frames[3], frames[:, 40:60, :50], frames[0, 5, 5] = np.nan, np.nan, np.inf
    for frame in frames:
        add_spots(frame, 100 + 80j, 50, 1.0)
    ignore[70:90, 90:110] = True
    assert_finds_the_three(frames, ignore=ignore)


@pytest.mark.parametrize(
    "change", [lambda f: f * 1e-9, lambda f: f + 1e9, lambda f: (f * 100).astype(">u2")]
)
def test_units_and_types_change_nothing(change):
    frames = change(stack())
    before = frames.copy()
    np.testing.assert_allclose(
        detect_stack(frames)[["x", "y", "score"]], detect_stack(stack())[["x", "y", "score"]], 0.01
    )
    np.testing.assert_array_equal(frames, before)


@pytest.mark.parametrize("method", ["auto", "paper"])
@pytest.mark.parametrize(
    "frames",
    [
        np.zeros((3, 40, 40)),
        np.full((2, 30, 30), np.nan),
        np.eye(1),
        np.arange(18.0).reshape(2, 1, 9),
    ],
)
def test_frames_without_content_give_an_empty_table(frames, method):
    found = detect_stack(frames, method=method)
    assert (len(found), list(found)[:3]) == (0, ["x", "y", "score"])


def test_a_spot_without_noise():
    image = np.zeros((60, 60))
    add_spots(image, 20.25 + 30.5j, 10, 1.0)
    np.testing.assert_allclose(detect_stack(image)[["x", "y"]], [[20.25, 30.5]], atol=0.05)


def test_shaken_frames_are_registered_to_the_first():
    frames, motion = star_field(
        np.random.default_rng(0),
        (16, 100, 120),
        stars=15,
        peaks=(20, 50),
        drift=0,
        shake=3,
        hot_pixels=20,
    )
    for t, frame in enumerate(frames):
        add_spots(frame, motion.carry(PLACES, 0, t), 1.5, 1.2)
    found = detect_stack(frames)[["x", "y"]]
    assert count_hits(found, np.c_[PLACES.real, PLACES.imag], 0.7).hits == 3


def test_the_strongest_detection_in_real_infrared_images(shared):
    folder = shared / "data/sirst"
    labels = pd.read_csv(folder / "targets.csv")
    right = 0
    for name, targets in labels.groupby("image"):
        best = detect_stack(folder / f"images/{name}.png")[["x", "y"]].to_numpy()[:1]
        mask = open_sequence(next((folder / "masks").glob(f"{name}[._]*")))[0]
        on_mask = any(mask[round(y), round(x)] for x, y in best)
        right += on_mask or count_hits(best, targets[["x", "y"]]).hits
    assert right >= 0.9 * labels["image"].nunique()


def test_a_spot_in_quiet_sky_is_found_above_rough_ground():
    found = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        image = rng.normal(size=(200, 200))
        image[60:] += 12 * gaussian_filter(rng.normal(size=(140, 200)), 1.2)
        add_spots(image, 100.3 + 22.6j, 6.5, 1.0)
        found += count_hits(detect_stack(image)[["x", "y"]], (100.3, 22.6), 1.5).hits
    assert found >= 9


def test_warm_pixels_too_faint_to_repair_are_seldom_targets():
    images = np.random.default_rng(0).normal(size=(30, 200, 200))
    images[:, 10::20, 10::20] += np.linspace(5, 7, 30)[:, None, None]
    assert sum(len(detect_stack(image)) for image in images) <= 36  # of 3,000


def test_the_config_reaches_the_stack():
    frames = stack()
    add_spots(frames[1], 30 + 80j, 500, 1.0)
    assert len(detect_stack(frames, config={"stack_outlier": 1e9})) == 4
