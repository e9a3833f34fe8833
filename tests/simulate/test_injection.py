import numpy as np
import pytest

from dimtrack.errors import InputError
from dimtrack.io.sequence import ArraySequence
from dimtrack.simulate import Target, amplitude, inject, temporal_noise


@pytest.mark.parametrize(("level", "dark"), [(255, False), (0, True)])
def test_a_faint_target_is_neither_rounded_nor_clipped_away(level, dark):
    footage = np.full((5, 9, 9), level, np.uint8)
    clip = inject(footage, [Target(2, 4, 1, 0, snr_db=-20, dark=dark)], sigma=1.0)
    assert abs(clip[2][4, 4] - level) == pytest.approx(amplitude(-20), rel=1e-3)
    assert (clip[2][4, 4] < level) == dark
    assert (footage == level).all()


def test_a_target_keeps_moving_through_dropped_frames():
    times = [0, 1, 2, 3, 7, 8]
    footage = ArraySequence(np.zeros((6, 4, 12)), times=np.array(times, float))
    clip = inject(footage, [Target(0, 2, 1, 0)], sigma=1.0)
    assert clip.times.tolist() == clip.truth.x.tolist() == clip[:][:, 2].argmax(1).tolist() == times


def test_noise_ignores_blank_frames_and_dead_pixels():
    footage = np.random.default_rng(0).normal(100, 3, (400, 12, 12))
    footage[:, :7] = 0
    footage[:, 8] = footage[20] = np.nan
    footage[-1] = 4095
    assert temporal_noise(ArraySequence(footage)) == pytest.approx(3, rel=0.03)


def test_footage_without_noise_is_refused():
    with pytest.raises(InputError, match="no pixel changes"):
        inject(np.ones((9, 4, 4)), [])
