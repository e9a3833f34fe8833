"""A score map's detections at every threshold at once.

The detections at a threshold are the connected regions above it, each at its highest pixel. A peak
is therefore a detection from its own score down to the saddle at which it joins a higher one.
"""

import numpy as np

from dimtrack.jit import kernel


def find_blobs(scores: np.ndarray, floor: float) -> np.ndarray:
    """Return rows of x, y, the peak's score and its saddle's, for the pixels above `floor`.

    The highest come first, and a region that joins no higher one has the saddle `floor`. A flat top
    counts at its centroid, so a binary mask gives its regions' centroids.
    """
    pixels = np.flatnonzero(scores > floor)
    pixels = pixels[np.argsort(-scores.flat[pixels], kind="stable")]
    return _flood(pixels, scores.flat[pixels].astype(float), *scores.shape, float(floor))


@kernel
def _flood(
    pixels: np.ndarray, scores: np.ndarray, height: int, width: int, floor: float
) -> np.ndarray:
    """Lower the threshold pixel by pixel, joining regions by union-find; a root is its peak."""
    rank = np.full(height * width, -1, np.int32)
    parent, saddle = np.arange(len(pixels)), np.full(len(pixels), floor)
    tops = np.empty((len(pixels), 3))  # the sums of x, y and 1 over a peak's flat top
    for index, pixel in enumerate(pixels):
        y, x = divmod(pixel, width)
        rank[pixel] = index
        tops[index, 0], tops[index, 1], tops[index, 2] = x, y, 1
        own = index
        for row in range(max(y - 1, 0), min(y + 2, height)):
            for column in range(max(x - 1, 0), min(x + 2, width)):
                other = rank[row * width + column]
                while other >= 0 and parent[other] != other:
                    parent[other] = parent[parent[other]]
                    other = parent[other]
                if other >= 0 and other != own:
                    own, lower = min(own, other), max(own, other)
                    parent[lower], saddle[lower] = own, scores[index]
                    if scores[own] == scores[index]:
                        for axis in range(3):
                            tops[own, axis] += tops[lower, axis]
    peaks = np.flatnonzero(scores > saddle)
    blobs = np.empty((len(peaks), 4))
    blobs[:, 0], blobs[:, 1] = tops[peaks, 0] / tops[peaks, 2], tops[peaks, 1] / tops[peaks, 2]
    blobs[:, 2], blobs[:, 3] = scores[peaks], saddle[peaks]
    return blobs
