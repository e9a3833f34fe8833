"""Reject the sweep settings on which Hydra or its launchers would fail without a clear message."""

from hydra.core.override_parser.types import Override, RangeSweep
from omegaconf import DictConfig

from dimtrack.errors import InputError
from dimtrack.tracking.store import Store


def check_sweep(config: DictConfig, overrides: list[Override], store: Store) -> None:
    """Raise an InputError that names the first invalid setting or override."""
    if config.hydra.launcher._target_.endswith("SlurmLauncher") and store.database:
        raise InputError(
            "jobs on several machines cannot share a SQLite file; start `mlflow server --host "
            "HOST --backend-store-uri URI` and set MLFLOW_TRACKING_URI=http://HOST:5000"
        )
    if not isinstance(config.get("tracking"), DictConfig):
        raise InputError("the tracking config must be a mapping with the key experiment")
    if config.hydra.launcher.get("n_jobs") == 0:
        raise InputError("hydra.launcher.n_jobs must not be 0; -1 uses all cores")
    batch_size = config.hydra.sweeper.get("max_batch_size")
    if batch_size is not None and batch_size < 1:
        raise InputError(f"hydra.sweeper.max_batch_size must be positive, got {batch_size}")
    for override in overrides:
        if isinstance(sweep := override.value(), RangeSweep) and sweep.step == 0:
            raise InputError(f"the step of {override.input_line} must not be 0")
