"""A U-Net on each frame, followed by a direction-coded temporal module."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from dimtrack.nets.layers import Unit, channels_last, in_float32
from dimtrack.nets.segmentation.unet import Decoder, FeatureUNet, check_channels, create_head
from dimtrack.nets.segmentation.windows import TargetFrames, Windowing

DIRECTION_CODE_STEP = 0.25  # between the codes of the four positions in a pooling cell


def pool_with_direction(features: Tensor) -> Tensor:
    """Max-pool 2 × 2 cells, and scale each maximum by a code of its position in the cell.

    Plain pooling hides motion within a cell; the code turns it into a change over time.
    """
    maximum, cells = functional.max_pool2d(features, 2), features.detach()
    is_lower = torch.maximum(cells[..., 1::2, 0::2], cells[..., 1::2, 1::2]) == maximum
    is_right = torch.maximum(cells[..., 0::2, 1::2], cells[..., 1::2, 1::2]) == maximum
    position = 2 * is_lower.to(maximum.dtype) + is_right.to(maximum.dtype)
    return maximum * (1 + DIRECTION_CODE_STEP * position)


class TemporalUNet(nn.Module):
    """In the manner of ResUNet + DTUM (R. Li et al., IEEE TNNLS, 2023).

    A shared U-Net gives features for each frame. A second U-shape pools them with direction codes
    and convolves each frame with its predecessor. Its decoder sees each predicted frame beside the
    window's mean.

    Parameters
    ----------
    channels, temporal_channels
        The widths of the spatial U-Net's levels, and of the temporal module's coarser ones.
    """

    def __init__(
        self,
        channels: Sequence[int] = (8, 16, 32),
        temporal_channels: Sequence[int] = (16, 32, 48),
        window: int = 5,
        target_frames: TargetFrames = "last",
    ) -> None:
        super().__init__()
        self.windowing = Windowing(window, target_frames)
        self.spatial = FeatureUNet(1, channels)
        check_channels(widths := [channels[0], *temporal_channels])
        self.temporal = nn.ModuleList(
            Unit(2 * fine, coarse, 3, square=True) for fine, coarse in pairwise(widths)
        )
        self.fusions = nn.ModuleList(Unit(2 * width, width, 1, square=True) for width in widths)
        self.decoder, self.head = Decoder(widths), create_head(widths[0])
        channels_last(self)

    def forward(self, frames: Tensor) -> Tensor:
        batch_size, window, rows, columns = frames.shape
        # Time is the outer axis, so that a frame's predecessors are a slice of the batch.
        features = self.spatial(frames.transpose(0, 1).reshape(-1, 1, rows, columns))[0]
        levels = [features]
        for unit in self.temporal:
            pooled = pool_with_direction(levels[-1])
            previous = torch.cat([pooled[:batch_size], pooled[: (window - 1) * batch_size]])
            levels.append(unit(torch.cat([pooled, pooled - previous], dim=1)))
        skips = [
            fusion(self._pair_with_mean(level))
            for fusion, level in zip(self.fusions, levels, strict=True)
        ]
        logits = in_float32(self.head, self.decoder(skips)[0])
        return logits.reshape(-1, batch_size, rows, columns).transpose(0, 1)

    def _pair_with_mean(self, features: Tensor) -> Tensor:
        """Return the predicted frames' features, and their difference from the window's mean."""
        by_frame = features.permute(0, 2, 3, 1).unflatten(0, (self.windowing.length, -1))
        predicted = by_frame[self.windowing.target_slice]
        paired = torch.cat([predicted, predicted - by_frame.mean(dim=0)], dim=-1)
        return paired.flatten(0, 1).permute(0, 3, 1, 2)
