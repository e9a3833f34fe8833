"""Names that tell training runs apart: their variants, and their test sets."""

import json
import re
import string

from dimtrack.tracking.runs import Run

TRAINING_ONLY = ("seed", "count", "validation_share", "batch_size", "snrs_db", "clutter_share")


def variant_names(runs: list[Run]) -> dict[str, str]:
    """A name for each run's id that shows what sets it apart, other than its seed."""
    records = [run.record for run in runs]
    variants = {r.data.tags["dimtrack.variant"]: r for r in records}
    labels = {key: _parse_label(r.data.tags["dimtrack.label"]) for key, r in variants.items()}
    common = {
        word for word in set.intersection(*map(set, labels.values())) if "budget=" not in word
    }
    names = {}
    for key, label in labels.items():
        words = [word for word in label if word not in common]
        is_named = any("budget=" not in word for word in words)
        names[key] = " ".join(words if is_named else [label[0], *words])
    taken = list(names.values())
    names = {
        k: name if taken.count(name) == 1 else f"{name} ({k[:6]})" for k, name in names.items()
    }
    return {r.info.run_id: names[r.data.tags["dimtrack.variant"]] for r in records}


def name_test_sets(runs: list[Run]) -> dict[str, str]:
    """A letter for each run's test set: by its profiles if all runs say, else by its settings."""
    data = {run.id: run.record.data for run in runs}
    keys = {run: run_data.tags.get("dimtrack.test_set") for run, run_data in data.items()}
    if not all(keys.values()):
        unrelated = {f"data.{name}" for name in TRAINING_ONLY}
        keys = {
            run: sorted(
                (k, v)
                for k, v in run_data.params.items()
                if k[:5] == "data." and k not in unrelated
            )
            for run, run_data in data.items()
        }
    distinct = list(dict.fromkeys(map(str, keys.values())))
    letters = string.ascii_uppercase
    return {
        run: letters[(n := distinct.index(str(key))) % 26] * (1 + n // 26)
        for run, key in keys.items()
    }


def _parse_label(label: str) -> list[str]:
    """The whole strings of a JSON list; in format 1, MLflow may have cut a long one short."""
    return [json.loads(word) for word in re.findall(r'"(?:[^"\\]|\\.)*+"', label)]
