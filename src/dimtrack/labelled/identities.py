"""Target numbers for labels that come without them, as masks do."""

import numpy as np

MAX_GAP = 10  # frames for which a target may go unlabelled
MAX_STEP = 30.0  # pixels from its expected position


def link_positions(frames: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Number labels at x + iy, which are in frame order, by joining the nearest between frames.

    A clip that never has two labels at once has one target.
    """
    targets, starts = np.zeros(len(frames), int), 1 + np.flatnonzero(np.diff(frames))
    if len(starts) + 1 >= len(frames):
        return targets
    from scipy.optimize import linear_sum_assignment

    count, latest, velocity = 0, np.empty(0, int), np.zeros(len(frames), complex)
    is_continued, has_predecessor = np.zeros((2, len(frames)), bool)
    for rows in np.split(np.arange(len(frames)), starts):
        latest = latest[frames[rows[0]] - frames[latest] <= MAX_GAP + 1]
        gaps = frames[rows[0]] - frames[latest]
        expected = positions[latest] + velocity[latest] * gaps  # so crossing targets keep apart
        distances = np.minimum(np.abs(expected[:, None] - positions[rows]), MAX_STEP)
        pairs = np.array(linear_sum_assignment(distances))
        pairs = pairs[:, distances[*pairs] < MAX_STEP]
        old, new = latest[pairs[0]], rows[pairs[1]]
        targets[new], is_continued[old], has_predecessor[new] = targets[old], True, True
        velocity[new] = (velocity[old] + (positions[new] - positions[old]) / gaps[pairs[0]]) / 2
        first_rows = rows[~has_predecessor[rows]]
        targets[first_rows], count = count + np.arange(len(first_rows)), count + len(first_rows)
        latest = np.concatenate([latest[~is_continued[latest]], rows])
    return targets
