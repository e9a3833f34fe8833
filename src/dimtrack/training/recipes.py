"""Optimiser recipes: what to step with, at which rate, and when to give up."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol

from pytorch_lightning.utilities.types import OptimizerLRSchedulerConfig
from torch import nn, optim

from dimtrack.errors import InputError


class Recipe(Protocol):
    """What the `optim` config group builds."""

    patience: int | None
    """Epochs without a better validation loss after which training stops; None for never."""

    def __call__(self, weights: Iterable[nn.Parameter], steps: int) -> OptimizerLRSchedulerConfig:
        """The optimiser and its schedule for a run of at most `steps` batches."""


@dataclass
class RoughThenFine:
    """Paper 1, section 3.3.3: Adam at `lr` for `rough_epochs`, then at `fine_factor` times that."""

    lr: float = 1e-4
    weight_decay: float = 1e-5
    rough_epochs: int = 10
    fine_factor: float = 0.1
    patience: int | None = 10

    def __call__(self, weights: Iterable[nn.Parameter], steps: int) -> OptimizerLRSchedulerConfig:
        adam = optim.Adam(weights, self.lr, weight_decay=self.weight_decay, fused=True)
        schedule = optim.lr_scheduler.MultiStepLR(adam, [self.rough_epochs], self.fine_factor)
        return {"optimizer": adam, "lr_scheduler": {"scheduler": schedule, "interval": "epoch"}}


@dataclass
class OneCycle:
    """AdamW whose rate rises to `lr` and falls to nothing over the whole run."""

    lr: float = 1e-2
    weight_decay: float = 1e-2
    patience: int | None = None

    def __call__(self, weights: Iterable[nn.Parameter], steps: int) -> OptimizerLRSchedulerConfig:
        if steps < 0 or steps == math.inf:
            raise InputError(
                "optim=one_cycle needs an end: trainer.max_epochs or trainer.max_steps"
            )
        adam = optim.AdamW(weights, self.lr, weight_decay=self.weight_decay, fused=True)
        schedule = optim.lr_scheduler.OneCycleLR(adam, self.lr, total_steps=max(steps, 2))
        return {"optimizer": adam, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


@dataclass
class TorchRecipe:
    """Any torch `optimizer` and `scheduler`, as partial constructors, stepped each `interval`."""

    optimizer: Callable[..., Any]
    scheduler: Callable[..., Any] | None = None
    interval: Literal["epoch", "step"] = "epoch"
    patience: int | None = None

    def __call__(self, weights: Iterable[nn.Parameter], steps: int) -> OptimizerLRSchedulerConfig:
        optimizer = self.optimizer(weights)
        scheduler = self.scheduler or partial(optim.lr_scheduler.ConstantLR, factor=1.0)
        schedule = scheduler(optimizer)
        # Of torch's schedulers, only ReduceLROnPlateau reads the monitor.
        return {
            "optimizer": optimizer,
            "lr_scheduler": {
                "scheduler": schedule,
                "interval": self.interval,
                "monitor": "val/loss",
            },
        }
