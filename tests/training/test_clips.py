"""The clip task through the real commands, on a handful of small clips."""

import re
import shutil
import sys
from pathlib import Path

import mlflow
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch

import dimtrack
from dimtrack.review.night import Night
from dimtrack.simulate.views import draw, path_truth
from dimtrack.tracking.runs import Run
from dimtrack.training.clips.data import ClipData
from dimtrack.training.data import Part
from dimtrack.training.epochs import EpochKeeper

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_clip_network"
QUICK = ["data.count=256", "data.batch_size=32", "trainer.max_epochs=2"]
QUICK += ["trainer.enable_progress_bar=false"]
SIMULATED = ["model=clipnet", "data.simulated=3", *QUICK]
OWN = ["data.path=clips", "data.simulated=0", "data.injected=0", *QUICK]


def write_clips(folder, count=5, labelled=True, first_seed=0):
    """Each has a labelled round spot, and a dark bar that creeps about and has no label."""
    Path(folder).mkdir()
    for seed in range(first_seed, first_seed + count):
        rng, time = np.random.default_rng(seed), np.arange(48)
        frames = rng.normal(100, 1, (48, 64, 64)).astype(np.float32)
        path = (8 + 1j * rng.uniform(8, 14) + time * (1 + 0.1j))[:, None]
        draw(frames, path, rng.uniform(6, 12), 1.1)
        draw(frames, (20 + 1j * rng.uniform(42, 50) + 0.3 * time)[:, None], -8, 1.0, 3j)
        np.save(f"{folder}/clip{seed}.npy", frames)
        if labelled:
            path_truth(path, frames.shape).to_csv(f"{folder}/clip{seed}.truth.csv", index=False)


def trained(cli, *overrides):
    result = cli("train", *overrides)
    assert result.code == 0, result.err
    return re.findall(r"runs:/\w+", result.out)[-1]


def test_a_run_holds_scores_a_roc_pictures_and_a_model_for_every_command(cli, store):
    write_clips("clips")
    name = trained(cli, "experiment=labelled", *OWN)
    run = Run.named(store, name)
    metrics = run.record.data.metrics
    assert metrics["test/pd"] > 0.9 and {"test/f1", "test/false_tracks", "val/auc"} <= set(metrics)
    for artifact in ("tables/roc.csv", "plots/worst_misses.png", "plots/worst_false_alarms.png"):
        with run.fetch(artifact) as path:
            assert path.stat().st_size
    model = dimtrack.load_model(name)
    parts = {k: list(own) for k, own in model.card["training"]["recordings"].items()}
    assert parts == {
        "train": ["clip0", "clip1", "clip2"],
        "validation": ["clip3"],
        "test": ["clip4"],
    }
    assert str(Path.cwd()) not in str(model.card)

    evaluated = cli("evaluate", name, "--data", "clips", "--out", "scores")
    assert evaluated.code == 0 and "`detect` on 1 clips" in evaluated.out
    assert list(pd.read_csv("scores/overall.csv")["verifier"]) == ["none", name]

    views = np.random.default_rng(0).normal(size=(3, 5, 37, 50)).astype(np.float32)
    views[:, -1] = 1
    assert cli("export", name, "net.onnx").code == 0
    (exported,) = onnxruntime.InferenceSession("net.onnx").run(None, {"views": views})
    np.testing.assert_allclose(exported, model.maps(views), atol=1e-2)
    with run.fetch("model") as folder:
        served = mlflow.pyfunc.load_model(str(folder)).predict(views)["log_odds"]
    np.testing.assert_allclose(served, model.maps(views), atol=1e-4)


def test_training_on_labels_removes_a_sites_clutter_and_keeps_its_targets(cli, store):
    write_clips("clips", 8)
    write_clips("new", 4, first_seed=100)
    name = trained(cli, "experiment=labelled", *OWN, "data.count=3000")
    for verifier, polarities in (("none", {"bright", "dark"}), (name, {"bright"})):
        assert cli("detect", "new", "--out", verifier[:4], "--verifier", verifier).code == 0
        tracks = pd.read_csv(f"{verifier[:4]}/tracks.csv")
        assert set(tracks["polarity"]) == polarities
        assert (tracks["polarity"] == "bright").sum() == 4


