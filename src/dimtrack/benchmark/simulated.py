"""Simulated data sets: paper 1's stand-in sequences and paper 2's stacks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from dimtrack.baselines.checks import whole
from dimtrack.benchmark.clips import SEPARATE_SEED
from dimtrack.io import ArraySequence
from dimtrack.labelled import Clip
from dimtrack.simulate.scenes import make_clip
from dimtrack.simulate.stacks import StackSpec, jittered_stack
from dimtrack.simulate.standins import STANDINS, standin


@dataclass(frozen=True)
class Standin:
    """One stand-in sequence. `shrink` divides its frames, rows and columns; the speed stays."""

    number: int
    reading: str = "spot"
    snr_db: float | None = None
    seed: int = 0
    shrink: int = 1
    left_out: ClassVar[dict[str, str]] = {}

    def __post_init__(self) -> None:
        whole("data.seed", self.seed, least=0)
        whole("data.shrink", self.shrink)
        standin(self.number, self.seed, reading=self.reading, snr_db=self.snr_db)

    def clips(self) -> Iterator[Clip]:
        frames, truth = _sequence(self)
        yield Clip(
            f"sequence{self.number}", lambda: ArraySequence(frames), lambda: truth, is_complete=True
        )

    def separate(self) -> Self:
        return replace(self, seed=self.seed + SEPARATE_SEED, shrink=max(self.shrink, 2))

    def files(self) -> list[Path]:
        return []


@lru_cache(maxsize=2)  # a clip and its separate twin serve one method after another
def _sequence(data: Standin) -> tuple[np.ndarray, pd.DataFrame]:
    (target,) = standin(data.number, reading=data.reading, snr_db=data.snr_db).targets
    count, rows, columns = (length // data.shrink for length in STANDINS[data.number].shape)
    clip = make_clip(
        (count, rows, columns),
        [replace(target, x=target.x // data.shrink)],
        scene=STANDINS[data.number].scene,
        seed=data.seed,
    )
    frames = clip[:]
    frames.flags.writeable = False
    return frames, clip.truth


@dataclass(frozen=True)
class Stacks:
    """`sets` stacks with one jittered target, then as many without.

    With `superposed`, a stack is given as its mean image, which is ten times cheaper to draw.
    """

    lsnr_db: float
    sets: int = 200
    size: int = 501
    reading: str = "stacked"
    superposed: bool = True
    seed: int = 0
    left_out: ClassVar[dict[str, str]] = {}

    def __post_init__(self) -> None:
        whole("data.seed", self.seed, least=0)
        whole("data.sets", self.sets)
        whole("data.size", self.size, least=16)

    def clips(self) -> Iterator[Clip]:
        for index in range(2 * self.sets):
            yield _create_stack_clip(self, index)

    def separate(self) -> Self:
        return replace(self, seed=self.seed + SEPARATE_SEED, sets=-(-self.sets // 4))

    def files(self) -> list[Path]:
        return []


def _create_stack_clip(data: Stacks, index: int) -> Clip:
    return Clip(
        f"stack{index}", lambda: _draw_stack(data, index)[0], lambda: _draw_stack(data, index)[1]
    )


@lru_cache(maxsize=1)  # its frames and its truth are read one after the other
def _draw_stack(data: Stacks, index: int) -> tuple[ArraySequence, pd.DataFrame]:
    spec = StackSpec(height=data.size, width=data.size, reading=data.reading)
    lsnr_db = data.lsnr_db if index < data.sets else None
    generator = np.random.default_rng([data.seed, index])
    frames, x, y = jittered_stack(generator, lsnr_db, spec, superposed=data.superposed)
    truth = pd.DataFrame([(x, y)] * (lsnr_db is not None), columns=["x", "y"], dtype=float)
    return ArraySequence(frames), truth
