"""Random motion, for cameras and targets alike. Places are complex, x + iy."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


def random_velocity(rng: Generator, slowest: float, fastest: float) -> complex:
    """In any direction."""
    return complex(rng.uniform(slowest, fastest) * np.exp(2j * np.pi * rng.random()))


def wander(rng: Generator, count: int, deviation: float, frames: float) -> NDArray:
    """A smooth random path about 0, with `deviation` along each axis, that turns over `frames`."""
    window = np.exp(-0.5 * (np.arange(-3 * frames, 3 * frames + 1) / frames) ** 2)
    steps = rng.standard_normal((count + len(window) - 1, 2)) @ np.array([1, 1j])
    return deviation * np.convolve(steps, window / np.linalg.norm(window), "valid")
