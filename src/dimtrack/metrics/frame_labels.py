"""A clip's labels frame by frame, as masks and boxes, whichever kind the data set has."""

import numpy as np
import pandas as pd

from dimtrack.metrics.points import masks_of, rows_by_frame
from dimtrack.metrics.regions import measure_regions

POINT_RADIUS = 1.5  # pixels; a disc of 3 × 3 round a point at a pixel's centre


def get_box_slices(box: np.ndarray) -> tuple[slice, slice]:
    """Return the rows and columns whose centres lie in `box`, or else the nearest one of each."""
    start, stop = np.ceil(box[:2]).astype(int), np.ceil(box[2:]).astype(int)
    nearest = np.floor((box[:2] + box[2:]) / 2 + 0.5).astype(int)
    start, stop = np.where(stop > start, [start, stop], [nearest, nearest + 1]).clip(0)
    return slice(start[1], stop[1]), slice(start[0], stop[0])


class FrameLabels:
    """Indexes a truth table by frame. Boxes are filled, and points become discs of `point_radius`.

    `truth` is as in `Clip.truth`, and `frame_shape` is (rows, columns).
    """

    def __init__(
        self, truth: pd.DataFrame, frame_shape: tuple[int, ...], point_radius: float = POINT_RADIUS
    ) -> None:
        self.frame_shape, self.point_radius = frame_shape, point_radius
        self._rows, self._masks = rows_by_frame(truth["frame"]), masks_of(truth)
        self._positions = truth[["x", "y"]].to_numpy(float)
        half_sizes = truth.reindex(columns=["box_w", "box_h"]).to_numpy(float) / 2
        self._boxes = np.hstack([self._positions - half_sizes, self._positions + half_sizes])
        self._has_box = np.isfinite(half_sizes).all(axis=1)

    def get_rows(self, frame: int) -> np.ndarray:
        """Return the positions in `truth` of the labels in `frame`."""
        return self._rows.get(frame, np.empty(0, int))

    def draw_mask(self, frame: int) -> np.ndarray:
        """Return the boolean (row, column) mask of every label in `frame`."""
        mask = np.zeros(self.frame_shape, bool)
        for row in self.get_rows(frame):
            if self._has_box[row] and row not in self._masks:
                mask[get_box_slices(self._boxes[row])] = True
            else:
                pixels = self._get_pixels(row)
                mask[*pixels[((pixels >= 0) & (pixels < self.frame_shape)).all(axis=1)].T] = True
        return mask

    def get_centroids(self, frame: int) -> np.ndarray:
        """Return x and y of each label; for masks, of each region, so touching labels are one."""
        rows = self.get_rows(frame)
        if any(row in self._masks for row in rows):
            return measure_regions(self.draw_mask(frame))[0]
        return self._positions[rows]

    def get_boxes(self, frame: int) -> np.ndarray:
        """Return each label's left, top, right and bottom: its own box, or else its mask's."""
        rows = self.get_rows(frame)
        boxes = self._boxes[rows]
        for index in np.flatnonzero(~self._has_box[rows]):
            pixels = self._get_pixels(rows[index])[:, ::-1]
            pixels = pixels if len(pixels) else self._positions[rows[index], None]  # a centre alone
            boxes[index] = np.r_[pixels.min(axis=0) - 0.5, pixels.max(axis=0) + 0.5]
        return boxes

    def _get_pixels(self, row: int) -> np.ndarray:
        """Return the (row, column) pixels of a label's mask, or of the disc round its position."""
        if row in self._masks:
            return self._masks[row]
        position, extent = self._positions[row, ::-1], int(self.point_radius) + 1
        offsets = np.indices((2 * extent + 1,) * 2).reshape(2, -1).T - extent
        pixels = np.floor(position + 0.5).astype(int) + offsets
        distances = np.hypot(*(pixels - position).T)
        return pixels[distances <= max(self.point_radius, distances.min())]
