"""Fit one network from a resolved config, continuing from a checkpoint if there is one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from dimtrack.nets.layers import channels_last
from dimtrack.training.building import build, build_metrics
from dimtrack.training.epochs import EpochKeeper, History
from dimtrack.training.initial_weights import create_initial_network
from dimtrack.training.memory import keep_freed_memory
from dimtrack.training.settings import checkpoint_monitor
from dimtrack.training.task import Task
from dimtrack.training.trainer import run_trainer


def fit(
    task: Task,
    config: dict[str, Any],
    card: dict[str, Any],
    directory: Path,
    report: Callable[[History], None],
) -> EpochKeeper:
    """Train to the end, leaving the checkpoints in `directory`; the result holds the history."""
    keep_freed_memory(2**30)
    torch.manual_seed(config["seed"])
    network = create_initial_network(config)
    if config["task"] != "segmentation":  # it breaks the `view` calls in many published networks
        channels_last(network)
    recipe, loss, metrics = (
        build(config["optim"]),
        build(config["loss"]),
        build_metrics(config["metrics"]),
    )
    module = task.learner(network, loss, recipe, config["seed"], card, metrics, config["compile"])
    keeper = EpochKeeper(directory, checkpoint_monitor(config), recipe.patience, report)
    run_trainer(module, task.create_data(), config, keeper)
    return keeper
