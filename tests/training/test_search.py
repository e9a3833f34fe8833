"""Hyperparameter search of real training jobs."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

SEARCH = ["train", "experiment=search", "hydra.sweeper.n_trials=3"]
# Kills its process in the last epoch of the second job.
KILLER = """
import os, pathlib, signal, pytorch_lightning

class Killer(pytorch_lightning.Callback):
    def on_train_epoch_start(self, trainer, module):
        with open("epochs.txt", "a") as file:
            file.write(str(trainer.current_epoch))
        if pathlib.Path("epochs.txt").read_text() == "0101":
            os.kill(os.getpid(), signal.SIGKILL)
"""


def read_results(store):
    (path,) = store.folder.rglob("optimization_results.yaml")
    return yaml.safe_load(path.read_text())


def test_the_shipped_search_finds_its_best_run(cli, store, tiny):
    assert cli(*SEARCH, *tiny).code == 0
    runs = store.search("FINISHED", kind="training")
    assert len({run.data.params["optim.lr"] for run in runs}) == 3
    winner = max(runs, key=lambda run: run.data.metrics["best/val/auc"]).data
    assert read_results(store)["best_value"] == winner.metrics["best/val/auc"]
    assert read_results(store)["best_params"]["optim.lr"] == pytest.approx(
        float(winner.params["optim.lr"])
    )


def test_a_search_goes_on_after_a_trial_that_diverges(cli, store, tiny):
    more = ["hydra.sweeper.n_trials=8", "trainer.max_epochs=1"]
    result = cli(*SEARCH, "optim.lr=choice(1e30,0.01)", *tiny, *more)
    assert result.code == 1
    assert "of 8 jobs failed" in result.err
    assert read_results(store)["best_params"]["optim.lr"] == 0.01


@pytest.mark.parametrize(
    ("override", "message"),
    [("objective=val/loss", "direction=minimize"), ("objective=test/auc", "validation metric")],
)
def test_a_search_for_the_wrong_thing_is_refused(cli, store, tiny, override, message):
    result = cli(*SEARCH, *tiny, override)
    assert result.code == 2
    assert message in result.err
    assert store.search(kind="training") == []


def test_killed_search_resumes_without_repeating_an_epoch(store, tiny):
    Path("killer.py").write_text(KILLER)
    command = [sys.executable, "-m", "dimtrack", *SEARCH, *tiny, "hydra.sweeper.n_jobs=2"]
    command += ["hydra.sweeper.storage=sqlite:///study.db", "+callbacks.a={_target_:killer.Killer}"]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert Path("epochs.txt").read_text() == "0101" + "1" + "01"
    runs = store.search(kind="training")
    assert [run.info.status for run in runs] == ["FINISHED"] * 3
    assert len({run.data.params["optim.lr"] for run in runs}) == 3
    best_auc = max(run.data.metrics["best/val/auc"] for run in runs)
    assert read_results(store)["best_value"] == best_auc
