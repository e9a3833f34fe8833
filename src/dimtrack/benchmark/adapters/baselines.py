"""The papers' comparison methods."""

from typing import Any

import numpy as np

from dimtrack.baselines import score


def baseline(array: np.ndarray, name: str, **parameters: Any) -> np.ndarray:
    return score(name, array, **parameters)


def ntla(frames: np.ndarray, name: str, eta: float, group: int) -> np.ndarray:
    """NTLA, also on one image: as `group` equal frames, which is one frame at the same λ."""
    if len(frames) == 1:
        return score(name, frames, eta=eta / np.sqrt(group), group=1)
    return score(name, frames, eta=eta, group=group)


def anlpt(image: np.ndarray, stretch: bool, **parameters: Any) -> np.ndarray:
    """ANLPT, whose thresholds are fixed in grey levels; `stretch` fills all 256 with the image."""
    if stretch and (span := np.ptp(image)):
        image = (image - image.min()) / span * 255
    return baseline(image, **parameters)
