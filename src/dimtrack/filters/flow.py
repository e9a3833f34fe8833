"""What a rigid motion leaves: parallax and layers, measured on a coarse grid of nodes."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.filters.features import WINDOW, Pose, View, follow
from dimtrack.filters.motion import Flow, Motion, inside

STEP = 4  # frames from one measurement to the next
MOST_NODES, LEAST_SPACING = 900, 8
PROBES = 3
FEWEST_STRAYS = 4  # features; so many, and a twentieth of the rest, may be targets
LONG_WAY = 40.0  # pixels


def measure_flow(views: Callable[[int], View], motion: Motion, config: Config) -> Flow | None:
    """The flow in the views' pixels, or None if a few probes show that the scene is rigid."""
    count, shape = len(motion.turn), views(0).image.shape
    spacing = max(np.sqrt(shape[0] * shape[1] / MOST_NODES), LEAST_SPACING)
    y, x = ((np.arange(side // spacing) + 0.5) * spacing - 0.5 for side in shape)
    nodes = x + 1j * y[:, None]

    def step(start: int, end: int) -> NDArray[np.complex128]:
        return _departures(views(start), views(end), nodes, _pose(motion, start, end), config)

    lag = min(2 * STEP, count - 1)
    probes = [
        step(start, start + lag) for start in np.linspace(0, count - 1 - lag, PROBES, dtype=int)
    ]
    if np.median(np.mean(np.abs(probes) > config.least_flow, axis=(1, 2))) < config.least_flow_area:
        return None
    frames = np.r_[0 : count - 1 : STEP, count - 1]
    steps = [np.zeros_like(nodes), *map(step, frames[:-1], frames[1:], strict=True)]
    return Flow(frames, np.cumsum(steps, axis=0).astype(np.complex64), spacing)


def measure_distortion(
    views: Callable[[int], View], t_bin: int, motion: Motion, config: Config
) -> float:
    """The share of their way by which features leave the rigid motion, as behind a wide lens.

    It adds up too slowly for the flow, so it is measured over a long way. Views bin `t_bin` frames.
    """
    first, middles = views(0), np.arange(len(motion.turn) // t_bin) * t_bin + t_bin // 2
    if len(first.features) <= FEWEST_STRAYS:
        return 0.0
    way = motion.excursion(first.image.shape)[middles]
    end = int(np.argmax(way >= min(way.max(), LONG_WAY)))
    pose = _pose(motion, middles[0], middles[end])
    misses = abs(follow(first, views(end), first.features, pose, config) - pose.of(first.features))
    misses = np.sort(np.nan_to_num(misses))[::-1] - config.feature_tolerance / 2
    return max(float(misses[FEWEST_STRAYS + len(misses) // 20]), 0.0) / max(way[end], 1)


def _pose(motion: Motion, start: int, end: int) -> Pose:
    origin, one = motion.carry([0, 1], start, end)
    return Pose(one - origin, origin)


def _departures(old: View, new: View, nodes: NDArray, pose: Pose, config: Config) -> NDArray:
    """How far each node moves beyond the pose; 0 where the scene shows too little."""
    found = follow(old, new, nodes.ravel(), pose, config).reshape(nodes.shape)
    known = ~np.isnan(found) & inside(found, old.image.shape, -WINDOW / 4)
    # A lone target sways only the few nodes round it, and must not be taken for a layer.
    layer = scipy.ndimage.uniform_filter(known.astype(float), 7) > 0.4
    known &= layer
    if not known.any():
        return np.zeros_like(nodes)
    distance, nearest = scipy.ndimage.distance_transform_edt(~known, return_indices=True)
    departure = np.where(distance < 3, (found - pose.of(nodes))[tuple(nearest)], 0)
    across, down = (scipy.ndimage.median_filter(p, 5) for p in (departure.real, departure.imag))
    return across + 1j * down
