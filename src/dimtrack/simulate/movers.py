"""Targets of every kind that `detect` promises, drawn at random onto any frames."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dimtrack.simulate.paths import random_velocity, wander
from dimtrack.simulate.views import draw

KINDS = {"plain": 0.25, "faint": 0.18, "wide": 0.08, "trailed": 0.1, "hovering": 0.07}
KINDS |= {"followed": 0.1, "streak": 0.14, "diffusing": 0.08}
DARK_SHARE = 0.25


def add_movers(rng: Generator, frames: NDArray, count: int, noise: float, pan: NDArray) -> NDArray:
    """Add targets to float frames, and give their (frame, target) places; NaN where absent.

    `noise` is in counts, and `pan` is how far the scene has moved in each frame.
    """
    light, paths = np.zeros(frames.shape, np.float32), []
    for kind in rng.choice(list(KINDS), count, p=list(KINDS.values())):
        paths.append(_path(rng, kind, frames.shape, pan))
        _draw(rng, kind, light, paths[-1], noise * (-1 if rng.random() < DARK_SHARE else 1))
    sharpening = rng.uniform(0, 1.5) * (rng.random() < 0.4)  # as many cameras do
    for frame, own in zip(frames, light, strict=True):
        frame += own + sharpening * (own - cv2.GaussianBlur(own, (0, 0), 1.5))
    return np.array(paths).reshape(count, len(frames)).T


def _path(rng: Generator, kind: str, shape: tuple[int, ...], pan: NDArray) -> NDArray:
    count, height, width = shape
    time, middle = np.arange(count), rng.integers(count // 4, 3 * count // 4)
    place = complex(*rng.uniform(8, (max(width - 8, 9), max(height - 8, 9))))
    if kind == "followed" and abs(pan - pan[0]).max() > 8:
        return place + wander(rng, count, rng.uniform(0, 4), 15)
    if kind == "streak":
        step = random_velocity(rng, 1, 1) * 10 * 9 ** rng.random()
        is_lit = (time >= middle) & (time < middle + rng.choice([1, 1, 2, 4, 9]))
        return np.where(is_lit, place + step * (time - middle), np.nan)
    if kind == "diffusing":
        path = (rng.normal(0, 0.4 * 5 ** rng.random(), (count, 2)) @ [1, 1j]).cumsum() + pan
        return path + place - path[middle]
    slowest, fastest = (3, 18) if kind == "trailed" else (8 / count, 3 if kind != "faint" else 1)
    speed = slowest * (fastest / slowest) ** rng.random()
    steps = np.full(count, random_velocity(rng, speed, speed))
    if kind != "faint" and rng.random() < 0.5:
        steps += wander(rng, count, rng.uniform(0, 0.5) * speed, 12)
    if kind == "hovering":
        steps *= 2 * ((time < middle) == (rng.random() < 0.5))
    path = steps.cumsum() + pan
    path += place - path[middle]
    if kind != "faint" and rng.random() < 0.3:
        path[abs(time - middle) > rng.uniform(4, count / 2)] = np.nan
    return path


def _draw(rng: Generator, kind: str, light: NDArray, path: NDArray, unit: float) -> None:
    count = len(path)
    psf = rng.uniform(1.8, 4) if kind == "wide" else 0.4 * 4.5 ** rng.random()
    peak = 2 * 75 ** (rng.random() ** 1.5)
    if kind == "faint":
        peak = rng.uniform(7, 25) / (psf * np.sqrt(np.pi * count))
    # Wings beat, satellites tumble and meteors flare.
    change = wander(rng, count, rng.uniform(0, 0.8), float(rng.choice([0.5, 2, 8]))).real
    peaks = unit * peak * np.exp(change * (rng.random() < 0.4))[:, None]
    steps = np.diff(path)[~np.isnan(np.diff(path))]
    step = complex(steps.mean()) if len(steps) else 0j
    trail = step * rng.uniform(0.5, 1) if kind == "trailed" else 0
    if kind == "streak":
        peaks, psf = peaks * 0.7, max(psf, 0.55) * rng.choice([1, 1, 1, 2])
        lone = random_velocity(rng, 1, 1) * 9 * psf * 7 ** rng.random()
        trail = step * 2 ** min(rng.normal(0, 0.6), 0) if step else lone
    if kind != "faint" and not trail and rng.random() < 0.3:  # a body that is nearly resolved
        trail = random_velocity(rng, 1.5 * psf, 5 * psf)
    draw(light, path[:, None], peaks, psf, trail)
    if kind == "diffusing" and rng.random() < 0.5:  # under a microscope it has a ring round it
        ring = peaks * rng.uniform(0.3, 3)
        draw(light, path[:, None], ring, psf, trail)
        draw(light, path[:, None], -ring, psf * rng.uniform(1.4, 2), trail)
    elif (
        peak > 10 and kind != "streak" and rng.random() < 0.3
    ):  # a halo, a tail, or a second engine
        behind = rng.choice([0, -step / (abs(step) + 1e-9) * 2 * psf, random_velocity(rng, 0, 2)])
        draw(light, path[:, None] + behind, peaks * rng.uniform(0.1, 0.5), 2 * psf, trail)
