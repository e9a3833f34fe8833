"""NTLA: a background that is smooth in space and time, plus sparse targets and noise."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from dimtrack.baselines import checks
from dimtrack.baselines.shrinkage import soft
from dimtrack.errors import InputError
from dimtrack.jit import kernel

SMOOTHNESS = (0.0125, 0.01, 0.01)  # along time, rows and columns
GROWTH, LARGEST_MU, NOISE_COST = 1.2, 1e6, 200.0


def ntla(
    frames: np.ndarray, eta: float = 10.0, group: int = 3, init: ArrayLike | None = None
) -> np.ndarray:
    """Nonconvex tensor low-rank approximation (ASTTV-NTLA): the sparse part, in grey levels.

    Each `group` frames are solved together, and a larger `eta` keeps fewer pixels. `init`, shaped
    like one group, replaces the seeded random start. The published low-rank step is left out: it
    acts only on singular values below about 5e-5, which noisy frames do not have.
    """
    eta, group = checks.non_negative("eta", eta), checks.whole("group", group)
    if len(frames) < group:
        raise InputError(f"needs at least {group} frames, got {len(frames)}")
    checks.require_sides(frames[0], 2)
    shape = (group, *frames.shape[1:])
    if init is None:
        init = np.random.default_rng(0).random(shape)
    start = checks.as_floats(init, ("frame", "row", "column"))
    if start.shape != shape:
        raise InputError(f"init must have the shape {shape}, got {start.shape}")
    weight = eta / np.sqrt(group * max(frames.shape[1:]))
    scores = np.empty_like(frames)
    for first in range(0, len(frames), group):
        solved_from = min(first, len(frames) - group)
        sparse = _sparse_part(frames[solved_from : solved_from + group], start, weight)
        scores[first : first + group] = sparse[first - solved_from :]
    return scores


def _sparse_part(data: np.ndarray, start: np.ndarray, weight: float) -> np.ndarray:
    state = np.zeros((3, *data.shape))  # sparse part, noise, multiplier
    if data.min() == data.max():
        return state[0]
    slope_multipliers, slopes = np.zeros_like(state), np.zeros_like(state)
    frequencies = [*map(fft.fftfreq, data.shape[:2]), fft.rfftfreq(data.shape[2])]
    inverse = 1 / (2 + sum(2 - 2 * np.cos(2 * np.pi * f) for f in np.ix_(*frequencies)))
    mu, right_side, tolerance = 0.005, data + start, 1e-6 * np.linalg.norm(data)
    for _ in range(100):
        spectrum = fft.rfftn(right_side)
        spectrum *= inverse
        background = fft.irfftn(spectrum, data.shape, overwrite_x=True)
        next_mu = min(GROWTH * mu, LARGEST_MU)
        if _split(data, background, state, right_side, weight, mu, next_mu) < tolerance:
            break
        _shrink_slopes(background, slope_multipliers, slopes, mu, next_mu)
        _add_adjoint(slopes, right_side)
        mu = next_mu
    return state[0]


@kernel(fastmath={"reassoc"})
def _split(
    data: np.ndarray,
    background: np.ndarray,
    state: np.ndarray,
    right_side: np.ndarray,
    weight: float,
    mu: float,
    next_mu: float,
) -> float:
    """Share out what the background leaves, begin its next equation, and return the residual."""
    residual, step, next_step, share = 0.0, 1 / mu, 1 / next_mu, 1 / (mu + NOISE_COST)
    for k in range(data.shape[0]):
        for i in range(data.shape[1]):
            d, b, right = data[k, i], background[k, i], right_side[k, i]
            t, n, y = state[0, k, i], state[1, k, i], state[2, k, i]
            for j in range(d.size):
                t[j] = soft(d[j] - b[j] - n[j] + y[j] * step, weight * step)
                n[j] = (mu * (d[j] - b[j] - t[j]) + y[j]) * share
                r = d[j] - b[j] - t[j] - n[j]
                y[j] += mu * r
                right[j] = d[j] - t[j] - n[j] + b[j] + y[j] * next_step
                residual += r * r
    return np.sqrt(residual)


@kernel
def _shrink_slopes(
    background: np.ndarray, multipliers: np.ndarray, slopes: np.ndarray, mu: float, next_mu: float
) -> None:
    """Update U along each axis from the circular differences, and put V + U/μ in `slopes`."""
    count, height, width = background.shape
    step, next_step, rolled = 1 / mu, 1 / next_mu, np.empty(width)
    for k in range(count):
        for i in range(height):
            here = background[k, i]
            for j in range(width - 1):
                rolled[j] = here[j + 1]
            rolled[-1] = here[0]
            following = (background[(k + 1) % count, i], background[k, (i + 1) % height], rolled)
            for axis in range(3):
                ahead, u, out = following[axis], multipliers[axis, k, i], slopes[axis, k, i]
                threshold = SMOOTHNESS[axis] * step
                for j in range(width):
                    slope = ahead[j] - here[j]
                    v = soft(slope - u[j] * step, threshold)
                    u[j] += mu * (v - slope)
                    out[j] = v + u[j] * next_step


@kernel
def _add_adjoint(slopes: np.ndarray, total: np.ndarray) -> None:
    for k in range(total.shape[0]):
        for i in range(total.shape[1]):
            row, across = total[k, i], slopes[2, k, i]
            for j in range(row.size):
                row[j] += slopes[0, k - 1, i, j] - slopes[0, k, i, j]
                row[j] += slopes[1, k, i - 1, j] - slopes[1, k, i, j] - across[j]
            row[0] += across[-1]
            for j in range(row.size - 1):
                row[j + 1] += across[j]
