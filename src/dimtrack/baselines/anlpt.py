"""ANLPT: tensor robust PCA on groups of three nearby patches of similar entropy."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from dimtrack.baselines import checks, patches
from dimtrack.baselines.shrinkage import shrink, singular_pairs, soft_array
from dimtrack.errors import InputError
from dimtrack.jit import kernel

Corner = tuple[int, int]

DIRECTIONS = 28
ITERATIONS = 20
THIRD_TURN = np.exp(-2j * np.pi * np.arange(3) / 3)  # the DFT's first frequency, for three slices


def anlpt(image: np.ndarray, patch: int = 50, stride: int = 50, radius: int = 10) -> np.ndarray:
    """Self-adaptive non-local patch-tensor model: the sparse part, in grey levels.

    Each patch finds its two partners on circles of `radius` pixels.
    """
    patch, stride = checks.whole("patch", patch, least=2), checks.whole("stride", stride)
    radius = checks.whole("radius", radius)
    if stride > patch:
        raise InputError(f"stride must not exceed patch ({patch}), got {stride}")
    checks.require_sides(image, patch)
    if image.min() == image.max():
        return np.zeros_like(image)
    corners = _groups(image, patch, stride, radius)
    sparse = [_sparse_part(patches.cut(image, group, patch), patch) for group in corners]
    scores = patches.median_image(np.array(sparse), corners.reshape(-1, 2), patch, image.shape)
    return np.pad(np.maximum(scores[1:-1, 1:-1], 0), 1)


def _starts(length: int, patch: int, stride: int) -> list[int]:
    starts, last = [0], length - patch
    while starts[-1] < last:
        starts.append(starts[-1] + stride if last - starts[-1] > patch else last)
    return starts


def _groups(image: np.ndarray, patch: int, stride: int, radius: int) -> np.ndarray:
    """The corners of each base patch and its two partners, as (groups, 3, 2)."""
    height, width = image.shape
    angles = 2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS
    offsets = [(round(radius * math.sin(a)), round(radius * math.cos(a))) for a in angles]

    @cache
    def entropy(y: int, x: int) -> float:
        return _entropy(image[y : y + patch, x : x + patch].flatten())

    def candidates(corner: Corner) -> list[tuple[float, Corner]]:
        shifted = [(corner[0] + dy, corner[1] + dx) for dy, dx in offsets]
        inside = [
            (y, x) for y, x in shifted if 0 <= y <= height - patch and 0 <= x <= width - patch
        ]
        return [(abs(entropy(*other) - entropy(*corner)), other) for other in inside]

    rows, columns = _starts(height, patch, stride), _starts(width, patch, stride)
    return np.array([_group((y, x), candidates, radius) for y in rows for x in columns])


def _group(
    first: Corner, candidates: Callable[[Corner], list[tuple[float, Corner]]], radius: int
) -> list[Corner]:
    def closest(choices: list[tuple[float, Corner]]) -> Corner:
        if not choices:
            raise InputError(f"the image is too small for three patches {radius} pixels apart")
        return min(choices, key=lambda choice: choice[0])[1]

    second = closest(candidates(first))
    apart = [
        choice
        for origin, other in ((first, second), (second, first))
        for choice in candidates(origin)
        if math.dist(choice[1], other) >= radius
    ]
    return [first, second, closest(apart)]


def _sparse_part(data: np.ndarray, patch: int) -> np.ndarray:
    """The solver, for three flattened patches."""
    low, sparse, multiplier = (np.zeros_like(data) for _ in range(3))
    mu = 1e-4
    for _ in range(ITERATIONS):
        low_before, sparse_before = low, sparse
        shifted = data - multiplier / mu
        low = _low_rank(shifted - sparse, patch, 1 / mu)
        entropy = sum(map(_entropy, data - low - multiplier)) / 3
        weight = 5 * (1 / (1 + math.exp(-entropy / 2.5)) - 0.4) / math.sqrt(3 * patch)
        sparse = soft_array(shifted - low, weight / mu)
        residual = low + sparse - data
        if all(
            np.abs(x).max() < 1e-8 for x in (residual, low - low_before, sparse - sparse_before)
        ):
            break
        multiplier += mu * residual
        mu *= 1.1
    return sparse


def _low_rank(slices: np.ndarray, patch: int, threshold: float) -> np.ndarray:
    """Shrink the singular values of the slices' DFT, whose third slice mirrors its second."""
    steady = slices.sum(axis=0).reshape(patch, patch)
    low = shrink(steady, singular_pairs(steady, 2 * threshold), threshold).reshape(1, -1)
    varying = (THIRD_TURN.real @ slices + 1j * (THIRD_TURN.imag @ slices)).reshape(patch, patch)
    pairs = singular_pairs(varying, threshold)
    if pairs[0].size:
        low = low + 2 * np.outer(THIRD_TURN.conj(), shrink(varying, pairs, threshold)).real
    return low / 3


@kernel
def _entropy(values: np.ndarray) -> float:
    """The entropy in bits of the values, rounded and clipped to 0–255."""
    counts = np.zeros(256)
    for value in values:
        counts[int(min(max(value + 0.5, 0.0), 255.0))] += 1
    bits = 0.0
    for count in counts:
        if count:
            bits -= count / values.size * np.log2(count / values.size)
    return bits
