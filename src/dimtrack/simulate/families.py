"""Seeded families of scenes, each a situation that observers really have.

A family draws a clip's sizes, motions and brightnesses at random, so its clips serve for scoring,
for tests and for training. The noise has a deviation of 1 unless a family says otherwise.
"""

import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dimtrack.errors import InputError
from dimtrack.io.sequence import ArraySequence
from dimtrack.labelled.clip import Clip
from dimtrack.simulate.paths import random_velocity, wander
from dimtrack.simulate.scenes import SCENES, empty_scene
from dimtrack.simulate.sky import star_field
from dimtrack.simulate.targets import Shape
from dimtrack.simulate.views import draw, path_truth, texture, through_codec, view

LEVEL = 100.0
GROUND, CLOUD = (1.5, 4, 12), (6, 16)  # the sizes of their blobs, in pixels


class Drawn(NamedTuple):
    """Frames, each target's place in each as (frame, target) x + iy, and uneven times if any."""

    frames: NDArray
    paths: NDArray
    times: NDArray | None = None


Family = Callable[[Generator], Drawn]
FAMILIES: dict[str, Family] = {}


def family_clip(family: str, seed: int = 0) -> Clip:
    """One clip of a family, with ``.name``, ``.frames`` and ``.truth``; drawn when first read.

    Parameters
    ----------
    family
        A key of `FAMILIES`.
    seed
        From 0. The same seed gives the same clip.
    """
    if family not in FAMILIES:
        raise InputError(f"unknown family {family!r}; choose from {', '.join(FAMILIES)}")
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, got {seed}")
    return Clip(
        f"{family}-{seed}",
        lambda: ArraySequence(_drawn(family, seed).frames, _drawn(family, seed).times),
        lambda: path_truth(_drawn(family, seed).paths, _drawn(family, seed).frames.shape),
        is_complete=True,
    )


@lru_cache(maxsize=2)
def _drawn(family: str, seed: int) -> Drawn:
    drawn = FAMILIES[family](np.random.default_rng([zlib.crc32(family.encode()), seed]))
    drawn.frames.flags.writeable = False
    return drawn


def _family(function: Family) -> Family:
    FAMILIES[function.__name__] = function
    return function


@_family
def empty(rng: Generator) -> Drawn:
    """No target: a flat or textured still scene, or drifting stars with hot pixels."""
    shape = (int(rng.choice([64, 256, 1024])), 96, 96)
    if (scene := str(rng.choice([*SCENES, "stars"]))) == "stars":
        drift = random_velocity(rng, 5, 30) / shape[0]
        frames = star_field(rng, shape, stars=50, drift=drift, twinkle=0.05, hot_pixels=10).frames
    else:
        frames = empty_scene(shape, scene, int(rng.integers(2**31)))[:]
    return Drawn(frames, np.empty((shape[0], 0), complex))


@_family
def faint(rng: Generator) -> Drawn:
    """A straight path of 30 to 80 pixels that sums to 9 to 15 times the noise, in a still scene."""
    shape = (int(rng.choice([128, 512, 2048])), 96, 96)
    path, psf = _line(rng, shape, random_velocity(rng, 30, 80)), rng.uniform(0.6, 1.5)
    peak = _peak_for(rng.uniform(9, 15), psf, shape[0])
    return _with_target(_noise(rng, shape) + texture(rng, 10, GROUND)[:96, :96], path, peak, psf)


@_family
def slow_among_stars(rng: Generator) -> Drawn:
    """A peak of 4 to 300 that moves 9 to 25 pixels among dithered, drifting stars."""
    shape = (int(rng.integers(20, 61)), 160, 160)
    return _asteroid(rng, shape, random_velocity(rng, 9, 25), 4 * 75 ** rng.random())


