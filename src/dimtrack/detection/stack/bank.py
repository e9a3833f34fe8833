"""Matched filters for spots of several sizes, shaped to the clutter of the image in hand.

Each filter is a weighted sum of starlet levels. On white noise it is the best such sum; on cloud or
other structure it is the sum that best cancels that too, given the levels' measured covariance.
"""

from functools import cache
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.thresholds import peak_z
from dimtrack.filters.spread import deviation, sample_step
from dimtrack.filters.starlet import kernels, level_sigma

LEVELS = 6
SPOT_SIGMAS = (0.7, 1.1, 1.7, 2.6, 4.0)
# Each size's share of the false alarms. Optics are usually sampled at about one pixel.
SHARES = np.array([0.2, 0.55, 0.15, 0.06, 0.04])
# Near an edge or a bright spot a wide filter sees little else, so a busy image also gets narrow
# ones: (size, bands used, share of the false alarms).
COMPACT = [(1, 2, 0.15), (3, 3, 0.05)]
COVARIANCE_SAMPLES = 10_000
FITTED_SIGMAS = tuple(np.geomspace(0.5, 6, 64))
BANDS = np.eye(LEVELS)[:-1] - np.eye(LEVELS)[1:]


class Filter(NamedTuple):
    """One filter: weights that keep the deviation of white noise, and its threshold."""

    size: int  #: index into SPOT_SIGMAS
    weights: NDArray[np.float64]
    limit: float
    covariance: NDArray[np.float64]  #: of the image's bands, which it was designed for


def design_filters(
    levels: NDArray, usable: NDArray | None, noise: float, false_alarms: float, config: Config
) -> list[Filter]:
    """The filters for this image, which together pass `false_alarms` peaks of normal noise."""
    step = sample_step(levels.shape, COVARIANCE_SAMPLES)
    sample = levels[:, ::step, ::step]
    sample = sample.reshape(LEVELS, -1) if usable is None else sample[:, usable[::step, ::step]]
    bands = (sample[:-1] - sample[1:]) / np.float32(noise)
    deviations = np.array([deviation(band) for band in bands])
    covariance = _covariance(bands, deviations, levels[0].size)
    plans = [(size, LEVELS - 1, share) for size, share in enumerate(SHARES)]
    if np.count_nonzero(np.abs(bands[2]) > 6 * deviations[2]) > config.busy_share * bands.shape[1]:
        plans += COMPACT
    pixels = levels[0].size if usable is None else np.count_nonzero(usable)
    filters = []
    for size, count, share in plans:
        signal = BANDS[:count] @ spot_levels()[size]
        weights = np.linalg.solve(covariance[:count, :count], signal) @ BANDS[:count]
        weights /= sqrt(weights @ _products(0) @ weights)
        limit = peak_z(share * false_alarms / pixels, float(weights @ _products(1) @ weights))
        filters.append(Filter(size, weights, limit, covariance))
    return filters


def _covariance(bands: NDArray, deviations: NDArray, pixels: int) -> NDArray[np.float64]:
    """The bands' covariance in the image's ordinary parts; that of white noise if it may be so."""
    white = BANDS @ _products(0) @ BANDS.T
    widths = np.array([level_sigma(level + 1) for level in range(LEVELS - 1)])
    chance = 1.1 + 15 * widths / sqrt(pixels)
    if (deviations**2 < chance * np.diag(white)).all():
        return white
    ordinary = bands[:, (np.abs(bands) <= 4 * deviations[:, None]).all(axis=0)].astype(float)
    measured = ordinary @ ordinary.T / max(ordinary.shape[1], 1)
    root = np.linalg.cholesky(white)
    powers, modes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, measured).T))
    return (root @ modes) * np.maximum(powers, 1) @ (root @ modes).T


def spot_levels() -> NDArray[np.float64]:
    """(size, level): each level's value at the centre of a spot of height 1."""
    return _centre_values(SPOT_SIGMAS)


def spot_shapes(values: NDArray, level: int, covariance: NDArray) -> tuple[NDArray, NDArray]:
    """The deviation and height of the Gaussians that best explain these (level, spot) values.

    Only the bands near `level` count: wider ones hold more of a spot's neighbours than of itself.
    """
    count = level + 2
    models = BANDS[:count] @ _centre_values(FITTED_SIGMAS).T
    filters = np.linalg.solve(covariance[:count, :count], models)
    powers = (filters * models).sum(axis=0)
    heights = (BANDS[:count] @ values).T @ filters / powers
    best = (heights**2 * powers).argmax(axis=1)
    return np.array(FITTED_SIGMAS)[best], heights[np.arange(len(best)), best]


@cache
def _centre_values(sigmas: tuple[float, ...]) -> NDArray[np.float64]:
    offsets = np.arange(-(2**LEVELS), 2**LEVELS + 1)
    return (np.exp(-0.5 * (offsets / np.array(sigmas)[:, None]) ** 2) @ _profiles().T) ** 2


@cache
def _products(shift: int) -> NDArray[np.float64]:
    """The levels' covariances on white noise, between pixels `shift` apart along one axis."""
    profiles = _profiles()
    return (profiles @ profiles.T) * (profiles @ np.roll(profiles, shift, axis=1).T)


def _profiles() -> NDArray[np.float64]:
    return kernels(2 * 2**LEVELS + 1, LEVELS)[:, 2**LEVELS]
