"""The layer that stays on the sensor while the scene moves: hot pixels, fixed patterns, dust."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.scene.storage import Tile, tiles
from dimtrack.detection.stack.matched import find_still_spots
from dimtrack.filters.motion import Box, Motion, corners
from dimtrack.filters.order import ranked
from dimtrack.filters.spikes import without_spikes
from dimtrack.filters.spread import deviation, frame_levels, pixel_noise, sparse_sample
from dimtrack.filters.workers import thread_map

Read = Callable[[slice, Box], NDArray[np.float32]]  #: a new array with a box of some exposures
READ_SAMPLES = 2**21
ANCHORS = (7, 15)  # the fewest and the most exposures whose median is taken
ANCHOR_PIXELS = 2**23
PARTS = 3  # of the epoch; a flaw is in most of them, and a cosmic ray in one
FEWEST_EXPOSURES = 6  # with fewer, each half's median would keep a bright target
MARGIN = 16  # pixels


def sensor_layer(
    read: Read, shape: tuple[int, ...], motion: Motion, config: Config
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The layer, and the pixels that are defective.

    It is the median of what the scene, as seen in other exposures, leaves of each. A spot that has
    come through the optics is no part of it: that is a target which the camera follows.
    """
    count = min(int(np.clip(ANCHOR_PIXELS // (shape[1] * shape[2]), *ANCHORS)), shape[0])
    # Evenly along the scene's way: where it rests, every exposure would tell the same.
    steps = abs(np.diff(motion.to_scene(corners(shape), np.arange(shape[0])[:, None]), axis=0))
    way = np.r_[0, np.cumsum(np.minimum(steps.mean(axis=1), config.sensor_travel) + 1e-3)]
    anchors = np.unique(np.searchsorted(way, np.linspace(0, way[-1], count))).tolist()
    groups = [(i, _moved_away(motion, shape, i, config.sensor_travel)) for i in anchors]
    groups = [(i, others) for i, others in groups if len(others) > 1]
    parts = tiles(shape, MARGIN)

    def assembled(function: Callable[[Tile], NDArray]) -> NDArray[np.float32]:
        whole = np.empty(shape[1:], np.float32)
        for tile, image in zip(parts, thread_map(function, parts), strict=True):
            whole[tile.own] = image[tile.inner]
        return whole

    layer = assembled(partial(_spikes, read, shape[0]))
    defects = np.abs(layer) > config.defect_z
    if len(groups) < 3 or shape[0] < FEWEST_EXPOSURES:
        return layer, defects
    for _ in range(int(config.sensor_rounds)):
        before, layer = layer, assembled(partial(_refined, read, groups, motion, layer, config))
        if np.count_nonzero(layer != before) < 1e-3 * layer.size:
            break
    return layer, defects


def _moved_away(motion: Motion, shape: tuple[int, ...], start: int, travel: float) -> list[int]:
    """Up to four exposures, near in time, that each show the scene in another place."""
    near = start + np.argsort(np.abs(np.arange(shape[0]) - start), kind="stable") - start
    places = motion.carry(corners(shape), start, near[:, None])
    free, chosen = np.ones(len(near), bool), [0]
    while len(chosen) < 5:
        free &= np.abs(places - places[chosen[-1]]).mean(axis=1) > travel
        if not free.any():
            break
        chosen.append(int(free.argmax()))
    return near[chosen[1:]].tolist()


def _levelled(images: list) -> NDArray[np.float32]:
    stack = np.array(images)
    stack -= frame_levels(stack)[:, None, None]
    return stack


def _spikes(read: Read, count: int, tile: Tile) -> NDArray[np.float32]:
    """What is too sharp to have come through the optics needs no motion to be told.

    Every exposure is used, since the search would add up even the faintest warm pixel.
    """
    rows, columns = (part.stop - part.start for part in tile.box)
    step, means = max(READ_SAMPLES // (rows * columns), 1), []
    for start, stop in pairwise(np.unique(np.linspace(0, count, PARTS + 1).astype(int))):
        blocks = (
            read(slice(at, min(at + step, stop)), tile.box) for at in range(start, stop, step)
        )
        means.append(sum(block.sum(axis=0) for block in blocks) / np.float32(stop - start))
    parts = np.nan_to_num(_levelled(means), copy=False)
    return ranked(np.array([part - without_spikes(part, pixel_noise(part)) for part in parts]))


def _refined(
    read: Read,
    groups: list[tuple[int, list[int]]],
    motion: Motion,
    layer: NDArray,
    config: Config,
    tile: Tile,
) -> NDArray[np.float32]:
    def scene(index: int, box: Box) -> NDArray[np.float32]:
        return read(slice(index, index + 1), box)[0] - layer[box]

    def left_over(i: int, others: list[int]) -> NDArray[np.float32]:
        own = scene(i, tile.box)
        seen = [motion.resample(partial(scene, j), layer.shape, j, i, tile.box) for j in others]
        differences = _levelled([own - image for image in seen])
        return ranked(np.nan_to_num(differences, copy=False))

    residuals = np.array([left_over(*group) for group in groups])
    change = ranked(residuals)
    noise = deviation(sparse_sample(change[None]))
    # Its noise would be printed on every frame, so only what two halves agree on is kept.
    halves = np.array([ranked(half) for half in np.array_split(residuals, 2)])
    one, other = sparse_sample(halves).clip(-4 * noise, 4 * noise)
    shared = 4 * np.sum(one * other) / max(np.sum((one + other) ** 2), 1e-30)
    is_sure = (halves * np.sign(change)).min(axis=0) > config.sensor_z * noise
    gain = np.where(is_sure, 1, shared if shared > config.least_pattern else 0)
    refined = layer[tile.box] + gain.astype(np.float32) * change
    return _without_spots(refined, layer[tile.box] + change, noise, config)


def _without_spots(layer: NDArray, measured: NDArray, noise: float, config: Config) -> NDArray:
    """The layer less the spots that `measured` shows, if they are as smooth as optics make them."""
    rows, columns = np.ogrid[: layer.shape[0], : layer.shape[1]]
    for spot in find_still_spots(measured, 1e-3, config):
        if spot["score"] > config.followed_z and spot["width"] < config.followed_width:
            squares = ((columns - spot["x"]) ** 2 + (rows - spot["y"]) ** 2) / spot["width"] ** 2
            near = squares < 16
            rest = measured[near] - spot["brightness"] * np.exp(-squares[near] / 2)
            if np.abs(rest).max() < spot["brightness"] / 2 + config.sensor_z * noise:
                layer[near] = 0
    return layer
