import numpy as np
import pytest

from dimtrack.evaluation.sensitivity import Experiment, default_speeds, measure_sensitivity
from dimtrack.io import ArraySequence
from dimtrack.report.sensitivity import limits_table, sensitivity_figure
from dimtrack.simulate import amplitude

FOOTAGE = ArraySequence(np.random.default_rng(0).normal(100, 3, (64, 128, 128)))


def detector(chance):
    """Follows each injected target with the probability that `chance` gives it."""
    rng = np.random.default_rng(1)

    def detect(clip):
        seen = [n for n, target in enumerate(clip.targets) if rng.random() < chance(target)]
        return clip.truth[clip.truth.target.isin(seen)].rename(columns={"target": "track"})

    return detect


def test_known_limits_are_recovered_in_decibels_and_counts():
    middles = {0.5: -17.0, 2.0: 9.0}

    def chance(target):
        return 1 / (1 + np.exp(middles[round(target.speed, 1)] - target.snr_db))

    found = measure_sensitivity(FOOTAGE, detector(chance), Experiment((0.5, 2.0), trials=80))
    assert found.sigma == pytest.approx(3, rel=0.03)
    for limit in found.limits.itertuples():
        true = middles[limit.speed] + np.log(limit.share / (1 - limit.share))
        assert limit.snr_db == pytest.approx(true, abs=1.2)
        assert limit.snr_db_low < limit.snr_db < limit.snr_db_high
        assert limit.peak == pytest.approx(amplitude(limit.snr_db, found.sigma))
    assert found.recovery.groupby("speed").injected.sum().tolist() == [80, 80]


@pytest.mark.parametrize(("ceiling", "reached"), [(0.0, [False, False]), (0.7, [True, False])])
def test_a_limit_that_is_never_reached_says_so(ceiling, reached, tmp_path):
    chance = detector(lambda target: ceiling * (target.snr_db > -5))
    found = measure_sensitivity(FOOTAGE, chance, Experiment((1.0,), trials=80))
    assert np.isfinite(found.limits.snr_db).tolist() == reached
    assert limits_table(found)["90% limit, dB"].tolist() == ["not reached"]
    sensitivity_figure(found, "$not maths").savefig(tmp_path / "plot.png")


def test_default_speeds_suit_the_clip_and_a_speed_range():
    assert default_speeds((10_240, 128, 128)) == (0.012, 0.066, 0.36, 2)
    assert all(0.1 < speed < 0.5 for speed in default_speeds((10_240, 128, 128), (0.1, 0.5)))
