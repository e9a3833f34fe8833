"""The hashes that say whether two training runs are the same."""

from pathlib import Path
from typing import Any

from dimtrack.nets.classes import import_named
from dimtrack.tracking.clip_digests import SAMPLE_BYTES, digest_file
from dimtrack.tracking.fingerprint import digest, source_digest
from dimtrack.tracking.runs import flatten
from dimtrack.training.building import build, targets_in
from dimtrack.training.initial_weights import digest_initial_weights
from dimtrack.training.real_noise import recordings

WITHOUT_EFFECT = {
    "reuse",
    "credit",
    "import_paths",
    "data.cache_gigabytes",
    "objective",
    "logger",
    "tracking",
    "trainer.enable_progress_bar",
}
SEEDS = {"seed", "data.seed"}
# Between them they import all that decides a run's weights and scores.
ROOTS = {
    "profiles": ("dimtrack.training.fit", "dimtrack.training.testing"),
    "clips": ("dimtrack.training.fit", "dimtrack.training.clips.task"),
    "segmentation": ("dimtrack.training.fit", "dimtrack.training.segmentation.task"),
}
LIBRARIES = ("pytorch_lightning", "lightning_fabric", "torch", "torchmetrics")  # count by name


def has_effect(key: str) -> bool:
    """Whether a dotted config key can change a run's results."""
    return not {key, key.partition(".")[0]} & WITHOUT_EFFECT


def hashes(config: dict[str, Any]) -> dict[str, str]:
    """``hash`` of config, source and recordings; ``variant`` is the same without the seed."""
    settings = {key: value for key, value in flatten(config).items() if has_effect(key)}
    names = targets_in([node for group, node in config.items() if has_effect(group)])
    modules = {import_named(name).__module__ for name in names}
    modules = {module for module in modules if module.partition(".")[0] not in LIBRARIES}
    settings["source"] = source_digest([*ROOTS[config["task"]], *modules])
    # Models and recordings count by their content, so that moving them changes nothing.
    if config["init"] is not None:
        settings["init"] = digest_initial_weights(config)
    if config["task"] != "profiles" and hasattr(data := build(config["data"]), "digest_content"):
        settings["data.path"], settings["data.paths"] = None, data.digest_content()
    elif paths := config["task"] == "profiles" and config["data"].get("paths"):
        settings["data.paths"] = [_content(path) for path in recordings(paths)]
    unseeded = {key: value for key, value in settings.items() if key not in SEEDS}
    return {"hash": digest(settings), "variant": digest(unseeded)}


def _content(path: Path) -> list[str]:
    """A recording's size and first megabyte; for a folder, each file's."""
    files = sorted(p for p in path.iterdir() if p.is_file()) if path.is_dir() else [path]
    return [f"{file.stat().st_size} {digest_file(file, SAMPLE_BYTES)}" for file in files]
