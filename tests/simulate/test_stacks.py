import numpy as np
import pytest

from dimtrack.errors import InputError
from dimtrack.simulate.stacks import StackSpec, jittered_stack


def measured_ratio(image, x, y):
    row, column = round(y), round(x)
    patch = image[row - 7 : row + 8, column - 7 : column + 8]
    inside = np.pad(np.ones((5, 5), bool), 5)
    return (patch[inside].mean() - patch[~inside].mean()) / patch[~inside].std()


@pytest.mark.parametrize("superposed", [False, True])
def test_the_stacked_reading_gives_its_lsnr_on_the_mean(superposed):
    rng, spec = np.random.default_rng(0), StackSpec(height=20, width=30)
    stacks = [jittered_stack(rng, 1.5, spec, superposed=superposed) for _ in range(300)]
    ratio = np.mean([measured_ratio(frames.mean(0), x, y) for frames, x, y in stacks])
    assert 10 * np.log10(ratio) == pytest.approx(1.5, abs=0.12)


def test_the_frame_reading_gives_its_lsnr_on_each_frame():
    rng, spec = np.random.default_rng(0), StackSpec(height=20, width=30, jitter=0, reading="frame")
    stacks = [jittered_stack(rng, 1.5, spec) for _ in range(50)]
    ratio = np.mean([measured_ratio(frame, x, y) for frames, x, y in stacks for frame in frames])
    assert 10 * np.log10(ratio) == pytest.approx(1.5, abs=0.12)


def test_an_empty_set_has_the_papers_shape_level_and_noise():
    frames, x, y = jittered_stack(np.random.default_rng(0), None)
    assert frames.shape == (10, 501, 501)
    assert (frames.mean(), frames.std()) == pytest.approx((50, 1), abs=0.01)
    assert np.isnan([x, y]).all()


def test_an_unknown_reading_is_refused():
    with pytest.raises(InputError, match="reading must be one of"):
        StackSpec(reading="peak")
