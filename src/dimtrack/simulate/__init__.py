"""Simulated profiles, scenes and targets, always with their truth."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dimtrack.simulate.families import FAMILIES, family_clip
    from dimtrack.simulate.injection import inject, temporal_noise
    from dimtrack.simulate.profiles import amplitude, simulate_profiles
    from dimtrack.simulate.scenes import make_clip
    from dimtrack.simulate.spots import total_snr, with_total_snr
    from dimtrack.simulate.standins import standin
    from dimtrack.simulate.targets import Target, random_target

__all__ = [
    "FAMILIES",
    "Target",
    "amplitude",
    "family_clip",
    "inject",
    "make_clip",
    "random_target",
    "simulate_profiles",
    "standin",
    "temporal_noise",
    "total_snr",
    "with_total_snr",
]

# Loaded on first use, so that importing one module doesn't import pandas and SciPy for the rest.
_HOMES = {
    "FAMILIES": "families",
    "Target": "targets",
    "amplitude": "profiles",
    "family_clip": "families",
    "inject": "injection",
    "make_clip": "scenes",
    "random_target": "targets",
    "simulate_profiles": "profiles",
    "standin": "standins",
    "temporal_noise": "injection",
    "total_snr": "spots",
    "with_total_snr": "spots",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
