"""Straight ridges in single frames, grown from the spots that lie on them."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config, packed
from dimtrack.detection.scene.pyramid import Run
from dimtrack.detection.scene.residuals import Residuals
from dimtrack.detection.scene.storage import Tile
from dimtrack.filters.motion import Motion
from dimtrack.jit import kernel

SEGMENT = np.dtype(
    [
        ("exposure", "i8"),
        ("ends", "c16", 2),  # in the scene
        ("width", "f8"),
        ("z", "f8"),  # negative if dark
    ]
)
ARMS, NEAR = 32, 4  # directions from a spot, and the radii that even a short streak reaches
RADII = np.array([3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20, 22])
REACHES = RADII * np.exp(2j * np.pi * np.arange(ARMS) / ARMS)[:, None]
ACROSS, DOWN = (part.round().astype(np.intp) for part in (REACHES.real, REACHES.imag))
ARM_CLIP = 6.0  # z, so that a star can't make an arm
WIDTHS = (0.4, 5.0)  # pixels
ROUNDS = 10
HOPELESS = 0.85  # of the least z, below which a ridge is given up after two rounds
EVEN, LEAST_OF_THREE = 0.65, 0.7  # a share of the height, and the deviations that noise takes off
HEIGHT, SHIFT, WIDER, LEFT, RIGHT = range(5)  # what is measured at each step along a ridge


def find_segments(
    residuals: Residuals,
    spots: NDArray,
    run: Run,
    tile: Tile,
    most: int,
    motion: Motion,
    config: Config,
) -> NDArray:
    """`SEGMENT` records, from at `most` so many of each frame's spots."""
    corner = complex(tile.box[1].start, tile.box[0].start)
    seeds = spots["x"] + 1j * spots["y"].astype(float) - corner
    starts = np.searchsorted(spots["clock"], np.r_[run.clock, np.inf])
    ridge = np.empty((5, 4 * sum(residuals.pixel_weights.shape) + 99))
    work = np.empty(len(seeds)), np.empty_like(seeds), np.empty((2, ARMS)), ridge
    rows = _segments(*residuals, seeds, np.sign(spots["z"]), starts, most, packed(config), work)
    rows = rows.reshape(-1, 7)
    segments = np.empty(len(rows), SEGMENT)
    segments["exposure"] = run.first + rows[:, 0]
    segments["ends"] = motion.to_scene(rows[:, 1:3] + 1j * rows[:, 3:5] + corner, run.poses[0])
    segments["width"], segments["z"] = rows[:, 5:].T
    return segments


@kernel
def _segments(
    frames: NDArray,
    gain: NDArray,
    frame_gains: NDArray,
    seeds: NDArray,
    signs: NDArray,
    starts: NDArray,
    most: int,
    config: Config,
    work: tuple[NDArray, ...],
) -> NDArray[np.float64]:
    """Each one's frame, both ends' x, both ends' y, width and z."""
    scores, headings, arms, ridge = work
    found = [0.0][:0]
    for t in range(len(frames)):
        for i in range(starts[t], starts[t + 1]):
            scale = signs[i] * frame_gains[t]
            scores[i], headings[i] = _best_arm(frames[t], gain, scale, seeds[i], arms)
        for _ in range(most):
            best, highest = -1, config.arm_z
            for i in range(starts[t], starts[t + 1]):
                if scores[i] > highest:
                    best, highest = i, scores[i]
            if best < 0:
                break
            scale = signs[best] * frame_gains[t]
            a, b, width, z = _grown(
                frames[t], gain, scale, seeds[best], headings[best], config.streak_z, ridge
            )
            scores[best], length = 0, abs(b - a)
            if z < config.streak_z or length < max(config.least_streak, config.slender * width):
                continue
            for value in (t + 0.0, a.real, b.real, a.imag, b.imag, width, z * signs[best]):
                found.append(value)
            for i in range(starts[t], starts[t + 1]):
                off = (seeds[i] - (a + b) / 2) * (b - a).conjugate() / length
                if max(abs(off.real) - length / 2, abs(off.imag)) < 3 * width + 3:
                    scores[i] = 0
    return np.array(found)


