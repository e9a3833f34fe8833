"""The mask of pixels to leave out, from an array or an image file."""

import os

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io import Sequence
from dimtrack.io.masks import read_mask
from dimtrack.io.options import shape_text

type MaskSource = str | os.PathLike[str] | np.ndarray


def load_mask(source: MaskSource) -> np.ndarray:
    """A (row, column) array that is non-zero on the pixels to ignore."""
    if not isinstance(source, str | os.PathLike):
        return np.asarray(source)
    mask = read_mask(source)
    if mask.all():
        raise InputError(f"{source}: it would ignore every pixel; paint white on black")
    return mask


def fit_mask(mask: np.ndarray, frames: Sequence) -> np.ndarray:
    """The part of a full-frame mask that covers the region being searched."""
    (_, top, left), (_, rows, columns) = frames.origin, frames.shape
    if mask.shape == frames.full_frame:
        return mask[top : top + rows, left : left + columns]
    if mask.shape != (rows, columns):
        raise InputError(
            f"the ignore mask is {shape_text(mask.shape)} pixels, "
            f"but the frames are {shape_text(frames.full_frame)}"
        )
    return mask