@_family
def followed(rng: Generator) -> Drawn:
    """A peak of 5 to 10 that the camera keeps near the centre, while ground pans by 0.5 to 3."""
    shape = (120, 128, 128)
    pan = np.cumsum(random_velocity(rng, 0.5, 3) + wander(rng, shape[0], 0.3, 15))
    shake = wander(rng, shape[0], 1, 2)
    frames = _noise(rng, shape) + view(texture(rng, 10, GROUND), shape, pan + shake)
    path = 64 + 64j + wander(rng, shape[0], 5, 20) + shake
    return _with_target(frames, path, rng.uniform(5, 10), rng.uniform(0.8, 1.5))


@_family
def zoom(rng: Generator) -> Drawn:
    """A peak of 5 over ground, while the lens zooms in or out by 10 to 30%."""
    shape = (100, 128, 128)
    scale = rng.uniform(1.1, 1.3) ** (rng.choice([-1, 1]) * np.linspace(0, 1, shape[0]))
    return _crossed(rng, view(texture(rng, 10, GROUND), shape, zoom=scale))


@_family
def parallax(rng: Generator) -> Drawn:
    """A peak of 5, under a pan in which the near ground moves 1.5 to 3 times as fast as the far."""
    shape = (100, 128, 128)
    pan = rng.choice([-1, 1]) * rng.uniform(0.2, 0.6) * np.arange(shape[0])
    far, near = (view(texture(rng, 10, GROUND), shape, pan * k) for k in (1, rng.uniform(1.5, 3)))
    is_near = np.clip(np.arange(128)[:, None] - rng.uniform(50, 90), 0, 1)
    return _crossed(rng, far + is_near * (near - far))


@_family
def cloud(rng: Generator) -> Drawn:
    """A peak of 5, with thin cloud that drifts by 0.2 to 1 pixel a frame over still ground."""
    shape = (100, 128, 128)
    veil = view(texture(rng, 15, CLOUD), shape, random_velocity(rng, 0.2, 1) * np.arange(shape[0]))
    return _crossed(rng, veil + texture(rng, 10, GROUND)[:128, :128])


