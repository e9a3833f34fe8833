from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import dimtrack
from dimtrack.errors import InputError
from dimtrack.evaluation.limit import BayesLimit
from dimtrack.evaluation.profiles import Scores
from dimtrack.nets.gradcam import grad_cam
from dimtrack.nets.shipped import load_shipped
from dimtrack.simulate.profiles import (
    PAPER_TEST_SNRS_DB,
    Grid,
    amplitude,
    bell,
    simulate_profiles,
    white_noise,
)

SHIPPED = ["resnet8", "resnet16", "compact", "compact-clutter"]
GRID = Grid(PAPER_TEST_SNRS_DB)


@pytest.fixture(scope="module")
def fresh():
    return simulate_profiles(5600, np.random.default_rng(77), GRID)


def overall(detector, data):
    return Scores(detector.predict(data.profiles), data.truth).overall()


def with_bells(length, boxes, snr_db=8, rows=1):
    noise = np.random.default_rng(1).normal(100, 1, (rows, length))
    return noise + sum(amplitude(snr_db) * bell(np.arange(length) - c, s) for c, s in boxes)


@pytest.mark.parametrize(("name", "boxes"), [("resnet8", 0.67), ("resnet16", 0.70)])
def test_shipped_resnets_score_like_the_paper(name, boxes, fresh):
    scores = overall(load_shipped(name), fresh)  # the floors allow for this small sample
    assert scores["auc"] > 0.965
    assert scores["iou_accuracy"] > boxes


def test_resnet16_has_about_the_papers_extra_parameters():
    extra = load_shipped("resnet16").parameter_count - load_shipped("resnet8").parameter_count
    assert extra == pytest.approx(228_160, rel=0.01)


def test_compact_is_at_the_limit(fresh):
    compact, limit = overall(load_shipped("compact"), fresh), overall(BayesLimit(GRID), fresh)
    assert limit["auc"] == pytest.approx(0.982, abs=0.005)
    assert compact["auc"] == pytest.approx(limit["auc"], abs=0.003)
    assert compact["iou_accuracy"] == pytest.approx(limit["iou_accuracy"], abs=0.012)


def test_the_limits_score_is_a_log_likelihood_ratio():
    data = simulate_profiles(6000, np.random.default_rng(5), Grid([-4], [10, 20]))
    score = BayesLimit(Grid([-4], [10, 20])).predict(data.profiles).score
    for low, high in [(-9, -0.5), (-0.5, 0.5), (0.5, 3)]:
        rows = (score > low) & (score <= high)
        assert data.truth.present[rows].mean() == pytest.approx(
            (1 / (1 + np.exp(-score[rows]))).mean(), abs=0.04
        )


@pytest.mark.parametrize("name", SHIPPED)
def test_gain_offset_type_and_layout_change_nothing(name):
    counts = (with_bells(512, [(200, 50)], snr_db=4, rows=3) * 20).round()
    model, before = load_shipped(name), counts.copy()
    expected = model.predict(counts)
    assert np.abs(expected.center - 200).max() < (40 if "resnet" in name else 5)
    for same in (
        counts.astype(">u2"),
        counts * 1e-6,
        counts + 1e12,
        np.asfortranarray(counts),
        counts.tolist(),
    ):
        np.testing.assert_allclose(model.predict(same).score, expected.score, atol=2e-3)
    np.testing.assert_array_equal(counts, before)


@pytest.mark.parametrize("name", SHIPPED)
def test_constant_profiles_and_no_profiles(name):
    model = load_shipped(name)
    assert model.predict(np.full((1, 512), 7.3)).score[0] < model.threshold(0.01)
    assert model.predict(np.empty((0, 512))).score.shape == (0,)
    assert model.find(np.empty((0, 900))).profile.shape == (0,)


@pytest.mark.parametrize("name", ["compact", "compact-clutter", "resnet8"])
def test_find_reports_each_transient_of_a_long_profile_once(name):
    boxes = [(150, 40), (1020, 70), (1900, 50), (2905, 60)]
    model = load_shipped(name)
    found = model.find(with_bells(3001, boxes, rows=2), model.threshold(1e-4))
    assert found.profile.tolist() == [0] * 4 + [1] * 4
    np.testing.assert_allclose(
        found.center, [c for c, _ in boxes] * 2, atol=50 if "res" in name else 5
    )


def test_compact_separates_two_transients_in_one_segment_and_takes_short_ones():
    model = load_shipped("compact")
    np.testing.assert_allclose(
        model.find(with_bells(512, [(100, 30), (190, 40)]), 3).center, [100, 190], atol=4
    )
    assert model.predict(with_bells(101, [(60, 20)])).center[0] == pytest.approx(60, abs=3)


def test_the_threshold_gives_its_false_alarm_rate():
    model = load_shipped("compact")
    scores = model.predict(white_noise(20_000, np.random.default_rng(3))).score
    assert (scores > model.threshold(0.01)).mean() == pytest.approx(0.01, rel=0.25)
    assert model.threshold(1e-9) > model.threshold(1e-7) > model.threshold(1e-3)


@pytest.mark.parametrize(
    ("profiles", "message"),
    [
        (np.zeros(512), r"shape \(N, 512\), got \(512,\)"),
        (np.zeros((2, 500)), r"shape \(N, 512\), got \(2, 500\)"),
        (np.full((2, 512), np.nan), "profile 0 holds NaN"),
        (np.zeros((2, 512), complex), "real numbers"),
    ],
)
def test_bad_profiles_are_named(profiles, message):
    with pytest.raises(InputError, match=message):
        dimtrack.load_model("resnet8").predict(profiles)


def test_grad_cam_points_at_the_target():
    network = load_shipped("compact").network
    heat = grad_cam(network, network.units[-1], with_bells(512, [(300, 60)]))
    assert abs(heat.argmax() - 300) <= 30


def test_the_head_stays_in_float32_under_mixed_precision():
    profiles = torch.tensor(with_bells(512, [(300, 60)], rows=2), dtype=torch.float32)
    for name in ("resnet8", "compact"):
        network = load_shipped(name).network
        with torch.autocast("cpu", torch.bfloat16):
            center = network(profiles).center
        assert center.dtype == torch.float32
        assert not torch.equal(center, center.bfloat16().float())
        assert (center - network(profiles).center).abs().max() < 3


def test_detect_and_predict_leave_torchs_threads_as_they_were():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        frames = np.random.default_rng(0).normal(size=(512, 12, 12))
        dimtrack.detect(frames)
        dimtrack.load_model("compact").predict(frames[:, 0].T)
        with ThreadPoolExecutor(1) as pool:
            assert torch.get_num_threads() == pool.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(before)
