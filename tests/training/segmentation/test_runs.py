"""`experiment=segmentation` through the real commands."""

import sys
from pathlib import Path

import mlflow
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch

import dimtrack
from dimtrack.metrics.rules import RULES

from .data_sets import get_newest_run, simulate_clip, write_data_set

EXAMPLE = Path(__file__).parents[3] / "examples" / "published_network"
SCORES = ("iou", "niou", "pd", "fa", "f1", "auc", "ap50")
THREE_LAYERS = "segmentation_networks.ThreeLayers"
# The interface of DeepPro's checkout, round a network that differences its frames.
CHECKOUT_MODULE = """
import torch
from deeppro_layers.basic import create_convolution

class detector(torch.nn.Module):
    def __init__(self, num_classes, seqlen=100, out_len=100):
        super().__init__()
        self.convolution = create_convolution(num_classes)
    def forward(self, images):
        features = images - images.median(dim=2, keepdim=True).values
        return features.repeat(1, 8, 1, 1, 1), self.convolution(features).squeeze(1)
"""


def read_table(run, name):
    with run.fetch(f"tables/{name}.csv") as path:
        return pd.read_csv(path)


def test_three_layers_learn_the_last_frames_mask_and_every_interface_agrees(cli, train, data_set):
    run = train(
        "data.count=1024", "data.crop_size=24", "trainer.max_epochs=6", network="ThreeLayers"
    )
    logged, name = run.record.data.metrics, f"runs:/{run.id}"
    assert logged["test/iou"] >= 0.5 and logged["test/f1"] > 0.8
    assert {f"{stage}/{score}" for stage in ("val", "test") for score in SCORES} <= set(logged)
    assert logged["best/val/iou"] == max(run.history("val/iou"))
    assert read_table(run, "clips")["frames"].tolist() == [12, 12]
    for picture in ("roc", "precision_recall", "worst_misses", "worst_false_alarms"):
        with run.fetch(f"plots/{picture}.png") as path:
            assert path.stat().st_size

    model = dimtrack.load_model(name, THREE_LAYERS)
    clips = [simulate_clip(list(key.encode())) for key in ("Sequence85", "Sequence92")]
    logits = np.array([maps for frames, _ in clips for maps in model.predict_frames(frames)])
    masks, by_rule = np.concatenate([masks for _, masks in clips]), read_table(run, "rules")
    for rule in RULES:
        expected = dimtrack.score_masks(logits, masks, rule, logits=True)
        actual = by_rule.set_index("rule").loc[rule].dropna().to_dict()
        assert actual == pytest.approx(expected, abs=1e-6)

    options = name, "--model-class", THREE_LAYERS
    assert cli("evaluate", *options, "--data", data_set, "--out", "scores").code == 0
    pd.testing.assert_frame_equal(pd.read_csv("scores/overall.csv"), by_rule)
    rejected = cli("evaluate", *options, "--data", data_set / "Sequence0")
    assert rejected.code == 2 and "was trained on all the clips" in rejected.err
    rejected = cli("detect", data_set / "Sequence0" / "images", "--out", "o", "--model", *options)
    assert rejected.code == 2 and "segmentation model" in rejected.err

    windows = clips[0][0][None, 3:8].astype(np.float32)
    with run.fetch("model") as path:
        served = mlflow.pyfunc.load_model(str(path), model_config={"network": THREE_LAYERS})
    np.testing.assert_allclose(served.predict(windows)["logits"][0, 0], logits[7], atol=1e-3)


def test_a_constant_network_scores_nothing(train):
    logged = train(network="Constant").record.data.metrics
    assert (
        max(logged[f"{stage}/{name}"] for stage in ("val", "test") for name in ("iou", "f1"))
        <= 0.01
    )


def test_a_sweep_of_built_in_networks_is_compared_and_exported(cli, store, train):
    train("-m", "model=unet,temporal_unet,profile_net", "loss=focal", "data.count=32")
    assert cli("compare", "--out", "comparison").code == 0
    table = pd.read_csv("comparison/comparison.csv")
    assert len(table) == 3 and "test_set" not in table  # whatever the window
    name = f"runs:/{store.search(kind='training')[-1].info.run_id}"
    assert cli("export", name, "unet.onnx").code == 0
    frames = simulate_clip(0)[0][:2, None].astype(np.float32)
    (actual,) = onnxruntime.InferenceSession("unet.onnx").run(["logits"], {"frames": frames})
    np.testing.assert_allclose(actual, dimtrack.load_model(name).predict_windows(frames), atol=1e-3)


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(cli, store, train):
    options = "trainer.max_epochs=4", "checkpoint.monitor=null", "data.augmentation.noise=2"
    expected = train(*options, network="Interrupted")
    Path("interrupt").touch()
    train(*options, network="Interrupted", expected_code=130)
    assert len(get_newest_run(store).history("val/iou")) == 2
    assert cli("resume").code == 0
    models = [
        dimtrack.load_model(f"runs:/{run.id}", "segmentation_networks.Interrupted")
        for run in (expected, get_newest_run(store))
    ]
    assert models[0].name != models[1].name
    torch.testing.assert_close(*(model.network.state_dict() for model in models), rtol=0, atol=0)


def test_a_run_is_reused_after_its_data_moves_but_not_after_a_mask_changes(train):
    write_data_set(Path("first"), train_count=2)
    run = train("data.path=first", network="Constant")
    assert run.history("val/iou")  # from the last frames, as two clips leave none to hold out
    Path("first").rename("second")
    assert train("data.path=second", "reuse=true", network="Constant").id == run.id
    masks = Path("second/Sequence0/masks")
    (masks / "00003.png").write_bytes((masks / "00004.png").read_bytes())
    assert train("data.path=second", "reuse=true", network="Constant").id != run.id


