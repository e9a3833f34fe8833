"""Random changes to a batch of training crops."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

Fraction = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Augmentation:
    """Each crop is changed independently, and all its frames alike.

    Parameters
    ----------
    flip, transpose, invert
        The fractions of crops that are mirrored along each axis, that are transposed (square ones
        only), and whose contrast is inverted.
    contrast
        The standard deviation of the logarithm of a factor on each crop's contrast.
    brightness, noise
        The standard deviations of an offset for each crop and of white noise, in counts.
    """

    flip: Fraction = 0.5
    transpose: Fraction = 0.5
    invert: Fraction = 0.0
    contrast: NonNegativeFloat = 0.0
    brightness: NonNegativeFloat = 0.0
    noise: NonNegativeFloat = 0.0

    def __call__(self, frames: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Change (N, window, rows, columns) `frames` and their `masks` in place; return both."""
        for axis in (2, 3):
            selected = torch.rand(len(frames)) < self.flip
            for images in (frames, masks):
                images[selected] = images[selected].flip(axis)
        if frames.shape[2] == frames.shape[3]:
            selected = torch.rand(len(frames)) < self.transpose
            for images in (frames, masks):
                images[selected] = images[selected].mT
        shape = (len(frames), 1, 1, 1)
        if self.invert or self.contrast or self.brightness:
            mean = frames.nanmean(dim=(1, 2, 3), keepdim=True)
            sign = torch.where(torch.rand(shape) < self.invert, -1, 1)
            gain = sign * (self.contrast * torch.randn(shape)).exp()
            frames.sub_(mean).mul_(gain).add_(mean + self.brightness * torch.randn(shape))
        if self.noise:
            frames.add_(torch.randn_like(frames), alpha=self.noise)
        return frames, masks
