"""Feeding methods and scoring their answers, on cases with a known result."""

import numpy as np
import pandas as pd
import pytest

from dimtrack.benchmark.clip_run import Scoring
from dimtrack.benchmark.clips import ClipSet
from dimtrack.benchmark.folders import lsnr_db
from dimtrack.benchmark.measure import ALL_CLIPS, measure_method
from dimtrack.benchmark.method import Limit, Method
from dimtrack.benchmark.simulated import Stacks, Standin
from dimtrack.benchmark.tuning import choose_fair_value
from dimtrack.errors import InputError
from dimtrack.io import ArraySequence
from dimtrack.labelled import Clip, Clips


def create_clip(frames, positions):
    truth = pd.DataFrame(positions, columns=["y", "x"])
    return Clip("clip", lambda: ArraySequence(frames), lambda: truth)


def measure(method, clips, moving):
    scoring = Scoring(per_frame=False, false_alarms=(0.1,), moving=moving)
    return measure_method(method, ClipSet(Clips(clips)), scoring)[ALL_CLIPS]


def still(target, false):
    frames = np.zeros((2, 40, 40), np.uint8)
    frames[:, 10, 12], frames[:, 30, 30] = target, false
    frames[:, 10, 17] = 99  # a side lobe: neither a hit nor false
    return create_clip(frames, [[10.4, 11.0]])


def crossing():
    frames = np.zeros((20, 20, 30), np.uint16)
    frames[range(20), range(20), 4] = np.arange(1, 21)
    frames[0, 0, 29] = 5
    return create_clip(frames, [[row, 4.0] for row in range(20)])


def itself(array):
    return array


def test_still_targets_are_set_against_each_images_strongest_false_score():
    cases = [still(9, 1), still(7, 8), still(4, 2), still(2, 3)]
    outcome = measure(Method(itself), cases, moving=False).outcome
    assert outcome.detection_rates([0, 0.25, 0.5, 0.75]).tolist() == [0.25, 0.75, 0.75, 1]
    assert outcome.auc() == (4 + 3 + 3 + 1) / 16


@pytest.mark.parametrize("answer", [np.zeros((40, 40)), np.full((40, 40), np.nan)])
def test_a_blank_map_finds_nothing(answer):
    assert measure(Method(lambda image: answer), [still(9, 1)], moving=False).outcome.auc() == 0


def test_a_point_in_the_wrong_place_is_a_miss_and_a_false_alarm():
    points = pd.DataFrame({"x": [10.0], "y": [30.0], "score": [6.0]})
    outcome = measure(Method(lambda image: points), [still(9, 1)], moving=False).outcome
    assert (outcome.targets.tolist(), outcome.background.tolist()) == ([-np.inf], [6])


@pytest.mark.parametrize("takes", ["image", "frames", "profiles", "recording"])
def test_every_kind_of_method_is_scored_alike(takes):
    outcome = measure(Method(itself, takes), [crossing()], moving=True).outcome
    assert len(outcome.background) == 20 * (30 - 7)
    assert outcome.detection_rates([0, 0.01]).tolist() == [0.75, 1]


def test_limits_are_counted():
    few_pixels = measure(Method(itself, "profiles", limit=Limit(pixels=50)), [crossing()], True)
    assert (len(few_pixels.outcome.targets), len(few_pixels.outcome.background)) == (20, 30)
    few_frames = measure(Method(itself, limit=Limit(frames=5, cases=1)), [crossing()] * 3, True)
    assert (few_frames.row["frames"], np.count_nonzero(few_frames.outcome.targets)) == (5, 5)


def test_a_method_cannot_change_the_next_ones_input():
    case = crossing()
    measure(Method(lambda frames: np.negative(frames, out=frames), "frames"), [case], moving=True)
    np.testing.assert_array_equal(case.frames, crossing().frames)


def test_a_wrong_answer_is_described():
    with pytest.raises(InputError, match=r"shape \(40, 40\), not NoneType"):
        measure(Method(lambda image: None), [still(9, 1)], moving=False)


def test_the_fair_value_is_the_best_one_that_the_method_accepts():
    def signed(image, gain):
        if gain == 0:
            raise InputError("no gain")
        return gain * image

    method = Method(signed, parameters={"gain": -1})
    data, scoring = ClipSet(Clips([still(9, 1)])), Scoring(False, false_alarms=(0.1,), moving=False)
    assert choose_fair_value(method, {"gain": [0, 2, 3]}, data, scoring) == {"gain": 2}
    with pytest.raises(ValueError, match="could not convert"):
        choose_fair_value(Method(lambda image, gain: float(gain)), {"gain": ["a"]}, data, scoring)


@pytest.mark.parametrize("data", [Standin(7, shrink=4), Stacks(1.0, sets=1, size=32)])
def test_separate_data_has_other_noise(data):
    scored, again, separate = (next(d.clips()).frames[:] for d in (data, data, data.separate()))
    np.testing.assert_array_equal(scored, again)
    assert np.mean(scored == separate) < 0.1


def test_lsnr_is_an_amplitude_ratio():
    image = np.indices((31, 31)).sum(axis=0) % 2 * 2.0  # a mean of 1 and a deviation of 1
    image[13:18, 13:18] = 11
    assert lsnr_db(image, 15, 15) == pytest.approx(10)
