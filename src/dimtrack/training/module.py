"""The LightningModules that train any network with any loss: their base, and that of profiles."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor, distributed, nn

from dimtrack.evaluation.profiles import Metric, Scores
from dimtrack.nets.model import Prediction
from dimtrack.simulate.profiles import Truth
from dimtrack.training.batches import Targets
from dimtrack.training.recipes import Recipe

Step = tuple[Sequence[Tensor], dict[str, Tensor]]  #: (N,) values to score, and the loss's terms


class Learner(LightningModule):
    """A task gives the `arguments` of a `step`, the step itself, and the `scores` of its values.

    `card` describes the network in plain data. It goes into every checkpoint, so that a
    checkpoint loads as a model too. `metrics` are the user's own, beside the built-in ones.
    """

    on_the_bar: tuple[str, ...] = ()

    def __init__(
        self,
        network: nn.Module,
        loss: nn.Module,
        recipe: Recipe,
        seed: int,
        card: dict[str, Any],
        metrics: Mapping[str, Metric],
        compiled: bool,
    ) -> None:
        super().__init__()
        self.network, self.loss, self.recipe = network, loss, recipe
        self.seed, self.card, self.metrics, self.compiled = seed, card, metrics, compiled
        self._validated: list[Tensor] = []

    def arguments(self, batch: Any) -> tuple[Any, ...]:
        raise NotImplementedError

    @staticmethod
    def step(network: nn.Module, loss: nn.Module, *arguments: Any) -> Step:
        raise NotImplementedError

    def scores(self, values: np.ndarray) -> dict[str, float]:
        raise NotImplementedError

    def forward(self, inputs: Tensor) -> Any:
        return self.network(inputs)

    def on_train_start(self) -> None:
        # Network and loss become one CUDA graph; a small network's time is all in launches.
        mode = "reduce-overhead" if self.device.type == "cuda" else None
        if self.compiled:  # torch keeps 8 variants of a function, and a sweep's jobs share it
            torch.compiler.reset()
        step = self.step
        self._step = torch.compile(step, mode=mode, dynamic=False) if self.compiled else step

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        if batch_idx == 0:  # so that dropout and the like repeat after a resume
            entropy = np.random.SeedSequence([self.seed, self.current_epoch, self.global_rank])
            torch.manual_seed(int(entropy.generate_state(1)[0]))

    def training_step(self, batch: Any) -> Tensor:
        _, terms = self._step(self.network, self.loss, *self.arguments(batch))
        self._log_terms("train", terms, len(batch[0]))
        return terms["loss"]

    def validation_step(self, batch: Any) -> None:
        values, terms = self.step(self.network, self.loss, *self.arguments(batch))
        self._log_terms("val", terms, len(batch[0]))
        self._validated.append(torch.stack([part.float() for part in values]))

    def on_validation_epoch_end(self) -> None:
        """Score all devices' examples together, exactly as the test set is scored."""
        own = torch.cat(self._validated, dim=1).cpu().numpy()
        self._validated.clear()
        parts = [own] * self.trainer.world_size
        if len(parts) > 1:
            distributed.all_gather_object(parts, own)
        for name, value in self.scores(np.concatenate(parts, axis=1)).items():
            self.log(f"val/{name}", value, prog_bar=name in self.on_the_bar, sync_dist=True)

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        made = self.recipe(self.parameters(), self.trainer.estimated_stepping_batches)  # type: ignore[arg-type]
        if self.trainer.gradient_clip_val:
            # Lightning refuses to clip under mixed precision if the optimiser unscales by itself.
            optimizer: Any = made["optimizer"] if isinstance(made, dict) else made
            if isinstance(optimizer, torch.optim.Optimizer):
                optimizer._step_supports_amp_scaling = False  # type: ignore[attr-defined]
        return made

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["card"] = self.card

    def _log_terms(self, stage: str, terms: Mapping[str, Tensor], count: int) -> None:
        for name, value in terms.items():
            self.log(
                f"{stage}/loss" if name == "loss" else f"{stage}/loss_{name}",
                value,
                on_step=False,
                on_epoch=True,
                sync_dist=True,
                # Lightning averages the devices' counts as integers; a multiple loses nothing.
                batch_size=count * self.trainer.world_size,
            )


class ProfileLearner(Learner):
    """Finds and boxes the transient in a profile."""

    on_the_bar = ("auc", "iou_accuracy")

    def arguments(self, batch: Any) -> tuple[Any, ...]:
        present, center, size = batch[1][:3]
        return batch[0], Targets(present.bool(), center.float(), size.float())

    @staticmethod
    def step(network: nn.Module, loss: nn.Module, *arguments: Any) -> Step:
        profiles, targets = arguments
        outputs = network(profiles)
        with torch.autocast(profiles.device.type, enabled=False):
            return (*outputs[:3], *targets), as_terms(loss(outputs, targets))

    def scores(self, values: np.ndarray) -> dict[str, float]:
        return Scores(Prediction(*values[:3]), Truth.of_boxes(*values[3:]), self.metrics).overall()


def as_terms(result: Tensor | dict[str, Tensor]) -> dict[str, Tensor]:
    """A loss may name its terms, or be one number."""
    return result if isinstance(result, dict) else {"loss": result}
