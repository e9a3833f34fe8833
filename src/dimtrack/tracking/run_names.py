"""A run's name, from the settings that set it apart."""

from contextlib import suppress

LONGEST_VALUE = 40  # letters of a setting


def run_name(settings: dict[str, str], choices: dict[str, str]) -> str:
    """Such as "resnet8 lr=0.01 seed=1". It is short because the UI shows some twenty letters."""
    leaves = [key.rpartition(".")[2] for key in settings]
    words = [
        value if key in choices else f"{leaf if leaves.count(leaf) == 1 else key}={_short(value)}"
        for (key, value), leaf in zip(settings.items(), leaves, strict=True)
    ]
    return " ".join(sorted(words, key=lambda word: ("=" in word, "seed=" in word))) or "defaults"


def _short(value: str) -> str:
    if len(value) > 12:
        with suppress(ValueError):  # a search's values have all their digits
            return f"{float(value):.3g}" if "." in value else value[:LONGEST_VALUE]
    return value[:LONGEST_VALUE]
