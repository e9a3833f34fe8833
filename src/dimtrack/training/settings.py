"""Refuse a training config with a misspelt key or a wrong value before anything is trained."""

import inspect
import re
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import Field, NonNegativeInt
from pytorch_lightning import Trainer

from dimtrack.errors import InputError
from dimtrack.evaluation.profiles import METRICS
from dimtrack.metrics.rules import LOWER_IS_BETTER, RULES, SCORE_NAMES
from dimtrack.nets.classes import add_import_paths, import_named
from dimtrack.nets.segmentation.adapter import Adapter
from dimtrack.tracking.settings import check_arguments, check_settings
from dimtrack.training.building import build_metrics, higher_is_better
from dimtrack.training.epochs import Monitor

BUILT_GROUPS = ("data", "model", "loss", "optim")
NAMED_GROUPS = ("callbacks", "logger", "metrics")  # each maps names of the user's choice to nodes
#: What the configs in a store of format 1 don't say.
UNSTATED: dict[str, Any] = {
    **{group: {} for group in NAMED_GROUPS},
    "checkpoint": {"monitor": "val/loss", "mode": None},
    "objective": None,
    "compile": False,
    "budget": None,
    "task": "profiles",
    "init": None,
    "credit": None,
    "import_paths": [],
}
TOP_LEVEL = {
    "task": Literal["profiles", "clips", "segmentation"],
    "import_paths": list[str],
    "seed": NonNegativeInt,
    "null_profiles": Annotated[int, Field(ge=100)],
    **dict.fromkeys(("reuse", "compile"), bool),
    **dict.fromkeys(("objective", "budget", "init", "credit"), str | None),
    **dict.fromkeys([*BUILT_GROUPS, *NAMED_GROUPS, "trainer", "checkpoint", "tracking"], dict),
}
SEGMENTATION_KEYS = {"rule": Literal[RULES], "adapter": dict}


def check(config: dict[str, Any]) -> None:
    """Raise an InputError that names the first wrong key. It also applies `import_paths`."""
    is_segmentation = config.get("task") == "segmentation"
    check_settings(config, TOP_LEVEL | (SEGMENTATION_KEYS if is_segmentation else {}))
    add_import_paths(config["import_paths"])
    adapter_types = get_type_hints(Adapter)
    del adapter_types["window"], adapter_types["target_frames"]  # the data decides these
    check_settings(config.get("adapter", {}), adapter_types, "adapter.")
    check_settings(config["tracking"], {"experiment": str}, "tracking.")
    choice = {"monitor": str | None, "mode": Literal["min", "max"] | None}
    check_settings(config["checkpoint"], choice, "checkpoint.")
    nodes = {group: config[group] for group in BUILT_GROUPS}
    nodes |= {f"{g}.{name}": node for g in NAMED_GROUPS for name, node in config[g].items()}
    for key, node in nodes.items():
        _check_node(key, node)
    reserved_names = (*_list_score_names(config), "loss", "snr", "size", "targets")
    for name in config["metrics"]:
        if name in reserved_names or not re.fullmatch(r"\w+", name):
            raise InputError(f"metrics.{name} needs a name of its own, of letters, digits and _")
    if missing := {"accelerator", "precision", "enable_progress_bar"} - set(config["trainer"]):
        raise InputError(
            f"the trainer config lacks {', '.join(sorted(missing))}; "
            "start it with `defaults: [default, _self_]`"
        )
    allowed = dict.fromkeys(inspect.signature(Trainer).parameters, Any)
    epochs = {"max_epochs": NonNegativeInt | Literal[-1] | None}
    check_settings(config["trainer"], allowed | epochs, "trainer.")
    if config["trainer"].get("max_epochs") == 0 and config["init"] is None:
        raise InputError("trainer.max_epochs is 0, which only tests weights, but init is not set")
    checkpoint_monitor(config)


def checkpoint_monitor(config: dict[str, Any]) -> Monitor | None:
    """The metric that picks the best checkpoint, and that patience waits on."""
    name, mode = config["checkpoint"]["monitor"], config["checkpoint"]["mode"]
    if name is not None and not (mode := mode or infer_metric_mode(name, config)):
        known = ", ".join(
            f"val/{one}" for one in ("loss", *_list_score_names(config), *config["metrics"])
        )
        raise InputError(
            f"checkpoint.monitor={name} needs checkpoint.mode=min or max, "
            f"unless you meant one of {known}"
        )
    return name and Monitor(name, mode)


def infer_metric_mode(name: str, config: dict[str, Any]) -> str | None:
    if re.fullmatch(r"(train|val)/loss(_.+)?", name):
        return "min"
    own = {
        key: higher_is_better(metric) for key, metric in build_metrics(config["metrics"]).items()
    }
    built_in = {key: key not in LOWER_IS_BETTER for key in _list_score_names(config)}
    is_higher = {f"val/{key}": value for key, value in (built_in | own).items()}.get(name)
    return None if is_higher is None else "max" if is_higher else "min"


def _list_score_names(config: dict[str, Any]) -> tuple[str, ...]:
    return SCORE_NAMES if config["task"] == "segmentation" else tuple(METRICS)


def _check_node(key: str, node: Any) -> None:
    """Check the arguments of a node's class, and those of the nodes among them."""
    if not isinstance(node, dict) or not isinstance(node.get("_target_"), str):
        raise InputError(f"the {key} config needs a _target_: the class to build")
    arguments = {name: value for name, value in node.items() if not name.startswith("_")}
    check_arguments(arguments, import_named(node["_target_"]), f"{key}.")
    for name, value in arguments.items():
        if isinstance(value, dict) and "_target_" in value:
            _check_node(f"{key}.{name}", value)