@_family
def trailed(rng: Generator) -> Drawn:
    """A streak with a ridge of 5, at 12 to 160 pixels a frame, for 1 to 15 frames."""
    shape = (40, 256, 256)
    step = 12 * (160 / 12) ** rng.random() * random_velocity(rng, 1, 1)
    count = int(rng.integers(1, min(15, 230 // abs(step)) + 1))
    first, path = rng.integers(5, 35 - count), np.full(shape[0], np.nan, complex)
    start = _line(rng, (2, *shape[1:]), step * count)[0]
    path[first : first + count] = start + step * (np.arange(count) + 0.5)
    frames = star_field(rng, shape, stars=60, drift=0, hot_pixels=10).frames
    draw(frames, path[:, None], 5, 1.2, step)
    return Drawn(frames, path[:, None])


@_family
def diffusing(rng: Generator) -> Drawn:
    """25 particles with a peak of 6, each stepping 1 pixel a frame along each axis at random."""
    shape = (100, 160, 160)
    steps = rng.normal(0, 1, (shape[0], 25, 2))
    paths = (rng.uniform(15, 145, (25, 2)) + steps.cumsum(axis=0)) @ np.array([1, 1j])
    draw(frames := _noise(rng, shape), paths, 6, 1.3)
    return Drawn(frames, paths)


@_family
def weaving(rng: Generator) -> Drawn:
    """A path that weaves by ±8 pixels every 110 to 150 frames, and sums to 18 to 25."""
    shape, travel = (400, 128, 128), random_velocity(rng, 70, 90)
    sway = 8 * np.sin(2 * np.pi * (np.arange(shape[0]) / rng.uniform(110, 150) + rng.random()))
    path = _line(rng, shape, travel, margin=12) + 1j * travel / abs(travel) * sway
    return _with_target(_noise(rng, shape), path, _peak_for(rng.uniform(18, 25), 1, shape[0]), 1)


@_family
def short_series(rng: Generator) -> Drawn:
    """3, 5 or 12 uneven, dithered frames of stars; a peak of 10, 6 or 3 moves 12 to 40 pixels."""
    count, peak = ((3, 10), (5, 6), (12, 3))[rng.integers(3)]
    times = np.cumsum(300 * rng.uniform(0.7, 1.3, count))
    return _asteroid(rng, (count, 160, 160), random_velocity(rng, 12, 40), peak, times)


@_family
def changing_gain(rng: Generator) -> Drawn:
    """A peak of 3 under shot noise, as the exposure wanders by 15% and the gain steps twice."""
    shape = (300, 96, 96)
    light = np.broadcast_to(400 + texture(rng, 60, GROUND)[:96, :96], shape).astype(np.float32)
    light, paths, _ = _with_target(
        light, _line(rng, shape, random_velocity(rng, 40, 80)), 3 * 20, 1
    )
    exposure = np.exp(wander(rng, shape[0], 0.15, 10).real)
    gain = 2 ** rng.uniform(-1, 1, 3)[np.sort(rng.integers(30, 270, 2)).searchsorted(range(300))]
    electrons = rng.poisson(np.maximum(light, 0) * exposure[:, None, None])
    return Drawn(np.rint(200 + electrons * gain[:, None, None]).astype(np.uint16), paths)


@_family
def lossy_video(rng: Generator) -> Drawn:
    """A peak of 7 to 14 over soft cloud, with noise of 2 counts, through H.264 at CRF 17 to 23.

    The codec erases a fainter target altogether, which would leave labels on nothing.
    """
    shape = (200, 128, 128)
    path = _line(rng, shape, random_velocity(rng, 40, 100))
    frames = _noise(rng, shape) + texture(rng, 10, CLOUD)[:128, :128]
    frames, paths, _ = _with_target(frames, path, rng.uniform(7, 14), rng.uniform(1, 1.5))
    return Drawn(through_codec(2 * frames - LEVEL, int(rng.integers(17, 24))), paths)


def _noise(rng: Generator, shape: Shape) -> NDArray:
    return LEVEL + rng.standard_normal(shape, np.float32)


def _line(rng: Generator, shape: Shape, travel: complex, margin: float = 6) -> NDArray:
    """Evenly spaced places along `travel`, at a random spot that keeps `margin` from the edges."""
    room = np.array([shape[2], shape[1]]) - 1 - 2 * margin - np.abs([travel.real, travel.imag])
    middle = complex(shape[2] - 1, shape[1] - 1) / 2 + complex(*room * rng.uniform(-0.5, 0.5, 2))
    return middle + travel * np.linspace(-0.5, 0.5, shape[0])


def _peak_for(total: float, psf: float, frames: int) -> float:
    """The peak at which √(Σ signal²) over the clip is `total`."""
    return total / (psf * np.sqrt(np.pi * frames))


def _with_target(frames: NDArray, path: NDArray, peak: float, psf: float) -> Drawn:
    frames = frames.astype(np.float32, copy=False)
    draw(frames, path[:, None], peak, psf)
    return Drawn(frames, path[:, None])


def _crossed(rng: Generator, scene: NDArray) -> Drawn:
    shape: Shape = scene.shape
    path = _line(rng, shape, random_velocity(rng, 60, 110))
    return _with_target(scene + _noise(rng, shape), path, 5, rng.uniform(0.9, 1.4))


def _asteroid(
    rng: Generator, shape: Shape, travel: complex, peak: float, times: NDArray | None = None
) -> Drawn:
    """A target that moves by `travel` against stars, which drift by up to 20 pixels in all."""
    psf, drift = rng.uniform(1, 1.8), random_velocity(rng, 0, 20) / shape[0]
    frames, motion = star_field(
        rng, shape, stars=100, psf=psf, drift=drift, shake=rng.uniform(1, 5), hot_pixels=30
    )
    order = np.arange(shape[0])
    clock = order if times is None else times - times[0]
    among_stars = _line(rng, shape, travel, margin=40)[0] + travel * clock / clock[-1]
    return _with_target(frames, motion.carry(among_stars, 0, order), peak, psf)._replace(
        times=times
    )
