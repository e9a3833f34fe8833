"""Losses on maps of log odds. Each takes the maps, their `verdicts` and the `ClipTargets`."""

import math

from torch import Tensor, nn
from torch.nn import functional

from dimtrack.training.clips.data import ClipTargets
from dimtrack.training.clips.examples import EMPTY, TARGET, UNKNOWN
from dimtrack.training.segmentation import losses as segmentation_losses


class VerdictLoss(nn.Module):
    """Cross-entropy of each verdict, plus terms that mark targets' pixels and keep the rest empty.

    The last is focal, since nearly all pixels are easy.
    """

    def __init__(self, target_weight: float = 0.3, empty_weight: float = 0.02) -> None:
        super().__init__()
        self.target_weight, self.empty_weight = target_weight, empty_weight

    def forward(self, maps: Tensor, verdicts: Tensor, targets: ClipTargets) -> dict[str, Tensor]:
        odds = verdicts + targets.prior
        verdict = functional.binary_cross_entropy_with_logits(odds, targets.present.float())
        count = len(maps) * maps.shape[1]
        target = (functional.softplus(-maps) * (targets.masks == TARGET)).sum() / count
        empty = (
            functional.softplus(maps) * maps.sigmoid() * (targets.masks == EMPTY)
        ).sum() / count
        loss = verdict + self.target_weight * target + self.empty_weight * empty
        return {"loss": loss, "verdict": verdict, "target": target, "empty": empty}


class SoftIoULoss(nn.Module):
    """The segmentation task's soft IoU, on the pixels whose truth is known."""

    def __init__(self, smoothing: float = 1.0, per_sample: bool = False) -> None:
        super().__init__()
        self.loss = segmentation_losses.SoftIoULoss(smoothing, per_sample)

    def forward(self, maps: Tensor, verdicts: Tensor, targets: ClipTargets) -> Tensor:
        logits = maps.masked_fill(targets.masks == UNKNOWN, -math.inf)
        return self.loss(logits, (targets.masks == TARGET).float())
