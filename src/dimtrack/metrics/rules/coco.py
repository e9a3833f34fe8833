"""The rule of SSTNet, Tridos and MoPKL: COCO's average precision at a box IoU of 0.5."""

import numpy as np
import pandas as pd

MIN_IOU = 0.5
MAX_DETECTIONS = 100  # in one frame; COCO drops those with lower scores
RECALLS = np.linspace(0, 1, 101)


def compute_box_ious(boxes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the (box, target) IoUs of two arrays of left, top, right and bottom edges."""
    low = np.maximum(boxes[:, None, :2], targets[:, :2])
    high = np.minimum(boxes[:, None, 2:], targets[:, 2:])
    overlap = (high - low).clip(0).prod(axis=2)
    box_areas, target_areas = ((b[:, 2:] - b[:, :2]).prod(axis=1) for b in (boxes, targets))
    union = box_areas[:, None] + target_areas - overlap
    return np.divide(overlap, union, out=np.zeros_like(overlap), where=union > 0)


def match_boxes(
    boxes: np.ndarray, scores: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the `boxes` that count, by descending score, and which of all are hits.

    Each box takes the free target with the highest IoU, and the last of several that tie.
    """
    ranked = np.argsort(-scores, kind="stable")[:MAX_DETECTIONS]
    ious, is_hit = compute_box_ious(boxes[ranked], targets), np.zeros(len(boxes), bool)
    for rank in np.flatnonzero((ious >= MIN_IOU).any(axis=1)):
        target = len(targets) - 1 - ious[rank, ::-1].argmax()
        if ious[rank, target] >= MIN_IOU:
            is_hit[ranked[rank]], ious[:, target] = True, 0
    return ranked, is_hit


def compute_precision_recall(
    scores: np.ndarray, is_hit: np.ndarray, target_count: float
) -> pd.DataFrame:
    """Return the threshold, recall and precision after each detection, by descending score."""
    ranked = np.argsort(-scores, kind="stable")
    hit_count = is_hit[ranked].cumsum()
    return pd.DataFrame(
        {
            "threshold": scores[ranked],
            "recall": hit_count / (target_count or np.nan),
            "precision": hit_count / np.arange(1, len(scores) + 1),
        }
    )


def compute_average_precision(curve: pd.DataFrame) -> float:
    """Return the mean over `RECALLS` of the highest precision at that recall or above."""
    envelope = np.maximum.accumulate(np.append(curve["precision"], 0)[::-1])[::-1]
    return float(envelope[np.searchsorted(curve["recall"], RECALLS)].mean())
