"""What a detection returns, and the columns of its tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dimtrack.filters.motion import Motion

TRACK_COLUMNS = {
    "track": "int64",  # from 0, most probable first
    "first_frame": "int64",
    "last_frame": "int64",
    "x0": "float64",
    "y0": "float64",
    "x1": "float64",
    "y1": "float64",
    "speed": "float64",  # along the path, pixels a frame; NaN for a streak in one frame
    "score": "float64",  # z-value of the whole track
    "vx": "float64",  # from end to end, pixels a frame
    "vy": "float64",
    "brightness": "float64",  # median of the points'
    "polarity": "str",  # "bright" or "dark"
    "width": "float64",  # deviation of the spot, pixels
    "n_points": "int64",  # measured ones
    "source": "str",  # the kinds of evidence, joined by "+"
    "probability": "float64",  # that it is a point target
    "flux": "float64",  # median of the points'
    "magnitude": "float64",  # the same
}
POINT_COLUMNS = {
    "track": "int64",
    "frame": "int64",
    "x": "float64",
    "y": "float64",
    "x_error": "float64",  # one deviation, pixels
    "y_error": "float64",
    "brightness": "float64",  # peak counts over the background: negative if dark, NaN if unmeasured
    "measured": "bool",  # false where interpolated
    "flux": "float64",  # counts in one frame, summed over the spot
    "flux_error": "float64",
    "saturated": "bool",
    "magnitude": "float64",  # relative to the comparison stars at that time
    "magnitude_error": "float64",
}
CROSSING_COLUMNS = {
    "x": "int64",
    "y": "int64",
    "frame": "float64",  # of the transient's centre
    "duration": "float64",  # six deviations, frames
    "score": "float64",  # the network's logit
    "polarity": "str",
}


class Film(NamedTuple):
    """(picture, row, column) views that follow a target: with the scene, and without."""

    images: NDArray
    residuals: NDArray
    frames: NDArray[np.intp]  #: at each picture's middle


@dataclass(frozen=True, eq=False)
class Cutout:
    """Counts over the background round a target: in `frame` alone, and averaged over `frames`."""

    single: NDArray
    frame: int
    stacked: NDArray
    frames: int
    film: Film | None = None


@dataclass(frozen=True, eq=False)
class Detection:
    """Tracks, and the evidence behind them, in the pixels and frames of the sequence searched."""

    tracks: pd.DataFrame
    points: pd.DataFrame
    crossings: pd.DataFrame
    mask: NDArray[np.bool_]  #: (row, column): the pixels with a crossing
    score_map: NDArray[np.float32]  #: (row, column): each pixel's best score
    background: NDArray[np.float32]  #: (row, column): the still scene, in counts
    moved: NDArray[np.float32]  #: (row, column): the highest z of any residual there; 0 if low
    notes: dict[str, Any]  #: JSON types; "unsearched" lists in words what was left out
    cutouts: dict[int, Cutout]  #: by track
    motion: Motion | None = None  #: the scene's, if it moves across the sensor


def at_ends(points: pd.DataFrame, tracks: pd.DataFrame) -> pd.DataFrame:
    """The points, with that of each streak in one frame replaced by one at either end."""
    lone = tracks[tracks["speed"].isna()].set_index("track")
    is_lone = points["track"].isin(lone.index)
    own = lone.loc[points["track"][is_lone]]
    ends = (points[is_lone].assign(x=own[f"x{k}"].array, y=own[f"y{k}"].array) for k in (0, 1))
    return pd.concat([points[~is_lone], *ends]).sort_index(kind="stable")


def table(columns: Mapping[str, str], values: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """A table with exactly these columns and types, which is empty without `values`."""
    return pd.DataFrame(
        {
            name: pd.Series(values[name] if values else [], dtype=dtype)
            for name, dtype in columns.items()
        }
    )
