"""How far each pixel of a cut-out can be trusted, and how much clutter adds up along a path."""

import cv2
import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.fit.spot import blurred, paint
from dimtrack.detection.scene.cutouts import Cutouts
from dimtrack.detection.scene.units import KEEP_NAN
from dimtrack.filters.spread import spread
from dimtrack.jit import kernel

BANDS = np.exp(0.25j * np.pi * np.arange(4))[:, None]


def pixel_weights(
    cutouts: Cutouts, outside: NDArray, least: NDArray, config: Config
) -> NDArray[np.float32]:
    """Inverse variances, which are 0 where nothing is known.

    To the noise `outside` the spot's core, which is at `least` this in each cut-out, is added how
    much the scene changed at that pixel, and what the background's model may have left there.
    """
    flat = (part.reshape(len(part), -1) for part in (*cutouts, outside))
    return _weights(*flat, least, config.change_z).reshape(outside.shape)


@kernel(fastmath=KEEP_NAN)
def _weights(
    residual: NDArray, change: NDArray, error: NDArray, outside: NDArray, least: NDArray, z: float
) -> NDArray[np.float32]:
    count, pixels = residual.shape
    weights, sizes = np.zeros((count, pixels), np.float32), np.empty((2, pixels), np.float32)
    for n in range(count):
        known = 0
        for i in range(pixels):
            sizes[0, known], sizes[1, known] = abs(residual[n, i]), abs(change[n, i])
            known += outside[n, i] and residual[n, i] == residual[n, i]
        noise = np.float32(max(spread(sizes[0, :known]), least[n]) ** 2)
        usual = np.float32((z * max(spread(sizes[1, :known]), least[n] / 4)) ** 2)
        for i in range(pixels if known > 8 else 0):
            excess = change[n, i] ** 2 - usual
            variance = noise + error[n, i] ** 2 + (excess + excess if excess > 0 else np.float32(0))
            weights[n, i] = np.float32(1) / variance if variance == variance else np.float32(0)
    return weights


def levelled(images: NDArray, rest: NDArray, weight: NDArray) -> NDArray[np.float32]:
    """The cut-outs less the plane that best fits their `rest`."""
    count, side, _ = rest.shape
    planes = np.r_[np.ones((1, side**2)), np.indices((side, side)).reshape(2, -1) / side - 0.5]
    planes, weight = planes.astype(np.float32), weight.reshape(count, 1, -1)
    # One product for each cut-out: a single large one would wake the BLAS library's threads.
    gram = (weight @ (planes[:, None] * planes).reshape(9, -1).T).reshape(-1, 3, 3).astype(float)
    products = np.where(weight > 0, weight * rest.reshape(weight.shape), 0) @ planes.T
    ridge = (1e-6 * gram[:, :1, :1] + 1e-30) * np.eye(3)
    amounts = np.linalg.solve(gram + ridge, products.transpose(0, 2, 1)).astype(np.float32)
    return images - (amounts.transpose(0, 2, 1) @ planes).reshape(rest.shape)


def high_passed(images: NDArray, weight: NDArray, blur: float) -> NDArray[np.float32]:
    """The cut-outs less their blur, in which each pixel counts by its weight."""
    steps = np.arange(images.shape[1])
    apart = abs(steps - steps[:, None]) / blur
    taps = np.where(apart < 4, np.exp(-0.5 * apart**2), 0).astype(np.float32)
    total = taps @ np.where(weight > 0, images * weight, 0) @ taps
    return images - total / (taps @ weight @ taps + np.float32(1e-30))


def clutter(
    total: NDArray, weight: NDArray, width: float, trail: complex, high_pass: float, config: Config
) -> tuple[float, float]:
    """The z-values' deviation on paths beside a track's, and on how many independent ones.

    `total` and `weight` are the sums along the track of the weighted residuals and the weights. As
    much is taken off as chance may have added, so white noise gives 1 or less.
    """
    side, width = len(total), max(width, 0.5)
    steps = 1 + int(1.5 * abs(trail) / width)
    offsets = trail * ((np.arange(steps)[None] + 0.5) / steps - 0.5)
    taps = np.zeros((1, side, side), np.float32)
    paint(taps, offsets, np.ones(offsets.shape), width)
    area = taps.sum() ** 2 / np.square(taps).sum() / 2  # of one independent path
    if high_pass:
        wide, height = blurred(width, high_pass)
        paint(taps, offsets, np.full(offsets.shape, -height), wide)
    sums, variances = (
        cv2.filter2D(image, -1, own, borderType=cv2.BORDER_CONSTANT)
        for image, own in ((total, taps[0]), (weight, taps[0] ** 2))
    )
    y, x = np.indices((side, side)) - side // 2
    radius = np.hypot(x, y)
    least = max(0.1 * variances[side // 2, side // 2], 1e-3 * variances.max())
    beside = (radius > 2 * width + 1) & (variances > least)
    # Clutter comes in patches, so the nearest says most about the track's own.
    near = np.exp(-0.5 * (radius[beside] / (config.clutter_reach * max(width, 1))) ** 2)
    across = ((x + 1j * y)[beside] * BANDS).imag / (config.band_width * max(width, 1))
    near = near * np.vstack([np.ones(len(near)), np.exp(-0.5 * across**2)])
    counted = near.sum(axis=1) + 1e-9
    powers = near @ (sums[beside] ** 2 / variances[beside]) / counted
    samples = np.maximum(counted**2 / (np.square(near).sum(axis=1) + 1e-9) / area, 1)
    margins = np.r_[config.clutter_margin, [config.band_margin] * len(BANDS)]
    deviations = powers**0.5 / (1 + margins / (2 * samples) ** 0.5)
    return float(deviations.max()), float(samples[0])


def whiteness(weight: NDArray, deviation: float) -> float:
    """1 if the noise along a path is even and adds up as white noise does, and else soon 0.

    `deviation` is that of the paths beside it, over white noise's. A codec's frozen pixels give a
    low one, until they jump.
    """
    middle = slice(len(weight[0]) // 2 - 2, len(weight[0]) // 2 + 3)
    even = np.mean(weight[:, middle, middle].mean(axis=(1, 2)) / (weight.max(axis=(1, 2)) + 1e-30))
    return float(min(even / 0.85, 1) * min(deviation / 0.7, 1 / (deviation + 1e-9), 1)) ** 16