def reviewed(cli, verdicts, *words):
    """Search the clips, and give each track the verdict for its polarity."""
    assert cli("detect", "clips", "--out", "results", "--verifier", "none", *words).code == 0
    for searched in Night(Path("results")).recordings:
        for row, polarity in enumerate(searched.tracks["polarity"]):
            if polarity in verdicts:
                searched.judge(row, verdicts[polarity])


def test_training_on_verdicts_removes_what_was_rejected_and_keeps_the_targets(cli, store):
    write_clips("clips", 4, labelled=False)
    write_clips("new", 5, labelled=False, first_seed=100)
    reviewed(cli, {"bright": "accepted", "dark": "rejected"}, "--region", 2, 3, 60, 60)
    name = trained(cli, "experiment=labelled", *OWN, "data.path=results", "data.count=3000")
    assert cli("detect", "new", "--out", "out", "--verifier", name).code == 0
    assert list(pd.read_csv("out/tracks.csv")["polarity"]) == ["bright"] * 5


def test_only_what_was_judged_is_a_label_even_once_its_track_has_gone(cli, store):
    write_clips("clips", 2, labelled=False)
    reviewed(cli, {})
    assert "has a verdict" in cli("train", "experiment=labelled", "data.path=results").err
    reviewed(cli, {"dark": "rejected"})
    reviewed(cli, {}, "--overwrite", "--speed-range", 0.8, 2)
    examples = ClipData("results", simulated=0).pool(Part.TRAIN).examples
    assert len(examples.present) and not examples.present.any()
    assert examples.place[:, 2].min() > 40
    assert (examples.masks != -1).sum() == len(examples.masks)
    Path("clips/clip0.npy").unlink()
    assert "has gone" in cli("train", "experiment=labelled", "data.path=results").err


def test_a_soft_mover_is_taught_at_both_scales_that_it_may_be_cut_out_at(cli, store):
    Path("clips").mkdir()
    for seed in range(3):
        frames = np.random.default_rng(seed).normal(100, 1, (48, 64, 64)).astype(np.float32)
        draw(frames, (14 + 32j + 0.75 * np.arange(48))[:, None], -9, 2.2)
        np.save(f"clips/clip{seed}.npy", frames)
    reviewed(cli, {"dark": "rejected"})
    pool = ClipData("results", simulated=0).pool(Part.TRAIN)
    for clip in range(3):
        spots = pool.examples.inputs[pool.source == clip, 0].astype(float)
        widths = np.sqrt(spots[:, 7:18, 7:18].sum(axis=(1, 2)) / spots[:, 12, 12] / (2 * np.pi))
        assert np.quantile(widths, [0.1, 0.9]) == pytest.approx([1.1, 2.2], abs=0.3)


def test_footage_without_labels_is_enough(cli, store):
    write_clips("footage", 3, labelled=False)
    overrides = ["data.path=footage", "data.simulated=0", "data.injected=8", *QUICK]
    name = trained(cli, "experiment=site", *overrides)
    assert Run.named(store, name).record.data.metrics["best/val/loss"] < 2
    assert "bright" in set(dimtrack.detect("footage/clip0.npy", verifier=name).tracks["polarity"])


