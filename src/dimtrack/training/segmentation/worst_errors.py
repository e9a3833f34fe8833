"""Collect a test's worst misses and false alarms, in constant memory."""

import numpy as np
import pandas as pd

from dimtrack.metrics.points import HIT_RADIUS
from dimtrack.report.error_patches import ErrorPatch
from dimtrack.training.segmentation.scoring import CountedBatch

MAX_COUNT = 8
PATCH_RADIUS = 20  # pixels
MIN_FRAME_INTERVAL = 25  # between two kept errors of one clip, since neighbours look alike


class WorstErrors:
    """Keeps the missed labels with the lowest logits, and the false detections with the highest."""

    def __init__(self) -> None:
        self.patches: dict[str, list[ErrorPatch]] = {"misses": [], "false_alarms": []}

    def add_batch(self, batch: CountedBatch, images: np.ndarray, first_frame: int = 0) -> None:
        """`images` are the scored frames; `first_frame` is added to the batch's frame indices."""
        points, labels = batch.scorers["centroid"].match_points()
        rows = pd.Series(np.arange(len(images)), batch.frame_indices)
        misses = labels.loc[~labels["is_hit"], ["frame", "x", "y"]]
        misses["score"] = [
            batch.logits[rows[frame]][_get_patch_slices(x, y, int(HIT_RADIUS))].max(initial=-np.inf)
            for frame, x, y in misses.itertuples(index=False)
        ]
        false_alarms = points[~points["is_hit"]].dropna().drop(columns="is_hit")
        for kind, errors in (("misses", misses), ("false_alarms", false_alarms)):
            worst = errors.sort_values("score", ascending=kind == "misses")
            worst = worst[~worst[["x", "y"]].round().duplicated()]
            for frame, x, y, score in worst.head(MAX_COUNT).itertuples(index=False):
                row, slices = rows[int(frame)], _get_patch_slices(x, y, PATCH_RADIUS)
                arrays = (maps[row][slices].copy() for maps in (images, batch.logits, batch.masks))
                corner = slices[1].start, slices[0].start
                source = batch.labels.clip_name, int(frame) + first_frame
                self._insert_patch(kind, ErrorPatch(*source, x, y, score, corner, *arrays))

    def _insert_patch(self, kind: str, patch: ErrorPatch) -> None:
        candidates = [*self.patches[kind], patch]
        candidates.sort(key=lambda candidate: candidate.logit, reverse=kind != "misses")
        kept: list[ErrorPatch] = []
        for candidate in candidates:
            if not any(_is_duplicate(candidate, worse) for worse in kept):
                kept.append(candidate)
        self.patches[kind] = kept[:MAX_COUNT]


def _is_duplicate(patch: ErrorPatch, other: ErrorPatch) -> bool:
    """Return whether both show one object: at one position, or nearby in neighbouring frames."""
    is_neighbour = abs(patch.frame - other.frame) < MIN_FRAME_INTERVAL
    distance = np.hypot(patch.x - other.x, patch.y - other.y)
    max_distance = 2 * PATCH_RADIUS if is_neighbour else HIT_RADIUS
    return patch.clip_name == other.clip_name and bool(distance <= max_distance)


def _get_patch_slices(x: float, y: float, radius: int) -> tuple[slice, ...]:
    return tuple(slice(max(round(v) - radius, 0), max(round(v) + radius + 1, 0)) for v in (y, x))
