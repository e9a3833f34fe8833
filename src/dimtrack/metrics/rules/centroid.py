"""The rule of BasicIRSTD, RFR and MIST: a region hits a target whose centroid is near its own."""

import numpy as np

MAX_DISTANCE = 3.0  # pixels, exclusive


def match_centroids(detections: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return which of the (x, y) `detections` hit one of the (x, y) `targets`.

    Each target in turn takes the first free detection in range, not the nearest, as the published
    scores do.
    """
    is_hit = np.zeros(len(detections), bool)
    for target in targets:
        is_in_range = np.linalg.norm(detections - target, axis=1) < MAX_DISTANCE
        is_hit[np.flatnonzero(is_in_range & ~is_hit)[:1]] = True
    return is_hit
