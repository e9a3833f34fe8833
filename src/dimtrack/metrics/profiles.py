"""Scores for detectors of transients. All work on raw logits, by rank, so none saturates."""

import numpy as np

IOU_HIT = 0.5


def auc(score: np.ndarray, present: np.ndarray, tie_weight: float = 0.5) -> float:
    """Area under the ROC curve, a tie counting `tie_weight`; NaN if either class is missing."""
    targets, empties = score[present], np.sort(score[~present])
    if not len(targets) or not len(empties) or np.isnan(score).any():
        return float("nan")
    lower, not_higher = (np.searchsorted(empties, targets, side) for side in ("left", "right"))
    return float((lower + tie_weight * (not_higher - lower)).mean() / len(empties))


def detection_rate(score: np.ndarray, present: np.ndarray, rates: np.ndarray | float) -> np.ndarray:
    """The share of targets found when at most each share in `rates` of empty profiles pass."""
    targets, empties = np.sort(score[present]), np.sort(score[~present])[::-1]
    if not len(targets) or not len(empties):
        return np.full(np.shape(rates), np.nan)
    allowed = np.floor(np.asarray(rates) * len(empties) + 1e-9).astype(int)
    thresholds = np.append(empties, -np.inf)[allowed]
    return 1 - np.searchsorted(targets, thresholds, "right") / len(targets)


def iou(
    center: np.ndarray, size: np.ndarray, true_center: np.ndarray, true_size: np.ndarray
) -> np.ndarray:
    """Overlap over extent of two boxes (paper 1, equation 11); negative when they are apart."""
    start, end = center - size / 2, center + size / 2
    true_start, true_end = true_center - true_size / 2, true_center + true_size / 2
    overlap = np.minimum(end, true_end) - np.maximum(start, true_start)
    return overlap / (np.maximum(end, true_end) - np.minimum(start, true_start))
