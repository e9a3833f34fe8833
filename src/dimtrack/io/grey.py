"""Colour and Bayer mosaics to grey, in the same size, type and range of counts."""

import numpy as np


def to_grey(pixels: np.ndarray, channel: int | None = None) -> np.ndarray:
    """The mean of red, green and blue along the last axis, or one `channel`; alpha is dropped."""
    if channel is not None:
        return pixels[..., channel]
    if pixels.shape[-1] < 3:
        return pixels[..., 0]
    total = np.add(pixels[..., 0], pixels[..., 1], dtype=_roomy(pixels.dtype))
    total += pixels[..., 2]
    return _divide(total, 3, pixels.dtype)


def demosaic(frames: np.ndarray) -> np.ndarray:
    """Grey from (frame, row, column) mosaics.

    Under the kernel [1, 2, 1] ⊗ [1, 2, 1] / 16, each cell of a 2 × 2 pattern has a quarter of the
    weight at every pixel, so the pattern vanishes whatever its layout, and nothing shifts.
    """
    total = np.pad(frames, ((0, 0), (1, 1), (1, 1)), "reflect").astype(_roomy(frames.dtype))
    for _ in range(2):
        total = total[:, 1:] + total[:, :-1]
        total = total[:, :, 1:] + total[:, :, :-1]
    return _divide(total, 16, frames.dtype)


def interpolate_phases(image: np.ndarray, phase_mask: np.ndarray) -> np.ndarray:
    """Return a float mosaic interpolated bilinearly from the phases in the 2 × 2 `phase_mask`.

    With all four phases, it is `demosaic`.
    """
    mask = phase_mask[np.ix_(np.arange(image.shape[0]) % 2, np.arange(image.shape[1]) % 2)]
    total, weight = demosaic(np.stack([np.where(mask, image, 0), mask.astype(image.dtype)]))
    return total if phase_mask.all() else np.where(mask, image, total / weight)


def _roomy(dtype: np.dtype) -> np.dtype:
    if dtype.kind == "f":
        return np.promote_types(dtype, np.float32)
    return np.dtype(f"i{min(2 * dtype.itemsize, 8)}")


def _divide(total: np.ndarray, count: int, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        total /= count
    else:
        total += count // 2
        total //= count
    return total.astype(dtype.newbyteorder("="), copy=False)
