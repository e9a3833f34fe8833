"""Paper 1's temporal profiles: a constant, white noise and, in half of them, a bell."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np

from dimtrack.errors import InputError

LENGTH = 512
PAPER_SNRS_DB = tuple(range(-4, 5))
PAPER_TEST_SNRS_DB = tuple(range(-3, 4))
PAPER_SIZE_EDGES = tuple(range(10, 111, 10))


def amplitude(snr_db: float, sigma: float = 1.0) -> float:
    """The peak of a bell whose mean square over its box is `snr_db` above σ²."""
    return math.sqrt(6 / math.sqrt(math.pi)) * sigma * 10 ** (snr_db / 20)


def bell(offset: np.ndarray, size: np.ndarray | float) -> np.ndarray:
    """A bell of peak 1 at `offset` samples from its centre, cut to a box `size` wide."""
    reach = offset / size
    return np.exp(-18 * reach * reach) * (np.abs(reach) <= 0.5)


@dataclass(frozen=True)
class Truth:
    """What was put into each of N profiles; every field has shape (N,).

    An empty profile has `center` and `size` 0. It still belongs to a cell (`snr_db` and
    `size_bin`, the bin's lower edge), which keeps splits balanced.
    """

    present: np.ndarray
    center: np.ndarray
    size: np.ndarray
    snr_db: np.ndarray
    size_bin: np.ndarray

    @classmethod
    def of_boxes(
        cls,
        present: np.ndarray,
        center: np.ndarray,
        size: np.ndarray,
        snr_db: np.ndarray | None = None,
    ) -> Self:
        """From labels that follow no grid: sizes are binned by tens, and SNRs by whole dB."""
        snr_db = np.full(len(size), np.nan) if snr_db is None else np.round(snr_db) + 0
        return cls(present > 0, center, size, snr_db, size // 10 * 10)

    def __len__(self) -> int:
        return len(self.present)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class ProfileSet:
    """Raw profiles (N, samples) in float32, with their truth."""

    profiles: np.ndarray
    truth: Truth

    def __len__(self) -> int:
        return len(self.profiles)


@dataclass(frozen=True)
class Grid:
    """The cells that targets fill: every SNR with every size bin (uniform inside a bin)."""

    snrs_db: Sequence[float] = PAPER_SNRS_DB
    size_edges: Sequence[float] = PAPER_SIZE_EDGES

    def __post_init__(self) -> None:
        edges = list(self.size_edges)
        if not len(self.snrs_db) or len(edges) < 2:
            raise InputError("the grid needs at least one SNR and two size edges")
        if edges != sorted(edges) or edges[0] < 1 or edges[-1] >= LENGTH:
            raise InputError(f"size edges must rise from 1 to below {LENGTH}, got {edges}")

    def draw(self, count: int, rng: np.random.Generator) -> Truth:
        """Truth for `count` profiles: every other one has a target, and cells take turns."""
        cells = [(snr, *edges) for edges in pairwise(self.size_edges) for snr in self.snrs_db]
        rows = np.arange(count)
        snr_db, low, high = np.array(cells, np.float32)[rows // 2 % len(cells)].T
        size = low + (high - low) * rng.random(count, np.float32)
        center = size / 2 + (LENGTH - 1 - size) * rng.random(count, np.float32)
        present = rows % 2 == 0
        return Truth(present, center * present, size * present, snr_db, low)


def add_targets(profiles: np.ndarray, truth: Truth, sigma: np.ndarray | float = 1.0) -> None:
    """Add each bell in place; `sigma`, one value or one per profile, is what SNR refers to."""
    peak = amplitude(0) * 10 ** (truth.snr_db / 20) * sigma
    # Bin by bin, so that only the samples inside the boxes are computed.
    for size_bin in np.unique(truth.size_bin[truth.present]):
        rows = np.flatnonzero(truth.present & (truth.size_bin == size_bin))[:, None]
        center, size = truth.center[rows], truth.size[rows]
        width = int(size.max()) + 1
        first = np.minimum(np.ceil(center - size / 2), profiles.shape[1] - width)
        columns = first + np.arange(width, dtype=np.float32)
        profiles[rows, columns.astype(np.intp)] += peak[rows] * bell(columns - center, size)


def white_noise(count: int, rng: np.random.Generator, length: int = LENGTH) -> np.ndarray:
    """`count` empty profiles: a random constant plus Gaussian noise of deviation 1."""
    profiles = rng.standard_normal((count, length), np.float32)
    profiles += 255 * rng.random((count, 1), np.float32)
    return profiles


def simulate_profiles(count: int, rng: np.random.Generator, grid: Grid | None = None) -> ProfileSet:
    """Simulate `count` white-noise profiles, half with a target, on `grid` (paper 1's)."""
    truth = (grid or Grid()).draw(count, rng)
    profiles = white_noise(count, rng)
    add_targets(profiles, truth)
    return ProfileSet(profiles, truth)
