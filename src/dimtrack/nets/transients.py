"""From a network's many boxes in a long profile to one box per transient."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

PEAK_REACH = 3  # positions on each side whose votes count for a peak


def peaks(logit: Tensor, center: Tensor, size: Tensor, min_score: float) -> np.ndarray:
    """Rows of (profile, score, center, size) for the local maxima of the proposals' logits."""
    span = 2 * PEAK_REACH + 1
    # Pooling a peak's neighbours can raise it by log(span) at most; the rest is never looked at.
    row, place = torch.nonzero(logit >= min_score - np.log(span), as_tuple=True)
    near = functional.pad(logit, (PEAK_REACH, PEAK_REACH), value=-torch.inf).unfold(1, span, 1)
    near = near[row, place]
    score = near.logsumexp(dim=1)
    keep = (near.argmax(dim=1) == PEAK_REACH) & (score >= min_score)
    parts = (row, score, center[row, place], size[row, place])
    return np.stack([part[keep].cpu().numpy() for part in parts]).astype(np.float64)


def without_overlaps(found: np.ndarray, reach: float) -> np.ndarray:
    """Sort by profile and time, keeping the better of two boxes closer than `reach` sizes."""
    found = found[:, np.lexsort((found[2], found[0]))]
    while True:
        row, score, center, size = found
        clash = (np.diff(row) == 0) & (np.diff(center) < reach * np.maximum(size[1:], size[:-1]))
        if not clash.any():
            return found
        first = np.flatnonzero(clash)
        found = np.delete(found, first + (score[first] >= score[first + 1]), axis=1)


def padded_with_noise(profiles: np.ndarray, length: int) -> np.ndarray:
    """Continue short profiles to `length` samples with noise at their own level and deviation."""
    profiles = profiles.astype(np.float64)
    level = np.median(profiles, axis=1, keepdims=True)
    deviation = np.diff(profiles, axis=1).std(axis=1, keepdims=True) / np.sqrt(2)
    noise = np.random.default_rng(0).standard_normal(length - profiles.shape[1])
    return np.hstack([profiles, level + deviation * noise])
