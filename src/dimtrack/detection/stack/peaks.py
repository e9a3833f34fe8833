"""The peaks of one filter's response, each scored against the noise and clutter around it."""

import statistics

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config, packed
from dimtrack.detection.stack import bank
from dimtrack.filters.peaks import is_peak, peak_place
from dimtrack.filters.spread import block_spreads, magnitudes_around, spread
from dimtrack.filters.starlet import white_noise_deviation
from dimtrack.jit import kernel

FIELDS = ("x", "y", "score", "margin", "fit", "reach", "width", "brightness")
PEAK = np.dtype([(name, np.float64) for name in FIELDS])
LINES = np.exp(1j * np.pi * np.arange(16) / 16)  # directions; short lines need only some


def find_peaks(
    levels: NDArray, usable: NDArray | None, noise: float, matched: bank.Filter, config: Config
) -> NDArray[np.void]:
    """The bright and dark peaks that pass a filter's limit, as `PEAK` records.

    `margin` is the absolute score over that limit, and `fit` the score against the whole image's
    noise, which tells best which size matches a spot. Peaks within `reach` pixels are the same
    spot. A dark peak's `brightness` is negative.
    """
    size, weights, limit, covariance = matched
    sigma = bank.SPOT_SIGMAS[size]
    response = _mixed(levels, weights.astype(np.float32))
    if usable is not None:
        response[~usable] = np.nan
    step = max(round(1.7 * sigma), 2)  # samples this far apart are nearly independent
    # The noise is measured over the whole image, over blocks, and in a ring round each peak. A more
    # local value is less precise, so it is believed only where it differs by more than chance.
    blocks = block_spreads(response, round(config.block_side * max(sigma, 1)), step)
    whole = max(statistics.median(blocks[blocks > 0].tolist() or [0]), noise)
    blocks = np.where(np.abs(blocks / whole - 1) > config.block_margin, blocks, whole)
    blocks = np.maximum(blocks, config.quietest_block * noise)

    level = int(np.log2(sigma) + 1.4)
    unit = weights @ bank.spot_levels()[size]
    gain = bank.spot_levels()[size, level] / unit
    x, y, height, score = _scan(
        response, levels[level], gain, blocks, limit, sigma, step, packed(config)
    ).T
    if not len(x):
        return np.empty(0, PEAK)
    at = np.rint(y).astype(int), np.rint(x).astype(int)
    border = np.maximum(white_noise_deviation(weights, response.shape, at), 1)
    score = score / border
    fit = np.abs(height) / whole / border
    values = levels[:, *at]
    width, brightness = bank.spot_shapes(values, level, covariance)
    reach = config.same_spot * np.clip(width, sigma, 2 * sigma)
    columns = x, y, score, score / limit, fit, reach, width, np.copysign(brightness, height)
    real = ~_is_warm_pixel(values, noise) & ~_is_slope(
        values, border_distance(x, y, response.shape)
    )
    return np.column_stack(columns).view(PEAK).ravel()[real & (score > limit)]


def _is_slope(values: NDArray, inside: NDArray) -> NDArray[np.bool_]:
    """Whether each peak may be a slope, which the mirrored border turns into a broad hill."""
    breadth = np.where(inside < 0.5, 0.8, 1.8)  # as of spots 2 and 4 pixels wide
    broad = np.abs(values[2] - values[3]) > breadth * np.abs(values[1] - values[2])
    return broad & (inside < 7)


def border_distance(x: NDArray, y: NDArray, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """How far each place lies inside the outermost pixels of a (row, column) image."""
    return np.minimum(np.minimum(x, shape[1] - 1 - x), np.minimum(y, shape[0] - 1 - y))


def _is_warm_pixel(values: NDArray, noise: float) -> NDArray[np.bool_]:
    """Whether one pixel, too faint to have been repaired, explains the levels at each peak."""
    core, wings = np.abs(values[0] - values[1]), np.abs(values[1] - values[2])
    # A lone pixel gives wings of 0.13 of its core, to which the noise adds 0.15 deviations.
    return (core > 3 * noise) & (wings < 0.13 * core + 0.33 * noise)


@kernel
def _mixed(levels: NDArray, weights: NDArray) -> NDArray[np.float32]:
    """The weighted sum of the six levels in one pass: twice as fast as so thin a matrix product."""
    response = np.empty(levels.shape[1:], np.float32)
    out, (a, b, c, d, e, f) = response.ravel(), weights
    p, q, r = levels[0].ravel(), levels[1].ravel(), levels[2].ravel()
    s, t, u = levels[3].ravel(), levels[4].ravel(), levels[5].ravel()
    for i in range(len(out)):
        out[i] = a * p[i] + b * q[i] + c * r[i] + d * s[i] + e * t[i] + f * u[i]
    return response


@kernel
def _scan(
    response: NDArray,
    smooth: NDArray,
    smooth_gain: float,
    blocks: NDArray,
    limit: float,
    sigma: float,
    step: int,
    config: Config,
) -> NDArray[np.float64]:
    height, width = response.shape
    rows, columns = blocks.shape
    hole, reach = int(config.ring_hole * sigma + 1), int(config.ring_reach * max(sigma, 1.0))
    found = [0.0][:0]
    for y in range(height):
        row, noises = response[y], blocks[y * rows // height]
        least = np.float32(limit * noises.min())
        any_high = False
        for x in range(width):
            any_high |= abs(row[x]) > least
        for x in range(width if any_high else 0):
            peak = row[x]
            if not abs(peak) > least:
                continue
            noise = noises[x * columns // width]
            if abs(peak) <= limit * noise or not is_peak(response, y, x):
                continue
            contrast = peak * smooth_gain
            roundness = max(
                _least_contrast(smooth, y, x, int(3 * sigma + 1), contrast),
                # A shorter line stops before a brighter neighbour, but sees less of the fall.
                _least_contrast(smooth, y, x, int(1.5 * sigma + 1), 0.6 * contrast),
            )
            # Beside a strong edge the filter rings, and only its own output shows that as a ridge.
            roundness = min(
                roundness, _least_contrast(response, y, x, int(2 * sigma + 1), 0.7 * peak)
            )
            if roundness < config.least_roundness:
                continue
            if not (0 < x < width - 1 and 0 < y < height - 1):
                roundness = min(roundness, 1.0) / 2  # half of its shape is out of sight
            ring = spread(magnitudes_around(response, y, x, hole, reach, step))
            score = abs(peak) / (ring if ring > noise * (1 + config.ring_margin) else noise)
            # What stands out less along one direction than noise can explain is partly a ridge.
            score = min(score, score * roundness + 3)
            for value in (*peak_place(response, y, x), peak + 0.0, score):
                found.append(value)
    return np.array(found).reshape(-1, 4)


@kernel
def _least_contrast(image: NDArray, y: int, x: int, reach: int, contrast: float) -> float:
    """The least of a pixel's contrasts along lines through it, as a share of `contrast`.

    Each is taken against the line's two pixels at distance `reach`, or the one inside the image.
    """
    height, width = image.shape
    least = np.inf
    for line in range(0, len(LINES), 4 if reach < 4 else 2 if reach < 6 else 1):
        dy, dx = round(reach * LINES[line].imag), round(reach * LINES[line].real)
        total, count = 0.0, 0
        for v, u in ((y + dy, x + dx), (y - dy, x - dx)):
            if 0 <= v < height and 0 <= u < width:
                total += image[v, u]
                count += 1
        if count:
            least = min(least, (image[y, x] - total / count) / contrast)
    return 1.0 if least == np.inf else least
