"""Random scenes full of what passes for a point target and is none, with real ones among them."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dimtrack.simulate.movers import add_movers
from dimtrack.simulate.paths import random_velocity, wander
from dimtrack.simulate.sky import add_spots, star_field
from dimtrack.simulate.targets import Shape
from dimtrack.simulate.views import TEXTURE_SIDE, draw, texture, through_codec

SIDE = 112  # pixels
SHORT_SHARE = 0.2
SCENES = {"stars": 0.2, "ground": 0.3, "bodies": 0.23, "sky": 0.15, "plain": 0.12}


def hazardous_clip(rng: Generator) -> tuple[NDArray, NDArray]:
    """Frames, and their targets' (frame, target) places as x + iy."""
    shape = (int(rng.choice([24, 48, 80, 128])), SIDE, SIDE)
    scene = str(rng.choice(list(SCENES), p=list(SCENES.values())))
    if scene == "stars":
        frames, pan = _stars(rng, shape)
    else:
        pan = camera_path(rng, shape[0]) * (scene in ("ground", "bodies"))
        frames = rng.standard_normal(shape, np.float32)
        if scene == "sky":
            frames += texture(rng, rng.uniform(2, 20), (rng.uniform(6, 30),))[:SIDE, :SIDE]
        elif scene != "plain":
            frames += _ground(rng, shape, pan, scene == "bodies")
    count = int(rng.integers(3, 9))
    if scene == "stars" and rng.random() < 0.25:
        frames, pan, count = _stamp(rng, 4 * shape[0]), np.zeros(4 * shape[0]), 3
    # Under clutter, targets that suit the noise would seldom be found.
    change = np.std(frames[4::4] - frames[:-4:4]) * (scene != "stars")
    paths = add_movers(rng, frames, count, max(1, rng.uniform(0, 0.3) * change), pan)
    if rng.random() < 0.25:
        _add_hot_pixels(rng, frames)
    if rng.random() < 0.3:
        frames *= np.exp(wander(rng, len(frames), 0.05, float(rng.choice([0.5, 8]))).real)[
            :, None, None
        ]
    if rng.random() < {"plain": 0, "sky": 1, "stars": 0.2}.get(scene, 0.45):
        gain = min(0.4 * 7 ** rng.random(), 60 / frames.std())
        frames = through_codec(110 + gain * (frames - frames.mean()), int(rng.integers(14, 28)))
    return _short_series(rng, frames, paths) if rng.random() < SHORT_SHARE else (frames, paths)


def _short_series(rng: Generator, frames: NDArray, paths: NDArray) -> tuple[NDArray, NDArray]:
    """A few of the frames, round the first one of the briefest target."""
    count, is_lit = rng.choice([1, 2, 3, 3, 4, 5, 8, 12]), ~np.isnan(paths)
    own = is_lit[:, is_lit.sum(axis=0).argmin()].argmax()
    chosen = own + rng.integers(1, 6) * (np.arange(count) - rng.integers(count))
    chosen = chosen[(chosen >= 0) & (chosen < len(frames))]
    return frames[chosen], paths[chosen]


def camera_path(rng: Generator, count: int) -> NDArray[np.complex128]:
    """How far the scene has moved in each frame: not at all, or under a pan, a shake, or both."""
    pans, shakes = rng.random(2) < (0.4, 0.35)
    speed = 0.1 * 30 ** rng.random()
    steps = random_velocity(rng, speed, speed) + wander(rng, count, speed / 4, 15)
    return pans * steps.cumsum() + shakes * wander(rng, count, rng.uniform(0.2, 3), 1.5)


