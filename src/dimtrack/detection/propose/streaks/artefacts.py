"""The ridges that belong to the optics or the sensor."""

from functools import partial

import numpy as np
import scipy
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.scene.recording import Recording

BEYOND = 50  # pixels past a ridge's ends at which its star may lie, since a large one hides it
SIDEWAYS = np.arange(-40, 41)
LONGEST_PAIR = 16  # deviations; stars further apart make no ridge


def without_stars(segments: NDArray, image: NDArray, config: Config) -> NDArray:
    """Leave out a single image's pairs of stars, and their spikes. A series subtracts them."""
    segments = segments[[not _is_pair(one, image) for one in segments]]
    stars, fades = np.full(len(segments), np.nan, complex), np.zeros(len(segments), bool)
    for k, ends in enumerate(segments["ends"]):
        stars[k], fades[k] = _star_on(ends, np.sign(segments["z"][k]) * image, config)
    is_shared = (abs(stars - stars[:, None]) < 2 * segments["width"] + 2).sum(axis=1) > 1
    return segments[~(fades | is_shared)]


def without_sensor_lines(segments: NDArray, recording: Recording) -> NDArray:
    """Leave out whole rows and columns, and what runs along a border, where one side is unknown."""
    ends = recording.motion.to_sensor(segments["ends"], segments["exposure"][:, None])
    is_line, near = np.zeros(len(ends), bool), 2 * segments["width"] + 1
    for (height, width), places in (
        (recording.shape, ends),
        (recording.shape[::-1], 1j * ends.conj()),
    ):
        across, down = np.ptp(places.real, axis=1), np.ptp(places.imag, axis=1)
        is_line |= (down < 0.5) & (across > width - 2 * near)
        is_line |= (places.imag.max(axis=1) < near) | (places.imag.min(axis=1) > height - 1 - near)
    return segments[~is_line]


def _sampled(image: NDArray, places: NDArray) -> NDArray:
    return scipy.ndimage.map_coordinates(image, [places.imag, places.real], order=1, mode="nearest")


def _is_pair(segment: np.void, image: NDArray) -> bool:
    """Whether two round spots explain more of the light along a ridge than an even trail does."""
    (first, last), width = segment["ends"], segment["width"]
    if (length := abs(last - first) / width) > LONGEST_PAIR:
        return False
    along, across = np.arange(-3, length + 3, 0.5), np.linspace(-4, 4, 17)  # in deviations
    bell = np.exp(-0.5 * across**2)
    places = first + (last - first) / length * (along[:, None] + 1j * across)
    light = _sampled(image, places) @ (bell - bell.mean())
    spots = np.exp(-0.5 * (along - along[:, None]) ** 2)
    i, j = np.triu_indices(len(along), 2)
    sums = spots.cumsum(axis=0)
    pairs, trails = np.stack([spots[i], spots[j]], axis=2), (sums[j] - sums[i])[..., None]
    two, one = (np.square(light @ np.linalg.qr(m).Q).sum(axis=1).max() for m in (pairs, trails))
    return bool(two > one)


def _star_on(ends: NDArray, image: NDArray, config: Config) -> tuple[complex, bool]:
    """A round source on its line that outshines it, or NaN; and whether it fades away from that."""
    sampled = partial(_sampled, image)
    length = abs(ends[1] - ends[0])
    heading, steps = (ends[1] - ends[0]) / length, np.arange(-BEYOND, length + BEYOND)
    places, own = ends[0] + heading * steps, (steps >= 0) & (steps <= length)
    sky = np.median(sampled(places[:, None] + 1j * heading * SIDEWAYS[::8]))
    light = sampled(places) - sky
    top = round(np.flatnonzero(light > 0.9 * light.max()).mean()) if light.max() > 0 else 0
    long, wide = (
        np.sum(sampled(places[top] + way * SIDEWAYS) - sky > light[top] / 2)
        for way in (heading, 1j * heading)
    )
    if light[top] < config.star_ratio * np.median(light[own]) or long > 1.5 * wide + 1:
        return complex(np.nan), False
    away = abs(steps - steps[top])
    arms = light[own & (away > wide)][np.argsort(away[own & (away > wide)])]
    near, far = np.array_split(arms, 2)
    return places[top], len(arms) < 4 or np.median(far) < config.spike_fade * np.median(near)
