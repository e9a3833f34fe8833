"""The background and noise of a short series, whose pixels have too few samples of their own."""

import cv2
import numpy as np
from numpy.typing import NDArray

from dimtrack.filters.order import ranked
from dimtrack.filters.spread import frame_levels

FAR = np.float32(1e30)
SKY = 31  # pixels a side over which a single image's background is smooth
FEWEST_PIXELS = 60  # of one contrast, to measure their noise


def short_scene(frames: NDArray[np.float32], recorded: int) -> NDArray[np.float32]:
    """Each pixel's median over aligned frames.

    Of two middle values it is the lower, since most targets are bright.
    If only one frame was `recorded`, it is that frame's smooth part.
    """
    if recorded == 1:
        return _smooth_part(frames[0])
    unknown = np.isnan(frames)
    # Values that are too low and too high by turns leave the median to the known ones.
    filled = np.where(
        unknown,
        np.where(unknown.cumsum(axis=0, dtype="u1") % 2 == len(frames) % 2, -FAR, FAR),
        frames,
    )
    scene = ranked(filled, (len(frames) - 1) // 2)
    return np.where(abs(scene) < FAR / 4, scene, np.nan)


def noise_by_contrast(residuals: NDArray, scene: NDArray) -> NDArray[np.float32]:
    """Each pixel's noise over the usual, pooled among those on equally strong detail.

    That takes in shot noise, and what seeing and registration leave on stars.
    """
    known = np.nan_to_num(scene - _smooth_part(scene))
    detail = cv2.dilate(abs(cv2.GaussianBlur(known, (0, 0), 1)), np.ones((3, 3), np.uint8))
    octaves = np.log2(np.maximum(detail, 1)).round().astype(np.intp)
    # Such errors are as smooth as the stars, so the spot filter keeps more of them than of noise.
    blurred = (cv2.GaussianBlur(np.nan_to_num(image), (0, 0), 1) for image in residuals)
    sizes = np.mean([abs(image) for image in blurred], axis=0)
    counts, usual = np.bincount(octaves.ravel()), sizes[octaves == octaves.min()].mean() + 1e-9
    sums = np.bincount(octaves.ravel(), sizes.ravel()) / usual
    noise = np.maximum.accumulate((sums + FEWEST_PIXELS) / (counts + FEWEST_PIXELS))
    return np.maximum(noise, 1).astype(np.float32)[octaves]


def _smooth_part(image: NDArray) -> NDArray[np.float32]:
    """A blur that stars and streaks hardly raise."""
    image = np.where(np.isnan(image), frame_levels(image[None])[0], image)
    smooth = cv2.blur(image, (SKY, SKY))
    for _ in range(3):
        rest = image - smooth
        limit = 3 * np.median(abs(rest[::3, ::3]))
        smooth += cv2.blur(rest.clip(-limit, limit), (SKY, SKY))
    return smooth
