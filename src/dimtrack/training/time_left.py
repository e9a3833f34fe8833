"""An estimate of how long a run has left, for recipes that take hours on a CPU."""

import time

from pytorch_lightning import Callback, LightningModule, Trainer
from tqdm import tqdm

from dimtrack.training.epochs import EpochKeeper

WORTH_SAYING, EVERY = 120.0, 300.0  # seconds


class TimeLeft(Callback):
    """Prints it after the first epoch and then every few minutes, unless the end is near."""

    def __init__(self, keeper: EpochKeeper) -> None:
        self.keeper = keeper

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.started, self.first_epoch = time.monotonic(), trainer.current_epoch
        self.said = -EVERY

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        elapsed, done = time.monotonic() - self.started, trainer.current_epoch - self.first_epoch
        most = (trainer.max_epochs or 0) - trainer.current_epoch
        if done and trainer.is_global_zero and elapsed - self.said >= EVERY:
            self.said = elapsed
            if most * elapsed / done >= WORTH_SAYING:
                tqdm.write(time_left(elapsed / done, self.keeper.epochs_of_patience, most))


def time_left(epoch_seconds: float, least: int | None, most: int) -> str:
    """A sentence on the time for `least` to `most` more epochs."""
    shortest, longest = (
        tqdm.format_interval(epoch_seconds * epochs) for epochs in (least or 0, most)
    )
    start = f"At {epoch_seconds:.1f} s an epoch, this run has"
    if least is None or least >= most:
        return f"{start} {longest} left."
    return f"{start} {shortest} left if it improves no more, and {longest} at most."
