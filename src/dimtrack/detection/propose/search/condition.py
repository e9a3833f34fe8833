"""Turning a level's frames into evidence in which no single event can outweigh a long path."""

import cv2
import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config, packed
from dimtrack.jit import kernel

Cube = NDArray[np.int8]

RAW_UNIT = 16  # steps per deviation in the frames that come in
UNIT = 32  # steps per deviation in the evidence
NEIGHBOURS = 0.5  # the correlation that the spot filter gives white noise
RADIUS = 3  # of the box that measures the surround and the local power
SAMPLE_FRAMES = 32


def condition(raw: Cube, config: Config) -> Cube:
    """Filter (frame, row, column) for spots, at unit deviation, and damp whatever is loud.

    As much of the surround is subtracted as predicts the spot's noise, which for white noise is
    none. Damping by the local power keeps bright targets and bursts of clutter from lending a
    score to every path that touches them.
    """
    side = np.float32(config.line_side_tap)
    live = np.flatnonzero(raw.any(axis=(1, 2)))
    sample = raw[live[:: -(-len(live) // SAMPLE_FRAMES) or 1]]
    moments = _moments(sample, side) / max(len(sample), 1)
    weight = _surround_weight(float(side), *moments.mean(axis=(1, 2), dtype=float))
    variance = moments[0] - 2 * weight * moments[1] + weight**2 * moments[2]
    # Quiet pixels are mostly those that a codec froze, and scaling them up would only add spikes.
    floor = 0.7 * RAW_UNIT**2 * ((1 + 2 * side**2) ** 2 - 2 * weight * (1 + 2 * side) ** 2)
    gain = np.maximum(cv2.blur(variance, (5, 5)), floor) ** -0.5
    return _evidence(raw, np.float32(weight), gain.astype(np.float32), side, packed(config))


def _surround_weight(side: float, spot: float, both: float, box: float) -> float:
    """Regress the spot on the part of the box that white noise leaves independent of it."""
    overlap = ((1 + 2 * side) / (1 + 2 * side**2)) ** 2
    shared = both - overlap * spot
    if shared <= 0:
        return 0.0
    full = (1 + 2 * side) ** 2 / (2 * RADIUS + 1) ** 2  # this one cancels a flat offset
    return min(shared / max(box - overlap * both, 1e-9), full)


@kernel
def _moments(raw: Cube, side: np.float32) -> NDArray[np.float32]:
    """Each pixel's sums of spot², spot × box and box²."""
    _, height, width = raw.shape
    planes = _planes(height, width)
    sums = np.zeros((3, height, width), np.float32)
    for t in range(len(raw)):
        _spot_and_box(raw[t], planes, side)
        for y in range(height):
            spot, box = planes[1, y + RADIUS, RADIUS:], planes[2, y + RADIUS, RADIUS:]
            for x in range(width):
                sums[0, y, x] += spot[x] * spot[x]
                sums[1, y, x] += spot[x] * box[x]
                sums[2, y, x] += box[x] * box[x]
    return sums


@kernel
def _evidence(
    raw: Cube, weight: np.float32, gain: NDArray[np.float32], side: np.float32, config: Config
) -> Cube:
    count, height, width = raw.shape
    planes = _planes(height, width)
    evidence = np.empty_like(raw)
    calm = np.float32(config.calm_power * (2 * RADIUS + 1) ** 2)
    unit, clip = np.float32(UNIT), np.float32(min(config.line_clip * UNIT, 127))
    for t in range(count):
        _spot_and_box(raw[t], planes, side)
        for y in range(height):
            spot, box = planes[1, y + RADIUS, RADIUS:], planes[2, y + RADIUS, RADIUS:]
            for x in range(width):
                spot[x] = (spot[x] - weight * box[x]) * gain[y, x]
            square = planes[0, y + RADIUS, RADIUS:]
            for x in range(width):
                square[x] = spot[x] * spot[x]
        _blur(planes, np.intp(2), np.float32(1), np.float32(1))
        for y in range(height):
            spot, power = planes[1, y + RADIUS, RADIUS:], planes[2, y + RADIUS, RADIUS:]
            for x in range(width):
                damped = spot[x] * unit * calm / max(power[x], calm)
                evidence[t, y, x] = np.int32(np.rint(min(max(damped, -clip), clip)))
    return evidence


@kernel(inline="always")
def _planes(height: int, width: int) -> NDArray[np.float32]:
    """Input, spot, box and scratch, with margins so that each filter pass is one flat loop."""
    return np.zeros((4, height + 2 * RADIUS, width + 2 * RADIUS), np.float32)


@kernel(inline="always")
def _spot_and_box(frame: Cube, planes: NDArray[np.float32], side: np.float32) -> None:
    for y in range(len(frame)):
        row = planes[0, y + RADIUS, RADIUS:]
        for x in range(frame.shape[1]):
            row[x] = frame[y, x]
    _blur(planes, np.intp(1), side, np.float32(0))
    _blur(planes, np.intp(2), np.float32(1), np.float32(1))


@kernel
def _blur(planes: NDArray[np.float32], into: int, near: np.float32, far: np.float32) -> None:
    """Filter plane 0 along both axes with the taps (far, far, near, 1, near, far, far)."""
    for source, target, step in ((0, 3, 1), (3, into, planes.shape[2])):
        s, out = planes[source].ravel(), planes[target].ravel()[3 * step :]
        a, b, c, d = s, s[step:], s[2 * step :], s[3 * step :]
        e, f, g = s[4 * step :], s[5 * step :], s[6 * step :]
        for i in range(len(g)):
            out[i] = d[i] + near * (c[i] + e[i]) + far * (a[i] + b[i] + f[i] + g[i])
