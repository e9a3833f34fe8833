"""With `compile=true`, every step runs one compiled graph, in every task and every job."""

from functools import partial
from types import SimpleNamespace

import pytest
import torch

from dimtrack.nets.clipnet import ClipNet
from dimtrack.nets.segmentation.unet import UNet
from dimtrack.training.clips.losses import VerdictLoss
from dimtrack.training.clips.module import ClipLearner
from dimtrack.training.recipes import OneCycle
from dimtrack.training.segmentation.losses import SoftIoULoss
from dimtrack.training.segmentation.module import SegmentationLearner


@pytest.fixture
def counts(monkeypatch):
    """Replace Inductor, which needs a C++ compiler, by a backend that counts."""
    counts = SimpleNamespace(graphs=0, calls=0)

    def compile_graph(graph, _inputs):
        def call_graph(*arguments):
            counts.calls += 1
            return graph(*arguments)

        counts.graphs += 1
        return call_graph

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=compile_graph))
    return counts


def run_steps(learner_class, network, loss, preprocessing, batch, step_count):
    learner = learner_class(
        network, loss, OneCycle(), 0, {"preprocessing": preprocessing}, {}, True
    )
    learner.log = learner._log_terms = lambda *_: None
    learner.on_train_start()
    for _ in range(step_count):
        learner.training_step(batch)


def test_the_clip_tasks_random_shifts_do_not_recompile(counts):
    masks, is_present = torch.zeros(2, 1, 25, 25, dtype=torch.int8), torch.ones(2, dtype=torch.bool)
    batch = torch.ones(2, 5, 25, 25), (masks, is_present, torch.arange(2), torch.zeros(2))
    run_steps(ClipLearner, ClipNet(4, (1,)), VerdictLoss(), {"window": None}, batch, 40)
    assert (counts.graphs, counts.calls) == (1, 40)


def test_each_job_of_a_long_segmentation_sweep_is_compiled(counts, monkeypatch):
    monkeypatch.setattr(torch._dynamo.config, "recompile_limit", 2)
    adapter = {"mean": 5.0, "std": 2.0, "size_multiple": 2, "outputs": [0]}
    batch = torch.ones(2, 1, 9, 9), torch.zeros(2, 1, 9, 9, dtype=torch.int8)
    for width in (2, 3, 4):
        network = UNet((width, 2))
        run_steps(SegmentationLearner, network, SoftIoULoss(), {"adapter": adapter}, batch, 5)
    assert (counts.graphs, counts.calls) == (3, 15)
