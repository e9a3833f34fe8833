"""The share of targets recovered as a function of SNR, inferred from a few trials."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

FAINTEST_DB, BRIGHTEST_DB = -60.0, 40.0
_MIDDLES = np.arange(FAINTEST_DB, BRIGHTEST_DB + 10, 0.1)
_WIDTHS = np.geomspace(0.3, 5, 10)  # dB; white noise gives about 0.5 and uneven footage more
_CEILINGS = np.array([0.999, 0.98, 0.95, 0.9, 0.8, 0.65, 0.45])
_CEILING_ODDS = np.array([40, 20, 10, 5, 3, 2, 1])
_MIDDLE, _WIDTH, _CEILING = np.meshgrid(_MIDDLES, _WIDTHS, _CEILINGS, indexing="ij", sparse=True)


class Limit(NamedTuple):
    """An SNR in dB with its 90% credible interval; infinite where no SNR is enough."""

    snr_db: float
    low: float
    high: float


class RecoveryCurve:
    """A posterior over logistic curves that may level off below 1, as dead zones make them.

    Parameters
    ----------
    guess_db
        Roughly where half of the targets are recovered. It only steers the first trials.
    """

    def __init__(self, guess_db: float = 0.0) -> None:
        prior = _CEILING_ODDS / (1 + ((_MIDDLE - guess_db) / 6) ** 2) / np.sqrt(_WIDTH)
        self._weight = prior / prior.sum()

    def add(self, snr_db: float, recovered: bool) -> None:
        """Take one trial into account."""
        share = _shares(snr_db)
        self._weight *= share if recovered else 1 - share
        self._weight /= self._weight.sum()

    def share(self, snrs_db: ArrayLike) -> NDArray[np.float64]:
        """The expected share that is recovered at each SNR."""
        return np.array([(self._weight * _shares(snr)).sum() for snr in np.asarray(snrs_db)])

    def limit(self, share: float) -> Limit:
        """The SNR at which `share` of the targets are recovered."""
        snrs = _snrs(share).ravel()
        order = np.argsort(snrs)
        below = np.cumsum(self._weight.ravel()[order])
        found = snrs[order[np.searchsorted(below, [0.5, 0.05, 0.95])]]
        return Limit(*np.where(found > BRIGHTEST_DB, np.inf, found).tolist())

    def next_snr(self, rng: np.random.Generator) -> float:
        """A whole number of dB on the slope of a curve drawn from the posterior."""
        drawn = rng.choice(self._weight.size, p=self._weight.ravel())
        middle, width, _ = np.unravel_index(drawn, self._weight.shape)
        snr = _MIDDLES[middle] + _WIDTHS[width] * rng.uniform(-2.5, 4.5)
        return float(np.clip(round(float(snr)), FAINTEST_DB, BRIGHTEST_DB))


def _shares(snr_db: float) -> NDArray[np.float64]:
    # The floor is the chance that a false track happens to lie on the target.
    return np.maximum(_CEILING * (1 + np.tanh((snr_db - _MIDDLE) / (2 * _WIDTH))) / 2, 1e-3)


def _snrs(share: float) -> NDArray[np.float64]:
    with np.errstate(divide="ignore"):
        return _MIDDLE + _WIDTH * np.log(share / np.maximum(_CEILING - share, 0))
