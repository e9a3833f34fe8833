"""A network on every pixel's temporal profile."""

import torch
from torch import Tensor, nn

from dimtrack.errors import InputError
from dimtrack.nets.layers import Unit, channels_last, in_float32
from dimtrack.nets.segmentation.unet import create_head


class TemporalProbe(nn.Module):
    """Correlates each profile with learnt (window, window) matrices, one for each head."""

    def __init__(self, window: int, head_count: int) -> None:
        super().__init__()
        self.matrices = nn.Parameter(torch.randn(head_count, window, window) / window)

    def forward(self, features: Tensor) -> Tensor:
        """`features` are (N, channel, pixel, frame); each head takes a group of channels."""
        matrices = self.matrices.repeat_interleave(features.shape[1] // len(self.matrices), dim=0)
        return (features @ matrices).contiguous(memory_format=torch.channels_last)


class ProfileNet(nn.Module):
    """In the manner of DeepPro (R. Li et al., arXiv:2506.12766), which descends from paper 1.

    A spatial stem sees each frame and its difference from the window's mean. All later layers work
    along time alone: dilated residual convolutions, and a probe that spans the whole window.

    Parameters
    ----------
    spatial_kernel
        The stem's kernel side. With 1, no pixel sees another, as in DeepPro and paper 1; larger
        ones add spatial context, as in DeepPro-Plus.
    """

    def __init__(
        self,
        window: int = 16,
        channels: int = 16,
        head_count: int = 4,
        spatial_kernel: int = 5,
        dilations: tuple[int, ...] = (1, 2),
    ) -> None:
        super().__init__()
        if head_count < 1 or channels % head_count:
            raise InputError(f"head_count={head_count} must divide channels={channels}")
        self.stem = nn.Sequential(
            Unit(2, channels, spatial_kernel, square=True),
            Unit(channels, channels, min(spatial_kernel, 3), dilation=2, skip=True, square=True),
        )
        self.blocks = nn.Sequential(
            *(Unit(channels, channels, 3, dilation=dilation, skip=True) for dilation in dilations)
        )
        self.probe = TemporalProbe(window, head_count)
        self.fusion, self.head = Unit(2 * channels, channels, 1), create_head(channels)
        channels_last(self)

    def forward(self, frames: Tensor) -> Tensor:
        batch_size, window, rows, columns = frames.shape
        # Before the first convolution, since bfloat16 would round a faint target away.
        pair = torch.stack([frames, frames - frames.mean(dim=1, keepdim=True)], dim=-1)
        features = self.stem(pair.flatten(0, 1).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        profiles = features.reshape(batch_size, window, rows * columns, -1).permute(0, 3, 2, 1)
        profiles = self.blocks(profiles.contiguous(memory_format=torch.channels_last))
        profiles = self.fusion(torch.cat([profiles, self.probe(profiles)], dim=1))
        logits = in_float32(self.head, profiles)[:, 0]
        return logits.transpose(1, 2).reshape(batch_size, window, rows, columns)
