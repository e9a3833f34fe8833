"""Paper 2's scoring of still targets: hits and false alarms over sets with and without one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dimtrack.metrics.points import HIT_RADIUS, Pairs, is_hit, is_within_radius


class Hits(NamedTuple):
    """Counts over sets; ``Hits(*np.sum(many, axis=0))`` adds them up."""

    hits: int = 0
    misses: int = 0
    false_alarms: int = 0
    rejections: int = 0  #: empty sets in which nothing was reported
    sets: int = 0

    @property
    def precision(self) -> float:
        """The share of the detections that are hits."""
        return _share(self.hits, self.hits + self.false_alarms)

    @property
    def recall(self) -> float:
        """The share of the targets that were hit: the paper's Pd."""
        return _share(self.hits, self.hits + self.misses)

    @property
    def accuracy(self) -> float:
        """The share of all outcomes that are hits or rejections."""
        right = self.hits + self.rejections
        return _share(right, right + self.misses + self.false_alarms)

    @property
    def false_per_set(self) -> float:
        """False alarms an image: the paper's Fa."""
        return _share(self.false_alarms, self.sets)


def count_hits(found: ArrayLike, targets: ArrayLike, radius: float = HIT_RADIUS) -> Hits:
    """Score one set's detections against its targets; both are (x, y) rows, and may be empty.

    A target is hit by one detection within `radius`. Every other detection is a false alarm, so
    one in the wrong place costs both a miss and a false alarm. Targets at NaN are left out.
    """
    found, targets = (np.asarray(places, float).reshape(-1, 2) for places in (found, targets))
    targets = targets[np.isfinite(targets).all(axis=1)]
    distances = np.linalg.norm(found[:, None] - targets, axis=2)
    is_near = is_within_radius(distances, radius)
    detection, target = np.nonzero(is_near)
    hits = int(is_hit(Pairs(detection, target, distances[is_near]), len(found)).sum())
    return Hits(
        hits, len(targets) - hits, len(found) - hits, int(len(targets) + len(found) == 0), 1
    )


def _share(part: int, whole: int) -> float:
    return part / whole if whole else float("nan")
