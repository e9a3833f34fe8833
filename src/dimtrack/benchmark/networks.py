"""Trained networks as methods: a job for each model, their seeds, and what they cost."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dimtrack.benchmark.adapters import detectors
from dimtrack.benchmark.clip_scores import ScoredMap
from dimtrack.benchmark.clips import ClipSet, DataSet
from dimtrack.benchmark.method import Method
from dimtrack.errors import InputError
from dimtrack.labelled import Clips
from dimtrack.nets.segmentation_model import SegmentationModel
from dimtrack.nets.trained import Trained
from dimtrack.report.names import readable
from dimtrack.tracking.clip_digests import find_seen_clips
from dimtrack.tracking.compare import select_runs
from dimtrack.tracking.fingerprint import digest
from dimtrack.tracking.runs import flatten
from dimtrack.tracking.store import Store
from dimtrack.tracking.variants import variant_names

NETWORK_TARGET = f"{detectors.segment.__module__}.{detectors.segment.__name__}"
# Of a model's card: the settings that define a variant, and those of them that follow the seed.
RECIPE_KEYS = re.compile(
    r"architecture|preprocessing|training\.(data|loss|optim|trainer|checkpoint|init)\b"
)
SEEDED_KEYS = re.compile(r".*\.seed|preprocessing\.adapter\.(mean|std)")


def expand_networks(config: dict[str, Any], store: Store) -> list[dict[str, Any]]:
    """Return a config for each model that `method.model` names, or else `config` alone.

    That is a model, a training sweep, a list of those, or a mapping from labels to any of them.
    """
    config = {
        key: value for key, value in config.items() if key not in ("networks", "network_class")
    }
    method = config["method"]
    if method.get("_target_") != NETWORK_TARGET:
        return [config]
    labels = _label_models(method.get("model"), method.get("label"), store)
    return [config | {"method": method | {"model": m, "label": name}} for m, name in labels.items()]


def load_cards(config: dict[str, Any], store: Store) -> list[dict[str, Any]]:
    """Return the card of each network in the comparison, whichever method this job scores."""
    method, cards = config["method"], []
    settings = [(config["networks"], config["network_class"], "network_class")]
    if method.get("_target_") == NETWORK_TARGET and method.get("model") != config["networks"]:
        settings.append((method.get("model"), method.get("model_class"), "method.model_class"))
    for sources, class_names, class_setting in settings:
        with detectors.explain_missing_class(class_setting):
            for model in _label_models(sources, None, store):
                cards.append(detectors.load_segmentation_model(model, class_names).card)
    return cards


def exclude_seen_clips(data: DataSet, cards: Sequence[dict[str, Any]]) -> DataSet:
    """Return `data` without the clips that any of these models was trained or chosen on."""
    if not isinstance(data, ClipSet):
        return data
    clips = list(data.scored)
    for card in cards:
        seen_clips = set(find_seen_clips(card, clips))
        clips = [clip for clip in clips if clip not in seen_clips]
    if data.scored and not clips:
        raise InputError(
            "every clip was used to train or choose a network in this comparison; "
            "set data.split=all to score them all the same"
        )
    seen_names = {clip.name for clip in data.scored} - {clip.name for clip in clips}
    left_out = dict.fromkeys(sorted(seen_names), "a network was trained or chosen on it")
    return replace(data, scored=Clips(clips, data.left_out | left_out))


def describe_training(method: Method) -> dict[str, str]:
    """Return the seed that the method's network was trained with, and a hash of all else."""
    if (model := _get_model(method)) is None or "seed" not in model.card.get("training", {}):
        return {}
    recipe = {
        key: value
        for key, value in flatten(model.card).items()
        if RECIPE_KEYS.match(key) and not SEEDED_KEYS.fullmatch(key)
    }
    return {"seed": str(model.card["training"]["seed"]), "variant": digest(recipe)}


class CostCounter:
    """Counts the parameters of a method's network, and its mean FLOPs over the scored frames."""

    def __init__(self, method: Method) -> None:
        self._model = _get_model(method)
        self._frame_counts: Counter[tuple[int, ...]] = Counter()

    def add_map(self, scored: ScoredMap) -> None:
        self._frame_counts[scored.scores.shape] += 1

    def get_cost(self) -> dict[str, int]:
        if self._model is None:
            return {}
        cost = {"parameters": self._model.parameter_count}
        if isinstance(self._model, SegmentationModel) and self._frame_counts:
            shapes = self._frame_counts.items()
            total = sum(count * self._model.count_flops(*shape) for shape, count in shapes)
            cost["flops"] = round(total / self._frame_counts.total())
        return cost


def _get_model(method: Method) -> Trained | None:
    """Return the network that is the whole method; the detector's is only a part of it."""
    model = method.parameters.get("model")
    is_whole = isinstance(model, Trained) and method.function is not detectors.detector
    return model if is_whole else None


def _label_models(sources: Any, label: str | None, store: Store) -> dict[str, str]:
    """Return the label of each model in `sources`; a sweep's variants are told apart."""
    labels = {}
    for key, group in sources.items() if isinstance(sources, dict) else [(label, sources or [])]:
        names = _name_models(group if isinstance(group, list) else [group], store)
        for model, name in names.items():
            is_distinct = name != model and len(set(names.values())) > 1
            labels[model] = name if key is None else f"{key} {name}" if is_distinct else str(key)
    return labels


def _name_models(sources: list[Any], store: Store) -> dict[str, str]:
    """Return a name for each model. A sweep stands for its runs, which are named as in compare."""
    if invalid := [source for source in sources if not isinstance(source, str)]:
        raise InputError(f"method.model must name model files, runs or sweeps, got {invalid[0]!r}")
    run_names = [
        s for s in sources if s.startswith("runs:/") and "/" not in s.removeprefix("runs:/")
    ]
    names = {source: source for source in sources if source not in run_names}
    if run_names:
        variants = variant_names(select_runs(store, run_names))
        names |= {f"runs:/{run_id}": readable(name) for run_id, name in variants.items()}
    return names