def _stars(rng: Generator, shape: Shape) -> tuple[NDArray, NDArray]:
    """They twinkle, saturate and blur with the seeing, so none subtracts cleanly."""
    frames, motion = star_field(
        rng,
        shape,
        stars=int(rng.integers(30, 120)),
        peaks=(2, 30 * 100 ** rng.random()),
        psf=rng.uniform(0.45, 1.8),
        drift=random_velocity(rng, 0, 40) / shape[0] * (rng.random() < 0.8),
        rotation=rng.normal(0, 0.05) / shape[0] * (rng.random() < 0.3),
        shake=float(rng.choice([0, 0.2, 3])),
        twinkle=rng.uniform(0, 0.3),
    )
    light = frames - 100
    light = np.where(light > 4, light - 4, 0)
    seeing = np.exp(wander(rng, shape[0], rng.uniform(0, 0.5), 2).real)
    spikes = _spikes(rng) if rng.random() < 0.3 else None
    for frame, own, blur in zip(frames, light, seeing, strict=True):
        frame += cv2.GaussianBlur(own, (0, 0), 0.5 * blur) - own
        if spikes is not None:
            frame += cv2.filter2D(own, -1, spikes, borderType=cv2.BORDER_CONSTANT)
    return np.minimum(frames, 100 + 100 * 30 ** rng.random()), motion.drift(shape)


def _spikes(rng: Generator) -> NDArray[np.float32]:
    """The share of a star's light that a telescope's vanes send to each pixel round it."""
    pattern, radii, arms = np.zeros((71, 71), np.float32), np.arange(3, 34), rng.choice([2, 4, 6])
    rays = 35 + 35j + radii * np.exp(2j * np.pi * (rng.random() + np.c_[:arms] / arms))
    shares = 0.003 * 10 ** rng.random() * (3 / radii) ** rng.uniform(0.3, 1.5)
    add_spots(pattern, rays.ravel(), np.tile(shares, arms), 0.6)
    return pattern


def _stamp(rng: Generator, count: int) -> NDArray[np.float32]:
    """A space telescope's small cut-out round one bright star, which jitters and varies."""
    side, psf, peak = 2 * rng.integers(5, 11), rng.uniform(0.7, 1.3), 30 * 100 ** rng.random()
    frames = rng.standard_normal((count, side, side), np.float32)
    places = side / 2 * (1 + 1j) + wander(
        rng, count, rng.uniform(0, 0.05), float(rng.choice([1, 20]))
    )
    peaks = peak * (1 + wander(rng, count, rng.uniform(0, 0.05), 10).real)
    draw(frames, places[:, None], peaks[:, None], psf)
    return frames


def _surface(rng: Generator, contrast: float, has_points: bool = False) -> NDArray[np.float32]:
    """A tile of soft blobs, perhaps with sharp edges and lines.

    Only the ground `has_points`: one that moves against the rest would be a point target.
    """
    tile = texture(rng, 1, (rng.uniform(0.8, 3), rng.uniform(4, 12)))
    if rng.random() < 0.6:
        edges = np.tanh(rng.uniform(2, 20) * texture(rng, 1, (rng.uniform(2, 5), 14)))
        tile = rng.uniform(0.05, 0.7) * tile + edges
    marks = np.zeros(tile.shape, np.float32)
    for _ in range(rng.choice([0, 0, 40])):
        start = rng.integers(0, TEXTURE_SIDE, 2)
        ends = start.tolist(), (start + rng.integers(-40, 40, 2)).tolist()
        cv2.line(marks, *ends, rng.normal(0, 2), int(rng.integers(1, 4)))
    points = rng.uniform(0, TEXTURE_SIDE - 1, (rng.choice([0, 200 * has_points]), 2)) @ np.array(
        [1, 1j]
    )
    add_spots(marks, points, rng.normal(1, 3, len(points)), rng.uniform(0.5, 1.5))
    return (contrast * (tile + cv2.GaussianBlur(marks, (0, 0), 0.6))).astype(np.float32)


def _seen(tile: NDArray, places: NDArray) -> NDArray[np.float32]:
    x, y = ((part % TEXTURE_SIDE).astype(np.float32) for part in (places.real, places.imag))
    return cv2.remap(tile, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)


