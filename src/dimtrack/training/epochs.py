"""What happens between epochs: checkpoints, early stopping and the curves."""

import io
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.loggers import Logger

from dimtrack.errors import InputError

History = list[dict[str, float]]
BEST, LAST = "best.ckpt", "last.ckpt"


class Monitor(NamedTuple):
    """A logged metric, and whether its "min" or its "max" is best."""

    name: str
    mode: str


class LatestValues(Logger):
    """Holds what callbacks send straight to a logger, such as a learning rate, for the history."""

    name = version = ""  # so that a ModelCheckpoint writes straight into checkpoints/

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, float] = {}

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.values |= {name: float(value) for name, value in metrics.items() if name != "epoch"}

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """The run has its config already."""


class EpochKeeper(Checkpoint):
    """Keeps the best and the last checkpoint, stops early, and reports each epoch's metrics.

    Lightning's own callbacks remember absolute paths and forget that they had stopped, so a
    run resumed with them can choose other weights. Here all state is the history, and whether
    training is over. Without a `monitor`, the best weights are the last.
    """

    def __init__(
        self,
        folder: Path,
        monitor: Monitor | None,
        patience: int | None,
        report: Callable[[History], None],
    ) -> None:
        self.folder, self.monitor, self.patience, self.report = folder, monitor, patience, report
        self.history: History = []
        self.stopped = self._validated = self._saving = False
        self.resumable = True
        self.logger = LatestValues()

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history, "stopped": self.stopped, "resumable": self.resumable}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.history = state_dict["history"]
        self.stopped = state_dict.get("stopped", self.epochs_of_patience == 0)  # format 1 lacks it
        self.resumable = state_dict.get("resumable", True)

    @property
    def best_epoch(self) -> int:
        """The first epoch with the monitor's best value, or the last if none has a value."""
        values = self._monitored()
        return min(values, key=values.__getitem__) if values else len(self.history) - 1

    @property
    def epochs_of_patience(self) -> int | None:
        """How many more epochs may pass without a better value."""
        if self.patience is None or not self.history:
            return self.patience
        return max(0, self.patience - (len(self.history) - 1 - self.best_epoch))

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.lr, self._validated = trainer.optimizers[0].param_groups[0]["lr"], False

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._validated = not trainer.sanity_checking

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.history.append(self._metrics(trainer))
        if self.best_epoch == len(self.history) - 1:
            self._save(trainer, BEST)
        trainer.should_stop |= self._validated and self.epochs_of_patience == 0
        self.stopped = (
            trainer.should_stop
            and len(self.history) >= (trainer.min_epochs or 0)
            and trainer.global_step >= (trainer.min_steps or 0)
        )
        self._save(trainer, LAST)
        if trainer.is_global_zero:
            self.report(self.history)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not self._monitored():  # weight averaging sets its weights only now
            self._save(trainer, BEST)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Leave out any state that only running code could load, such as a callback's object."""
        parts = set(checkpoint) - {"state_dict", "optimizer_states"} if self._saving else ()
        if unsafe := [part for part in parts if not _is_plain(checkpoint[part])]:
            for part in unsafe:
                del checkpoint[part]
            self.resumable = False
            checkpoint["callbacks"] = {self.state_key: self.state_dict()}

    def _metrics(self, trainer: Trainer) -> dict[str, float]:
        logged = {name: float(value) for name, value in trainer.callback_metrics.items()}
        metrics = self.logger.values | logged | {"train/lr": self.lr}
        if not self._validated:  # Lightning still holds an earlier epoch's
            metrics = {name: v for name, v in metrics.items() if not name.startswith("val/")}
        elif self.monitor and self.monitor.name not in metrics:
            raise InputError(f"{self.monitor.name} is not logged; there are {', '.join(metrics)}")
        if not math.isfinite(metrics.get("val/loss", metrics.get("train/loss", 0))):
            raise FloatingPointError(f"the loss diverged in epoch {trainer.current_epoch}")
        return metrics

    def _monitored(self) -> dict[int, float]:
        """The monitor by epoch, signed so that lowest is best."""
        name, mode = self.monitor or ("", "")
        values = {epoch: one.get(name, math.nan) for epoch, one in enumerate(self.history)}
        return {k: v if mode == "min" else -v for k, v in values.items() if not math.isnan(v)}

    def _save(self, trainer: Trainer, name: str) -> None:
        # Lightning copies from the temporary folder, which a kill or a full disk can cut short.
        partial = self.folder / ".partial.ckpt"
        self._saving = True  # a ModelCheckpoint's files are the user's own, and stay whole
        trainer.save_checkpoint(partial, weights_only=False)
        self._saving = False
        if trainer.is_global_zero:
            partial.replace(self.folder / name)


def _is_plain(state: Any) -> bool:
    """Whether `torch.load` takes it with ``weights_only=True``."""
    torch.save(state, buffer := io.BytesIO())
    buffer.seek(0)
    return not torch.serialization.get_unsafe_globals_in_checkpoint(buffer)
