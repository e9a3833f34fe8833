"""Drawing targets into frames."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dimtrack.simulate.targets import Shape, Target

REACH = 4.5  # deviations; beyond this a spot is below 4e-5 of its peak


class Stamp(NamedTuple):
    """The samples that a target touches, and what it adds to each in units of σ."""

    frame: np.ndarray
    row: np.ndarray
    column: np.ndarray
    signal: np.ndarray


def stamp(target: Target, ticks: np.ndarray, height: int, width: int) -> Stamp:
    """The target's signal in frames taken at `ticks`; `frame` indexes those."""
    frames = target.shining(ticks)
    x, y = target.position(ticks[frames])
    rows, down = spot_profile(y, target.psf, height)
    columns, across = spot_profile(x, target.psf, width)
    signal = target.peak * down[:, :, None] * across[:, None, :]
    at, i, j = np.nonzero(signal)
    return Stamp(frames[at], rows[at, i], columns[at, j], signal[at, i, j])


def total_snr(target: Target, shape: Shape) -> float:
    """√(Σ signal²)/σ over the clip: the z that a filter which knows the path expects."""
    return float(np.linalg.norm(stamp(target, np.arange(shape[0]), *shape[1:]).signal))


def with_total_snr(target: Target, shape: Shape, total: float) -> Target:
    """The same target, dimmed or brightened until its `total_snr` is `total`."""
    return replace(target, snr_db=target.snr_db + 20 * math.log10(total / total_snr(target, shape)))


def spot_profile(centre: np.ndarray, psf: float, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The pixels round each centre along one axis, and the spot's height at them."""
    reach = max(REACH * psf, 0.5)
    span = min(math.floor(2 * reach) + 1, size)
    first = np.clip(np.ceil(centre - reach), 0, size - span).astype(np.intp)
    pixels = first[:, None] + np.arange(span)
    offset = pixels - centre[:, None]
    return pixels, np.exp(-0.5 * (offset / psf) ** 2) * (np.abs(offset) <= reach)
