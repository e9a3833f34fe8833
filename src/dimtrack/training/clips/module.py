"""The LightningModule of the clip task."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dimtrack.metrics.profiles import auc
from dimtrack.nets.clip_model import verdicts
from dimtrack.training.clips.data import ClipTargets
from dimtrack.training.clips.examples import UNKNOWN
from dimtrack.training.module import Learner, Step, as_terms

MOST_SHIFT = 3  # pixels
NEGATED = 0.25  # of the examples: cameras show hot things dark too


class ClipLearner(Learner):
    """Maps the point targets in a look at a piece of track, and so judges the piece."""

    on_the_bar = ("auc",)

    def arguments(self, batch: Any) -> tuple[Any, ...]:
        inputs, targets, shift = batch[0].float(), ClipTargets(*batch[1]), (0, 0)
        if self.training:
            is_view = self.card["preprocessing"]["window"] is None
            inputs, masks, shift = _augmented(inputs, targets.masks, is_view)
            targets = targets._replace(masks=masks)
        if self.card["preprocessing"].get("middle_only"):
            middle = targets.masks.shape[1] // 2
            targets = targets._replace(masks=targets.masks[:, middle : middle + 1])
        return inputs, targets, torch.tensor(shift, device=inputs.device)

    @staticmethod
    def step(network: nn.Module, loss: nn.Module, *arguments: Any) -> Step:
        inputs, targets, shift = arguments
        maps = network(inputs).float()
        odds = verdicts(maps, shift)
        with torch.autocast(inputs.device.type, enabled=False):
            return (odds, targets.present, targets.piece), as_terms(loss(maps, odds, targets))

    def scores(self, values: np.ndarray) -> dict[str, float]:
        odds, present, _ = by_piece(*values)
        return piece_scores(odds, present, self.metrics)


def by_piece(odds: np.ndarray, present: np.ndarray, piece: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each piece's mean log odds, whether it is mostly a target, and the row of its first look."""
    _, first, which, looks = np.unique(piece, True, True, True)
    return np.bincount(which, odds) / looks, np.bincount(which, present) >= looks / 2, first


def piece_scores(odds: np.ndarray, present: np.ndarray, metrics: Mapping) -> dict[str, float]:
    """How well the log odds tell targets from clutter, also by the user's own metrics."""
    given = SimpleNamespace(score=odds), SimpleNamespace(present=present)
    return {"auc": auc(odds, present), **{k: float(one(*given)) for k, one in metrics.items()}}


def _augmented(
    inputs: Tensor, masks: Tensor, is_view: bool
) -> tuple[Tensor, Tensor, tuple[int, int]]:
    """Mirrored, transposed and shifted as a batch; some are negated. Time keeps its direction."""
    signs = torch.where(torch.rand(len(inputs), 1, 1, 1) < NEGATED, -1.0, 1.0)
    signs = signs.repeat(1, inputs.shape[1], 1, 1)
    if is_view:
        signs[:, -1] = 1
    down, across = torch.randint(-MOST_SHIFT, MOST_SHIFT + 1, (2,)).tolist()
    *is_mirrored, is_transposed = (torch.rand(3) < 0.5).tolist()
    axes = [axis for axis, chosen in zip((2, 3), is_mirrored, strict=True) if chosen]
    # Mirroring an even side moves its middle pixel.
    y, x = (
        at + chosen * (1 - inputs.shape[2] % 2)
        for at, chosen in zip((down, across), is_mirrored, strict=True)
    )

    def moved(images: Tensor, outside: int) -> Tensor:
        images = (images.mT if is_transposed else images).flip(axes)
        return functional.pad(images, (x, -x, y, -y), value=outside).contiguous()

    return moved(inputs * signs.to(inputs.device), 0), moved(masks, UNKNOWN), (down, across)
