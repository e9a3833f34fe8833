"""Lightning's callbacks, loggers and Trainer arguments, through ``dimtrack train``."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import dimtrack
from dimtrack.tracking.runs import Run
from dimtrack.training.time_left import time_left

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_data"
SWA = "+callbacks.swa={_target_:pytorch_lightning.callbacks.StochasticWeightAveraging,swa_lrs:0.01}"


@pytest.fixture
def train(cli, store, tiny):
    def run(*overrides):
        result = cli("train", *tiny, *overrides)
        assert result.code == 0, result.err
        return Run(store, store.search()[0].info.run_id)

    return run


def test_shipped_callbacks_and_loggers(train):
    run = train("model=compact", "callbacks=[every_epoch,learning_rate]", "logger=csv")
    kept = run.store.client.list_artifacts(run.id, "checkpoints")
    assert len(kept) == 3  # the best, and one for each epoch
    assert any("momentum" in name for name in run.record.data.metrics)
    (log,) = Path("data/launches").rglob("metrics.csv")
    assert pd.read_csv(log)["val/loss"].dropna().tolist() == pytest.approx(run.history("val/loss"))


def test_lightnings_early_stopping_ends_a_run(train):
    rule = ["callbacks.early_stopping.patience=1", "callbacks.early_stopping.min_delta=1.0"]
    run = train("model=compact", "callbacks=early_stopping", *rule, "trainer.max_epochs=9")
    assert run.record.data.metrics["epochs"] == 2


@pytest.mark.parametrize(
    ("overrides", "epochs", "validations"),
    [
        ("+trainer.check_val_every_n_epoch=2 trainer.max_epochs=4", 4, 2),
        ("+trainer.val_check_interval=0.5", 2, 2),
        ("+trainer.limit_val_batches=0", 2, 0),
        ("+trainer.limit_train_batches=2 +trainer.num_sanity_val_steps=1", 2, 2),
        ("+trainer.max_steps=6 trainer.max_epochs=-1", 2, None),
        ("+trainer.overfit_batches=1", 2, 2),
        ("+trainer.accumulate_grad_batches=3", 2, 2),
        ("+trainer.reload_dataloaders_every_n_epochs=1", 2, 2),
        ("trainer.precision=64-true", 2, 2),
        ("trainer.precision=bf16-mixed +trainer.gradient_clip_val=1", 2, 2),
        ("+trainer.enable_checkpointing=false +trainer.logger=false", 2, 2),
        ("+trainer.profiler=simple +trainer.detect_anomaly=true", 2, 2),
        (f"{SWA} checkpoint.monitor=null trainer.max_epochs=5", None, None),
    ],
)
@pytest.mark.parametrize("model", ["compact", "resnet8"])
def test_trainer_arguments(train, model, overrides, epochs, validations):
    run = train(f"model={model}", *overrides.split())
    metrics = run.record.data.metrics
    assert 0 <= metrics["test/auc"] <= 1
    assert epochs in (None, metrics["epochs"])
    assert validations in (None, len(run.history("val/auc")))


@pytest.mark.parametrize("mode", ["trainer.fast_dev_run=true", "+trainer.barebones=true"])
@pytest.mark.parametrize("sweep", [[], ["-m", "seed=1,2"]])
def test_a_dry_run_keeps_nothing(cli, store, tiny, mode, sweep):
    result = cli("train", "model=compact", *tiny, mode, *sweep)
    assert (result.code, store.search()) == (0, [])
    assert "the network trains" in result.out


def test_the_monitor_picks_the_checkpoint(train):
    worst = ["checkpoint.monitor=train/loss", "checkpoint.mode=max", "trainer.max_epochs=4"]
    run = train("model=compact", *worst)
    epoch = np.argmax(run.history("train/loss"))
    assert run.record.data.metrics["best_epoch"] == epoch != np.argmin(run.history("val/loss"))
    with run.fetch("checkpoints/best.ckpt") as path:
        assert torch.load(path, weights_only=True)["epoch"] == epoch


def test_a_misspelt_monitor_is_named_before_training(cli):
    result = cli("train", "checkpoint.monitor=val/acu")
    assert result.code == 2
    assert "val/auc" in result.err


def test_a_torchmetrics_class_is_a_metric(train):
    own = "+metrics.ap={_target_:torchmetrics.classification.BinaryAveragePrecision}"
    run = train("model=compact", own, "checkpoint.monitor=val/ap")
    metrics = run.record.data.metrics
    assert metrics["best/val/ap"] == max(run.history("val/ap"))
    assert 0.3 < metrics["test/ap"] <= 1


def test_a_researchers_own_data_metric_and_callback(cli, train, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(sys, "path", list(sys.path))
    run = train("experiment=flashes", "data.count=6000", "data.length=150", "--config-dir", "conf")
    scores = run.record.data.metrics
    assert scores["test/auc"] > 0.9
    assert scores["test/center_error"] < 4
    assert scores["best_epoch"] == np.argmin(run.history("val/center_error"))
    assert len(run.history("train/gradient_norm")) == 2
    with run.fetch("network.txt") as path:
        assert "Conv" in path.read_text()
    assert cli("compare", "--out", "tables").code == 0
    compared = pd.read_csv("tables/comparison.csv")["center_error"][0]
    assert compared == pytest.approx(scores["test/center_error"])

    own = ["--data", "my_data.Flashes", "--metric", "my_data.center_error"]
    assert cli("evaluate", f"runs:/{run.id}", *own, "--out", "scores").code == 0
    overall = pd.read_csv("scores/overall.csv").iloc[0]
    assert overall["auc"] == pytest.approx(scores["test/auc"])
    assert overall["center_error"] == pytest.approx(scores["test/center_error"])

    resnet = ["--config-dir", "conf", "data=flashes", "model=resnet8"]
    assert "200 samples" in cli("train", *resnet).err
    fixed = f"runs:/{train('data=flashes', 'model=resnet8', '+model.length=200', *resnet[:2]).id}"
    assert dimtrack.load_model(fixed).predict(np.eye(200)[:3]).score.shape == (3,)
    assert "--data" in cli("evaluate", fixed, "--count", 100).err


def test_the_time_left_spans_the_stopping_rule_and_the_cap():
    assert "05:00 left if it improves no more, and 1:00:00 at most" in time_left(30, 10, 120)
    assert time_left(30, None, 4).endswith("02:00 left.")
