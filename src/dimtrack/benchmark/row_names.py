"""Names that tell benchmark runs' data sets and methods apart."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

type Params = Mapping[str, str]

SCORING_KEYS = {"rule": "label", "threshold": "best_f1"}  # with the values of runs that lack them
UNNAMED_KEYS = ("data.row", "data.label", "data.subsets", "method.moving", "method._target_")


def read_params(records: list[Any]) -> list[Params]:
    """Return each MLflow record's parameters. The seeds of one network get the same model."""
    models: dict[str, str] = {}
    all_params: list[Params] = []
    for record in records:
        params = SCORING_KEYS | record.data.params
        if variant := record.data.tags.get("dimtrack.variant"):
            params["method.model"] = models.setdefault(variant, params["method.model"])
        all_params.append(params)
    return all_params


def name_methods(all_params: list[Params], labels: list[str]) -> list[str]:
    """Return each label, with the values that set its method apart from namesakes."""
    return _add_varied_values(all_params, labels, ("method.",))


def name_data_sets(all_params: list[Params], by_directory: bool = False) -> list[str]:
    """Return each run's `data.label` or config name, with the values that set it apart.

    With `by_directory`, the last part of `data.path` comes before the config's name.
    """
    names = []
    for params in all_params:
        directory = PurePath(params.get("data.path", "")).name if by_directory else ""
        candidates = params.get("data.label"), params.get("data.row"), directory, params.get("data")
        names.append(next((name for name in candidates if name not in (None, "", "None")), "data"))
    return _add_varied_values(all_params, list(map(str, names)), ("data.", *SCORING_KEYS))


def _add_varied_values(
    all_params: list[Params], names: list[str], prefixes: tuple[str, ...]
) -> list[str]:
    distinct_names = []
    for params, name in zip(all_params, names, strict=True):
        namesakes = [p for p, other in zip(all_params, names, strict=True) if other == name]
        words = [
            f"{key.removeprefix(prefixes[0])}={value}"
            for key, value in sorted(params.items())
            if key.startswith(prefixes)
            and not key.startswith(UNNAMED_KEYS)
            and any(other.get(key) != value for other in namesakes)
        ]
        distinct_names.append(" ".join([name, *words]))
    return distinct_names
