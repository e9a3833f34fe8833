"""Find point targets too faint to see in any one frame of a fixed camera."""

import getpass
import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from dimtrack.errors import InputError

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "baselines",
    "detect",
    "detect_stack",
    "load_model",
    "open_labelled",
    "open_sequence",
    "score_masks",
    "score_points",
    "simulate",
]

if TYPE_CHECKING:
    from dimtrack import baselines, simulate
    from dimtrack.api.detect import detect
    from dimtrack.api.models import load_model
    from dimtrack.api.stack import detect_stack
    from dimtrack.io import open_sequence
    from dimtrack.labelled import open_labelled
    from dimtrack.metrics.points import score_points
    from dimtrack.metrics.rules.arrays import score_masks

# In a container, a user may have no name and no home; astropy, MLflow and torch need both to start.
try:
    getpass.getuser()
except KeyError, OSError:
    os.environ["USER"] = "unknown"
if os.path.expanduser("~") == "~":  # noqa: PTH111 (Path would raise)
    os.environ["HOME"] = "/nonexistent"

# Loaded on first use, so that `import dimtrack` and `dimtrack --help` stay instant.
_HOMES = {
    "detect": "dimtrack.api.detect",
    "detect_stack": "dimtrack.api.stack",
    "load_model": "dimtrack.api.models",
    "open_labelled": "dimtrack.labelled",
    "open_sequence": "dimtrack.io",
    "score_masks": "dimtrack.metrics.rules.arrays",
    "score_points": "dimtrack.metrics.points",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in __all__:
        return import_module(f"dimtrack.{name}")
    raise AttributeError(f"module 'dimtrack' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
