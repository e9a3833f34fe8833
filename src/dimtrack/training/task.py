"""What a training job needs of a task."""

from pathlib import Path
from typing import Any, Protocol

from pytorch_lightning import LightningDataModule
from torch import nn

from dimtrack.nets.model_file import AnyModel
from dimtrack.tracking.runs import Run
from dimtrack.training.module import Learner


class Task(Protocol):
    """It is made from a config, and draws its test set."""

    @property
    def learner(self) -> type[Learner]: ...

    @property
    def headline(self) -> tuple[str, ...]:
        """The test scores that are printed."""

    @property
    def test_digest(self) -> str:
        """The same for two runs only if they are tested on the same data; read after `test`."""

    def create_data(self) -> LightningDataModule:
        """Return the DataModule to fit on."""

    def takes(self, network: nn.Module) -> dict[str, Any]:
        """Try the network, so that no fault waits for the end, and describe its input."""

    def provenance(self) -> dict[str, Any]:
        """What the model's card should say of the data, beyond its config."""

    def test(self, model: AnyModel, run: Run, results: Path) -> dict[str, float]:
        """Write tables and plots into `results`, and give the overall scores."""
