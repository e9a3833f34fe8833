"""The cheap screen: which pixels' profiles, and which stretch of each, the network should see."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config

CANDIDATE = np.dtype(
    [("pixel", "i8"), ("clock", "f8"), ("z", "f4"), ("t_bin", "i4"), ("pose", "i4")], align=True
)
REACH = (0.85, 1.65)  # pixels, for a faint spot and for a clear one
LEAST_BUDGET = 6000  # profiles
SAMPLES_PER_PROFILE = 100_000  # of the clip, for each further one
MOST_BUDGET = 200_000
NEIGHBOURS = np.mgrid[-1:2, -1:2].reshape(2, -1)


class Screen:
    """Keeps the pixels under the strongest spots, up to a number that suits the clip's size."""

    def __init__(self, shape: tuple[int, int, int], crossing_z: float, config: Config) -> None:
        self._shape, self._config = shape, config
        self._faint = max(crossing_z - config.screen_below, config.screen_z)
        self._budget = min(LEAST_BUDGET + int(np.prod(shape)) // SAMPLES_PER_PROFILE, MOST_BUDGET)
        self._parts = [np.empty(0, CANDIDATE)]
        self._count = 0
        self.overflowed = False

    def add(self, spots: NDArray, t_bin: int) -> None:
        """Take a level's `SPOT` records."""
        allowance = 0 if t_bin <= 4 else self._config.coarse_allowance
        spots = spots.compress(np.abs(spots["z"]) > self._faint - allowance)
        dy, dx = NEIGHBOURS
        x, y, z = (spots[name][:, None] for name in "xyz")
        column, row = x.round().astype(int) + dx, y.round().astype(int) + dy
        chosen = np.hypot(column - x, row - y) < np.where(
            np.abs(z) > self._faint + self._config.clear_spot - allowance, REACH[1], REACH[0]
        )
        chosen &= (column >= 0) & (column < self._shape[2]) & (row >= 0) & (row < self._shape[1])
        spot = np.nonzero(chosen)[0]
        part = np.empty(len(spot), CANDIDATE)
        part["pixel"] = (row * self._shape[2] + column)[chosen]
        part["clock"], part["z"], part["t_bin"] = spots["clock"][spot], spots["z"][spot], t_bin
        part["pose"] = spots["pose"][spot]
        self._parts.append(part)
        self._count += len(part)
        if self._count > 20 * self._budget:
            self._parts, self._count = [self.candidates()], self._budget

    def candidates(self) -> NDArray:
        """`CANDIDATE` records: each transient once, at the level that shows it best."""
        kept = np.concatenate(self._parts)
        kept = kept[np.lexsort((kept["clock"], kept["z"] > 0, kept["pixel"]))]
        while True:
            a, b = kept[:-1], kept[1:]
            clash = (a["pixel"] == b["pixel"]) & (a["z"] * b["z"] > 0)
            stay = self._config.same_stay * np.maximum(a["t_bin"], b["t_bin"])
            clash &= b["clock"] - a["clock"] <= stay
            if not clash.any():
                break
            merit = np.abs(kept["z"]) * kept["t_bin"] ** -self._config.finer_level
            kept = np.delete(kept, np.flatnonzero(clash) + (merit[:-1] >= merit[1:])[clash])
        self.overflowed |= len(kept) > self._budget
        return kept[np.argsort(-np.abs(kept["z"]), kind="stable")[: self._budget]]
