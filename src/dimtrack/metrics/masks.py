"""Paper 1's detection and false-alarm rates for a mask of pixels."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import ndimage

from dimtrack.errors import InputError

MARGIN = 3.0  # pixels round the path that count neither as target nor as background


class Rates(NamedTuple):
    """The marked shares of the path's pixels and of the background's."""

    detection: float
    false_alarm: float


class Regions(NamedTuple):
    """The pixels that a target's centre visits, and those further than 3 pixels from them."""

    path: np.ndarray
    background: np.ndarray

    @classmethod
    def of(cls, truth: pd.DataFrame, shape: tuple[int, ...]) -> Self:
        """From a table with columns x and y, for frames of shape (rows, columns)."""
        row, column = (np.floor(truth[axis].to_numpy() + 0.5).astype(int) for axis in "yx")
        inside = (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
        path = np.zeros(shape, bool)
        path[row[inside], column[inside]] = True
        return cls(path, ndimage.distance_transform_edt(~path) > MARGIN if path.any() else ~path)


def mask_rates(mask: np.ndarray, truth: pd.DataFrame) -> Rates:
    """Score a (row, column) bool mask. A rate whose region is empty is NaN."""
    regions = Regions.of(truth, mask.shape)
    return Rates(*(float(mask[region].mean()) if region.any() else np.nan for region in regions))


def rates_at(score_map: np.ndarray, truth: pd.DataFrame, false_alarm: float) -> Rates:
    """Score a map at the lowest threshold that marks at most `false_alarm` of the background."""
    if not 0 <= false_alarm < 1:
        raise InputError(f"the false-alarm rate must be from 0 to below 1, got {false_alarm}")
    scores = np.where(np.isnan(score_map), -np.inf, score_map)
    background = np.sort(scores[Regions.of(truth, scores.shape).background])[::-1]
    if not len(background):
        raise InputError(f"no pixel is further than {MARGIN:g} pixels from the path")
    return mask_rates(scores > background[int(false_alarm * len(background))], truth)
