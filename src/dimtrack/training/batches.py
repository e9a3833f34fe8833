"""Whole batches cut from examples that stay on the training device, by one indexing each."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from pytorch_lightning import Trainer
from torch import Tensor

MOST_OF_GPU = 0.5  # of its free memory; a larger set is sent a batch at a time


class Targets(NamedTuple):
    """A batch's labels, each (N,). `center` and `size` are in samples, and 0 if not `present`."""

    present: Tensor
    center: Tensor
    size: Tensor


class Batches:
    """Serves ``(inputs, labels(...))`` from the first of the `arrays` and the others.

    `order` gives the `count` rows of the coming epoch. Each of the trainer's processes takes its
    own part of every batch, so that the batch size means the same on any number of them.
    """

    def __init__(
        self,
        arrays: Sequence[np.ndarray],
        labels: Callable[..., Any],
        order: Callable[[], np.ndarray],
        count: int,
        batch_size: int,
        trainer: Trainer | None = None,
    ) -> None:
        self.labels, self.order, self.count, self.batch_size = labels, order, count, batch_size
        self.rank, self.ranks = (trainer.global_rank, trainer.world_size) if trainer else (0, 1)
        device = trainer.strategy.root_device if trainer else torch.device("cpu")
        size = sum(array.nbytes for array in arrays)
        fits = device.type == "cuda" and size < MOST_OF_GPU * torch.cuda.mem_get_info(device)[0]
        self.device = device if fits else None
        self.tensors = [
            torch.as_tensor(np.require(a, None, ["C", "W"]), device=self.device) for a in arrays
        ]

    def __len__(self) -> int:
        # Batches are evened out, and never so small that BatchNorm would get one example.
        return max(1, min(-(-self.count // self.batch_size), self.count // (2 * self.ranks)))

    def __iter__(self) -> Iterator[tuple[Tensor, Any]]:
        for batch in torch.as_tensor(self.order(), device=self.device).tensor_split(len(self)):
            rows = batch[self.rank :: self.ranks]
            inputs, *labels = (tensor.index_select(0, rows) for tensor in self.tensors)
            yield inputs, self.labels(*labels)
