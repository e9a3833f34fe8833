"""Apply a rule to one clip's predictions, frame by frame and in constant memory for maps."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import logit

from dimtrack.errors import InputError
from dimtrack.metrics.frame_labels import POINT_RADIUS, FrameLabels, get_box_slices
from dimtrack.metrics.levels import to_levels
from dimtrack.metrics.pixels import PIXEL_RULES, PixelCounter
from dimtrack.metrics.points import candidate_pairs, is_hit
from dimtrack.metrics.regions import Regions, find_regions, measure_regions
from dimtrack.metrics.rules.centroid import match_centroids
from dimtrack.metrics.rules.coco import match_boxes
from dimtrack.metrics.rules.counts import AUC_THRESHOLDS, RULES, RuleCounts, create_roc_steps

# Regions change with the threshold, so the centroid rule's ROC is sampled at these logits.
ROC_LOGITS = np.r_[logit(AUC_THRESHOLDS[1:-1]), 7, 9, 12, 16, 24]


class Scorer:
    """Counts the frames that it is given against `truth`; labels in other frames don't count.

    Parameters
    ----------
    truth
        As in `Clip.truth`. `tabulate_masks` makes one from an array of masks.
    frame_shape
        (rows, columns).
    rule
        One of `RULES`, or the benchmark's "label".
    threshold
        A pixel or box is marked if its score is above this, on the scores' own scale. By default,
        a probability of 0.5.
    is_probability
        Whether scores are from 0 to 1. Otherwise they are logits, or any unbounded score.
    with_curve
        Whether to sample the centroid rule's ROC, which labels each frame's regions many times.
    roc_logits
        The ascending logits, or unbounded scores, at which that ROC is sampled.
    """

    def __init__(
        self,
        truth: pd.DataFrame,
        frame_shape: tuple[int, ...],
        rule: str,
        threshold: float | None = None,
        is_probability: bool = False,
        with_curve: bool = True,
        point_radius: float = POINT_RADIUS,
        roc_logits: np.ndarray = ROC_LOGITS,
    ) -> None:
        if rule not in (*RULES, *PIXEL_RULES):
            raise InputError(f"rule must be one of {', '.join(RULES)}, got {rule!r}")
        self.truth, self.rule, self.is_probability = truth, rule, is_probability
        self.threshold = (0.5 if is_probability else 0.0) if threshold is None else threshold
        self.labels = FrameLabels(truth, tuple(frame_shape), point_radius)
        self._totals: Counter = Counter()
        self._frames: list[int] = []
        self._points: list[np.ndarray] = []  # rows of frame, x, y and score
        self._boxes: list[np.ndarray] = []
        self._threshold_level = int(to_levels(self._to_logits(np.array(self.threshold)))[0])
        if rule in PIXEL_RULES:
            self._counter = PixelCounter(truth, frame_shape, rule)
        self._roc_logits = roc_logits if with_curve and rule == "centroid" else np.empty(0)
        self._roc_counts = np.zeros((len(self._roc_logits), 2))

    def add_map(self, frame: int, scores: np.ndarray) -> None:
        """Count a (row, column) score map. NaN is never marked."""
        if scores.shape != self.labels.frame_shape:
            raise InputError(
                f"the prediction for frame {frame} has the shape {scores.shape}, "
                f"but its labels have {self.labels.frame_shape}"
            )
        self._add_frame(frame, scores, find_regions(scores > self.threshold, scores))

    def add_boxes(self, frame: int, boxes: np.ndarray, scores: np.ndarray) -> None:
        """Count (N, 4) boxes as left, top, right and bottom edges, with (N,) `scores`.

        Pixel 0 spans −0.5 to 0.5. Boxes below the threshold still count in a curve.
        """
        boxes, scores = np.asarray(boxes, float).reshape(-1, 4), np.asarray(scores, float)
        score_map = np.full(self.labels.frame_shape, 0.0 if self.is_probability else -np.inf)
        areas = np.zeros(len(boxes), int)
        for row in np.argsort(scores):
            pixels = score_map[get_box_slices(boxes[row])]
            pixels[:], areas[row] = scores[row], pixels.size
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        self._add_frame(frame, score_map, Regions(centres, areas, boxes, scores, centres), True)

    def add_points(self, frame: int, points: np.ndarray, scores: np.ndarray | None = None) -> None:
        """Count (N, 2) detections as x and y, each a box of one pixel. All pass by default."""
        points = np.asarray(points, float).reshape(-1, 2)
        if scores is None:
            scores = np.full(len(points), 1.0 if self.is_probability else np.inf)
        self.add_boxes(frame, np.hstack([points - 0.5, points + 0.5]), scores)

    def match_points(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the detections (frame, x, y, score) and the labels, each with a column is_hit.

        They are matched one to one as `score_points` does, whatever the rule.
        """
        rows = np.concatenate([np.empty((0, 4)), *self._points])
        points = pd.DataFrame(rows, columns=["frame", "x", "y", "score"])
        labels = self.truth[self.truth["frame"].isin(self._frames)]
        located = points.dropna()
        pairs = candidate_pairs(located, labels)
        is_point_hit = pd.Series(is_hit(pairs, len(located)), located.index)
        is_label_hit = is_hit(
            pairs._replace(detection=pairs.label, label=pairs.detection), len(labels)
        )
        points["is_hit"] = is_point_hit.reindex(points.index, fill_value=False)
        return points, labels.assign(is_hit=is_label_hit)

    def get_counts(self) -> RuleCounts:
        """Return the counts of all frames so far."""
        points, labels = self.match_points()
        totals = self._totals + Counter(
            points=len(points), labels=len(labels), point_hits=int(points["is_hit"].sum())
        )
        steps = None
        if self.rule in PIXEL_RULES:
            counts = self._counter.counts()
            marked = counts.above(self._threshold_level)
            totals["hits"], totals["targets"] = marked["marked_labels"], marked["map_labels"]
            totals["false_pixels"] = marked["false_pixels"]
            steps = create_roc_steps(*counts)
        elif len(self._roc_logits):
            gains = -np.diff(self._roc_counts, axis=0, append=0)
            steps = create_roc_steps(to_levels(self._roc_logits) + 1, *gains.T)
        boxes = (np.concatenate(self._boxes),) if self._boxes else ()
        return RuleCounts(self.rule, totals, steps, boxes)

    def _add_frame(
        self, frame: int, scores: np.ndarray, regions: Regions, is_explicit: bool = False
    ) -> None:
        """`is_explicit` says that `regions` were given, so they don't merge at any threshold."""
        marked, is_marked = scores > self.threshold, regions.scores > self.threshold
        self._count_overlap(marked, self.labels.draw_mask(frame))
        self._frames.append(frame)
        rows = np.c_[np.full(len(is_marked), frame), regions.peaks, regions.scores]
        self._points.append(rows[is_marked])
        if self.rule in PIXEL_RULES:
            # A level is 0.05% wide, so the threshold's own level is divided exactly.
            levels, cut = to_levels(self._to_logits(scores)), self._threshold_level
            marked_levels = levels[marked].clip(cut + 1)
            np.minimum(levels, cut, out=levels)[marked] = marked_levels
            self._counter.add(frame, levels)
            return
        if self.rule == "coco":
            targets = self.labels.get_boxes(frame)
            ranked, is_region_hit = match_boxes(regions.boxes, regions.scores, targets)
            self._boxes.append(np.c_[self._to_logits(regions.scores), is_region_hit][ranked])
            counts = is_region_hit[is_marked].sum(), regions.areas[is_marked & ~is_region_hit].sum()
        else:
            targets, passed = self.labels.get_centroids(frame), regions.select_rows(is_marked)
            counts = _count_centroids(passed.centroids, passed.areas, targets)
            if len(self._roc_logits):
                self._sample_roc(scores, regions if is_explicit else None, targets)
        self._totals.update(targets=len(targets), hits=int(counts[0]), false_pixels=int(counts[1]))

    def _count_overlap(self, marked: np.ndarray, mask: np.ndarray) -> None:
        intersection, area = int(np.count_nonzero(marked & mask)), int(np.count_nonzero(mask))
        union = int(np.count_nonzero(marked)) + area - intersection
        self._totals.update(frames=1, pixels=mask.size, target_frames=int(area > 0))
        self._totals.update(intersection=intersection, union=union)
        self._totals["frame_iou"] += intersection / max(union, 1)  # type: ignore[assignment]

    def _sample_roc(self, scores: np.ndarray, regions: Regions | None, targets: np.ndarray) -> None:
        logits = self._to_logits(scores if regions is None else regions.scores)
        previous_count, counts = 0, (0, 0)
        for index in reversed(range(len(self._roc_logits))):
            marked = logits > self._roc_logits[index]
            if (marked_count := int(np.count_nonzero(marked))) != previous_count:
                if regions is None:
                    centroids, areas = measure_regions(marked)
                else:
                    centroids, areas = regions.centroids[marked], regions.areas[marked]
                previous_count, counts = marked_count, _count_centroids(centroids, areas, targets)
            self._roc_counts[index] += counts

    def _to_logits(self, scores: np.ndarray) -> np.ndarray:
        if not self.is_probability:
            return scores
        # Faster than scipy's logit, which is not vectorised.
        probabilities = scores.astype(np.promote_types(scores.dtype, np.float32), copy=False)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(probabilities / (1 - probabilities))


def _count_centroids(
    centroids: np.ndarray, areas: np.ndarray, targets: np.ndarray
) -> tuple[int, int]:
    """Return the number of hits, and the pixels of the regions that hit nothing."""
    is_region_hit = match_centroids(centroids, targets)
    return int(is_region_hit.sum()), int(areas[~is_region_hit].sum())
