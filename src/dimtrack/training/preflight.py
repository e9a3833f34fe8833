"""Build a job's objects once, so that an invalid value is reported before a run is created."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from pydantic import PositiveInt

from dimtrack.errors import InputError
from dimtrack.nets.device import describe_missing_kernels
from dimtrack.tracking.settings import check_settings
from dimtrack.training.building import build, build_metrics
from dimtrack.training.epochs import EpochKeeper
from dimtrack.training.library_errors import convert_library_errors
from dimtrack.training.settings import BUILT_GROUPS
from dimtrack.training.trainer import make_trainer

STEP_COUNT = 100_000  # stands in for the run's length, which only the Trainer knows


def check_objects(config: dict[str, Any]) -> None:
    """Raise an InputError that names the config group whose values a constructor rejects."""
    _check_seeds(config)
    objects = {}
    with warnings.catch_warnings(action="ignore"):  # they recur when the job builds the objects
        for group in (*BUILT_GROUPS, "callbacks", "logger"):
            with convert_library_errors(group):
                objects[group] = build(config[group])
        build_metrics(config["metrics"])
        if not isinstance(objects["model"], torch.nn.Module):
            raise InputError(f"model._target_={config['model']['_target_']} is no torch.nn.Module")
        if config["trainer"].get("max_epochs") != 0:
            with convert_library_errors("optim"):
                objects["optim"](objects["model"].parameters(), STEP_COUNT)
        _check_trainer(config)


def _check_seeds(config: dict[str, Any]) -> None:
    """NumPy and torch reject a seed only when the job first draws from it."""
    seeds = {"seed": config["seed"]}
    if config["data"]["_target_"].startswith("dimtrack."):
        seeds |= {f"data.{k}": value for k, value in config["data"].items() if k.endswith("seed")}
    for key, seed in seeds.items():
        if seed is not None and not 0 <= seed < 2**64:
            raise InputError(f"{key} must be an integer in [0, 2**64), got {seed}")


def _check_trainer(config: dict[str, Any]) -> None:
    key = "accumulate_grad_batches"  # the Trainer divides by it without a check
    check_settings({key: config["trainer"].get(key, 1)}, {key: PositiveInt}, "trainer.")
    accelerator = config["trainer"]["accelerator"]
    uses_gpu = accelerator in ("cuda", "gpu") and torch.cuda.is_available()
    if uses_gpu and (problem := describe_missing_kernels()):
        raise InputError(f"trainer.accelerator={accelerator} cannot be used, because {problem}")
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory() as directory, convert_library_errors("trainer"):
        make_trainer(config, EpochKeeper(Path(directory), None, None, lambda history: None))
