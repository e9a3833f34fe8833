"""A small fully convolutional network that votes for a position instead of regressing one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dimtrack.errors import InputError
from dimtrack.nets.layers import NORMALISERS, Boxes, Unit, in_float32

STRIDE = 4
TYPICAL_SIZE = 40.0


class Votes(NamedTuple):
    """The best box of each profile (N,), and the proposal of every position (N, positions)."""

    score: Tensor
    center: Tensor
    size: Tensor
    proposals: Boxes


class Compact(nn.Module):
    """A strided stem and dilated residual units; every fourth sample proposes a box.

    A proposal's logit is the log odds of "the transient is here" against "there is none", so
    the profile's score is their log-sum-exp. Profiles may have any length.

    Parameters
    ----------
    channels
        The width of every layer.
    dilations
        One residual unit for each.
    kernel, stem_kernel
        Samples per convolution, in the units and in the stem.
    normalise
        The first layer: "standard", or "robust" for noise that is far from white.
    """

    def __init__(
        self,
        channels: int = 16,
        dilations: Sequence[int] = (1, 2, 4, 6),
        kernel: int = 3,
        stem_kernel: int = 17,
        normalise: str = "standard",
    ) -> None:
        super().__init__()
        if normalise not in NORMALISERS:
            raise InputError(f"normalise must be one of {list(NORMALISERS)}, got {normalise!r}")
        self.normalise = NORMALISERS[normalise]()
        self.units = nn.Sequential(
            Unit(self.normalise.channels, channels, stem_kernel, stride=STRIDE),
            *(Unit(channels, channels, kernel, dilation=d, skip=True) for d in dilations),
        )
        self.head = nn.Linear(channels, 3)
        with torch.no_grad():  # start from even odds for the whole profile, and typical boxes
            self.head.weight.mul_(0.1)
            self.head.bias.copy_(torch.tensor([-math.log(128), 0, 0]))

    def propose(self, profiles: Tensor) -> Boxes:
        """Every position's logit and box, each (N, positions)."""
        features = self.units(self.normalise(profiles)).permute(0, 2, 3, 1).squeeze(1)
        logit, offset, log_size = in_float32(self.head, features).permute(2, 0, 1).contiguous()
        place = torch.arange(logit.shape[1], device=logit.device)
        return Boxes(logit, (place + offset) * STRIDE, TYPICAL_SIZE * log_size.clamp(-5, 5).exp())

    def forward(self, profiles: Tensor) -> Votes:
        proposals = self.propose(profiles)
        best = proposals.score.argmax(dim=1, keepdim=True)
        center, size = (part.gather(1, best)[:, 0] for part in proposals[1:])
        return Votes(proposals.score.logsumexp(dim=1), center, size, proposals)
