"""The network decides which tracks are real, and costs none that are."""

import copy
import json

import numpy as np
import pytest
import torch

import dimtrack
from dimtrack.errors import InputError
from dimtrack.nets.clip_model import ClipModel
from dimtrack.nets.model_file import save_model
from dimtrack.simulate.hazards import hazardous_clip
from dimtrack.simulate.views import draw, path_truth

from ..rates import usually


def always(odds):
    """A verifier that says the same of everything."""
    shipped = dimtrack.load_model("clipnet")
    network = copy.deepcopy(shipped.network)
    torch.nn.init.zeros_(network.head.weight)
    torch.nn.init.constant_(network.head.bias, odds + 4)
    return ClipModel("constant", network, shipped.card)


@pytest.fixture(scope="module")
def frames():
    frames = np.random.default_rng(0).normal(100, 1, (60, 64, 64))
    draw(frames, 6 + 10j + 0.8 * np.arange(60)[:, None], 6, 1.1)
    return frames


def test_its_verdict_decides_and_is_the_probability(frames):
    assert len(dimtrack.detect(frames, verifier=always(-9)).tracks) == 0
    no_prior = {"base_odds": 0, "white_odds": 0, "evidence_odds": 0}
    (probability,) = dimtrack.detect(frames, verifier=always(2), config=no_prior).tracks.probability
    assert probability == pytest.approx(1 / (1 + np.exp(-2)), abs=0.01)
    plain, verified = dimtrack.detect(frames, verifier="none"), dimtrack.detect(frames)
    assert verified.points.equals(plain.points) and verified.tracks["probability"][0] > 0.9
    assert [one.summary["verifier"]["name"] for one in (plain, verified)] == ["none", "clipnet"]


@pytest.mark.parametrize("prior", ["white_odds", "evidence_odds"])
def test_a_long_clean_track_outweighs_a_doubt(frames, prior):
    doubtful = always(-3)
    assert len(dimtrack.detect(frames, verifier=doubtful).tracks) == 1
    assert len(dimtrack.detect(frames, verifier=doubtful, config={prior: 0}).tracks) == 0


def test_a_network_that_gives_nan_is_refused_and_rejects_nothing_silently(frames):
    with pytest.raises(InputError, match="NaN"):
        dimtrack.detect(frames, verifier=always(np.nan))


def test_each_kind_of_network_has_its_place(frames):
    with pytest.raises(InputError, match="give it as the verifier"):
        dimtrack.detect(frames, "clipnet")
    with pytest.raises(InputError, match="takes profiles"):
        dimtrack.detect(frames, verifier="compact")


def test_the_command_takes_a_file_and_notices_when_it_changes(cli, frames, tmp_path):
    np.save("clip.npy", frames)
    save_model(always(9), tmp_path / "mine.pt")
    command = "detect", "clip.npy", "--out", "found", "--verifier", "mine.pt"
    assert cli(*command).code == 0
    assert json.loads((tmp_path / "found/summary.json").read_text())["tracks"] == 1
    assert "probability 1.000" in (tmp_path / "found/report.html").read_text()
    save_model(always(-9), tmp_path / "mine.pt")
    assert "other verifier" in cli(*command).err


def test_it_removes_most_clutter_and_keeps_the_targets():
    counts = {"none": np.zeros(2), "clipnet": np.zeros(2)}
    for seed in range(20):
        frames, paths = hazardous_clip(np.random.default_rng(seed))
        truth = path_truth(paths, frames.shape)
        for verifier, total in counts.items():
            result = dimtrack.detect(frames, verifier=verifier, search="off")
            scores = dimtrack.score_points(result.points, truth, range(len(frames)))
            total += scores["pd"], scores["false_per_frame"]
            assert result.tracks["probability"].is_monotonic_decreasing
    kept, false = counts["clipnet"] / counts["none"]
    assert kept > 0.75 and false < 0.3


@pytest.mark.parametrize("polarity", [1, -1])
def test_a_faint_target_is_judged_on_its_stack(polarity):
    def check(seed):
        frames = np.random.default_rng(seed).normal(100, 1, (600, 48, 48))
        draw(frames, 4 + 6j + (0.06 + 0.05j) * np.arange(600)[:, None], 0.3 * polarity, 1.0)
        assert list(dimtrack.detect(frames).tracks["probability"] > 0.7) == [True]

    usually(check, 4, 3)


@pytest.mark.parametrize("name", ["ostrich_handheld", "classroom"])
def test_large_objects_are_no_point_targets(shared, name):
    assert len(dimtrack.detect(shared / f"data/scenes/{name}.gif").tracks) <= 3


@pytest.mark.parametrize("family", ["followed", "zoom"])
def test_the_same_network_finds_targets_on_whole_frames(cli, store, family):
    scenes = "data=scenes", f"data.family={family}", "data.clips=2"
    assert cli("benchmark", "method=clipnet", *scenes).code == 0
    assert store.search()[0].data.metrics["default/f1"] > 0.8
