"""Grad-CAM: which samples of a profile raise a network's score."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


def grad_cam(
    network: nn.Module, layer: nn.Module, profiles: np.ndarray, pooled: bool = True
) -> np.ndarray:
    """Heat from 0 to 1 at each sample of (N, T) raw profiles, for one of the network's layers.

    The layer's channels are weighted by the score's mean gradient in each, and summed. That
    mean says little below a dense neck, whose weights differ at every position; without `pooled`,
    each position keeps its own gradient.
    """
    outputs: list[Tensor] = []
    with layer.register_forward_hook(lambda _layer, _inputs, output: outputs.append(output)):
        score = network(torch.tensor(profiles, dtype=torch.float32))[0]
    (gradient,) = torch.autograd.grad(score.sum(), outputs[0])
    weights = gradient.flatten(2)
    if pooled:
        weights = weights.mean(dim=2, keepdim=True)
    heat = (weights * outputs[0].detach().flatten(2)).sum(dim=1, keepdim=True).relu()
    heat = functional.interpolate(heat, profiles.shape[1], mode="linear")[:, 0]
    return (heat / heat.amax(dim=1, keepdim=True).clamp_min(1e-30)).numpy()
