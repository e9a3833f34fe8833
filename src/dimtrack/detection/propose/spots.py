"""Spots in residuals, at three sizes, judged against their surroundings."""

import math

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config, packed
from dimtrack.detection.propose.bandpass import PAD, filter_scales, scale_sides
from dimtrack.detection.scene.pyramid import Run
from dimtrack.detection.scene.residuals import Residuals
from dimtrack.detection.scene.storage import Tile
from dimtrack.detection.thresholds import spot_z
from dimtrack.filters.peaks import is_peak, peak_place
from dimtrack.filters.spread import MEAN_TO_DEVIATION
from dimtrack.jit import kernel

SPOT = np.dtype(
    [
        ("clock", "f8"),
        ("x", "f4"),
        ("y", "f4"),
        ("z", "f4"),  # negative if dark
        ("pose", "i4"),  # the exposure on whose pixels it lies
        ("scale", "i4"),  # the image was halved this often
    ],
    align=True,
)
WIDTHS = (0.8, 1.6, 3.2)  # the spot deviation that each scale suits, pixels
RAISE = np.float32(1.08)  # the step by which the bar rises in a frame with too many spots
FEW_PIXELS = 60  # above the bar, which some targets may have
MIRRORED_NOISE = (8 / 6) ** 0.5
PIXEL_TO_SPOT = 2.5  # about the most by which the filter raises a spot's pixel
GLARING = 4.0  # times the z of a clear spot
RECENT = 0.2  # a frame's weight in the running noise level, which is steadier than its own


def find_spots(
    residuals: Residuals, run: Run, tile: Tile, relief: float, config: Config
) -> tuple[NDArray, NDArray[np.float32]]:
    """The `SPOT` records on a tile's own pixels, and each of those's highest z (0 if low).

    That is (2, row, column): as the filter gives it, and without the filter's rings.
    """
    least = spot_z(run.t_bin, relief, config)
    height, width = residuals.pixel_weights.shape
    sides, room = scale_sides((height, width)), (height + 2 * PAD) * (width + PAD)
    highest = np.zeros((2, height, width), np.float32)
    # Made here, since each kind of array that a kernel makes adds to its compilation.
    work = (
        *np.zeros((2, len(sides), room), np.float32),
        np.zeros(room, np.float32),
        np.empty(room, np.int64),
        *np.ones((2, len(sides)), np.float32),
        np.zeros(len(sides), np.float32),
    )
    rows = scan_frames(*residuals, sides, np.float32(least), packed(config), highest, work)
    frame, scale, x, y, z = rows.reshape(-1, 5).T
    spots = np.empty(len(z), SPOT)
    spots["clock"], spots["pose"] = run.clock[frame.astype(int)], run.poses[0]
    spots["z"], spots["scale"] = z, scale
    own = np.ones(len(spots), bool)
    for name, place, box, kept in zip("yx", (y, x), tile.box, tile.own, strict=True):
        spots[name] = np.clip((place + 0.5) * 2**scale - 0.5 + box.start, -0.5, box.stop - 0.51)
        own &= (spots[name] >= kept.start - 0.5) & (spots[name] < kept.stop - 0.5)
    return spots[own], highest[:, *tile.inner]