def _ground(rng: Generator, shape: Shape, pan: NDArray, has_bodies: bool) -> NDArray[np.float32]:
    """Ground with foliage, a nearer layer or cloud in front of it, and perhaps large movers."""
    count, contrast = shape[0], 3 * 20 ** rng.random()
    pixels = np.arange(SIDE) + 1j * np.arange(SIDE)[:, None] - SIDE / 2 * (1 + 1j)
    ground, front = _surface(rng, contrast, True), _surface(rng, contrast * rng.uniform(0.3, 1.5))
    gusts, cover = (
        texture(rng, 1, (rng.uniform(*s),)).astype(np.float32) for s in ((2, 10), (8, 30))
    )
    sway = wander(rng, count, rng.uniform(0.2, 2.5), rng.uniform(1, 8)) * (rng.random() < 0.5)
    wind = wander(rng, count, rng.uniform(0, 8), 10)
    turn = np.exp(wander(rng, count, 0.02, 10) * (rng.random() < 0.4) * pan.any())
    layer = rng.choice(["none", "near", "cloud"])
    drift = pan + random_velocity(rng, 0.05, 1.2) * np.arange(count)
    shift, sharpness = (pan * rng.uniform(1.2, 2.5), 20) if layer == "near" else (drift, 2)
    frames = np.empty(shape, np.float32)
    for t in range(count):
        places = (pixels - pan[t]) / turn[t]
        if sway.any():
            places = places + sway[t] * _seen(gusts, places + wind[t]) * (_seen(cover, places) > 0)
        frames[t] = _seen(ground, places)
        if layer != "none":
            places = (pixels - shift[t]) / turn[t] + 190
            opacity = 0.5 + np.tanh(sharpness * _seen(cover, places)) / 2
            frames[t] += opacity * (_seen(front, places) + contrast - frames[t])
    for _ in range(rng.integers(1, 4) * has_bodies):
        _add_body(rng, frames, pixels, pan, _surface(rng, contrast * rng.uniform(0.2, 1)), contrast)
    return frames


def _add_body(
    rng: Generator, frames: NDArray, pixels: NDArray, pan: NDArray, skin: NDArray, contrast: float
) -> None:
    """A textured trunk with swinging limbs, each of which ends in a head or a hand."""
    count, size = len(frames), rng.uniform(9, 35)
    path = pan - pan[count // 2] + wander(rng, count, rng.uniform(1, 15), rng.uniform(4, 20))
    path += random_velocity(rng, 0, 2) * (np.arange(count) - count / 2) + random_velocity(
        rng, 0, 40
    )
    limbs = [
        (
            size * rng.uniform(1, 2.5) * np.exp(1j * rng.uniform(0, 7)),
            wander(rng, count, rng.uniform(0.05, 0.5), rng.uniform(2, 10)).real,
            max(size * rng.uniform(0.1, 0.5), 2),
        )
        for _ in range(rng.integers(1, 5))
    ]
    tone = contrast * rng.normal(0, 2)

    def at(place: complex) -> tuple[int, int]:  # in sixteenths of a pixel
        return round(16 * (place.real + SIDE / 2)), round(16 * (place.imag + SIDE / 2))

    for t, frame in enumerate(frames):
        outline = np.zeros(frame.shape, np.uint8)
        cv2.circle(outline, at(path[t]), round(16 * size), 255, -1, cv2.LINE_AA, 4)
        for reach, swing, girth in limbs:
            end = at(path[t] + reach * np.exp(1j * swing[t]))
            cv2.line(outline, at(path[t]), end, 255, round(girth), cv2.LINE_AA, 4)
            cv2.circle(outline, end, round(13 * girth), 255, -1, cv2.LINE_AA, 4)
        turned = (pixels - path[t]) * np.exp(-1j * limbs[0][1][t])
        opacity = cv2.GaussianBlur(outline / np.float32(255), (0, 0), 0.7)
        frame += opacity * (tone + _seen(skin, turned) - frame)


def _add_hot_pixels(rng: Generator, frames: NDArray) -> None:
    """Steady ones, ones that blink, and cosmic rays."""
    count, height, width = frames.shape
    for _ in range(1 + rng.integers(height * width // 200 + 1)):
        blinks = wander(rng, count, 1, float(rng.choice([0.3, 3, 20]))).real > rng.uniform(-3, 2)
        frames[:, rng.integers(height), rng.integers(width)] += 4 * 30 ** rng.random() * blinks
    for frame in frames[:: rng.integers(1, 30)]:
        start, ray = rng.integers(0, (width, height)), np.zeros(frame.shape, np.uint8)
        cv2.line(ray, start.tolist(), (start + rng.integers(-20, 20, 2)).tolist(), 1)
        frame += ray * 6 * 30 ** rng.random() * rng.uniform(0.5, 1.5, frame.shape)
