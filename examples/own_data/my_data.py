"""A researcher's own DataModule, metric and callback; see docs/own-network.md."""

from pathlib import Path

import numpy as np
import torch
from pytorch_lightning import Callback, LightningDataModule
from torch.utils.data import DataLoader, StackDataset


class Flashes(LightningDataModule):
    """Profiles of photon counts, half of them with a flat-topped flash."""

    def __init__(self, seed=0, length=200, count=20_000, test_count=4_000, batch_size=100):
        super().__init__()
        self.seed, self.length, self.batch_size = seed, length, batch_size
        self.count, self.test_count = count, test_count

    def train_dataloader(self):
        return self._loader(self.count, [self.seed, 1], shuffle=True)

    def val_dataloader(self):
        return self._loader(self.count // 4, [self.seed, 2])

    def test_dataloader(self):
        return self._loader(self.test_count, [0, 3])  # the same for every run

    def _loader(self, count, seed, shuffle=False):
        """Each item is (profile, (present, center, size)); an empty profile's box is zero."""
        rng = np.random.default_rng(seed)
        present = np.arange(count) % 2 == 0
        size = present * rng.uniform(10, 40, count)
        center = present * rng.uniform(20, self.length - 20, count)
        flash = np.abs(np.arange(self.length) - center[:, None]) < size[:, None] / 2
        counts = rng.poisson(100 + 12 * flash)
        profiles, *labels = (torch.tensor(a).float() for a in (counts, present, center, size))
        return DataLoader(StackDataset(profiles, StackDataset(*labels)), self.batch_size, shuffle)


def center_error(prediction, truth):
    """The median distance between a target's centre and its box's, in samples."""
    return np.median(np.abs(prediction.center - truth.center)[truth.present])


center_error.higher_is_better = False


class GradientNorm(Callback):
    """Logs the gradient's mean norm in each epoch, and leaves a file among the run's artifacts."""

    def on_after_backward(self, trainer, module):
        norm = torch.nn.utils.get_total_norm([p.grad for p in module.parameters()])
        module.log("train/gradient_norm", norm, on_step=False, on_epoch=True, batch_size=1)

    def on_train_end(self, trainer, module):
        folder = Path(trainer.default_root_dir)
        folder.mkdir(exist_ok=True)
        (folder / "network.txt").write_text(str(module.network))
