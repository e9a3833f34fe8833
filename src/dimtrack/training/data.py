"""DataModules that simulate their profiles."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from pytorch_lightning import LightningDataModule, Trainer

from dimtrack.errors import InputError
from dimtrack.simulate.profiles import (
    PAPER_SIZE_EDGES,
    PAPER_SNRS_DB,
    PAPER_TEST_SNRS_DB,
    Grid,
    ProfileSet,
    simulate_profiles,
)
from dimtrack.training.batches import Batches, Targets

SMALLEST_SET = 20


class Part(IntEnum):
    """The three parts of a data set. The values keep their random streams apart."""

    TRAIN = 0
    VALIDATION = 1
    TEST = 2


class WhiteProfiles(LightningDataModule):
    """Paper 1's data set (section 3.3.1). Subclasses override `simulate`.

    Parameters
    ----------
    seed
        Draws the training and validation profiles, and the order of each epoch.
    count
        Training and validation profiles together; half hold a target.
    validation_share
        The share of each cell that goes to validation.
    snrs_db, size_edges
        The grid of cells that the targets fill.
    test_count, test_snrs_db, test_seed
        The separate test set, which `seed` does not touch.
    """

    def __init__(
        self,
        seed: int = 3407,
        count: int = 160_000,
        validation_share: float = 0.2,
        batch_size: int = 2000,
        snrs_db: Sequence[float] = PAPER_SNRS_DB,
        size_edges: Sequence[float] = PAPER_SIZE_EDGES,
        test_count: int = 70_000,
        test_snrs_db: Sequence[float] = PAPER_TEST_SNRS_DB,
        test_seed: int = 0,
    ) -> None:
        super().__init__()
        if not 0 < validation_share < 1:
            raise InputError(f"data.validation_share must lie in (0, 1), got {validation_share}")
        if min(count, test_count) < SMALLEST_SET:
            raise InputError(f"data.count and data.test_count must be at least {SMALLEST_SET}")
        if batch_size < 2:
            raise InputError(f"data.batch_size must be at least 2, got {batch_size}")
        self.seed, self.test_seed, self.batch_size = seed, test_seed, batch_size
        validation_count = max(4, round(count * validation_share))
        self.counts = (count - validation_count, validation_count, test_count)
        self.grid, self.test_grid = Grid(snrs_db, size_edges), Grid(test_snrs_db, size_edges)

    def simulate(self, count: int, rng: np.random.Generator, grid: Grid, part: Part) -> ProfileSet:
        """Make `count` profiles for one part of the data set."""
        return simulate_profiles(count, rng, grid)

    def draw(self, part: Part) -> ProfileSet:
        """One part. Each fills the grid evenly by itself, which stratifies the split by cell."""
        seed, grid = (
            (self.test_seed, self.test_grid) if part is Part.TEST else (self.seed, self.grid)
        )
        return self.simulate(self.counts[part], np.random.default_rng([seed, part]), grid, part)

    def train_dataloader(self) -> Batches:
        return self._batches(Part.TRAIN)

    def val_dataloader(self) -> Batches:
        return self._batches(Part.VALIDATION)

    def test_dataloader(self) -> Batches:
        return self._batches(Part.TEST)

    def _batches(self, part: Part) -> Batches:
        count, trainer = self.counts[part], self.trainer

        def order() -> np.ndarray:
            if part is not Part.TRAIN:
                return np.arange(count)
            return epoch_generator(self.seed, trainer).permutation(count)

        data = self.draw(part)
        arrays = data.profiles, data.truth.present, data.truth.center, data.truth.size
        return Batches(arrays, Targets, order, count, self.batch_size, trainer)


def epoch_generator(seed: int, trainer: Trainer | None) -> np.random.Generator:
    """From the seed and the epoch alone, so that a resumed run sees the same batches."""
    return np.random.default_rng([seed, len(Part) + (trainer.current_epoch if trainer else 0)])
