"""Still scenes through a faulty camera, with the targets that are easily taken for its faults."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from dimtrack.simulate.paths import random_velocity, wander
from dimtrack.simulate.views import draw, texture

SIDE = 64  # pixels
FAULTS = ("gain", "lines", "shake", "drift", "lingering", "pixels", "missing", "saturation")
ODDITIES = {"plain": 0.5, "pixel": 0.15, "pair": 0.15, "flashing": 0.1, "glaring": 0.1}


def faulty_clip(rng: Generator) -> tuple[NDArray, NDArray]:
    """Frames with up to two faults, and their targets' (frame, target) places as x + iy."""
    count, faults = int(rng.choice([48, 128, 320])), rng.choice(FAULTS, rng.integers(3))
    shape = (count, SIDE, SIDE)
    ground = texture(rng, 0.3 * 1000 ** rng.random(), (rng.uniform(0.7, 6),))[:SIDE, :SIDE]
    light, noise = np.broadcast_to(ground, shape).copy(), rng.standard_normal(shape)
    kinds = rng.choice(list(ODDITIES), 3, p=list(ODDITIES.values()))
    paths = np.hstack([_add_target(rng, light, kind) for kind in kinds])
    if "shake" in faults:
        shifts = wander(rng, count, rng.uniform(0.02, 0.3), float(rng.choice([0.3, 5])))
        down, across = np.gradient(ground)
        light += shifts.real[:, None, None] * across + shifts.imag[:, None, None] * down
    if "lingering" in faults:
        noise = ndimage.gaussian_filter(noise, (rng.uniform(0, 3), *[rng.uniform(0, 0.8)] * 2))
        noise *= rng.uniform(0.3, 1) / noise.std()
    if "lines" in faults:
        noise += sum(
            rng.normal(0, 2 * rng.random(), s) for s in ((count, SIDE, 1), (count, 1, SIDE))
        )
    if "drift" in faults:
        slopes = (
            rng.normal(0, 4 * rng.random(), ground.shape) + texture(rng, 10, (6,))[:SIDE, :SIDE]
        )
        noise += slopes * np.linspace(0, 1, count)[:, None, None]
    frames = light + noise
    if "gain" in faults:
        steps = np.cumsum(rng.normal(0, 0.3, count) * (rng.random(count) < 3 / count))
        frames *= np.exp(steps + wander(rng, count, 0.06 * rng.random(), 0.5).real)[:, None, None]
    if "pixels" in faults:
        frames[:, *rng.integers(SIDE, size=(2, 30))] = rng.normal(0, 20, (count, 30)) + 500
        frames.flat[rng.integers(frames.size, size=count)] += 10 ** rng.uniform(1, 3, count)
    if "missing" in faults:
        frames[:, *rng.integers(SIDE, size=(2, 40))] = np.nan
        frames[rng.random(shape) < 0.005] = np.nan
    most = (
        ground.max() + rng.uniform(20, 300)
        if "saturation" in faults or rng.random() < 0.3
        else np.inf
    )
    return np.minimum(frames, most).astype(np.float32), paths


def _add_target(rng: Generator, light: NDArray, kind: str) -> NDArray:
    count = len(light)
    speed = 10 / count * (count / 3 if rng.random() < 0.3 else 6) ** rng.random()
    step = random_velocity(rng, speed, speed)
    path = complex(*rng.uniform(10, SIDE - 10, 2)) + step * (np.arange(count) - count / 2)
    paths, psf = path[:, None], rng.uniform(0.5, 2)
    seen = min(count, SIDE / speed)
    peak = rng.choice([-1, 1, 1]) * 9 * 12 ** rng.random() / np.sqrt(np.pi * seen)
    if kind == "pixel":
        draw(light, paths := paths.round(), 2 * peak, 0.2)
    elif kind == "flashing":
        period = rng.integers(3, 12)
        is_lit = np.arange(count) % period < rng.integers(1, 1 + period // 2)
        draw(light, paths, (2 * peak * period**0.5 * is_lit)[:, None], psf)
    elif kind == "pair":
        paths = paths + np.array([0, random_velocity(rng, 4 + 2 * psf, 12)])
        draw(light, paths, np.array([peak / psf, abs(peak) * 3 * 20 ** rng.random()]), psf)
    else:
        draw(light, paths, 30 * 300 ** rng.random() if kind == "glaring" else peak / psf, psf)
    return paths
