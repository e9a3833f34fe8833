import numpy as np
import pytest

from dimtrack.errors import InputError
from dimtrack.io import ArraySequence
from dimtrack.simulate.clutter import cluttered_noise, quantise
from dimtrack.simulate.footage import draw_profiles, split
from dimtrack.simulate.profiles import Grid, add_targets


def test_bells_have_their_snr_centre_and_box():
    truth = Grid().draw(1800, np.random.default_rng(0))
    signal = np.zeros((1800, 512), np.float32)
    add_targets(signal, truth, sigma=3.0)
    assert not signal[~truth.present].any()
    signal, truth = signal[truth.present], truth[truth.present]
    snr_db = 10 * np.log10((signal**2).sum(axis=1) / truth.size / 3.0**2)
    np.testing.assert_allclose(snr_db, truth.snr_db, atol=0.01)
    np.testing.assert_allclose(
        signal @ np.arange(512) / signal.sum(axis=1), truth.center, atol=0.03
    )
    np.testing.assert_allclose((signal > 0).sum(axis=1), truth.size, atol=1.001)


@pytest.mark.parametrize("edges", [[10], [20, 10], [10, 600], [0, 10]])
def test_impossible_sizes_are_refused(edges):
    with pytest.raises(InputError, match="size edges"):
        Grid(size_edges=edges)


def test_clutter_runs_from_white_to_strongly_correlated_and_spiky():
    noise = cluttered_noise(2000, np.random.default_rng(0))
    centred = noise - noise.mean(axis=1, keepdims=True)
    lag1 = (centred[:, 1:] * centred[:, :-1]).mean(axis=1) / centred.var(axis=1)
    assert (np.abs(lag1) < 0.15).mean() > 0.15
    assert (lag1 > 0.8).mean() > 0.3
    assert np.abs(np.diff(noise)).max() > 90
    assert (np.diff(quantise(noise, np.random.default_rng(1))) == 0).mean() > 0.4


@pytest.mark.parametrize("shape", [(600, 4, 40), (2000, 9, 3)])
def test_parts_of_footage_share_no_pixel_and_when_long_no_frame(shape):
    frame, pixel = np.arange(shape[0])[:, None, None], np.arange(shape[1] * shape[2])
    frames = ArraySequence(frame + 10_000 * pixel.reshape(shape[1:]))
    rng = np.random.default_rng(0)
    parts = [np.divmod(draw_profiles(frames, r, 500, rng), 10_000) for r in split(shape)]
    for first, second in [(0, 1), (0, 2), (1, 2)]:
        assert not np.intersect1d(parts[first][0], parts[second][0]).size
        assert bool(np.intersect1d(parts[first][1], parts[second][1]).size) == (shape[0] < 1536)


def test_blank_frames_and_dead_pixels_are_left_out_of_footage():
    frames = np.random.default_rng(0).normal(size=(600, 3, 10))
    frames[:, 0], frames[:, 1], frames[100] = np.nan, 7, np.nan
    profiles = draw_profiles(
        ArraySequence(frames), split(frames.shape)[0], 50, np.random.default_rng(0)
    )
    np.testing.assert_allclose(profiles.std(axis=1), 1, atol=0.15)
