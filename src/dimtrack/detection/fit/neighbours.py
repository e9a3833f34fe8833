"""Which tracks come into a proposal's cut-outs, without comparing every pair."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.fit.requests import Plan
from dimtrack.detection.fit.track import Track
from dimtrack.detection.scene.cutouts import SIDE

SQUARE = 12  # pixels of the scene


class Visits:
    """For each square of the scene, which tracks were in it, and during which exposures."""

    def __init__(self) -> None:
        self._visits: dict[complex, list[tuple[int, int, int]]] = defaultdict(list)
        self.count = 0

    def add(self, track: Track) -> None:
        """Give the next number to a track."""
        points = track.points
        for square, start, stop in _squares(points["place"], points["start"], points["stop"], 0):
            self._visits[square].append((self.count, start, stop))
        self.count += 1

    def met(self, plan: Plan, first: int) -> list[int]:
        """The tracks, from number `first` on, that may show in the plan's cut-outs at any time."""
        spans = plan.request.spans[:-1]
        times = spans.min(axis=(1, 2)), spans.max(axis=(1, 2))
        reach = round(plan.request.stride * SIDE / 2 / SQUARE)
        numbers = {
            number
            for square, start, stop in _squares(plan.places, *times, reach)
            for number, comes, goes in self._visits.get(square, ())
            if number >= first and comes < stop and start < goes
        }
        return sorted(numbers)


def _squares(
    places: NDArray, starts: NDArray, stops: NDArray, reach: int
) -> Iterator[tuple[complex, int, int]]:
    """The squares within `reach` of a path's, each with the first start and the last stop there."""
    steps = np.arange(-reach, reach + 1)
    around = (steps + 1j * steps[:, None]).ravel()
    squares, which = np.unique(
        (np.round(places / SQUARE)[:, None] + around).ravel(), return_inverse=True
    )
    first, last = np.full(len(squares), starts.max()), np.full(len(squares), stops.min())
    np.minimum.at(first, which, starts.repeat(len(around)))
    np.maximum.at(last, which, stops.repeat(len(around)))
    return zip(squares.tolist(), first.tolist(), last.tolist(), strict=True)
