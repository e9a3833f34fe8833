"""The weights that come with the package."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from dimtrack.errors import InputError

if TYPE_CHECKING:
    from dimtrack.nets.model_file import AnyModel

WEIGHTS = Path(__file__).parent / "weights"


def shipped_names() -> list[str]:
    return sorted(path.stem for path in WEIGHTS.glob("*.pt"))


@cache
def load_shipped(name: str) -> AnyModel:
    """A shipped model, loaded once and then shared."""
    if name not in shipped_names():
        raise InputError(f"unknown model {name!r}; shipped models: {', '.join(shipped_names())}")
    from dimtrack.nets.model_file import read_model  # torch takes a second to import

    return read_model(WEIGHTS / f"{name}.pt", name=name)
