"""A star field that drifts and turns across the sensor, with satellites and hot pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dimtrack.filters.motion import Motion, corners
from dimtrack.simulate.spots import spot_profile


class StarField(NamedTuple):
    """Float32 (frame, row, column) counts with noise of deviation 1, and the sky's true motion."""

    frames: NDArray[np.float32]
    motion: Motion


def star_field(
    rng: np.random.Generator,
    shape: tuple[int, int, int],
    *,
    stars: int = 200,
    peaks: tuple[float, float] = (2, 200),
    psf: float = 1.2,
    drift: complex = 0.2,
    rotation: float = 0.0,
    shake: float = 0.0,
    twinkle: float = 0.0,
    hot_pixels: int = 0,
) -> StarField:
    """Simulate a camera that doesn't follow the sky. Places and velocities are complex, x + iy.

    Parameters
    ----------
    stars, peaks, psf
        How many stars a frame holds on average, the range of their heights over the noise (most
        are faint), and their deviation in pixels.
    drift, rotation, shake
        Pixels a frame, radians a frame about the frame's centre, and the deviation in pixels of
        each frame's own offset along each axis.
    twinkle
        The relative deviation of each star's brightness from frame to frame.
    hot_pixels
        How many pixels read 10 to 100 too high.
    """
    count, height, width = shape
    time, centre = np.arange(count), corners(shape).mean()
    jolts = rng.normal(0, shake, (count, 2)) @ np.array([1, 1j])
    turn = np.exp(1j * rotation * time)
    motion = Motion(turn, centre - turn * centre + drift * time + jolts - jolts[0])
    seen = motion.to_scene(corners(shape), time[:, None]).ravel()
    low, high = (np.array([f(seen.real), f(seen.imag)]) for f in (np.min, np.max))
    total = round(stars * np.prod(high - low) / (height * width))
    places = rng.uniform(low, high, (total, 2)) @ np.array([1, 1j])
    heights = peaks[0] * (peaks[1] / peaks[0]) ** (rng.random(total) ** 2)

    frames = rng.standard_normal(shape, np.float32) + 100
    for t, frame in enumerate(frames):
        add_spots(frame, motion.carry(places, 0, t), heights * rng.normal(1, twinkle, total), psf)
    rows, columns = rng.integers(0, (height, width), (hot_pixels, 2)).T
    frames[:, rows, columns] += rng.uniform(10, 100, hot_pixels)
    return StarField(frames, motion)


def add_spots(image: NDArray, places: ArrayLike, peaks: ArrayLike, psf: float) -> None:
    """Add Gaussian spots at `places` (x + iy) to a (row, column) image."""
    places, peaks = np.broadcast_arrays(np.atleast_1d(places), peaks)
    rows, down = spot_profile(places.imag, psf, image.shape[0])
    columns, across = spot_profile(places.real, psf, image.shape[1])
    light = (peaks[:, None] * down)[:, :, None] * across[:, None]
    np.add.at(image, (rows[:, :, None], columns[:, None]), light.astype(image.dtype))