def test_a_sweep_is_compared_and_its_examples_are_cut_once(cli, store, tiny):
    write_clips("clips")
    held_out = ["data.validation=[clip0]", "data.test=[clip1]"]
    sweep = ["experiment=clip_ablation", "without=nothing,scene", *held_out, *OWN]
    assert cli("train", "model=compact", *tiny).code == 0
    assert cli("train", *sweep).code == 0
    assert len(list(Path("data/examples").iterdir())) == 5
    assert cli("compare", "--out", "compared").code == 0
    table = pd.read_csv("compared/comparison.csv").set_index("variant")
    assert table.loc["without=scene", "parameters"] < table.loc["without=nothing", "parameters"]
    assert len(table) == 2 and {"f1", "pd", "precision", "auc"} <= set(table)
    mixed = cli("compare", *(run.info.run_id for run in store.search(kind="training")))
    assert (mixed.code, "no scores in common" in mixed.err) == (2, True)


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(cli, store, monkeypatch):
    whole = dimtrack.load_model(trained(cli, *SIMULATED, "checkpoint.monitor=null"))
    start = EpochKeeper.on_train_epoch_start

    def interrupt(self, trainer, module):
        if trainer.current_epoch == 1:
            raise KeyboardInterrupt
        start(self, trainer, module)

    with monkeypatch.context() as patch:
        patch.setattr(EpochKeeper, "on_train_epoch_start", interrupt)
        assert cli("train", *SIMULATED, "checkpoint.monitor=null").code == 130
    resumed = dimtrack.load_model(re.findall(r"runs:/\w+", cli("resume").out)[-1])
    assert resumed.name != whole.name
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict())


def test_a_researchers_own_network_on_plain_windows(cli, store, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    write_clips("clips")
    overrides = [*OWN, "data.count=1200", "data.batch_size=8"]
    name = trained(cli, "--config-dir", "conf", "experiment=windows", *overrides)
    network = "my_clip_network.TemporalContrast"
    method = ["method=clipnet", f"method.model={name}", "data=labelled", "data.path=clips"]
    assert "method.model_class" in cli("benchmark", *method).err
    assert cli("benchmark", *method, f"method.model_class={network}").code == 0
    assert store.search(kind="benchmark")[0].data.metrics["default/f1"] > 0.9
    verifier = ["--verifier", name, "--verifier-class", network]
    assert cli("detect", "clips/clip4.npy", "--out", "found", *verifier).code == 0
    assert pd.read_csv("found/tracks.csv")["polarity"][0] == "bright"


def test_a_window_network_may_map_only_its_middle_frame(cli, store):
    write_clips("clips")
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/middle.yaml").write_text(
        "{_target_: torch.nn.Conv2d, in_channels: 5, out_channels: 1, kernel_size: 3, padding: 1}"
    )
    choices = "model=middle", "data=clips", "loss=soft_iou", "optim=one_cycle", "data.window=5"
    name = trained(cli, "--config-dir", "conf", *choices, *OWN, "data.count=4000")
    assert store.search(kind="training")[0].data.metrics["test/iou"] > 0.3
    method = f"method.model={name}", "method.model_class=torch.nn.Conv2d"
    assert cli("benchmark", "method=clipnet", *method, "data=labelled", "data.path=clips").code == 0
    assert store.search(kind="benchmark")[0].data.metrics["default/f1"] > 0.9


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model=clipnet", "data.simulated=0"], "no recordings to train on"),
        (["model=clipnet", "data.window=7"], "doesn't take the data's plain frames"),
        (["model=clipnet", "model.inputs=[colour]"], "residual, sides, scene, clutter"),
        (["model=clipnet", "init=compact"], "init=compact"),
        (["model=clipnet", "init=clipnet", "model.channels=8"], "init=clipnet"),
        (["model=clipnet", "data=white"], "doesn't take the data's profiles"),
        (["data=clips"], "doesn't take the data's"),
        (["experiment=labelled"], "data.path"),
        (["experiment=labelled", "data.path=nowhere"], "nowhere"),
        (["experiment=labelled", "data.path=clips", "data.test=[other*]"], "no such recording"),
        (["experiment=labelled", "data.path=clips", "data.test=[clip*]"], "no recording to train"),
        (["experiment=site"], "data.path"),
    ],
)
def test_a_bad_setting_is_one_line_and_leaves_no_run(cli, store, overrides, message):
    write_clips("clips", 3)
    result = cli("train", *overrides)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err and not store.search()
