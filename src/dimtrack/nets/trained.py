"""What every trained network has, whatever it takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import torch
from threadpoolctl import ThreadpoolController
from torch import nn

from dimtrack.nets.device import best_device
from dimtrack.nets.layers import channels_last, fold_batch_norms


class Trained:
    """A network ready to predict, on CUDA where there is one.

    Attributes
    ----------
    name
        What it was loaded as.
    network
        The torch module, on the CPU in evaluation mode.
    card
        Its architecture, preprocessing and training, as plain data.
    """

    def __init__(self, name: str, network: nn.Module, card: dict[str, Any]) -> None:
        self.name, self.network, self.card = name, network.eval(), card

    def __repr__(self) -> str:
        return f"<Model {self.name}: {self.parameter_count:,} parameters>"

    @property
    def parameter_count(self) -> int:
        return sum(weight.numel() for weight in self.network.parameters())

    @cached_property
    def device(self) -> str:
        return best_device()

    @cached_property
    def _engine(self) -> Any:
        return channels_last(fold_batch_norms(self.network)).to(self.device)


@contextmanager
def one_thread() -> Iterator[None]:
    """For use beside other busy threads, where torch's own would spin waiting for each other."""
    torch.get_num_threads()  # which sets this thread's count up, or it would undo the limit later
    # OpenMP's count is this thread's own, whereas torch's setter changes it for every thread.
    with _openmp().limit(limits=1):
        yield


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")
