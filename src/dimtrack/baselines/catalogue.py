"""The 16 methods by name, and the one call that runs them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from dimtrack.baselines.checks import as_floats, to_grey_levels
from dimtrack.errors import InputError

AXES = {
    "image": ("row", "column"),
    "frames": ("frame", "row", "column"),
    "profiles": ("profile", "sample"),
}


@dataclass(frozen=True)
class Baseline:
    """What a method is called, where it lives and what input it needs."""

    label: str
    module: str
    takes: Literal["image", "frames", "profiles"] = "image"
    levels: Literal["any", "non-negative", "0-255"] = "any"


METHODS = {
    "maxmean": Baseline("MaxMean", "directional"),
    "lcm": Baseline("LCM", "contrast", levels="non-negative"),
    "ipi": Baseline("IPI", "ipi"),
    "kernel": Baseline("Kernel (reconstruction)", "temporal", "profiles"),
    "iclsp": Baseline("ICLSP (reconstruction)", "temporal", "profiles"),
    "naf": Baseline("NAF (reconstruction)", "temporal", "profiles"),
    "trlcm": Baseline("TRLCM (reconstruction)", "temporal", "profiles", "non-negative"),
    "mpcm": Baseline("MPCM", "contrast"),
    "lig": Baseline("LIG", "directional"),
    "tllcm": Baseline("TLLCM", "contrast", levels="non-negative"),
    "admd": Baseline("ADMD", "contrast"),
    "wslcm": Baseline("WSLCM", "contrast", levels="0-255"),
    "aagd": Baseline("AAGD", "contrast"),
    "srws": Baseline("SRWS", "srws", levels="0-255"),
    "ntla": Baseline("NTLA", "ntla", "frames", "0-255"),
    "anlpt": Baseline("ANLPT", "anlpt", levels="0-255"),
}


def score(name: str, array: ArrayLike, **parameters: Any) -> np.ndarray:
    """Score every pixel or sample with one of the papers' comparison methods.

    Parameters
    ----------
    name
        A key of `METHODS`. "kernel", "iclsp", "naf" and "trlcm" are reconstructions.
    array
        A (row, column) image; (frame, row, column) for "ntla"; (N, T) profiles for the four
        reconstructions. A method that needs grey levels which the array does not have gets
        ``to_grey_levels(array)``. To compare several calls, map the whole sequence first.
    **parameters
        The method's own; the defaults are the papers'. The reconstructions need ``window``.

    Returns
    -------
    numpy.ndarray
        float64 scores in the shape of `array`; larger is more like a target.

    Raises
    ------
    InputError
        For an unknown name or parameter, and input that is too small or not finite.
    """
    if name not in METHODS:
        raise InputError(f"unknown method {name!r}; choose from {', '.join(METHODS)}")
    method = METHODS[name]
    function = getattr(import_module(f"dimtrack.baselines.{method.module}"), name)
    try:
        _check_names(function, parameters)
        values = as_floats(array, AXES[method.takes])
        if method.levels == "0-255" or (method.levels == "non-negative" and values.min() < 0):
            values = to_grey_levels(values)
        return function(values, **parameters)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _check_names(function: Callable[..., np.ndarray], parameters: dict[str, Any]) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(None, **parameters)
    except TypeError as error:
        known = ", ".join(list(signature.parameters)[1:])
        raise InputError(f"{error}; its parameters are {known}") from None
