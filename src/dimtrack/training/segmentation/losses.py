"""Losses on (N, maps, rows, columns) logits and float masks of 0 and 1."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional


class SoftIoULoss(nn.Module):
    """One less the IoU of probabilities and masks (Rahman and Wang, 2016).

    It is pooled over the batch, as in BasicIRSTD, or with `per_sample` averaged, as in DeepPro.
    """

    def __init__(self, smoothing: float = 1.0, per_sample: bool = False) -> None:
        super().__init__()
        self.smoothing, self.per_sample = smoothing, per_sample

    def forward(self, logits: Tensor, masks: Tensor) -> Tensor:
        probabilities, axes = logits.sigmoid(), (1, 2, 3) if self.per_sample else None
        intersection = (probabilities * masks).sum(axes)
        union = (probabilities + masks).sum(axes) - intersection
        return 1 - ((intersection + self.smoothing) / (union + self.smoothing + 1e-9)).mean()


class BCELoss(nn.Module):
    """Mean binary cross-entropy, with target pixels weighted by `target_weight`."""

    def __init__(self, target_weight: float = 1.0) -> None:
        super().__init__()
        self.target_weight = target_weight

    def forward(self, logits: Tensor, masks: Tensor) -> Tensor:
        weight = logits.new_full((), self.target_weight)
        return functional.binary_cross_entropy_with_logits(logits, masks, pos_weight=weight)


class FocalLoss(nn.Module):
    """The focal loss of Lin et al. (2017), over the number of target pixels in the batch."""

    def __init__(self, alpha: float = 0.75, gamma: float = 2.0) -> None:
        super().__init__()
        self.alpha, self.gamma = alpha, gamma

    def forward(self, logits: Tensor, masks: Tensor) -> Tensor:
        entropy = functional.binary_cross_entropy_with_logits(logits, masks, reduction="none")
        # The error to the power gamma, as an exponential, which has a finite gradient at 0.
        modulation = torch.exp(self.gamma * functional.logsigmoid(logits * (1 - 2 * masks)))
        weights = self.alpha * masks + (1 - self.alpha) * (1 - masks)
        return (weights * modulation * entropy).sum() / masks.sum().clamp_min(1)


class LossSum(nn.Module):
    """The sum of named `terms`, each times its entry in `weights` (by default 1), and logged."""

    def __init__(
        self, terms: Mapping[str, nn.Module], weights: Mapping[str, float] | None = None
    ) -> None:
        super().__init__()
        self.terms, self.weights = nn.ModuleDict(terms), dict(weights or {})

    def forward(self, logits: Tensor, masks: Tensor) -> dict[str, Tensor]:
        values = {name: term(logits, masks) for name, term in self.terms.items()}
        weighted = [self.weights.get(name, 1.0) * value for name, value in values.items()]
        return {"loss": torch.stack(weighted).sum(), **values}
