"""A researcher's own network for plain windows of frames; see docs/own-network.md."""

import torch
from torch import nn


class TemporalContrast(nn.Module):
    """Each frame less its window's mean, through three convolutions over space and time."""

    def __init__(self, channels: int = 8):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv3d(1, channels, (1, 5, 5), padding="same"),
            nn.ReLU(),
            nn.Conv3d(channels, channels, 3, padding="same"),
            nn.ReLU(),
            nn.Conv3d(channels, 1, 1),
        )

    def forward(self, frames):
        """(N, frames, rows, columns) in units of the noise; log odds of that shape out."""
        change = torch.asinh(frames - frames.mean(dim=1, keepdim=True))
        return self.layers(change[:, None])[:, 0] - 3
