"""The 8-connected regions of a binary mask, with their centroids, boxes and peaks."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dimtrack.filters.components import label_components
from dimtrack.io.masks import regions


class Regions(NamedTuple):
    """One frame's regions or detections, one for each row of every array."""

    centroids: np.ndarray  #: x and y
    areas: np.ndarray  #: pixels
    boxes: np.ndarray  #: left, top, right and bottom edges; pixel 0 spans −0.5 to 0.5
    scores: np.ndarray
    peaks: np.ndarray  #: x and y of the highest score; NaN if a region has no peak

    def select_rows(self, rows: np.ndarray) -> Regions:
        return Regions(*(column[rows] for column in self))


def measure_regions(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (x, y) centroids and the areas of the regions, in order of their first pixel."""
    return _compute_centroids(*label_components(mask))


def find_regions(marked: np.ndarray, scores: np.ndarray) -> Regions:
    """Return the regions of the (row, column) mask `marked`, with their highest `scores`.

    A peak is the centroid of the pixels that share a region's highest score, so that of a binary
    map is the region's centroid. A plateau that covers most of the frame locates nothing.
    """
    rows, columns, labels = label_components(marked)
    centroids, areas = _compute_centroids(rows, columns, labels)
    values = scores[rows, columns].astype(float)
    maxima = np.full((5, len(areas)), -np.inf)
    for maximum, quantity in zip(maxima, (-columns, -rows, columns, rows, values), strict=True):
        np.maximum.at(maximum, labels, quantity.astype(float))
    boxes, highest = (maxima[:4].T + 0.5) * (-1, -1, 1, 1), maxima[4]
    is_peak = values == highest[labels]
    peaks, peak_areas = _compute_centroids(rows[is_peak], columns[is_peak], labels[is_peak])
    peaks[peak_areas > marked.size / 2] = np.nan
    return Regions(centroids, areas, boxes, highest, peaks)


def tabulate_masks(masks: np.ndarray) -> pd.DataFrame:
    """Return the regions of boolean (frame, row, column) `masks` as a truth table."""
    rows = [
        (frame, *pixels.mean(axis=0)[::-1], pixels)
        for frame, mask in enumerate(masks)
        for pixels in regions(mask)
    ]
    table = pd.DataFrame(rows, columns=["frame", "x", "y", "pixels"])
    return table.astype({"frame": int, "x": float, "y": float})


def _compute_centroids(
    rows: np.ndarray, columns: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    areas = np.bincount(labels)
    sums = np.column_stack([np.bincount(labels, columns), np.bincount(labels, rows)])
    return sums / areas[:, None], areas
