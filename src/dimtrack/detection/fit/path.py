"""A path through measured places: a Kalman smoother, as stiff as the measurements bear out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.filters.order import median
from dimtrack.jit import kernel

VAGUE = 1e4  # pixels²: the prior variance of the first place, and of the whole way travelled
# The variance that each step adds to the velocity and to the place, in pixels² for a usual step.
MANOEUVRES = np.array(
    [
        (0, 0),
        *((10.0**power, 0) for power in range(-7, 2)),
        *((1e-4, 0.03), (1e-3, 0.2), (1e-2, 1), (1e-2, 5)),
    ]
)
MANOEUVRE_COST = 2.5  # nats; most paths are straight


class Path(NamedTuple):
    """Places and velocities are x + iy, and variances are along either axis."""

    places: NDArray[np.complex128]
    velocities: NDArray[np.complex128]
    variances: NDArray[np.float64]
    velocity_variances: NDArray[np.float64]
    cost: float  #: nats paid for fitting the measurements, beyond choosing a first place and speed
    freedom: float  #: the effective number of parameters
    wander: float = 0.0  #: the variance that random steps add to the place in a unit of time


def smooth_path(clock: NDArray, measured: NDArray, variances: NDArray) -> Path:
    """The likeliest path. A place that was not measured has an infinite variance."""
    step = median(np.diff(clock)) if len(clock) > 1 else 1.0
    origin = measured[np.argmin(variances)]
    data = (clock - clock[0]) / step, measured - origin, np.minimum(variances, 1e12)
    states, covariances, likelihood, best = _likeliest(*data, MANOEUVRES)
    misfit = np.sum(np.abs(states[:, 0] - data[1]) ** 2 / data[2]) / 2
    wander = MANOEUVRES[best, 1]
    return Path(
        states[:, 0] + origin,
        states[:, 1] / step,
        covariances[:, 0],
        covariances[:, 2] / step**2,
        -likelihood - misfit - 2 * np.log(2 * np.pi * VAGUE),
        2 * float(np.sum(covariances[:, 0] / data[2])),
        wander / step * (median(abs(states[:, 1])) ** 2 < wander),  # or its timing is uneven
    )


@kernel
def _likeliest(
    clock: NDArray, measured: NDArray, variances: NDArray, manoeuvres: NDArray
) -> tuple[NDArray, NDArray, float, int]:
    count = len(clock)
    states, covariances = np.empty((count, 2), np.complex128), np.empty((count, 3))
    best, most = 0, -np.inf
    for k in range(len(manoeuvres)):
        likelihood = _filter(clock, measured, variances, manoeuvres[k], states, covariances)
        if (likelihood := likelihood - MANOEUVRE_COST * (k > 0)) > most:
            best, most = k, likelihood
    _filter(clock, measured, variances, manoeuvres[best], states, covariances)
    for i in range(count - 2, -1, -1):  # Rauch, Tung and Striebel's backward pass
        dt, (pp, pv, vv) = clock[i + 1] - clock[i], covariances[i]
        a, b, c = _predicted(pp, pv, vv, dt, manoeuvres[best])
        size = a * c - b * b
        g, h = ((pp + dt * pv) * c - pv * b) / size, (pv * a - (pp + dt * pv) * b) / size
        j, m = ((pv + dt * vv) * c - vv * b) / size, (vv * a - (pv + dt * vv) * b) / size
        off = states[i + 1, 0] - states[i, 0] - dt * states[i, 1]
        faster = states[i + 1, 1] - states[i, 1]
        states[i, 0] += g * off + h * faster
        states[i, 1] += j * off + m * faster
        a, b, c = covariances[i + 1, 0] - a, covariances[i + 1, 1] - b, covariances[i + 1, 2] - c
        covariances[i, 0] = max(pp + g * g * a + 2 * g * h * b + h * h * c, 1e-12)
        covariances[i, 1] = pv + g * j * a + (g * m + h * j) * b + h * m * c
        covariances[i, 2] = max(vv + j * j * a + 2 * j * m * b + m * m * c, 1e-18)
    return states, covariances, most, best


@kernel
def _filter(
    clock: NDArray,
    measured: NDArray,
    variances: NDArray,
    manoeuvre: NDArray,
    states: NDArray,
    covariances: NDArray,
) -> float:
    """Gives the log-likelihood, over what it would be if every measurement were hit exactly."""
    place = velocity = 0j
    pp, pv, vv, likelihood = VAGUE, 0.0, VAGUE, 0.0
    for i in range(len(clock)):
        dt = clock[i] - clock[max(i - 1, 0)]
        pp, pv, vv = _predicted(pp, pv, vv, dt, manoeuvre)
        place += velocity * dt
        spread, off = pp + variances[i], measured[i] - place
        likelihood -= (off.real**2 + off.imag**2) / (2 * spread) + np.log(spread / variances[i])
        place, velocity = place + off * pp / spread, velocity + off * pv / spread
        pp, pv, vv = pp * variances[i] / spread, pv * variances[i] / spread, vv - pv**2 / spread
        states[i, 0], states[i, 1] = place, velocity
        covariances[i, 0], covariances[i, 1], covariances[i, 2] = pp, pv, vv
    return likelihood


@kernel(inline="always")
def _predicted(
    pp: float, pv: float, vv: float, dt: float, manoeuvre: NDArray
) -> tuple[float, float, float]:
    swerve, jitter = manoeuvre[0], manoeuvre[1]
    place = pp + 2 * dt * pv + dt**2 * vv + swerve * dt**3 / 3 + jitter * dt
    return place, pv + dt * vv + swerve * dt**2 / 2, vv + swerve * dt
