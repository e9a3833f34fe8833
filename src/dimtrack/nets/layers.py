"""Pieces that the networks share.

Profiles travel as images one row high, (N, channels, 1, T), in channels-last order: torch's
two-dimensional convolutions are faster than its one-dimensional ones on CPUs and GPUs alike.
"""

from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from dimtrack.errors import InputError


class Boxes(NamedTuple):
    """A network's answer, each (N,): a logit, and the transient's box in samples."""

    score: Tensor
    center: Tensor
    size: Tensor


class Standardise(nn.Module):
    """Each profile to zero mean and unit deviation; a constant profile becomes zeros."""

    description = "each profile minus its mean, over its standard deviation"
    channels = 1

    def forward(self, profiles: Tensor) -> Tensor:
        # Taking off one sample first keeps small changes on a large offset exact in float32.
        profiles = profiles - profiles[:, :1]
        centred = profiles - profiles.mean(dim=1, keepdim=True)
        deviation = centred.square().mean(dim=1, keepdim=True).sqrt()
        return (centred / deviation.clamp_min(1e-18))[:, None, None, :]


class Robust(Standardise):
    """The standardised profile, and its steps and its local excess in units of its noise.

    The last two are compressed, so that a spike or a drift a hundred times the noise neither
    hides a faint transient nor swamps the network.
    """

    description = (
        "three channels: the standardised profile; and asinh of its differences and of its "
        "excess over a running mean, both over the mean absolute difference"
    )
    channels = 3
    block, blocks = 8, 15  # the running mean spans 120 samples, in steps of 8

    def forward(self, profiles: Tensor) -> Tensor:
        standard = super().forward(profiles)[:, 0]
        steps = functional.pad(standard[..., 1:] - standard[..., :-1], (1, 0))
        noise = steps.abs().mean(dim=2, keepdim=True).clamp_min(1e-6)
        coarse = functional.avg_pool1d(standard, self.block, ceil_mode=True)
        coarse = functional.avg_pool1d(
            coarse, self.blocks, 1, self.blocks // 2, count_include_pad=False
        )
        level = functional.interpolate(coarse, scale_factor=self.block, mode="linear")
        excess = standard - level[..., : standard.shape[2]]
        stacked = torch.stack([standard, asinh(steps / noise), asinh(excess / noise)], dim=3)
        return stacked.permute(0, 3, 1, 2)


def asinh(values: Tensor) -> Tensor:
    """Several times faster than ``torch.asinh``, which is not vectorised on CPUs."""
    return values.sign() * (values.abs() + (values.square() + 1).sqrt()).log()


NORMALISERS = {"standard": Standardise, "robust": Robust}


class Unit(nn.Module):
    """Convolution, normalisation and activation, with an optional skip around all three.

    `kind` is "cbr" (BatchNorm, ReLU), "cbl" (BatchNorm, LeakyReLU) or "conv" (ReLU alone). The
    kernel is one row high, unless it is `square`.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        *,
        stride: int = 1,
        dilation: int = 1,
        skip: bool = False,
        kind: str = "cbr",
        square: bool = False,
    ) -> None:
        super().__init__()
        if kind not in ("cbr", "cbl", "conv"):
            raise InputError(f"unit must be cbr, cbl or conv, got {kind!r}")
        if kernel % 2 == 0:
            raise InputError(f"kernel must be odd, got {kernel}")
        self.skip = skip
        reach = dilation * (kernel // 2)
        self.conv = nn.Conv2d(
            inputs,
            outputs,
            (kernel if square else 1, kernel),
            stride=(stride if square else 1, stride),
            padding=(reach if square else 0, reach),
            dilation=(dilation if square else 1, dilation),
            bias=kind == "conv",
        )
        self.norm = nn.Identity() if kind == "conv" else nn.BatchNorm2d(outputs)
        self.activation = nn.LeakyReLU(inplace=True) if kind == "cbl" else nn.ReLU(inplace=True)

    def forward(self, features: Tensor) -> Tensor:
        result = self.activation(self.norm(self.conv(features)))
        if not self.skip:
            return result
        return features + result if torch.is_grad_enabled() else result.add_(features)


def fold_batch_norms(network: nn.Module) -> nn.Module:
    """Return a copy for inference, with each unit's BatchNorm merged into its convolution."""
    copy = deepcopy(network).eval()
    for unit in copy.modules():
        if isinstance(unit, Unit) and isinstance(unit.norm, nn.BatchNorm2d):
            unit.conv, unit.norm = fuse_conv_bn_eval(unit.conv, unit.norm), nn.Identity()
    return copy


def channels_last(network: nn.Module) -> nn.Module:
    """Put the weights of every two-dimensional convolution in channels-last order."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.to(memory_format=torch.channels_last)
    return network


def in_float32(head: nn.Module, features: Tensor) -> Tensor:
    """Apply `head` outside mixed precision: bfloat16 cannot tell sample 300 from 301."""
    with torch.autocast(features.device.type, enabled=False):
        return head(features.to(next(head.parameters()).dtype))
