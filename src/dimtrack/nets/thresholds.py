"""From a false-alarm rate to a score, through the scores of empty profiles."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dimtrack.errors import InputError

FEWEST_ABOVE = 10  # a quantile with fewer scores above it is too noisy to keep


@dataclass(frozen=True)
class NullScores:
    """`scores[i]` is exceeded by a share `rates[i]` of empty profiles; rates fall."""

    rates: list[float]
    scores: list[float]

    @classmethod
    def from_sample(cls, scores: np.ndarray) -> Self:
        rates = np.geomspace(0.999, min(0.1, FEWEST_ABOVE / len(scores)), 64)
        return cls(rates.tolist(), np.quantile(scores, 1 - rates).tolist())

    def threshold(self, rate: float) -> float:
        """The score at `rate`. Past the sample, the last decade's slope is continued."""
        if not 0 < rate < 1:
            raise InputError(f"a false-alarm rate must lie in (0, 1), got {rate}")
        rarity, wanted = -np.log10(self.rates), -np.log10(rate)
        slope = self.scores[-1] - np.interp(rarity[-1] - 1, rarity, self.scores)
        return float(np.interp(wanted, rarity, self.scores) + slope * max(0, wanted - rarity[-1]))
