"""Turns a benchmark config into a method and a data set, and says which runs are the same."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeInt

from dimtrack.api.batch.fingerprint import model_digest
from dimtrack.baselines import METHODS
from dimtrack.benchmark.adapters import detectors
from dimtrack.benchmark.clip_run import Scoring
from dimtrack.benchmark.clips import DataSet
from dimtrack.benchmark.folders import PathClipSet
from dimtrack.benchmark.method import Limit, Method
from dimtrack.benchmark.networks import exclude_seen_clips
from dimtrack.errors import InputError
from dimtrack.io.destination import file_digest
from dimtrack.labelled import Clips, select_clips
from dimtrack.metrics.rules import RULES
from dimtrack.nets.classes import import_named
from dimtrack.nets.shipped import WEIGHTS
from dimtrack.nets.trained import Trained
from dimtrack.tracking.fingerprint import digest, source_digest
from dimtrack.tracking.settings import check_settings

TOP_LEVEL = {
    **dict.fromkeys(("method", "data", "tracking"), dict),
    **dict.fromkeys(("fair", "reuse", "overwrite"), bool),
    **dict.fromkeys(("out", "predictions"), str | None),
    **dict.fromkeys(("baseline", "networks", "network_class"), Any),
    "rule": Literal[("label", *RULES)],
    "threshold": Literal["best_f1", "normalised"],
    "prediction_format": Literal["png", "tif"],
    "panel": NonNegativeInt | list[str],
}
HASHED_KEYS = ("method", "data", "fair", "rule", "threshold", "panel")
HASHED_MODULES = ("dimtrack.benchmark.tuning", "dimtrack.benchmark.panel")
METHOD_KEYS = {"_target_", "label", "takes", "grey_levels", "detect_above", "tune", "limit"}
REQUIRED_DATA_KEYS = {"_target_", "moving", "false_alarms"}
DATA_KEYS = {*REQUIRED_DATA_KEYS, "label", "subsets", "window", "per_frame", "may_refuse_all"}


@dataclass(frozen=True)
class Plan:
    """One job: a method, the candidates for its main parameter, and what to score it on."""

    label: str
    method: Method
    tune: dict[str, list[Any]]
    data: DataSet
    subsets: dict[str, set[str]]  #: the names of each one's clips
    scoring: Scoring
    may_refuse_all: bool

    @classmethod
    def from_config(cls, config: dict[str, Any], cards: Sequence[dict[str, Any]] = ()) -> Self:
        """Clips that trained a model with one of `cards` are left out, unless a split asks."""
        method_config, data_config = config["method"], config["data"]
        if missing := REQUIRED_DATA_KEYS - set(data_config):
            raise InputError(
                f"not a benchmark's data config: it lacks {', '.join(sorted(missing))}"
            )
        tune = (method_config.get("tune") or {}) if config["fair"] else {}
        if not (isinstance(tune, dict) and [*map(type, tune.values())] in ([], [list])):
            raise InputError("method.tune must give one parameter a list of candidates")
        rates = data_config["false_alarms"]
        if not (isinstance(rates, list) and all(map(_is_rate, rates))):
            raise InputError(f"data.false_alarms must list rates from 0 to below 1, got {rates}")
        method = _build_method(method_config)
        build_data, arguments = _resolve_target(data_config, DATA_KEYS, "data")
        data = build_data(**arguments)
        subsets = _select_subsets(data, data_config.get("subsets") or {})
        if data_config.get("split") in (None, "test"):
            data = exclude_seen_clips(data, cards)
        has_pixel_limit = method.takes == "profiles" and method.limit.pixels is not None
        per_frame = bool(data_config.get("per_frame")) and not isinstance(data, PathClipSet)
        if per_frame and has_pixel_limit and not rates:
            raise InputError(
                "method.limit.pixels can't be scored per frame, which needs every pixel"
            )
        if not (rates or per_frame):
            raise InputError("nothing is scored without data.false_alarms or data.per_frame")
        if rates and method.takes == "profiles" and not data_config["moving"]:
            raise InputError("a method that takes profiles needs data with moving targets")
        scoring = Scoring(
            per_frame=per_frame and not has_pixel_limit,
            rule=config["rule"],
            normalise=config["threshold"] == "normalised",
            false_alarms=tuple(rates),
            moving=data_config["moving"],
        )
        return cls(
            label=str(method_config.get("label") or method_config["_target_"]),
            method=method,
            tune=tune,
            data=data,
            subsets=subsets,
            scoring=scoring,
            may_refuse_all=bool(data_config.get("may_refuse_all")),
        )


def check_config(config: dict[str, Any]) -> None:
    """Check the keys that belong to neither the method nor the data."""
    check_settings(config, TOP_LEVEL)
    check_settings(config["tracking"], {"experiment": str}, "tracking.")


def compute_hash(config: dict[str, Any], plan: Plan) -> str:
    """Hash the config, and the source, labelled files and weights that the job uses."""
    parameters = plan.method.parameters
    targets = (import_named(config[group]["_target_"]) for group in ("method", "data"))
    modules = [*HASHED_MODULES, *(target.__module__ for target in targets)]
    if baseline := METHODS.get(str(parameters.get("name"))):
        modules.append(f"dimtrack.baselines.{baseline.module}")
    models = [parameters[key] for key in ("model", "verifier") if key in parameters]
    files = plan.data.files() + [file for model in models for file in _list_weights(model)]
    loaded = (model for model in models if isinstance(model, Trained))
    contents = [*map(file_digest, files), *map(model_digest, loaded)]
    names = [clip.name for clip in plan.data.clips()]
    subsets = {name: sorted(clip_names) for name, clip_names in plan.subsets.items()}
    return digest(
        [
            {key: config[key] for key in HASHED_KEYS},
            source_digest(modules),
            contents,
            subsets,
            names,
        ]
    )


def _select_subsets(data: DataSet, subsets: object) -> dict[str, set[str]]:
    if not isinstance(subsets, dict):
        raise InputError(f"data.subsets must map each subset's name to its clips, got {subsets!r}")
    selected = {}
    for name, patterns in subsets.items():
        if not re.fullmatch(r"\w[\w -]*", str(name)):
            raise InputError(f"data.subsets: {name!r} must be letters, digits, spaces, _ and -")
        patterns = list(map(str, patterns if isinstance(patterns, list) else [patterns]))
        clips = select_clips(Clips(data.clips(), data.left_out), patterns)
        selected[str(name)] = {clip.name for clip in clips}
    return selected


def _is_rate(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < 1


def _build_method(config: dict[str, Any]) -> Method:
    inputs = [None] * (1 + (config.get("takes") == "indexed_sequence"))
    function, parameters = _resolve_target(config, METHOD_KEYS, "method", *inputs)
    limit = _check_arguments(Limit, config.get("limit") or {}, "method.limit")
    takes, grey_levels = config.get("takes", "image"), config.get("grey_levels", False)
    parameters = detectors.with_networks(function, parameters)
    above = config.get("detect_above")
    return Method(function, takes, parameters, grey_levels, Limit(**limit), above)


def _resolve_target(
    config: dict[str, Any], reserved: set[str], group: str, *first: Any
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The group's `_target_`, and its other keys, which must be arguments that it accepts."""
    if "_target_" not in config:
        raise InputError(f"the {group} config is empty, or lacks _target_")
    if not callable(target := import_named(str(config["_target_"]))):
        raise InputError(f"{group}._target_ must name a function, not {config['_target_']}")
    arguments = {key: value for key, value in config.items() if key not in reserved}
    return target, _check_arguments(target, arguments, group, *first)


def _check_arguments(
    target: Callable[..., Any], arguments: Any, group: str, *first: Any
) -> dict[str, Any]:
    try:
        inspect.signature(target).bind(*first, **arguments)
    except TypeError as error:
        raise InputError(f"{group}: {error}") from None
    return arguments


def _list_weights(model: object) -> list[Path]:
    if model is None:
        return sorted(WEIGHTS.glob("*.pt"))
    return [path for path in (WEIGHTS / f"{model}.pt", Path(str(model))) if path.is_file()]
