"""The metric that a training job returns to a hyperparameter search."""

from typing import Any

from dimtrack.errors import InputError
from dimtrack.training.settings import checkpoint_monitor, infer_metric_mode


def get_objective_name(config: dict[str, Any], direction: str | None) -> str | None:
    """Return the objective's name, and reject a search `direction` that would make it worse."""
    monitor = checkpoint_monitor(config)
    name = config["objective"] or (monitor and monitor.name)
    if direction is None:
        return name
    if name is None or name.startswith("test"):
        raise InputError("a search needs a validation metric, such as objective=val/auc")
    mode = monitor.mode if monitor and monitor.name == name else infer_metric_mode(name, config)
    if mode and not direction.startswith(mode):
        raise InputError(f"the objective {name} needs hydra.sweeper.direction={mode}imize")
    return name