def test_any_data_module_and_metric_can_be_used(cli, train):
    Path("conf/data").mkdir(parents=True)
    Path("conf/data/spots.yaml").write_text("_target_: segmentation_networks.Spots\namplitude: 9.0")
    run = train(
        *("data=spots", "trainer.max_epochs=4", "loss=bce_soft_iou"),
        "+metrics.marked={_target_:segmentation_networks.marked_fraction}",
        "+metrics.dice={_target_:torchmetrics.classification.BinaryF1Score}",
        "checkpoint.monitor=val/fa",
        network="ThreeLayers",
        with_data=False,
        flags=("--config-dir", "conf"),
    )
    logged = run.record.data.metrics
    assert logged["best/val/fa"] == min(run.history("val/fa"))
    assert logged["val/iou"] > 0.9 and logged["val/marked"] == pytest.approx(9 / 560, rel=0.1)
    assert logged["test/dice"] == pytest.approx(2 * logged["test/iou"] / (1 + logged["test/iou"]))
    options = "--model-class", THREE_LAYERS, "--data", "segmentation_networks.Spots"
    assert cli("evaluate", f"runs:/{run.id}", *options, "--out", "scores").code == 0
    assert pd.read_csv("scores/overall.csv")["iou"][0] == pytest.approx(logged["test/iou"])


def test_two_processes_validate_as_one_does(train):
    options = "trainer.max_epochs=2", "data.count=512", "data.crop_size=24", "data.test=[Sequence7]"
    run = train("trainer=ddp", "data.validation=[Sequence85]", *options, network="ThreeLayers")
    best = run.record.data.metrics
    tested = train(
        *(f"init='runs:/{run.id}'", "trainer.max_epochs=0", "data.test=[Sequence85]"),
        network="ThreeLayers",
    )
    actual = [tested.record.data.metrics[f"test/{name}"] for name in SCORES]
    assert best["best/val/iou"] > 0
    assert actual == pytest.approx([best[f"best/val/{name}"] for name in SCORES], abs=1e-4)


def test_a_published_network_and_its_weights_plug_in_with_yaml_alone(cli, store, monkeypatch):
    log = Path(
        "DeepPro/log/sem_seg/NUDT-MIRSDT__2024-12-28_16-21__SoftLoUloss_DeepPro-Plus_DataL40"
    )
    (log / "checkpoints").mkdir(parents=True)
    (log / "DeepPro-Plus.py").write_text(CHECKOUT_MODULE)
    Path("DeepPro/deeppro_layers").mkdir()
    Path("DeepPro/deeppro_layers/basic.py").write_text(
        "import torch\ndef create_convolution(count): return torch.nn.Conv3d(1, count, 1)"
    )
    # 20.4 counts is the target's profile at the mask's radius.
    weights = {"weight": torch.full((1,) * 5, 26.6452), "bias": torch.tensor([-20.4])}
    state = {f"module.convolution.{name}": value for name, value in weights.items()}
    checkpoint = {"epoch": 9, "class_avg_iou": np.float64(0.8), "model_state_dict": state}
    torch.save(checkpoint, log / "checkpoints" / "best_model.pth")
    names = [f"Sequence{number}" for number in (47, 56, 59, 76, 85, 92, 101, 105, 119)]
    write_data_set(Path("NUDT-MIRSDT"), 3, names, frame_count=45, shape=(20, 61))
    monkeypatch.setenv("DEEPPRO", "DeepPro")
    monkeypatch.setattr(sys, "path", [*sys.path])
    command = "train", "--config-dir", EXAMPLE / "conf", "experiment=deeppro_plus"
    for overrides in (["trainer.max_epochs=0"], ["trainer.max_epochs=2", "data.count=8"]):
        result = cli(*command, "data.path=NUDT-MIRSDT", *overrides)
        assert result.code == 0, result.err
        run = get_newest_run(store)
        logged = run.record.data.metrics
        assert logged["test/iou"] > 0.8 and logged["test/pd"] == 1 and logged["test/fa"] < 1e-5
        by_clip = read_table(run, "clips").set_index("clip")["niou"]
        expected = by_clip.drop("Sequence85").mean()
        assert logged["test_by_subset/niou/low_snr"] == pytest.approx(expected)
    assert run.history("train/lr") == [1e-3, 1e-3]


def test_a_validation_interval_beyond_the_epoch_is_rejected(train):
    result = train("+trainer.val_check_interval=1000", network="Constant", expected_code=2)
    assert "val_check_interval" in result.err


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["data.path=null"], "data.path must name"),
        (["model=custom"], "the model config needs a _target_"),
        (["data.target_frames=first"], "data.target_frames is 'first'"),
        (["data.target_fraction=2"], "data.target_fraction is 2"),
        (["+data.augmentation.flips=1"], "did you mean data.augmentation.flip?"),
        (["+adapter.layuot=NCTHW"], "did you mean adapter.layout?"),
        (["adapter.layout=NCTHW"], "doesn't take windows of 1 frames"),
        (["adapter.mean=100"], "must be given together"),
        (["rule=voc"], "rule is 'voc'"),
        (["checkpoint.monitor=val/iou_accuracy"], "val/niou"),
        (["trainer.max_epochs=0"], "init is not set"),
        (["init=compact"], "can't start this model"),
        (["data.window=3", "data.target_frames=all", "model.target_frames=last"], "must return"),
        (["+data.subsets.faint=[Sequence0]"], "no sequence matches"),
        (["import_paths=[missing]"], "not a directory"),
    ],
)
def test_invalid_configs_are_rejected_before_a_run_is_created(train, store, overrides, message):
    assert message in train(*overrides, expected_code=2).err
    assert not store.search(kind="training")
