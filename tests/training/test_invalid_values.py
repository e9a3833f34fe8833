"""A value that a library rejects is one line, and a bug keeps its traceback."""

import sys
from pathlib import Path

import pytest
import torch

BUGGY_MODULE = """
import numpy, pytorch_lightning, torch

class InConstructor(pytorch_lightning.Callback):
    def __init__(self):
        numpy.ones(2) + numpy.ones(3)

class InLibraryCall(pytorch_lightning.Callback):
    def __init__(self):
        torch.nn.Linear(2, 1.5)

class InTraining(pytorch_lightning.Callback):
    def on_train_start(self, trainer, module):
        torch.nn.Dropout(2)
"""


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("optim.lr=-1", "optim config is invalid: Invalid learning rate"),
        ("optim=one_cycle optim.weight_decay=-1", "weight_decay"),
        ("trainer.precision=17", "trainer config is invalid: Precision 17"),
        ("+trainer.gradient_clip_val=a", "gradient_clip_val"),
        ("+trainer.accumulate_grad_batches=0", "accumulate_grad_batches"),
        ("model.channels=[-1,2,3,4]", "model config is invalid"),
        ("model._target_=os.sep", "model._target_"),
        ("callbacks=early_stopping callbacks.early_stopping.mode=up", "callbacks config"),
        ("+metrics.a={_target_:torchmetrics.AUROC,task:x} checkpoint.monitor=val/a", "metrics.a"),
        ("data.test_seed=-1", "data.test_seed"),
        (f"seed={2**64}", "seed"),
        ("-m tracking.experiment=5", "tracking.experiment"),
        ("-m tracking=null", "tracking"),
        (f"-m tracking.experiment={'a' * 600}", "MLflow store"),
        ("-m seed=range(0,3,0)", "step"),
        ("-m hydra/launcher=local hydra.launcher.n_jobs=0", "n_jobs"),
        ("-m hydra.sweeper.max_batch_size=0", "max_batch_size"),
    ],
    ids=lambda text: text[:40],
)
def test_invalid_value_is_one_line_and_creates_no_run(cli, store, overrides, message):
    result = cli("train", *overrides.split())
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert store.search() == []


@pytest.mark.parametrize(
    ("class_name", "expected"),
    [("InConstructor", ValueError), ("InLibraryCall", TypeError), ("InTraining", ValueError)],
)
def test_bug_keeps_its_traceback(cli, store, tiny, monkeypatch, class_name, expected):
    Path("buggy.py").write_text(BUGGY_MODULE)
    monkeypatch.setattr(sys, "path", list(sys.path))
    with pytest.raises(expected) as raised:
        cli("train", "model=compact", *tiny, f"+callbacks.a={{_target_:buggy.{class_name}}}")
    assert "buggy.py" in [entry.path.name for entry in raised.traceback]


def test_explicit_gpu_without_kernels_is_rejected(cli, monkeypatch):
    results = {
        "is_available": True,
        "get_device_capability": (6, 1),
        "get_device_name": "GTX 1080",
        "get_arch_list": ["sm_75"],
    }
    for name, value in results.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, value=value: value)
    result = cli("train", "trainer.accelerator=gpu")
    assert result.code == 2
    assert "no kernels for the GTX 1080" in result.err
