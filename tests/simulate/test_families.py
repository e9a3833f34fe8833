import numpy as np
import pytest
from scipy import ndimage

from dimtrack.simulate import FAMILIES, family_clip
from dimtrack.simulate.views import draw, texture, view


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"empty"}))
def test_the_truth_is_where_the_light_is(family):
    """The frames, summed along each path, peak at its centre."""
    sums = np.zeros((9, 9))
    for seed in range(3):
        clip = family_clip(family, seed)
        frames, truth = clip.frames[:].astype(np.float32), clip.truth
        sharp = ndimage.gaussian_filter(frames, (0, 1, 1)) - ndimage.gaussian_filter(
            frames, (0, 2, 2)
        )
        if family == "trailed" or (len(frames) > 100 and family != "followed"):  # still scenes
            sharp -= np.median(sharp, axis=0)
        for row, column in np.ndindex(9, 9):
            places = truth["frame"], truth["y"] + row - 4, truth["x"] + column - 4
            sums[row, column] += np.median(ndimage.map_coordinates(sharp, places, order=1))
    near = np.unravel_index(sums.argmax(), sums.shape) == (4, 4)
    assert near or (family == "trailed" and sums[4, 4] > 0.7 * sums.max())


def test_a_seed_gives_its_own_clip_every_time():
    first, *_, again = (family_clip("short_series", seed) for seed in (0, 1, 2, 3, 0))
    clips = [(clip.frames[0].copy(), clip.frames.times) for clip in (first, *_, again)]
    np.testing.assert_equal(clips[0], clips[-1])
    assert not np.array_equal(clips[0][0], clips[1][0])
    assert family_clip("empty").truth.empty


@pytest.mark.parametrize("trail", [0, 30, 20 + 20j])
def test_a_streaks_ridge_is_its_peak_and_its_middle_is_its_place(trail):
    frames = np.zeros((1, 64, 64))
    draw(frames, np.array([[32 + 30j]]), 5, 1.2, trail)
    assert frames.max() == pytest.approx(5, 0.01)
    np.testing.assert_allclose(ndimage.center_of_mass(frames[0]), (30, 32), atol=0.01)


def test_a_view_moves_and_magnifies_about_its_centre():
    tile = texture(np.random.default_rng(0), 3, (2, 6))
    still, moved, zoomed = view(tile, (3, 21, 21), [0, 3 + 2j, 0], [1, 1, 2])
    np.testing.assert_allclose(moved[2:, 3:], still[:-2, :-3], atol=1e-5)
    np.testing.assert_allclose(zoomed[::2, ::2], still[5:16, 5:16], atol=1e-5)
    assert tile.std() == pytest.approx(3)
