import numpy as np
import pytest
from scipy import stats

from dimtrack.simulate import Target, amplitude, make_clip, standin
from dimtrack.simulate.noise import fill_normal
from dimtrack.simulate.scenes import SCENES, empty_scene
from dimtrack.simulate.standins import STANDINS


def test_noise_is_gaussian_out_to_the_tails():
    noise = np.empty(4_000_001, np.float32)
    fill_normal(noise, np.random.default_rng(0))
    assert noise.std() == pytest.approx(1, abs=0.002)
    for level in (1, 3, 3.5, 4, 4.4):
        expected = noise.size * stats.norm.sf(level)
        for count in ((noise > level).sum(), (noise < -level).sum()):
            assert abs(count - expected) < 4 * expected**0.5


def test_frames_depend_on_the_seed_but_not_on_how_they_are_read():
    def clip(seed):
        return make_clip((70, 48, 64), [Target(2, 3, 0.7, 0.4, 9)], scene="complex", seed=seed)

    whole = clip(1)[:]
    assert whole.dtype == np.uint16
    np.testing.assert_array_equal(clip(1)[19:45], whole[19:45])
    np.testing.assert_array_equal(clip(1)[69], whole[69])
    assert (clip(2)[:] != whole).mean() > 0.9


@pytest.mark.parametrize("scene", SCENES)
def test_a_scene_has_the_noise_that_it_states(scene):
    frames = empty_scene((2000, 16, 24), scene)
    np.testing.assert_allclose(frames[:].std(axis=0), frames.sigma, rtol=0.08)


def test_the_peak_follows_the_papers_snr():
    lit = make_clip((9, 16, 16), [Target(4, 8, 1, 0, snr_db=20)])[:].astype(float)
    signal = lit - make_clip((9, 16, 16))[:]
    assert signal[3, 8, 7] == pytest.approx(amplitude(20, sigma=20), abs=1)
    assert signal[3, 9, 7] == pytest.approx(amplitude(20, sigma=20) * np.exp(-2), abs=1)


@pytest.mark.parametrize("number", STANDINS)
def test_a_standins_target_crosses_the_frame_during_the_clip(number):
    clip = standin(number)
    assert len(clip.truth) > 0.99 * len(clip)
    assert clip.truth.y.iloc[0] == 0
    assert clip.truth.y.iloc[-1] > clip.shape[1] - 1
    (target,) = standin(number, reading="dwell").targets
    assert 6 * target.psf / target.speed == pytest.approx(1 / STANDINS[number].speed)
