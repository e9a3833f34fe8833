"""The one form in which every kind of evidence reaches the fit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Proposal(NamedTuple):
    """A path that may hold a target."""

    clock: NDArray[np.float64]  #: ascending, on `Recording.clock`
    places: NDArray[np.complex128]  #: x + iy in the scene, as `Motion.to_scene` gives them
    t_bin: int  #: exposures that each place stands for
    width: float  #: a guess at the spot's deviation, in pixels
    polarity: int  #: 1 for bright, -1 for dark
    source: str
    rarity: float  #: minus the log of how many as good chance would make in this recording
    clear: float | None = None  #: if it hovers, the nearest time at which its target was elsewhere
    shutter: float | None = None  #: of a streak: the share of the time during which it trails


def along(clock: NDArray, known: NDArray, places: NDArray) -> NDArray[np.complex128]:
    """Places at `clock`, interpolated from the `known` times and continued beyond them."""
    reach = min(4, len(known) - 1)
    ends = np.zeros(2, complex)
    if reach:
        ends = (places[[reach, -1]] - places[[0, -1 - reach]]) / (
            known[[reach, -1]] - known[[0, -1 - reach]]
        )
    beyond = ends[0] * np.minimum(clock - known[0], 0) + ends[1] * np.maximum(clock - known[-1], 0)
    return np.interp(clock, known, places) + beyond
