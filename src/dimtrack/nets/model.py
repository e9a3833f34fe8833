"""A trained network that finds transients in profiles: NumPy in, NumPy out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from dimtrack.errors import InputError
from dimtrack.nets.thresholds import NullScores
from dimtrack.nets.trained import Trained
from dimtrack.nets.transients import padded_with_noise, peaks, without_overlaps
from dimtrack.simulate.profiles import LENGTH, white_noise

SHORTEST_PROFILE, LONGEST_PROFILE = 8, 2**20
# A CPU is fastest while a chunk's activations stay in its cache.
CHUNK_SAMPLES = {"cpu": 1024 * LENGTH, "cuda": 16_384 * LENGTH}
LARGE_ARRAY = 2**25 - 2**16  # bytes; the largest that glibc adapts to
NULL_PROFILES = 100_000
NULL_SEED = 1_000_003


@dataclass(frozen=True)
class Prediction:
    """One box per profile, each field (N,): a logit, and the centre and full width in samples."""

    score: np.ndarray
    center: np.ndarray
    size: np.ndarray


@dataclass(frozen=True)
class Transients:
    """Any number of boxes per profile; `profile` is the row that each was found in."""

    profile: np.ndarray
    score: np.ndarray
    center: np.ndarray
    size: np.ndarray


class Model(Trained):
    """Takes pixels' temporal profiles."""

    def __init__(
        self, name: str, network: nn.Module, card: dict[str, Any], null: NullScores | None = None
    ) -> None:
        super().__init__(name, network, card)
        self._null = null

    @property
    def length(self) -> int:
        """The samples in the profiles that it was trained on."""
        length = self.card.get("preprocessing", {}).get("length", LENGTH)
        if not isinstance(length, int) or not SHORTEST_PROFILE <= length <= LONGEST_PROFILE:
            raise InputError(f"{self.name} has profiles of {length!r:.20} samples, which can't be")
        return length

    @property
    def any_length(self) -> bool:
        """Whether the network itself takes profiles of any length."""
        return hasattr(self.network, "propose")

    def predict(self, profiles: ArrayLike) -> Prediction:
        """Score and box each profile.

        Parameters
        ----------
        profiles
            (N, `length`) raw counts of any real type; (N, any length) for `compact` and its like.
        """
        profiles = _checked(profiles, None if self.any_length else self.length)
        boxes = np.empty((3, len(profiles)), np.float32)
        for first, chunk in self._chunks(profiles):
            boxes[:, first : first + len(chunk)] = self.boxes(chunk).cpu().numpy()
        return Prediction(*boxes)

    def boxes(self, profiles: Tensor) -> Tensor:
        """Score, centre and size as (3, N), for finite float profiles that are on `device`."""
        with torch.inference_mode():
            return torch.stack(self._engine(self._narrowed(profiles))[:3])

    def chunk_rows(self, samples: int) -> int:
        """How many profiles of this length to give `boxes` at once."""
        # Once it has freed a large array, glibc keeps a chunk's activations instead of paging them
        # in again. Asking it outright would change the allocator for the whole program.
        np.empty(LARGE_ARRAY, np.uint8)
        return max(1, CHUNK_SAMPLES[self.device] // samples)

    def find(self, profiles: ArrayLike, min_score: float = 0.0) -> Transients:
        """Every transient that scores at least `min_score` in (N, T) raw profiles of any length.

        Scores are on `predict`'s scale. Of two overlapping boxes only the better is kept.
        """
        profiles = _checked(profiles, None)
        search = self._proposal_peaks if self.any_length else self._window_boxes
        found = np.concatenate([np.empty((4, 0)), *search(profiles, min_score)], axis=1)
        # Two windows' regressed boxes for one transient can lie most of a size apart.
        row, score, center, size = without_overlaps(found, reach=0.5 if self.any_length else 1)
        return Transients(row.astype(np.intp), score.astype(np.float32), center, size)

    def threshold(self, rate: float) -> float:
        """The score that a share `rate` of empty, white profiles of `length` exceeds."""
        return self.null_scores().threshold(rate)

    def null_scores(self, count: int = NULL_PROFILES) -> NullScores:
        """Empty profiles' scores: from the model file, or else measured on `count` of them."""
        if self._null is None:
            rng, parts = np.random.default_rng(NULL_SEED), -(-count * self.length // 10_240_000)
            noises = (white_noise(-(-count // parts), rng, self.length) for _ in range(parts))
            scores = [self.predict(noise).score for noise in noises]
            self._null = NullScores.from_sample(np.concatenate(scores))
        return self._null

    def _chunks(self, profiles: np.ndarray) -> Iterator[tuple[int, Tensor]]:
        """Chunks of rows on the device, each with its first row."""
        step = self.chunk_rows(profiles.shape[1])
        dtype = np.float32 if np.can_cast(profiles.dtype, np.float32) else np.float64
        for first in range(0, len(profiles), step):
            chunk = np.array(profiles[first : first + step], dtype, order="C")
            if not (is_finite := (np.abs(chunk) <= np.finfo(np.float32).max).all(axis=1)).all():
                raise InputError(f"profile {first + is_finite.argmin()} holds NaN or infinity")
            yield first, torch.from_numpy(chunk).to(self.device)

    def _narrowed(self, profiles: Tensor) -> Tensor:
        if profiles.dtype == torch.float64 and hasattr(self.network, "normalise"):
            profiles = profiles - profiles[:, :1]  # or float32 would round the changes away
        return profiles.float()

    def _proposal_peaks(self, profiles: np.ndarray, min_score: float) -> Iterator[np.ndarray]:
        for first, chunk in self._chunks(profiles):
            with torch.inference_mode():
                logit, center, size = self._engine.propose(self._narrowed(chunk))
            yield peaks(logit, center, size, min_score) + np.array([[first], [0], [0], [0]])

    def _window_boxes(self, profiles: np.ndarray, min_score: float) -> Iterator[np.ndarray]:
        """Half-overlapping windows, so that every box lies whole inside one of them."""
        length, window = profiles.shape[1], self.length
        padded = padded_with_noise(profiles, window) if length < window else profiles
        last = padded.shape[1] - window
        for start in [*range(0, last, window // 2), last]:
            box = self.predict(padded[:, start : start + window])
            center, size = start + np.clip(box.center, 0, window - 1), np.maximum(box.size, 1)
            found = np.stack([np.arange(len(profiles)), box.score, center, size])
            yield found[:, (box.score >= min_score) & (center <= length - 1)]


def _checked(profiles: ArrayLike, length: int | None) -> np.ndarray:
    array = np.asarray(profiles)
    if array.dtype.kind not in "iuf":
        raise InputError(f"profiles must be real numbers, got {array.dtype}")
    if array.ndim != 2 or array.shape[1] < SHORTEST_PROFILE or length not in (None, array.shape[1]):
        wanted = length or f"{SHORTEST_PROFILE} or more"
        raise InputError(f"profiles must have shape (N, {wanted}), got {array.shape}")
    return array
