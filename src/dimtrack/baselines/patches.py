"""From an image to a matrix of patches, and back."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dimtrack.errors import InputError

MAX_ENTRIES = 50_000_000  # 400 MB, and a solver holds about eight such matrices


def grid_corners(last: tuple[int, int], patch: int, stride: int, fewest: int) -> np.ndarray:
    """Top-left (row, column) of the patches every `stride` pixels, up to and including `last`."""
    rows, columns = (np.arange(0, end + 1, stride) for end in last)
    count = rows.size * columns.size
    described = f"{count} patches of {patch} × {patch} at a stride of {stride}"
    if count < fewest:
        raise InputError(f"the image is too small: it holds {described}, fewer than {fewest}")
    if count * patch**2 > MAX_ENTRIES:
        raise InputError(
            f"the image is too large: its {described} exceed {MAX_ENTRIES:,} values; "
            "crop it or raise stride"
        )
    return np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1).reshape(-1, 2)


def cut(image: np.ndarray, corners: np.ndarray, patch: int) -> np.ndarray:
    """One flattened patch per row."""
    windows = sliding_window_view(image, (patch, patch))
    return windows[corners[:, 0], corners[:, 1]].reshape(len(corners), -1)


def mean_image(
    patches: np.ndarray, corners: np.ndarray, patch: int, shape: tuple[int, ...]
) -> np.ndarray:
    """Each pixel's mean over the patches that cover it; 0 where none does."""
    sums, counts = np.zeros(shape), np.zeros(shape)
    for values, (y, x) in zip(patches.reshape(-1, patch, patch), corners, strict=True):
        sums[y : y + patch, x : x + patch] += values
        counts[y : y + patch, x : x + patch] += 1
    return sums / np.maximum(counts, 1)


def median_image(
    patches: np.ndarray, corners: np.ndarray, patch: int, shape: tuple[int, ...]
) -> np.ndarray:
    """Each pixel's median over the patches that cover it; 0 where none does."""
    counts = np.zeros(shape, np.intp)
    for y, x in corners:
        counts[y : y + patch, x : x + patch] += 1
    layers = np.full((*shape, counts.max()), np.inf)
    slots = np.arange(counts.size).reshape(shape) * layers.shape[-1]
    for values, (y, x) in zip(patches.reshape(-1, patch, patch), corners, strict=True):
        free = slots[y : y + patch, x : x + patch]
        layers.reshape(-1)[free] = values
        free += 1
    layers.sort(axis=-1)
    middle = np.stack([(counts - 1) // 2, counts // 2], axis=-1)
    return np.where(counts > 0, np.take_along_axis(layers, middle, axis=-1).mean(axis=-1), 0)
