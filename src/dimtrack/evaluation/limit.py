"""Two references for paper 1's white profiles: the Bayes limit and a plain filter bank."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from dimtrack.metrics.profiles import IOU_HIT, iou
from dimtrack.nets.model import Prediction
from dimtrack.simulate.profiles import LENGTH, Grid, amplitude, bell

CHUNK = 96


@dataclass(frozen=True)
class Templates:
    """Boxes (K,), each standing for a `share` of its size bin, and their bells (512, K)."""

    center: np.ndarray
    size: np.ndarray
    share: np.ndarray

    @classmethod
    def covering(cls, edges: list[float], size_step: float, center_step: float) -> Templates:
        """Tile the boxes that fit in a profile; both steps are fractions of the size."""
        boxes = []
        for low, high in pairwise(edges):
            count = max(1, round(np.log(high / low) / size_step))
            for size in low + (high - low) * (np.arange(count) + 0.5) / count:
                room = LENGTH - 1 - size
                places = max(1, round(room / (center_step * size)))
                centers = size / 2 + room * (np.arange(places) + 0.5) / places
                boxes += [(center, size, 1 / (count * places)) for center in centers]
        return cls(*np.array(boxes).T)

    @cached_property
    def bells(self) -> Tensor:
        """With their means removed, as the background level is unknown."""
        shapes = bell(np.arange(LENGTH)[:, None] - self.center, self.size)
        return torch.tensor(shapes - shapes.mean(axis=0), dtype=torch.float32)


class BayesLimit:
    """The best possible detector for `simulate_profiles` on `grid`, and for nothing else.

    Its score is the log likelihood ratio, averaged over the simulator's own SNRs, sizes and
    centres, for an unknown background and σ = 1. Its box is the one most likely to reach IoU 0.5.
    """

    name = "limit"
    LIKELIEST = 64  # boxes that take part in the choice; the rest hold next to no probability

    def __init__(self, grid: Grid) -> None:
        self.templates = boxes = Templates.covering(list(grid.size_edges), 0.14, 0.1)
        half_energy = boxes.bells.square().sum(dim=0) / 2
        prior = torch.tensor(boxes.share / boxes.share.sum() / len(grid.snrs_db))
        # For each SNR's peak a, a box's log of prior × likelihood ratio is base + a × match.
        peaks = map(amplitude, grid.snrs_db)
        self.log_terms = [(a, prior.log().float() - a**2 * half_energy) for a in peaks]
        overlap = iou(boxes.center[:, None], boxes.size[:, None], boxes.center, boxes.size)
        # A soft edge stands for the true boxes that lie between two templates.
        self.hits = np.clip(0.5 + (overlap - IOU_HIT) / 0.08, 0, 1).astype(np.float32)

    def predict(self, profiles: np.ndarray) -> Prediction:
        score, best = np.concatenate([self._chunk(chunk) for chunk in _centred(profiles)], axis=1)
        chosen = best.astype(np.intp)
        return Prediction(score, self.templates.center[chosen], self.templates.size[chosen])

    def _chunk(self, profiles: Tensor) -> np.ndarray:
        match = profiles @ self.templates.bells
        terms = [torch.add(base, match, alpha=peak) for peak, base in self.log_terms]
        top = torch.stack([term.amax(dim=1) for term in terms]).amax(dim=0)[:, None]
        weight = torch.zeros_like(match)
        for term in terms:
            weight += term.sub_(top).clamp_(min=-60).exp_()  # the floor keeps out slow denormals
        score = top[:, 0] + weight.sum(dim=1).log()
        weights, boxes = (
            part.numpy() for part in weight.topk(min(self.LIKELIEST, weight.shape[1]))
        )
        best = [(w @ self.hits[k]).argmax() for w, k in zip(weights, boxes, strict=True)]
        return np.stack([score.numpy(), best])


class FilterBank:
    """Matched filters in half octaves of size; the score is the best z-value.

    The noise is taken as white, with the deviation that the best filter leaves unexplained.
    """

    name = "filter bank"

    def __init__(self, grid: Grid) -> None:
        extremes = grid.size_edges[0], grid.size_edges[-1]
        half_octaves = max(1, round(2 * np.log2(extremes[1] / extremes[0])))
        self.templates = Templates.covering(
            np.geomspace(*extremes, half_octaves + 1).tolist(), 1, 0.08
        )
        self.filters = torch.nn.functional.normalize(self.templates.bells, dim=0)

    def predict(self, profiles: np.ndarray) -> Prediction:
        scores, boxes = [], []
        for chunk in _centred(profiles):
            match, best = (chunk @ self.filters).max(dim=1)
            variance = (chunk.square().sum(dim=1) - match.square()) / (LENGTH - 2)
            scores.append(match / variance.clamp_min(1e-30).sqrt())
            boxes.append(best)
        chosen = torch.cat(boxes).numpy()
        return Prediction(
            torch.cat(scores).numpy(), self.templates.center[chosen], self.templates.size[chosen]
        )


def _centred(profiles: np.ndarray) -> list[Tensor]:
    centred = profiles - profiles.mean(axis=1, keepdims=True)
    return list(torch.as_tensor(centred, dtype=torch.float32).split(CHUNK))
