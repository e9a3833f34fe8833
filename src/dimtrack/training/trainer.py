"""Lightning's Trainer from a config, with the user's callbacks and loggers. It suits any task."""

import logging
import multiprocessing
import signal
import warnings
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningDataModule, LightningModule, Trainer
from pytorch_lightning.callbacks import ProgressBar, TQDMProgressBar
from pytorch_lightning.plugins.environments import ClusterEnvironment, LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from dimtrack.errors import InputError
from dimtrack.nets.device import best_device, computes_in_bfloat16
from dimtrack.training.building import build
from dimtrack.training.epochs import LAST, EpochKeeper
from dimtrack.training.time_left import TimeLeft

OWN_FILES = "results"  # in the work folder; what callbacks write there goes into the run
# Lightning's notices on things that are so by design.
NOTICES = ("LeafSpec", "smaller than the logging interval", "does not have many workers")


def fastest_precision(accelerator: str) -> str:
    """Mixed bfloat16 where the hardware computes in it."""
    return "bf16-mixed" if computes_in_bfloat16(accelerator) else "32-true"


def is_dry_run(config: dict[str, Any]) -> bool:
    """Whether Lightning is asked for a mode that keeps no checkpoints and no metrics."""
    return any(config["trainer"].get(name) for name in ("fast_dev_run", "barebones"))


def run_trainer(
    task: LightningModule, data: LightningDataModule, config: dict[str, Any], keeper: EpochKeeper
) -> None:
    """Train to the end, from the keeper's last checkpoint if there is one."""
    last = keeper.folder / LAST
    _restore(keeper, last)
    if keeper.stopped:
        return
    if not keeper.resumable:
        print("Some of this run's state is not plain data and was not kept, so it starts again.")
        keeper.history = []
        last.unlink()
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    if multiprocessing.get_start_method(allow_none=True) == "loky":
        # A joblib worker would pass on its own method, which DDP's processes don't know.
        multiprocessing.set_start_method("spawn", force=True)
    # Lightning turns Ctrl-C into exit 1 and SIGTERM into exit 0; callers need the truth.
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", f".*({'|'.join(NOTICES)})")
            trainer = make_trainer(config, keeper)
            trainer.fit(task, data, ckpt_path=last if last.exists() else None, weights_only=True)
    except MisconfigurationException as error:
        raise InputError(str(error)) from error
    except ValueError as error:
        if "`val_check_interval`" not in str(error):  # Lightning checks it only against the loader
            raise
        raise InputError(f"the trainer config is invalid: {error}") from error
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise stop.__context__ from None
        if isinstance(stop, SIGTERMException):
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
    _restore(keeper, last)  # with several devices, the history was made in another process


def make_trainer(config: dict[str, Any], keeper: EpochKeeper) -> Trainer:
    """The user's arguments go over ours; their callbacks, loggers and plugins go beside ours."""
    settings = {"enable_model_summary": False, "num_sanity_val_steps": 0} | build(config["trainer"])
    settings["fast_dev_run"] = settings.get("fast_dev_run") or False
    settings.setdefault("default_root_dir", keeper.folder / OWN_FILES)
    if settings["accelerator"] == "auto":
        settings["accelerator"] = best_device()
    if settings["precision"] == "auto":
        settings["precision"] = fastest_precision(settings["accelerator"])
    callbacks, loggers, plugins = (
        [*build(config.get(name, {})).values(), *_listed(settings.pop(name, None))]
        for name in ("callbacks", "logger", "plugins")
    )
    if not any(isinstance(plugin, ClusterEnvironment) for plugin in plugins):
        plugins.append(LightningEnvironment())  # the launcher, not Lightning, talks to SLURM
    if settings.get("barebones"):
        off = dict.fromkeys(("enable_progress_bar", "enable_checkpointing", "logger"), False)
        return Trainer(**settings | off, callbacks=callbacks, plugins=plugins)
    if settings["enable_progress_bar"] and not any(isinstance(c, ProgressBar) for c in callbacks):
        callbacks.append(TQDMProgressBar(refresh_rate=4))
    # The keeper stands in for Lightning's own checkpoints, which are all that this switches.
    settings.pop("enable_checkpointing", None)
    callbacks += [TimeLeft(keeper), keeper]
    return Trainer(
        **settings, callbacks=callbacks, logger=[keeper.logger, *loggers], plugins=plugins
    )


def _listed(value: Any) -> list[Any]:
    if value is None or isinstance(value, bool):
        return []
    return value if isinstance(value, list) else [value]


def _restore(keeper: EpochKeeper, checkpoint: Path) -> None:
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        keeper.load_state_dict(state["callbacks"][keeper.state_key])
