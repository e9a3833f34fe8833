"""Changes of the whole scene, fitted to each image: offset, gain, a slight shift, and blur."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.scene.units import KEEP_NAN
from dimtrack.filters.spread import frame_levels, spread
from dimtrack.jit import kernel

SAMPLES = 256  # pixels on which the changes are fitted
WHITE_POWERS = np.array([0, 8, 2, 2, 20])  # what noise in the scene gives each pattern, or more


class Patterns(NamedTuple):
    """The scene and its derivatives, and how their amounts in an image are measured."""

    images: NDArray[np.float32]  #: (4, pixel): the scene, its two slopes and its Laplacian
    sample: NDArray[np.intp]  #: the pixels with the most detail, one in each block
    sampled: NDArray[np.float32]  #: (5, sample): a constant, and `images` there
    probes: NDArray[np.float32]  #: whose products with an image's sample give the amounts
    usual: NDArray[np.float32]  #: (sample): the image whose amounts are 0

    def amounts(self, images: NDArray, config: Config) -> NDArray[np.float32]:
        """(image, 5) for (image, pixel): the offset, and the rest where it beats chance."""
        return _amounts(images, *self[1:], config.least_change)


def _lasting(images: NDArray) -> NDArray[np.float32]:
    """What all the (image, row, column) show: each pixel's value nearest to the typical level.

    A slow target is left out, since the fitted shift would follow and erase it.
    """
    images = images - frame_levels(images)[:, None, None]
    return np.fmin(np.fmax(np.fmin.reduce(images), 0), np.fmax.reduce(images))


def scene_patterns(cells: NDArray, noise: float, config: Config) -> Patterns:
    """For (cell, row, column) images of the scene, with this much noise in each."""
    scene = _lasting(cells[[0, len(cells) // 2, -1]])
    images, sample = _derivatives(scene, max(int((scene.size / SAMPLES) ** 0.5), 1))
    sampled = np.vstack([np.ones(len(sample), np.float32), images[:, sample]])
    powers = np.square(sampled, dtype=float)
    ridge = WHITE_POWERS * noise**2 * len(sample)
    # A few hot pixels or twinkling stars must not steer the fit.
    leverage = (powers / (powers.sum(axis=1) + ridge)[:, None]).sum(axis=0)
    trusted = sampled / np.maximum(leverage / (config.most_leverage * leverage.mean()), 1)
    probes = np.linalg.solve(trusted @ sampled.T + np.diag(ridge), trusted)
    # Not `scene`, which lacks some contrast: cells would show that as a gain, and frames would not.
    values = cells.reshape(len(cells), -1)[:, sample]
    usual = np.nansum(values, axis=0) / np.maximum((values == values).sum(axis=0), 1)
    return Patterns(images, sample, sampled, probes.astype(np.float32), usual.astype(np.float32))


@kernel(fastmath=KEEP_NAN)
def _derivatives(scene: NDArray, block: int) -> tuple[NDArray, NDArray]:
    height, width = scene.shape
    images = np.zeros((4, height * width), np.float32)
    across = -(-width // block)
    most = np.full(across * -(-height // block), -1.0)
    sample = np.zeros(len(most), np.intp)
    for y in range(height):
        row, up, down = scene[y], scene[max(y - 1, 0)], scene[min(y + 1, height - 1)]
        level, dx = images[0, y * width :], images[1, y * width + 1 :]
        dy, bend = images[2, y * width :], images[3, y * width + 1 :]
        for x in range(width):
            level[x], dy[x] = _known(row[x]), _known(down[x] - up[x])
        for x in range(width - 2):
            dx[x] = _known(row[x + 2] - row[x])
            bend[x] = _known(row[x] + row[x + 2] + up[x + 1] + down[x + 1] - 4 * row[x + 1])
        for x in range(y % 2, width if block < 8 or y % 2 == 0 else 0, 1 + (block >= 4)):
            i, k = y * width + x, y // block * across + x // block
            detail = abs(images[1, i]) + abs(images[2, i]) + abs(images[3, i])
            if detail > most[k]:
                most[k], sample[k] = detail, i
    return images, sample[most >= 0]


@kernel(fastmath=KEEP_NAN)
def _amounts(
    images: NDArray,
    sample: NDArray,
    sampled: NDArray,
    probes: NDArray,
    usual: NDArray,
    least: float,
) -> NDArray[np.float32]:
    """Least squares, and then steps on clipped residuals, so that a target does not count."""
    amounts = np.zeros((len(images), 5), np.float32)
    count = len(sample)
    rest, sizes = np.empty(count, np.float32), np.empty(count, np.float32)
    for t in range(len(images)):
        for i in range(count):
            rest[i] = images[t, sample[i]] - usual[i]
        limit = np.float32(3e38)
        for _ in range(6):
            for i in range(count):
                sizes[i] = min(max(_known(rest[i]), -limit), limit)
            for k in range(5):
                step = np.float32(0)
                for i in range(count):
                    step += probes[k, i] * sizes[i]
                amounts[t, k] += step
                for i in range(count):
                    rest[i] -= step * sampled[k, i]
            outliers = 0
            for i in range(count):
                sizes[i] = abs(_known(rest[i]))
                outliers += rest[i] != rest[i]
            limit = np.float32(4 * spread(sizes))
            for i in range(count):
                outliers += sizes[i] > 1.5 * limit
            if not outliers:
                break
        total = power = np.float32(0)
        for i in range(count):
            fit = amounts[t, 1] * sampled[1, i] + amounts[t, 2] * sampled[2, i]
            fit += amounts[t, 3] * sampled[3, i] + amounts[t, 4] * sampled[4, i]
            total, power = total + fit, power + fit * fit
        if power - total**2 / count < least * (limit / 4) ** 2:
            amounts[t, 0] += total / count
            amounts[t, 1:] = 0
    return amounts


@kernel(inline="always")
def _known(value: np.float32) -> np.float32:
    return np.float32(value) if value == value else np.float32(0)


@kernel(fastmath=KEEP_NAN)
def remove_changes(values: NDArray, patterns: NDArray, amounts: NDArray, start: int) -> None:
    """Subtract the patterns' amounts from a flat image's `values`, which begin at pixel `start`."""
    offset, a, b, c, d = amounts[0], amounts[1], amounts[2], amounts[3], amounts[4]
    if a == 0:
        for i in range(len(values)):
            values[i] -= offset
        return
    p, q, r, s = patterns[0, start:], patterns[1, start:], patterns[2, start:], patterns[3, start:]
    for i in range(len(values)):
        values[i] -= offset + a * p[i] + b * q[i] + c * r[i] + d * s[i]
