"""A residual U-Net for single frames."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from dimtrack.errors import InputError
from dimtrack.nets.layers import Unit, channels_last, in_float32
from dimtrack.nets.segmentation.windows import TargetFrames, Windowing

PRIOR_LOGIT = -4.0  # nearly every pixel is background


def create_block(input_count: int, output_count: int, stride: int = 1) -> nn.Module:
    """Return a 3 × 3 convolution followed by a residual one."""
    return nn.Sequential(
        Unit(input_count, output_count, 3, stride=stride, square=True),
        Unit(output_count, output_count, 3, skip=True, square=True),
    )


def create_head(input_count: int, map_count: int = 1) -> nn.Module:
    """Return a 1 × 1 convolution to logits that start near `PRIOR_LOGIT`."""
    head = nn.Conv2d(input_count, map_count, 1)
    assert head.bias is not None
    nn.init.constant_(head.bias, PRIOR_LOGIT)
    return head


def check_channels(channels: Sequence[int]) -> None:
    if len(channels) < 2 or min(channels) < 1:
        raise InputError(f"channels must be two or more positive integers, got {list(channels)}")


class Decoder(nn.Module):
    """Merges features of `channels`, each at half the resolution of the one before."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.projections = nn.ModuleList(
            nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(channels)
        )
        self.merges = nn.ModuleList(Unit(2 * fine, fine, 3, square=True) for fine in channels[:-1])

    def forward(self, skips: list[Tensor]) -> list[Tensor]:
        """Return the merged features of each level, finest first."""
        levels = [skips[-1]]
        for index in reversed(range(len(self.merges))):
            coarse = functional.interpolate(self.projections[index](levels[0]), scale_factor=2.0)
            levels.insert(0, self.merges[index](torch.cat([skips[index], coarse], dim=1)))
        return levels


class FeatureUNet(nn.Module):
    """Maps (N, `input_count`, rows, columns) to `Decoder`'s levels."""

    def __init__(self, input_count: int, channels: Sequence[int]) -> None:
        super().__init__()
        check_channels(channels)
        self.encoder = nn.ModuleList(
            create_block(inputs, outputs, 2 if index else 1)
            for index, (inputs, outputs) in enumerate(pairwise([input_count, *channels]))
        )
        self.decoder = Decoder(channels)

    def forward(self, images: Tensor) -> list[Tensor]:
        skips = [images]
        for block in self.encoder:
            skips.append(block(skips[-1]))
        return self.decoder(skips[1:])


class UNet(nn.Module):
    """A U-Net with residual blocks, after Ronneberger et al. (2015) and Zhang et al. (2018).

    Parameters
    ----------
    channels
        The width of each level, finest first.
    window, target_frames
        A window of several frames enters as channels.
    deep_supervision
        Whether to return a list, with a map from each coarser level after the main one.
    """

    def __init__(
        self,
        channels: Sequence[int] = (16, 32, 48, 64),
        window: int = 1,
        target_frames: TargetFrames = "last",
        deep_supervision: bool = False,
    ) -> None:
        super().__init__()
        map_count = Windowing(window, target_frames).map_count
        self.features = FeatureUNet(window, channels)
        supervised = channels[:-1] if deep_supervision else channels[:1]
        self.heads = nn.ModuleList(create_head(width, map_count) for width in supervised)
        channels_last(self)

    def forward(self, frames: Tensor) -> Tensor | list[Tensor]:
        levels = self.features(frames)
        maps = [in_float32(head, level) for head, level in zip(self.heads, levels, strict=False)]
        return maps if len(maps) > 1 else maps[0]
