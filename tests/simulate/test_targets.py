import numpy as np
import pytest

from dimtrack.errors import InputError
from dimtrack.simulate import Target, amplitude, random_target, total_snr, with_total_snr
from dimtrack.simulate.targets import truth_table


def test_a_turning_target_follows_a_circle():
    target = Target(10, 0, 0, 1, turn=0.1)
    x, y = target.position(np.arange(63))
    np.testing.assert_allclose(np.hypot(x, y), 10)
    assert (x[1], y[1]) == pytest.approx((10 * np.cos(0.1), 10 * np.sin(0.1)))


def test_truth_holds_only_frames_in_which_the_target_shines_inside_the_frame():
    targets = [Target(-5, 2, 1, 0), Target(1, 1, 0, 0.1, first_frame=3, last_frame=6)]
    frames = truth_table(targets, (30, 8, 10)).groupby("target").frame.agg(["min", "max"])
    assert frames.to_numpy().tolist() == [[5, 14], [3, 6]]
    assert list(truth_table([], (3, 4, 4))) == ["frame", "target", "x", "y"]


@pytest.mark.parametrize("speed", [None, 0.01, 2.0])
def test_a_random_target_stays_inside_the_clip(speed):
    shape = (200, 40, 64)
    for seed in range(20):
        target = random_target(shape, np.random.default_rng(seed), speed=speed, length=50)
        duration = target.last_frame - target.first_frame
        assert len(truth_table([target], shape)) == duration + 1
        assert duration * target.speed == pytest.approx(1.99 if speed == 0.01 else 50)


def test_total_snr_is_the_root_of_the_signals_energy():
    shape, target = (100, 64, 64), Target(10, 10, 0.31, 0.17, snr_db=-6, psf=1.2)
    assert total_snr(target, shape) == pytest.approx(amplitude(-6) * 1.2 * (100 * np.pi) ** 0.5)
    assert total_snr(with_total_snr(target, shape, 16), shape) == pytest.approx(16)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [({"psf": 0}, "psf"), ({"snr_db": np.nan}, "snr_db"), ({"last_frame": -1}, "last frame")],
)
def test_a_bad_target_is_named(wrong, message):
    with pytest.raises(InputError, match=message):
        Target(0, 0, 1, 1, **wrong)
