"""The methods that compare a cell with the cells or the ring around it.

Each scale has a kernel that raises a map of the best scores so far.
"""

from collections.abc import Iterable

import numpy as np

from dimtrack.baselines import checks
from dimtrack.baselines.cells import (
    box_means,
    brightest_means,
    cell_means,
    larger,
    raise_row,
    replicate_ends,
    ring_max,
    smaller,
)
from dimtrack.jit import kernel

Scales = Iterable[int] | int

DARKEST = 1e-12  # stands in for a black surround, which would divide by zero
WSLCM_NOISE_FLOOR = 5.0  # grey levels


def lcm(image: np.ndarray, scales: Scales = (3, 5, 7, 9)) -> np.ndarray:
    """Local contrast measure: a cell's largest pixel, squared, over the brightest outer mean."""
    best = np.zeros(image.shape)
    for size in checks.odd_scales(scales, image):
        _raise_to_lcm(best, image, cell_means(image, size, margin=size), size)
    return best


def mpcm(image: np.ndarray, scales: Scales = (3, 5)) -> np.ndarray:
    """Multiscale patch-based contrast: the weakest product of differences to opposite cells."""
    best = np.full(image.shape, -np.inf)
    for size in checks.odd_scales(scales, image):
        _raise_to_mpcm(best, cell_means(image, size, margin=size), size)
    return best


def admd(image: np.ndarray, scales: Scales = (3, 5)) -> np.ndarray:
    """Absolute directional mean difference: the squared excess over the brightest outer cell."""
    best = np.zeros(image.shape)
    for size in _scales_with_a_neighbour(scales, image, least=1):
        _raise_to_excess(best, cell_means(image, size, margin=size), size)
    return np.square(best, out=best)


def aagd(image: np.ndarray, scales: Scales = (3, 5), outer: int = 19) -> np.ndarray:
    """Average absolute grey difference: a cell's mean less its ring's, out to `outer`, squared."""
    sizes = checks.odd_scales(scales, image)
    outer = checks.odd("outer", outer, least=sizes[-1] + 2)
    checks.require_length(image, outer // 2)
    best, wide = np.zeros(image.shape), cell_means(image, outer)
    for size in sizes:
        difference = cell_means(image, size)
        difference -= wide
        difference *= outer**2 / (outer**2 - size**2)
        np.maximum(best, np.square(difference, out=difference), out=best)
        del difference  # so that the next scale reuses its memory
    return best


def tllcm(image: np.ndarray, scales: Scales = (3, 5)) -> np.ndarray:
    """Tri-layer local contrast: the smoothed pixel against the outer cells' brightest pixels."""
    best, core = np.zeros(image.shape), _smooth(image)
    for size in _scales_with_a_neighbour(scales, image, least=3):
        _raise_to_tllcm(best, core, brightest_means(image, size), size)
    return best


def wslcm(image: np.ndarray, scales: Scales = (3, 5)) -> np.ndarray:
    """Weighted strengthened local contrast: TLLCM, weighted by how uneven the centre cell is."""
    best, core = np.zeros(image.shape), _smooth(image)
    for size in _scales_with_a_neighbour(scales, image, least=3):
        if size > 3:  # the nine brightest of 3 × 3 are the whole cell, which leaves no weight
            means = cell_means(image, size, margin=size)
            _raise_to_wslcm(best, core, brightest_means(image, size), means, size)
    return best


def _scales_with_a_neighbour(scales: Scales, image: np.ndarray, least: int) -> list[int]:
    # These methods ignore cells outside the image, so every pixel needs one that is inside.
    sizes = checks.odd_scales(scales, image, least)
    checks.require_length(image, 2 * sizes[-1])
    return sizes


def _smooth(image: np.ndarray) -> np.ndarray:
    """The 3 × 3 binomial filter, which is two 2 × 2 means in a row."""
    return box_means(box_means(image, 2, 1), 2, 0)


@kernel
def _squared_over(centre: float, surround: float) -> float:
    return centre * centre / larger(surround, DARKEST)


@kernel
def _raise_to_lcm(best: np.ndarray, image: np.ndarray, means: np.ndarray, size: int) -> None:
    (height, width), reach = best.shape, size // 2
    extended, largest, surround = np.empty(width + 2 * reach), np.empty(width), np.empty(width)
    for y in range(height):
        extended.fill(0.0)
        for i in range(max(y - reach, 0), min(y + reach + 1, height)):
            raise_row(extended[reach : reach + width], image[i])
        replicate_ends(extended, reach)
        largest.fill(0.0)
        for j in range(size):
            raise_row(largest, extended[j:])
        ring_max(means, size, y, surround)
        for x in range(width):
            best[y, x] = larger(best[y, x], _squared_over(largest[x], surround[x]))


@kernel
def _raise_to_mpcm(best: np.ndarray, means: np.ndarray, size: int) -> None:
    weakest = np.empty(best.shape[1])
    for y in range(len(best)):
        centre = means[y + size][size:]
        weakest.fill(np.inf)
        for cell in range(4):
            i, j = cell // 3 * size, cell % 3 * size
            one, opposite = means[y + i][j:], means[y + 2 * size - i][2 * size - j :]
            for x in range(weakest.size):
                weakest[x] = smaller(weakest[x], (centre[x] - one[x]) * (centre[x] - opposite[x]))
        raise_row(best[y], weakest)


@kernel
def _raise_to_excess(best: np.ndarray, means: np.ndarray, size: int) -> None:
    for y in range(len(means)):  # ADMD skips the cells that are centred outside the image
        if y < size or y >= len(means) - size:
            means[y].fill(-np.inf)
        for x in range(size):
            means[y, x] = means[y, -1 - x] = -np.inf
    surround = np.empty(best.shape[1])
    for y in range(len(best)):
        ring_max(means, size, y, surround)
        centre = means[y + size][size:]
        for x in range(surround.size):
            best[y, x] = larger(best[y, x], centre[x] - surround[x])


@kernel
def _tri_layer(core: np.ndarray, brightest: np.ndarray, size: int, y: int, row: np.ndarray) -> None:
    ring_max(brightest, size, y, row)
    for x in range(row.size):
        row[x] = _squared_over(core[y, x], row[x]) - core[y, x]


@kernel
def _raise_to_tllcm(best: np.ndarray, core: np.ndarray, brightest: np.ndarray, size: int) -> None:
    contrast = np.empty(best.shape[1])
    for y in range(len(best)):
        _tri_layer(core, brightest, size, y, contrast)
        raise_row(best[y], contrast)


@kernel
def _raise_to_wslcm(
    best: np.ndarray, core: np.ndarray, brightest: np.ndarray, means: np.ndarray, size: int
) -> None:
    contrast = np.empty(best.shape[1])
    for y in range(len(best)):
        _tri_layer(core, brightest, size, y, contrast)
        for x in range(contrast.size):
            if contrast[x] <= 0:
                continue
            largest, total, squares = -np.inf, 0.0, 0.0
            for cell in (0, 1, 2, 3, 5, 6, 7, 8):
                at = (y + cell // 3 * size, x + cell % 3 * size)
                uneven = brightest[at] - means[at]
                largest, total, squares = max(largest, uneven), total + uneven, squares + uneven**2
            spread = np.sqrt(max((squares - total**2 / 8) / 7, WSLCM_NOISE_FLOOR**2))
            centre = brightest[y + size, x + size] - means[y + size, x + size]
            best[y, x] = larger(
                best[y, x], contrast[x] * centre * max(centre - largest, 0.0) / spread
            )
