"""A trained segmentation network: frames in, a logit for every pixel out."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from dimtrack.errors import InputError
from dimtrack.io.sequence import Sequence
from dimtrack.nets.layers import fold_batch_norms
from dimtrack.nets.segmentation.adapter import Adapter
from dimtrack.nets.segmentation.windows import UNUSED, read_windows
from dimtrack.nets.trained import Trained

# Input pixels in one call. A CPU is fastest while the activations stay in its cache.
BATCH_PIXELS = {"cpu": 2**17, "cuda": 2**22}


class SegmentationModel(Trained):
    """Takes windows of frames in raw counts. A logit above 0 marks a target.

    Attributes
    ----------
    adapter
        How the network is called: its `window`, `target_frames`, normalisation and layout.
    """

    def __init__(self, name: str, network: nn.Module, card: dict[str, Any]) -> None:
        super().__init__(name, network, card)
        self.adapter = Adapter(**card["preprocessing"]["adapter"])

    def predict_frames(
        self, frames: Sequence | np.ndarray, frame_indices: ArrayLike | None = None
    ) -> Iterator[NDArray[np.float32]]:
        """Yield a (row, column) map of logits for each frame, in order and in constant memory.

        Parameters
        ----------
        frames
            A sequence from `open_sequence`, or a (frame, row, column) array.
        frame_indices
            The frames to predict, by default all. The others still serve as context.
        """
        if len(frames.shape) != 3:
            raise InputError(f"frames must have the shape (frame, row, column), got {frames.shape}")
        all_indices = np.arange(len(frames))
        indices = np.unique(all_indices if frame_indices is None else np.asarray(frame_indices))
        if not np.isin(indices, all_indices).all():
            raise InputError(f"frame_indices must be integers in [0, {len(frames) - 1}]")
        inputs, outputs = self.adapter.windowing.cover_frames(indices, len(frames))
        batch_size = self._get_batch_size(*frames.shape[1:])
        for number, windows in enumerate(read_windows(frames.__getitem__, inputs, batch_size)):
            is_used = outputs[number * batch_size :][:batch_size] != UNUSED
            yield from self.predict_windows(windows)[is_used]

    def predict_windows(self, windows: ArrayLike) -> NDArray[np.float32]:
        """Return (N, 1 or window, rows, columns) logits for (N, window, rows, columns) counts."""
        windows = np.asarray(windows)
        if windows.ndim != 4 or windows.shape[1] != self.adapter.window:
            raise InputError(
                f"{self.name} takes (N, {self.adapter.window}, rows, columns), got {windows.shape}"
            )
        shape = (len(windows), self.adapter.windowing.map_count, *windows.shape[2:])
        logits, batch_size = np.empty(shape, np.float32), self._get_batch_size(*shape[2:])
        for first in range(0, len(windows), batch_size):
            rows = slice(first, first + batch_size)
            batch = torch.tensor(windows[rows].astype(np.float32, copy=False), device=self.device)
            with torch.inference_mode():
                logits[rows] = self.adapter.predict_logits(self._engine, batch).cpu().numpy()
        return logits

    def count_flops(self, rows: int, columns: int) -> float:
        """Return the FLOPs for each predicted frame of this size; a multiply-add counts as two."""
        frames = torch.zeros(1, self.adapter.window, rows, columns)
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            self.adapter.predict_logits(self.network, frames)
        return counter.get_total_flops() / self.adapter.windowing.map_count

    @cached_property
    def _engine(self) -> nn.Module:
        """The weights keep their memory format, on which a network's `view` calls may rely."""
        return fold_batch_norms(self.network).to(self.device)

    def _get_batch_size(self, rows: int, columns: int) -> int:
        return max(BATCH_PIXELS[self.device] // (self.adapter.window * rows * columns), 1)
