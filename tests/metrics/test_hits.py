import numpy as np
import pytest

from dimtrack.metrics.hits import Hits, count_hits


def test_a_detection_in_the_wrong_place_is_a_miss_and_a_false_alarm():
    assert count_hits([(10, 10)], (10, 13.1)) == Hits(misses=1, false_alarms=1, sets=1)


def test_a_target_is_hit_once_and_a_detection_hits_once():
    assert count_hits([(10, 10), (11, 10)], (10, 10)) == Hits(hits=1, false_alarms=1, sets=1)
    assert count_hits((10, 10), [(10, 10), (11, 10)]) == Hits(hits=1, misses=1, sets=1)


def test_only_silence_on_an_empty_set_is_a_rejection():
    assert count_hits([], (np.nan, np.nan)) == Hits(rejections=1, sets=1)
    assert count_hits([(1, 1)], []) == Hits(false_alarms=1, sets=1)


def test_the_rates():
    counts = Hits(hits=6, misses=4, false_alarms=2, rejections=8, sets=20)
    rates = counts.precision, counts.recall, counts.accuracy, counts.false_per_set
    assert rates == pytest.approx((0.75, 0.6, 0.7, 0.1))
