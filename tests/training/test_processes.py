"""Training in other processes: killed and resumed, in parallel, and on several devices."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import dimtrack
from dimtrack.tracking.runs import Run
from dimtrack.tracking.store import Store

# A network that sends its own process a signal, once, in the middle of the third epoch.
FRAGILE = """
import os, pathlib, numpy, pytorch_lightning, torch
from dimtrack.nets.compact import Compact

class Fragile(Compact):
    def forward(self, profiles):
        order = pathlib.Path("signal")
        if self.training and self.units[0].norm.num_batches_tracked == 9 and order.exists():
            number = int(order.read_text())
            order.unlink()
            os.kill(os.getpid(), number)
        return super().forward(torch.dropout(profiles - profiles[:, :1], 0.1, self.training))

class Slowing(pytorch_lightning.Callback):
    factor = numpy.ones(1)
    def on_train_epoch_end(self, trainer, module):
        self.factor = self.factor * 0.9
        module.network.units[0].norm.weight.data *= self.factor[0]
    def state_dict(self):
        return {"factor": self.factor}  # an array is not plain data to torch
"""


def command(*args):
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.run(
        [sys.executable, "-m", "dimtrack", *args],
        env=environment,
        capture_output=True,
        text=True,
        timeout=280,
    )


@pytest.fixture(autouse=True)
def one_thread():
    """Results repeat bit for bit only at an equal number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def fragile(store, tiny, monkeypatch):
    Path("fragile.py").write_text(FRAGILE)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield [
        "train",
        "model=compact",
        "model._target_=fragile.Fragile",
        *tiny,
        "trainer.max_epochs=4",
    ]
    sys.modules.pop("fragile", None)


def assert_two_equal_runs(store):
    first, second = (Run(store, r.info.run_id) for r in store.search(kind="training"))
    assert first.record.info.status == second.record.info.status == "FINISHED"
    assert first.history("val/loss") == second.history("val/loss")
    assert [len(store.client.get_metric_history(r.id, "val/loss")) for r in (first, second)] == [
        4,
        4,
    ]
    weights = [
        dimtrack.load_model(f"runs:/{r.id}", "fragile.Fragile").network.state_dict()
        for r in (first, second)
    ]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(cli, store, fragile):
    Path("signal").write_text(str(signal.SIGKILL.value))
    assert command(*fragile).returncode == -signal.SIGKILL
    assert len(Run(store, store.search()[0].info.run_id).history("val/loss")) == 2
    assert cli("resume").code == 0
    assert cli("resume").code == 2
    assert cli(*fragile).code == 0
    assert_two_equal_runs(store)


def test_a_killed_sweep_is_closed_and_its_callbacks_resume_exactly(cli, store, fragile):
    # It stops after the fourth epoch only if it remembers having waited through the second.
    rule = ["callbacks.early_stopping.patience=3", "callbacks.early_stopping.min_delta=1.0"]
    sweep = [*fragile, "callbacks=early_stopping", *rule, "trainer.max_epochs=9", "-m"]
    Path("signal").write_text(str(signal.SIGKILL.value))
    assert command(*sweep).returncode == -signal.SIGKILL
    assert cli("resume").code == 0
    assert [run.info.status for run in store.search(kind="sweep")] == ["KILLED"]
    assert cli(*sweep).code == 0
    assert_two_equal_runs(store)


def test_a_callback_whose_state_cannot_be_kept_still_ends_with_the_same_weights(
    cli, store, fragile
):
    train = [*fragile, "+callbacks.slowing={_target_:fragile.Slowing}"]
    Path("signal").write_text(str(signal.SIGTERM.value))
    assert cli(*train).code == 128 + signal.SIGTERM
    assert "starts again" in cli("resume").out
    assert cli(*train).code == 0
    assert_two_equal_runs(store)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_sweep_exits_non_zero_and_the_same_command_continues_it(
    cli, store, fragile, stop
):
    Path("signal").write_text(str(stop.value))
    assert cli(*fragile, "-m").code == 128 + stop
    assert {run.info.status for run in store.search()} == {"KILLED"}
    assert "resuming" in cli(*fragile).out
    assert cli(*fragile).code == 0
    assert_two_equal_runs(store)


def test_a_requeued_job_resumes_its_own_run(cli, store, fragile):
    Path("signal").write_text(str(signal.SIGUSR2.value))  # how SLURM announces the time limit
    result = command(*fragile, "-m", "hydra/launcher=submitit_local")
    assert result.returncode == 0, result.stderr
    assert not Path("signal").exists()
    assert cli(*fragile).code == 0
    assert_two_equal_runs(store)


def test_slurm_needs_a_tracking_server(cli):
    result = cli("train", "-m", "hydra/launcher=slurm")
    assert result.code == 2
    assert "mlflow server" in result.err


def test_parallel_jobs_from_a_cold_start_equal_jobs_in_sequence(cli, tiny):
    sweep = ["train", "-m", "model=compact,resnet8", "seed=1,2", *tiny]
    result = command(*sweep, "hydra/launcher=local")
    assert result.returncode == 0, result.stderr
    assert cli(*sweep).code == 0
    by_name = {}
    for run in Store.from_environment().search(kind="training"):
        by_name.setdefault(run.info.run_name, []).append(run.data.metrics)
    assert len(by_name) == 4
    assert all(parallel == in_sequence for parallel, in_sequence in by_name.values())


@pytest.mark.parametrize("launcher", [[], ["-m", "hydra/launcher=local"]])
def test_two_devices_train_and_measure_as_one_does(cli, store, tiny, launcher):
    plain = [
        "train",
        "model=cnn",
        *tiny,
        "data.count=401",
        "data.validation_share=0.202",  # 81 profiles, which two devices cannot share evenly
        "trainer.accelerator=cpu",
        "trainer.precision=32-true",  # bfloat16 rounds each device's gradient before the sum
    ]  # no BatchNorm
    result = command(*plain, "trainer=ddp", *launcher)
    assert result.returncode == 0, result.stderr
    assert cli(*plain).code == 0
    one, two = (run.data.metrics for run in store.search(kind="training"))
    for name in ("val/loss", "val/auc", "val/iou_accuracy", "train/loss", "test/auc", "epochs"):
        assert two[name] == pytest.approx(one[name], rel=5e-3)
