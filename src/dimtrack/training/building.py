"""From a config's nodes to the objects that they describe."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from torchmetrics import Metric as TorchMetric

from dimtrack.errors import InputError
from dimtrack.evaluation.profiles import Metric
from dimtrack.nets.classes import import_named
from dimtrack.nets.model import Prediction
from dimtrack.simulate.profiles import Truth
from dimtrack.training.library_errors import convert_library_errors


def build(node: Mapping[str, Any]) -> Any:
    """The object that a node's `_target_` names, or the node with such objects in it."""
    for name in targets_in(node):
        import_named(name)  # which also looks in the working directory
    try:
        return instantiate(node, _convert_="all")
    except InstantiationException as error:
        if isinstance(error.__cause__, ImportError):  # such as a logger without its package
            raise InputError(str(error.__cause__).splitlines()[0]) from error
        raise


def targets_in(node: Any) -> list[str]:
    """Every `_target_` at any depth."""
    if isinstance(node, Mapping):
        own = [str(node["_target_"])] if "_target_" in node else []
        return own + targets_in(list(node.values()))
    return [name for item in node for name in targets_in(item)] if isinstance(node, list) else []


def build_metrics(nodes: Mapping[str, Any]) -> dict[str, Metric]:
    """A user's metrics by name: functions, whose other keys are arguments, or classes."""
    metrics = {}
    for name, node in nodes.items():
        if not isinstance(import_named(node["_target_"]), type):
            node = {**node, "_partial_": True}
        with convert_library_errors(f"metrics.{name}"):
            metric = build(node)
        metrics[name] = _OnScores(metric) if isinstance(metric, TorchMetric) else metric
    return metrics


def higher_is_better(metric: Metric) -> bool | None:
    """What a metric says of itself, in torchmetrics' attribute."""
    return getattr(metric.func if isinstance(metric, partial) else metric, "higher_is_better", None)


class _OnScores:
    """A torchmetrics classification metric, given all logits and labels at once."""

    def __init__(self, metric: TorchMetric) -> None:
        self.metric, self.higher_is_better = metric, metric.higher_is_better
        metric.sync_on_compute = metric._to_sync = False  # every process has all the profiles

    def __call__(self, prediction: Prediction, truth: Truth) -> float:
        self.metric.reset()
        self.metric.update(
            torch.tensor(prediction.score).double(), torch.tensor(truth.present).long()
        )
        return float(self.metric.compute())
