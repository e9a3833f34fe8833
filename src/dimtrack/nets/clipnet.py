"""A small, fully convolutional network from the scene model's views to a map of point targets."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from dimtrack.errors import InputError
from dimtrack.nets.layers import Unit, asinh, in_float32

INPUTS = {"residual": 1, "sides": 2, "scene": 1, "clutter": 1}  # and their channels
BLOCK, BLOCKS = 4, 5  # a local mean spans 20 pixels, in steps of 4
LEAST_SIZE = 0.3  # of a residual, in deviations of the noise, so that frozen pixels stay finite
EMPTY = -4.0  # the log odds that it starts with


class LocalContrast(nn.Module):
    """A view's channels less their local means, over the residual's local size, through asinh."""

    description = (
        "less the local mean and over the residual's local geometric mean, through asinh; "
        "that mean's log; and where the view is known"
    )

    def __init__(self, inputs: Sequence[str]) -> None:
        super().__init__()
        if not inputs or not set(inputs) <= set(INPUTS):
            raise InputError(f"model.inputs must be some of {', '.join(INPUTS)}, not {inputs}")
        self.inputs, self.channels = list(inputs), 1 + sum(INPUTS[name] for name in inputs)

    def forward(self, views: Tensor) -> Tensor:
        known = views[:, -1:]
        means = _local_mean(views)
        share = means[:, -1:].clamp_min(1e-3)
        rest = (views[:, :-1] - means[:, :-1] / share) * known
        residual = rest[:, :1]
        # A target, however bright, hardly moves a geometric mean.
        clutter = _local_mean((residual.abs() + LEAST_SIZE).log() * known) / share
        gain = (-clutter).exp()
        channels = {
            "residual": asinh(residual * gain),
            "sides": asinh(rest[:, 1:3] * gain),
            "scene": asinh(rest[:, 3:] * gain / 4),
            "clutter": clutter * known,
        }
        stacked = torch.cat([known, *(channels[name] for name in self.inputs)], dim=1)
        return stacked.contiguous(memory_format=torch.channels_last)


def _local_mean(images: Tensor) -> Tensor:
    """Nothing lies beyond the border, so divide by the same mean of where something is known."""
    coarse = functional.avg_pool2d(functional.pad(images, (0, BLOCK - 1) * 2), BLOCK)
    coarse = functional.avg_pool2d(functional.pad(coarse, (BLOCKS // 2,) * 4), BLOCKS, 1)
    fine = functional.interpolate(coarse, scale_factor=BLOCK, mode="bilinear")
    return fine[..., : images.shape[2], : images.shape[3]]


class ClipNet(nn.Module):
    """(N, 5, rows, columns) views to (N, 1, rows, columns) log odds.

    It works at half the resolution, with a residual unit for each of the `dilations`. `inputs` are
    what it may see: the residual, the differences from either side, the scene, and the clutter.
    """

    def __init__(
        self,
        channels: int = 32,
        dilations: Sequence[int] = (1, 2, 1, 1, 2),
        inputs: Sequence[str] = tuple(INPUTS),
    ) -> None:
        super().__init__()
        self.normalise = LocalContrast(inputs)
        self.body = nn.Sequential(
            Unit(self.normalise.channels, channels, 5, stride=2, square=True),
            *(Unit(channels, channels, 3, dilation=d, skip=True, square=True) for d in dilations),
        )
        self.head = nn.Conv2d(channels, 4, 1)

    def forward(self, views: Tensor) -> Tensor:
        with torch.autocast(views.device.type, enabled=False):
            inputs = self.normalise(views.float())
        odds = functional.pixel_shuffle(in_float32(self.head, self.body(inputs)), 2)
        return EMPTY + odds[..., : views.shape[2], : views.shape[3]]
