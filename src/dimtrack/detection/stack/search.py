"""From a sequence to its table of still targets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dimtrack.detection.settings import Settings
from dimtrack.detection.stack import paper
from dimtrack.detection.stack.combine import plain_mean, robust_mean
from dimtrack.detection.stack.matched import find_still_spots
from dimtrack.errors import InputError
from dimtrack.filters.motion import Motion
from dimtrack.io import Sequence

COLUMNS = pd.Index(["x", "y", "score", "x_error", "y_error", "brightness", "width"])
MIN_ERROR = 0.02  # pixels: what interpolating a peak is good to


@dataclass(frozen=True, eq=False)
class Stacked:
    """The targets, the image that they were found in, and the motion removed in making it."""

    targets: pd.DataFrame
    image: NDArray[np.floating]
    motion: Motion | None = None


def search_stack(
    sequence: Sequence, settings: Settings, threshold: float = paper.THRESHOLD, neighbours: int = 4
) -> Stacked:
    """Add up the frames and find the targets; `threshold` and `neighbours` are for "paper"."""
    ignore = settings.ignore
    if ignore is not None and ignore.shape != sequence.shape[1:]:
        raise InputError(f"the mask is {ignore.shape} pixels but the frames {sequence.shape[1:]}")
    if settings.method == "paper":
        image = plain_mean(sequence, ignore)
        centre = paper.cluster_centre(image, threshold, neighbours)
        rows = np.full((0 if centre is None else 1, len(COLUMNS)), np.nan)
        rows[:, :3] = centre or np.nan
        return Stacked(pd.DataFrame(rows, columns=COLUMNS), image)
    image, coverage, motion = robust_mean(sequence, ignore, settings.config)
    spots = find_still_spots(image, settings.false_alarms, settings.config, coverage)
    error = position_error(spots)
    values = [error if name.endswith("_error") else spots[name] for name in COLUMNS]
    return Stacked(pd.DataFrame(np.column_stack(values), columns=COLUMNS), image, motion)


def position_error(spots: NDArray[np.void]) -> NDArray[np.float64]:
    """One deviation along either axis, from the Cramér–Rao bound for a Gaussian spot."""
    return np.hypot(2**0.5 * spots["width"] / spots["score"], MIN_ERROR)
