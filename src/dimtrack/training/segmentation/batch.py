"""What a segmentation DataModule's loaders give: ``(frames, masks)``, and perhaps `BatchLabels`."""

from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from dimtrack.errors import InputError

IGNORED = -1  # in a mask: neither the loss nor the scores count this pixel


class BatchLabels:
    """Where whole frames come from, with their labels as the data set gives them.

    `frame_indices` is (N, maps), and negative for a map that is not scored.
    """

    def __init__(
        self, clip_name: str, frame_indices: np.ndarray, truth: pd.DataFrame, point_radius: float
    ) -> None:
        self.clip_name, self.frame_indices = clip_name, frame_indices
        self.truth, self.point_radius = truth, point_radius


def unpack_batch(batch: Any) -> tuple[Tensor, Tensor]:
    """Return (N, window, rows, columns) float32 frames and (N, maps, rows, columns) masks."""
    is_pair = isinstance(batch, list | tuple) and len(batch) >= 2
    if not (is_pair and all(isinstance(part, Tensor) for part in batch[:2])):
        raise InputError(
            f"a batch must be a tuple of tensors (frames, masks), got {type(batch).__name__}"
        )
    frames, masks = (part[:, None] if part.ndim == 3 else part for part in batch[:2])
    expected = [(*frames.shape[:1], count, *frames.shape[2:]) for count in (1, *frames.shape[1:2])]
    if frames.ndim != 4 or masks.shape not in expected:
        raise InputError(
            "a batch must have frames of (N, window, rows, columns) and masks of "
            f"(N, window or 1, rows, columns), got {tuple(frames.shape)} and {tuple(masks.shape)}"
        )
    return frames.float(), masks
