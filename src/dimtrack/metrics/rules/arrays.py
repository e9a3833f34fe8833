"""`score_masks`: a rule applied to arrays of predictions and masks."""

import numpy as np
from numpy.typing import ArrayLike

from dimtrack.errors import InputError
from dimtrack.metrics.regions import tabulate_masks
from dimtrack.metrics.rules.scorer import Scorer


def score_masks(
    predictions: ArrayLike,
    masks: ArrayLike,
    rule: str = "centroid",
    threshold: float = 0.5,
    *,
    logits: bool = False,
    normalise: bool = False,
) -> dict[str, float]:
    """Score predicted maps against true masks by one of the field's protocols.

    Parameters
    ----------
    predictions
        (frame, row, column) or (row, column): probabilities, or a binary mask. Unsigned integers
        above 1 are probabilities over their type's range, as saved images are.
    masks
        The same shape; any pixel above 0 is a target.
    rule
        "centroid" (BasicIRSTD), "deeppro" (DeepPro and DTUM) or "coco" (AP50 of regions' boxes).
    threshold
        The probability above which a pixel is marked.
    logits
        Whether `predictions` are logits.
    normalise
        Whether to scale each frame's map to 0–1 first, as the field does for classical methods.

    Returns
    -------
    dict
        iou, niou, pd, fa (false pixels over all pixels) and f1 (as in `score_points`). "deeppro"
        adds auc, and "coco" adds ap50, box_precision and box_f1.
    """
    predictions, masks = _to_frames(predictions, "predictions"), _to_frames(masks, "masks")
    if predictions.shape != masks.shape:
        raise InputError(f"predictions have the shape {predictions.shape}, masks {masks.shape}")
    if not 0 <= threshold < 1:
        raise InputError(f"threshold must be a probability in [0, 1), got {threshold}")
    is_probability = normalise or not logits
    if not is_probability:
        threshold = float(np.log(threshold / (1 - threshold))) if threshold else -np.inf
    scale = _find_scale(predictions) if is_probability and not normalise else 1
    truth = tabulate_masks(masks > 0)
    scorer = Scorer(truth, masks.shape[1:], rule, threshold, is_probability, with_curve=False)
    for frame, scores in enumerate(predictions):
        scorer.add_map(frame, normalise_map(scores) if normalise else _rescale(scores, scale))
    return scorer.get_counts().compute_scores()


def normalise_map(scores: np.ndarray) -> np.ndarray:
    """Scale the finite values of one map to 0–1. A constant map becomes 0."""
    scores = scores.astype(float)
    finite = scores[np.isfinite(scores)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    return ((scores - low) / ((high - low) or 1)).clip(0, 1)


def _rescale(scores: np.ndarray, scale: int) -> np.ndarray:
    return scores if scale == 1 and scores.dtype.kind == "f" else scores / scale


def _to_frames(values: ArrayLike, name: str) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.ndim not in (2, 3) or not array.size:
        raise InputError(
            f"{name} must be a (frame, row, column) array of numbers, "
            f"got {array.dtype} of shape {array.shape}"
        )
    if array.dtype.kind == "f" and np.isnan(array.max()):
        raise InputError(f"{name} hold NaN")
    return array[None] if array.ndim == 2 else array


def _find_scale(predictions: np.ndarray) -> int:
    """Return the value that stands for a probability of 1."""
    low, high = predictions.min(), predictions.max()
    if high > 1 and predictions.dtype in (np.uint8, np.uint16):
        return 255 if high <= 255 else 65535
    if low < 0 or high > 1:
        if low == 0 and np.isin(predictions, (0, high)).all():  # a binary mask
            return high
        raise InputError(
            f"predictions run from {low:g} to {high:g}, so they are not probabilities; "
            "pass logits=True for logits, or normalise=True for a classical method's maps"
        )
    return 1
