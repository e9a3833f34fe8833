"""The LightningModule of the segmentation task."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, distributed, nn

from dimtrack.nets.segmentation.adapter import Adapter
from dimtrack.training.module import Learner, Step, as_terms
from dimtrack.training.segmentation.batch import unpack_batch
from dimtrack.training.segmentation.scoring import Evaluation, count_batch

IGNORED_LOGIT = -30.0  # background that is predicted so surely that no loss counts it


class SegmentationLearner(Learner):
    """Trains on crops, and validates with the network's own scores on whole frames."""

    on_the_bar = ("iou", "f1")

    @cached_property
    def adapter(self) -> Adapter:
        return Adapter(**self.card["preprocessing"]["adapter"])

    def forward(self, inputs: Tensor) -> Tensor:
        return self.adapter.predict_logits(self.network, inputs)

    def arguments(self, batch: Any) -> tuple[Any, ...]:
        return self.adapter, *unpack_batch(batch)

    @staticmethod
    def step(network: nn.Module, loss: nn.Module, *arguments: Any) -> Step:
        adapter, frames, masks = arguments
        main, *auxiliary = adapter.compute_logits(network, frames)
        terms = compute_loss(loss, adapter, main, masks)
        if auxiliary:
            losses = [compute_loss(loss, adapter, logits, masks)["loss"] for logits in auxiliary]
            weight, total = adapter.auxiliary_weight, torch.stack(losses).sum()
            terms |= {"main": terms["loss"], "auxiliary": total / len(losses)}
            terms["loss"] = (terms["main"] + weight * total) / (1 + weight * len(losses))
        return (), terms

    def on_validation_epoch_start(self) -> None:
        self._evaluation = Evaluation(self.card["training"]["rule"], self.metrics)

    def validation_step(self, batch: Any) -> None:
        frames, masks = unpack_batch(batch)
        logits = self(frames)
        self._log_terms("val", compute_loss(self.loss, self.adapter, logits, masks), len(frames))
        self._evaluation.add_batch(count_batch(batch, logits.cpu().numpy(), with_curve=False))

    def on_validation_epoch_end(self) -> None:
        """Pool all devices' counts, exactly as the test set's are."""
        parts = [self._evaluation.totals] * self.trainer.world_size
        if len(parts) > 1:
            distributed.all_gather_object(parts, parts[0])
            self._evaluation.totals = sum(parts[1:], parts[0])
        for name, value in self._evaluation.compute_scores().items():
            self.log(f"val/{name}", value, prog_bar=name in self.on_the_bar, sync_dist=True)


def compute_loss(
    loss: nn.Module, adapter: Adapter, logits: Tensor, masks: Tensor
) -> dict[str, Tensor]:
    """Apply any loss of predictions and binary masks; it need not know of ignored pixels."""
    with torch.autocast(logits.device.type, enabled=False):
        logits = torch.where(masks < 0, IGNORED_LOGIT, logits)
        predictions = logits.sigmoid() if adapter.loss_input == "probabilities" else logits
        return as_terms(loss(predictions, masks.float().clamp(0, 1)))