@kernel(fastmath=True)
def scan_frames(
    frames: NDArray,
    gain: NDArray,
    frame_gains: NDArray,
    sides: NDArray,
    threshold: np.float32,
    config: Config,
    highest: NDArray,
    work: tuple[NDArray, ...],
) -> NDArray[np.float64]:
    """Each spot's frame, scale, x, y and z, working frame by frame to stay in the cache."""
    images, maps, smooth, above, noise, lately, bars = work
    room, passing = len(smooth), math.erfc(threshold / 2**0.5)
    found = [0.0][:0]
    for t in range(len(frames)):
        filter_scales(frames[t], gain, frame_gains[t], sides, images, smooth, maps)
        _update_noise(maps, sides, lately, noise)
        limit = np.float32(threshold + config.pixel_cost) * noise[0]
        count = _above(
            images[0], PAD * (sides[0, 1] + PAD), room - 2 * PAD * (sides[0, 1] + PAD), limit, above
        )
        _credit_single_pixels(images[0], maps[0], above[:count], config.pixel_cost)
        for s in range(len(sides)):
            scores, (height, width) = maps[s], sides[s]
            stride = width + PAD
            image = scores[PAD * stride : (PAD + height) * stride].reshape(height, stride)[
                :, :width
            ]
            least = max(threshold, bars[s] / RAISE)
            count = _above(scores, PAD * stride, height * stride, least * noise[s], above)
            most = config.most_spots * passing * height * width + FEW_PIXELS
            clear = config.most_spot_z * noise[s]
            while (
                count > most
                and least < config.most_spot_z
                and _faint(scores, above[:count], stride, clear) > most
            ):
                least *= RAISE
                count = _above(scores, PAD * stride, height * stride, least * noise[s], above)
            bars[s] = least
            for i in above[:count]:
                y, x = i // stride - PAD, i % stride
                # On the border, the blur counts a neighbour twice.
                border = MIRRORED_NOISE ** ((y in (0, height - 1)) + (x in (0, width - 1)))
                if s == 0:
                    z = abs(scores[i]) / noise[0] / border
                    highest[0, y, x] = max(highest[0, y, x], z)
                    own = PIXEL_TO_SPOT * images[0, i] * np.sign(scores[i]) / noise[0]
                    highest[1, y, x] = max(highest[1, y, x], min(z, own))
                if not is_peak(image, y, x) or _is_ring(
                    scores, i, stride, config.ring_ratio, noise[s]
                ):
                    continue
                if s + 1 < len(sides):
                    coarser = maps[s + 1, (PAD + y // 2) * (sides[s + 1, 1] + PAD) + x // 2]
                    if coarser / scores[i] > config.better_scale * noise[s + 1] / noise[s]:
                        continue
                around = _noise_around(scores, y, x, height, width) / config.busy_ratio
                z = scores[i] / max(noise[s], around) / border
                if abs(z) > least:
                    for value in (t + 0.0, s + 0.0, *peak_place(image, y, x), z):
                        found.append(value)
    return np.array(found)


@kernel(fastmath=True)
def _above(scores: NDArray, first: int, size: int, limit: np.float32, indices: NDArray) -> int:
    """Put the indices of the scores beyond `limit` into `indices`, and return their number."""
    count = 0
    for start in range(np.uint64(first), np.uint64(first + size), np.uint64(64)):
        high = np.int32(0)
        for i in range(np.uint64(64)):
            high = np.int32(high + (abs(scores[start + i]) > limit))
        if high:
            for i in range(np.uint64(64)):
                indices[np.uint64(count)] = start + i
                count += abs(scores[start + i]) > limit
    return count


@kernel(fastmath=True)
def _faint(scores: NDArray, indices: NDArray, stride: int, clear: float) -> int:
    """How many of these pixels are neither of a `clear` spot nor of its ring.

    Those round a glaring one count, since its wings and its train make spots of their own.
    """
    count = 0
    for i in indices:
        near = abs(scores[i])
        for step in (1, stride - 1, stride, stride + 1):
            for k in (-3, -2, -1, 1, 2, 3):
                near = max(near, abs(scores[i + k * step]))
        count += not clear < near < GLARING * clear
    return count


@kernel(fastmath=True)
def _credit_single_pixels(image: NDArray, scores: NDArray, indices: NDArray, cost: float) -> None:
    """The filter keeps 0.63 of a lone pixel's z, so give it the rest. Smooth clutter keeps less."""
    for i in indices:
        if 0.4 < scores[i] / image[i] < 1 - cost / abs(image[i]):
            scores[i] = image[i] - np.sign(image[i]) * cost


@kernel(fastmath=True)
def _is_ring(scores: NDArray, i: int, stride: int, ring_ratio: float, noise: float) -> bool:
    """The filter rings round a bright spot, and a shifted star leaves a pair of opposite signs."""
    sign, peak, opposite = np.sign(scores[i]), abs(scores[i]), np.float32(0)
    for row in range(i - 5 * stride, i + 6 * stride, stride):
        for j in range(np.uint64(row - 5), np.uint64(row + 6)):
            opposite = max(opposite, -sign * scores[j])
    return opposite > ring_ratio * peak + 1.5 * noise


@kernel(fastmath=True)
def _noise_around(scores: NDArray, y: int, x: int, height: int, width: int) -> np.float32:
    total, count = np.float32(0), 0
    for dy in range(-7, 8, 2):
        for dx in range(-7, 8, 2):
            if abs(dy) + abs(dx) > 2 and 0 <= y + dy < height and 0 <= x + dx < width:
                total += abs(scores[np.uint64((PAD + y + dy) * (width + PAD) + x + dx)])
                count += 1
    return MEAN_TO_DEVIATION * total / max(count, 1)


@kernel(fastmath=True)
def _update_noise(maps: NDArray, sides: NDArray, lately: NDArray, noise: NDArray) -> None:
    """A frame's own estimate is rough, so it counts only where it clearly exceeds the recent."""
    for s in range(len(sides)):
        own = _frame_noise(maps[s], sides[s, 0], sides[s, 1], lately[s])
        if s:  # one bright spot can fill a small, coarse image
            own = min(own, np.float32(3) * noise[s - 1])
        lately[s] += RECENT * (min(own, 1.3 * lately[s]) - lately[s])
        noise[s] = max(1.0, lately[s] / 1.01, own / 1.08)


@kernel(fastmath=True)
def _frame_noise(scores: NDArray, height: int, width: int, guess: np.float32) -> np.float32:
    """The clipped deviation of some rows: above 1 for blurred noise, or in a disturbed frame."""
    step = 1 + height * width // 2048
    mean = guess
    for _ in range(3):
        total, limit = np.float32(0), np.float32(4) * mean
        for y in range(step // 2, height, step):
            row = np.uint64((PAD + y) * (width + PAD))
            for x in range(np.uint64(width)):
                total += min(abs(scores[row + x]), limit)
        mean = total / np.float32(max(len(range(step // 2, height, step)), 1) * width)
        if 3.5 * mean < limit:
            break
    return max(mean * np.float32(MEAN_TO_DEVIATION), np.float32(0.5))