@kernel(fastmath=True)
def _best_arm(
    frame: NDArray, gain: NDArray, scale: float, seed: complex, arms: NDArray
) -> tuple[float, complex]:
    """How far one direction from a spot stands out of those beside it, and that direction."""
    (height, width), left, top = gain.shape, round(seed.real), round(seed.imag)
    for k in range(ARMS):
        total = 0.0
        for j in range(len(RADII)):
            y, x = top + DOWN[k, j], left + ACROSS[k, j]
            if 0 <= y < height and 0 <= x < width:
                row, column = np.uintp(y), np.uintp(x)
                total += min(
                    max(frame[row, column] * gain[row, column] * scale, -ARM_CLIP), ARM_CLIP
                )
            arms[int(j >= NEAR), k] = total
    for k in range(ARMS // 2):  # the near parts count for both ways
        arms[0, k] = arms[0, k + ARMS // 2] = arms[0, k] + arms[0, k + ARMS // 2]
    best, chosen = 0.0, 0
    for far in range(2):
        noise = (len(RADII) if far else 2 * NEAR) ** 0.5
        apart = ARMS // (12 if far else 6)
        for k in range(ARMS):
            beside = max(arms[far, (k + apart) % ARMS], arms[far, (k - apart) % ARMS])
            z = (arms[far, k] - max(beside, 0.0)) / noise
            if z > best:
                best, chosen = z, k
    return best, REACHES[chosen, 0] / RADII[0]


@kernel(inline="always")
def _grown(
    frame: NDArray,
    gain: NDArray,
    scale: float,
    middle: complex,
    heading: complex,
    least: float,
    ridge: NDArray,
) -> tuple[complex, complex, float, float]:
    """The ends, width and z of the ridge through a place, unless it stays well below `least`.

    `ridge` is room to work in.
    """
    half, width, height = 4.0, 1.2, 0.0
    for done in range(ROUNDS):
        zero = min(int(half + max(14, half)), len(ridge[0]) // 2 - 1)
        noise = _measure(frame, gain, scale, middle, heading, width, zero, ridge)
        height = _mean(ridge[HEIGHT], zero - half, zero + half)
        hope = HOPELESS * least / (2 * half + 1) ** 0.5 * min(done / 2, 1)
        if height < max(0.4, hope) * noise:
            return middle, middle, width, 0.0
        # Its ends are where it falls to half of this, which is low so that a flare keeps its tails.
        level = min(max(0.8 * height, noise), 5 * noise)
        most = max(level, 2 * noise)
        low = _end(ridge[HEIGHT], zero, np.intp(-1), np.intp(1), level / 2, most)
        high = _end(ridge[HEIGHT], zero, np.intp(1), 2 * zero - 1, level / 2, most)
        centre = (low + high) / 2
        total = spread = shift = turn = wider = 1e-9
        for s in range(low, high + 1):
            # Each step counts alike once it is clear of the noise, so a star can't steer the line.
            damping = 1 / max(ridge[HEIGHT, s], height)
            weight = max(ridge[HEIGHT, s], 0.0) * damping
            total, spread = total + weight, spread + weight * (s - centre) ** 2
            shift, wider = shift + ridge[SHIFT, s] * damping, wider + ridge[WIDER, s] * damping
            turn += ridge[SHIFT, s] * damping * (s - centre)
        shift, turn = _limited(shift / total, width), _limited(turn / spread, 3 / (high - low + 9))
        wider, before = _limited(wider / total, 0.4), half
        half = max((high - low) / 2, 2.0)
        if abs(half - before) < 1 and max(abs(shift), abs(turn) * half, 2 * abs(wider)) < 0.2:
            break
        middle += heading * complex(centre - zero, shift)
        heading *= np.exp(1j * turn)
        width, zero = min(max(width * np.exp(wider), WIDTHS[0]), WIDTHS[1]), round(centre)
    first = _half_way(ridge[HEIGHT], low, centre, width, noise) - zero
    last = _half_way(ridge[HEIGHT], high, centre, width, noise) - zero
    z = _contrast(ridge, low, high) * (high - low + 1) ** 0.5 / noise
    z *= _is_even(ridge[HEIGHT], low, high, round(2 * width), noise)
    return middle + heading * first, middle + heading * last, width, z


@kernel(fastmath=True)
def _measure(
    frame: NDArray,
    gain: NDArray,
    scale: float,
    middle: complex,
    heading: complex,
    width: float,
    zero: int,
    ridge: NDArray,
) -> float:
    """Fill in `ridge` for `zero` steps either way, and give the deviation of a step's height.

    The shift and the widening are multiplied by the height.
    """
    reach = int(2.5 * width + 2.5)
    taps, sums = np.empty((3, 2 * reach + 1)), np.zeros(6)
    for k in range(2 * reach + 1):
        u = (k - reach) / width
        bell = np.exp(-0.5 * u * u)
        taps[HEIGHT, k], taps[SHIFT, k], taps[WIDER, k] = bell, bell * u / width, bell * u * u
    for row, against in ((HEIGHT, -1), (WIDER, -1), (WIDER, HEIGHT)):  # Gram–Schmidt
        product = power = 0.0
        for k in range(2 * reach + 1):
            other = taps[against, k] if against >= 0 else 1.0
            product, power = product + taps[row, k] * other, power + other * other
        for k in range(2 * reach + 1):
            taps[row, k] -= product / power * (taps[against, k] if against >= 0 else 1.0)
    for k in range(2 * reach + 1):
        for row in range(3):
            sums[row] += taps[row, k] ** 2
    for s in range(2 * zero + 1):
        for k in range(2 * reach + 1):
            value = scale * _between(frame, gain, middle + heading * complex(s - zero, k - reach))
            for row in range(3):
                ridge[row, s] = (ridge[row, s] if k else 0.0) + value * taps[row, k] / sums[row]
            ridge[RIGHT if k else LEFT, s] = value
    return sums[HEIGHT] ** -0.5


@kernel(fastmath=True)
def _between(frame: NDArray, gain: NDArray, place: complex) -> float:
    x, y = place.real, place.imag
    if not (0 <= x < gain.shape[1] - 1 and 0 <= y < gain.shape[0] - 1):
        return 0.0
    left, top, one = np.uintp(int(x)), np.uintp(int(y)), np.uintp(1)
    x, y = x - int(x), y - int(y)
    upper = frame[top, left] * (1 - x) + frame[top, left + one] * x
    lower = frame[top + one, left] * (1 - x) + frame[top + one, left + one] * x
    return (upper * (1 - y) + lower * y) * gain[top, left]


@kernel
def _end(heights: NDArray, start: int, step: int, limit: int, cut: float, most: float) -> int:
    """The step up to which the clipped heights lie furthest above the `cut`, in all."""
    total, best, end = 0.0, 0.0, start
    for s in range(start + step, limit + step, step):
        total += _limited(heights[s], most) - cut
        if total > best:
            best, end = total, s
    return end


@kernel
def _half_way(heights: NDArray, end: int, centre: float, width: float, noise: float) -> float:
    """Where a bright ridge is half as high as just within its `end`, from the light beyond."""
    step = 1 if end > centre else -1
    inner = end - step * int(min(3 * width + 1, abs(end - centre)))
    height = _mean(heights, inner - step - 2, inner - step + 2)
    if height < 3 * noise:
        return end + step / 2
    beyond = 0.0
    for s in range(inner + step, end + 2 * step, step):
        beyond += _limited(heights[s] / height, 1.3)
    return inner + step * (0.5 + beyond)


@kernel
def _contrast(ridge: NDArray, low: int, high: int) -> float:
    """Its height without stars, less any step from side to side, over the unrest beside it."""
    height, left = _mean(ridge[HEIGHT], low, high), _mean(ridge[LEFT], low, high)
    right, total, unrest = _mean(ridge[RIGHT], low, high), 0.0, 0.0
    for s in range(low, high + 1):
        total += min(ridge[HEIGHT, s], 1.5 * height + 3)
        unrest += min(abs(ridge[LEFT, s] - left), abs(ridge[RIGHT, s] - right))
    count = high - low + 1
    return (total / count - abs(left - right)) / max(2 * unrest / count, 1.0)


@kernel
def _is_even(heights: NDArray, low: int, high: int, apart: int, noise: float) -> bool:
    """Whether little is lost by taking the least of three steps, unlike in a row of spots."""
    least = total = 0.0
    for s in range(low + apart, high - apart + 1):
        least += min(heights[s - apart], heights[s], heights[s + apart]) + LEAST_OF_THREE * noise
        total += (heights[s - apart] + heights[s] + heights[s + apart]) / 3
    return least > EVEN * total


@kernel
def _mean(values: NDArray, first: float, last: float) -> float:
    total, steps = 0.0, range(max(round(first), 0), round(last) + 1)
    for s in steps:
        total += values[s]
    return total / len(steps)


@kernel
def _limited(value: float, most: float) -> float:
    return min(max(value, -most), most)
