import numpy as np
import pytest

from dimtrack.evaluation.profiles import Scores
from dimtrack.metrics.profiles import auc, detection_rate, iou
from dimtrack.nets.model import Prediction
from dimtrack.simulate.profiles import Truth

SCORE = np.array([0.0, 1, 2, 3, 2, 3.5, 5, 0.5])
PRESENT = np.arange(8) >= 4


@pytest.mark.parametrize("shift", [0, 1000])
def test_auc_counts_ties_as_half_however_confident_the_logits(shift):
    assert auc(SCORE + shift, PRESENT) == (2.5 + 4 + 4 + 1) / 16


def test_auc_of_one_class_is_nan():
    assert np.isnan(auc(SCORE, np.ones(8, bool)))


def test_detection_rate_never_exceeds_the_false_alarms_allowed():
    rates = detection_rate(SCORE, PRESENT, np.array([0, 0.25, 0.49, 0.5, 1]))
    assert rates.tolist() == [0.5, 0.5, 0.5, 0.75, 1]


def test_iou_accuracy_ignores_empty_profiles():
    assert iou(np.array(105), np.array(20), np.array(100), np.array(20)) == 0.6
    found = Prediction(np.zeros(4), np.array([105.0, 110, 100, 3]), np.array([20.0, 20, -20, 3]))
    truth = Truth.of_boxes(*np.array([[1, 1, 1, 0], [100, 100, 100, 0], [20, 20, 20, 0]], float))
    assert Scores(found, truth).overall()["iou_accuracy"] == pytest.approx(1 / 3)
