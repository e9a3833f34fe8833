"""Losses. Each takes a network's outputs and the `Targets`, and returns named terms."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dimtrack.nets.compact import STRIDE, Votes
from dimtrack.nets.resnet import SIZE_UNIT
from dimtrack.simulate.profiles import LENGTH
from dimtrack.training.batches import Targets


class MultitaskLoss(nn.Module):
    """Paper 1's equations 7–10: cross-entropy plus half the squared errors of the box.

    The centre is measured in profile lengths and the size in largest sizes. As in the paper,
    an empty profile is trained towards a box of zeros.
    """

    def __init__(
        self, class_weight: float = 1.0, center_weight: float = 50.0, size_weight: float = 5.0
    ) -> None:
        super().__init__()
        self.weights = (class_weight, center_weight, size_weight)

    def forward(self, outputs: tuple[Tensor, ...], targets: Targets) -> dict[str, Tensor]:
        score, center, size = outputs[:3]
        terms = {
            "class": functional.binary_cross_entropy_with_logits(score, targets.present.to(score)),
            "center": ((center - targets.center) / LENGTH).square().mean() / 2,
            "size": ((size - targets.size) / SIZE_UNIT).square().mean() / 2,
        }
        weighted = [w * term for w, term in zip(self.weights, terms.values(), strict=True)]
        return {"loss": torch.stack(weighted).sum(), **terms}


class VotingLoss(nn.Module):
    """For `Compact`: a softmax over the positions plus "none", and the box near the target.

    The label is a bell over the positions, `spread` times the target's size wide. The same
    bell weighs the errors of the proposed centres (relative to the size) and log sizes.
    """

    def __init__(self, spread: float = 0.06, box_weight: float = 1.0) -> None:
        super().__init__()
        self.spread, self.box_weight = spread, box_weight

    def forward(self, outputs: Votes, targets: Targets) -> dict[str, Tensor]:
        # Empty profiles get no weight. Picking rows instead would make a GPU wait at every step.
        logit, center, size = outputs.proposals
        true_center, true_size = targets.center[:, None], targets.size[:, None].clamp_min(1)
        distance = torch.arange(logit.shape[1], device=logit.device) * STRIDE - true_center
        width = (self.spread * true_size).clamp_min(STRIDE / 2)
        # The floor keeps far positions' weights from becoming denormal numbers, which are slow.
        label = (-0.5 * (distance / width).square()).clamp_min(-30).softmax(dim=1)
        label = label * targets.present[:, None]
        errors = ((center - true_center) / true_size).abs() + (size / true_size).log().abs()
        count = len(targets.present)
        # "None" has logit 0, so the softmax's denominator is 1 + exp(score).
        vote = (functional.softplus(outputs.score).sum() - (label * logit).sum()) / count
        box = (label * errors).sum() / count
        return {"loss": vote + self.box_weight * box, "vote": vote, "box": box}
