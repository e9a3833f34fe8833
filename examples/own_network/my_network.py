"""A researcher's own network and loss, outside the package; see docs/own-network.md."""

import torch
from torch import nn
from torch.nn import functional


class PooledFilters(nn.Module):
    """Learned matched filters; the position is the mean of a softmax over their answers."""

    def __init__(self, filters: int = 8, width: int = 65):
        super().__init__()
        self.filters = nn.Conv1d(1, filters, width, stride=4, padding=width // 2)
        self.head = nn.Conv1d(filters, 2, 1)

    def forward(self, profiles):
        """Raw counts (N, 512) in; a logit, a centre and a size in samples out, each (N,)."""
        standard = functional.layer_norm(profiles, profiles.shape[1:])
        logit, log_size = self.head(self.filters(standard[:, None]).relu()).float().unbind(1)
        weight = logit.softmax(dim=1)
        center = (weight * torch.arange(0, 512, 4, device=logit.device)).sum(dim=1)
        return logit.logsumexp(dim=1) - 5, center, 50 * (weight * log_size).sum(dim=1).exp()


class RelativeLoss(nn.Module):
    """Cross-entropy, plus the box's errors as fractions of its true size."""

    def __init__(self, box_weight: float = 0.2):
        super().__init__()
        self.box_weight = box_weight

    def forward(self, outputs, targets):
        score, center, size = outputs
        error = (center - targets.center).abs() + (size - targets.size).abs()
        box = (error[targets.present] / targets.size[targets.present]).sum() / len(score)
        found = functional.binary_cross_entropy_with_logits(score, targets.present.float())
        return {"loss": found + self.box_weight * box, "box": box}
