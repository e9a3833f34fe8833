"""Random crops of labelled clips, read clip by clip and served in shuffled batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dimtrack.labelled import Clip
from dimtrack.metrics.frame_labels import FrameLabels
from dimtrack.nets.segmentation.windows import Windowing
from dimtrack.training.segmentation.batch import IGNORED
from dimtrack.training.segmentation.frame_cache import FrameCache

MAX_BUFFER_BYTES = 2**28  # of crops that are read before their batches are served
#: A crop to read. Without a target, x and y are NaN. The fractions position the crop.
CROP_DTYPE = np.dtype(
    [("clip", int), ("frame", int), ("is_reversed", bool)]
    + [(name, float) for name in ("x", "y", "x_fraction", "y_fraction", "time_fraction")]
)
type Crop = tuple[np.ndarray, np.ndarray]  # frames and masks


@dataclass(eq=False)
class CropSampler:
    """Draws and reads crops of `clips`; `SegmentationData` describes the other fields."""

    clips: list[Clip]
    cache: FrameCache
    windowing: Windowing
    crop_size: int | None
    target_fraction: float
    reverse_fraction: float
    point_radius: float

    def __post_init__(self) -> None:
        self._scored_frames = [clip.get_scored_frames() for clip in self.clips]
        self._labels: dict[int, FrameLabels] = {}

    @cached_property
    def _frame_table(self) -> np.ndarray:
        """Rows of clip index and frame index."""
        counts = [len(frames) for frames in self._scored_frames]
        return np.c_[np.repeat(np.arange(len(counts)), counts), np.concatenate(self._scored_frames)]

    @cached_property
    def target_table(self) -> np.ndarray:
        """Rows of clip index, frame index, x and y."""
        tables = []
        for index, (clip, frames) in enumerate(zip(self.clips, self._scored_frames, strict=True)):
            labels = np.column_stack([clip.truth[key].to_numpy(float) for key in ("frame", *"xy")])
            labels = labels[np.isin(labels[:, 0], frames)]
            tables.append(np.c_[np.full(len(labels), index), labels])
        return np.concatenate(tables)

    def draw_crops(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """Return `count` records of `CROP_DTYPE`. Each target, or else frame, is equally likely."""
        crops = np.empty(count, CROP_DTYPE)
        has_target = generator.random(count) < self.target_fraction
        frames = np.c_[generator.choice(self._frame_table, count), np.full((count, 2), np.nan)]
        rows = np.where(has_target[:, None], generator.choice(self.target_table, count), frames)
        for name, column in zip(("clip", "frame", "x", "y"), rows.T, strict=True):
            crops[name] = column
        for name in ("x_fraction", "y_fraction", "time_fraction"):
            crops[name] = generator.random(count)
        crops["is_reversed"] = generator.random(count) < self.reverse_fraction
        return crops

    def read_batches(self, batches: list[np.ndarray]) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield each batch of crops as float32 frames and int8 masks.

        Crops are read in the recordings' order, many batches at a time, so that a recording that
        is not cached is opened once for all of them.
        """
        shape = self.cache.get_shape(self.clips[batches[0]["clip"][0]])
        pixel_count = np.prod([min(side, self.crop_size or side) for side in shape[1:]])
        batch_bytes = 4 * len(batches[0]) * self.windowing.length * pixel_count
        step = max(int(MAX_BUFFER_BYTES // batch_bytes), 1)
        for first in range(0, len(batches), step):
            records = np.concatenate(batches[first : first + step])
            order = np.lexsort((records["frame"], records["clip"]))
            crops = {index: self._read_crop(records[index]) for index in order.tolist()}
            indices = iter(range(len(records)))
            for batch in batches[first : first + step]:
                yield _collate_crops([crops.pop(next(indices)) for _ in batch])

    def _read_crop(self, crop: np.void) -> Crop:
        clip_index = int(crop["clip"])
        clip = self.clips[clip_index]
        frame_count, row_count, column_count = self.cache.get_shape(clip)
        rows = self._compute_crop_slice(row_count, crop["y"], crop["y_fraction"])
        columns = self._compute_crop_slice(column_count, crop["x"], crop["x_fraction"])
        indices = self._compute_window_indices(crop, frame_count)
        frames = np.stack([self.cache.read_frame(clip, i, rows)[:, columns] for i in indices])
        if clip_index not in self._labels:
            shape = (row_count, column_count)
            self._labels[clip_index] = FrameLabels(clip.truth, shape, self.point_radius)
        predicted, scored = indices[self.windowing.target_slice], self._scored_frames[clip_index]
        masks = np.full((len(predicted), *frames.shape[1:]), IGNORED, np.int8)
        is_scored = (
            scored[np.searchsorted(scored, predicted).clip(max=len(scored) - 1)] == predicted
        )
        for position in np.flatnonzero(is_scored):
            masks[position] = self._labels[clip_index].draw_mask(predicted[position])[rows, columns]
        return frames, masks

    def _compute_crop_slice(self, length: int, position: float, fraction: float) -> slice:
        """Return the crop along one axis: anywhere that holds `position`, unless that is NaN."""
        size = min(self.crop_size or length, length)
        if np.isnan(position):
            # Starts past the ends are clipped, so that border pixels are drawn as often as others.
            start = int(fraction * (length + size - 1)) - size + 1
        else:
            start = round(position) - int(fraction * size)
        start = min(max(start, 0), length - size)
        return slice(start, start + size)

    def _compute_window_indices(self, crop: np.void, frame_count: int) -> list[int]:
        """Return frame indices in which the crop's frame is at a predicted position."""
        target = self.windowing.target_slice
        position = target.start + int(crop["time_fraction"] * self.windowing.map_count)
        if not crop["is_reversed"]:
            return self.windowing.get_indices(crop["frame"] - position, frame_count).tolist()
        start = frame_count - 1 - crop["frame"] - position
        return (frame_count - 1 - self.windowing.get_indices(start, frame_count)).tolist()


def _collate_crops(crops: list[Crop]) -> tuple[Tensor, Tensor]:
    """Stack the crops. Smaller ones repeat their edges, which the loss ignores."""
    shape = np.max([frames.shape for frames, _ in crops], axis=0)
    frame_batch = np.empty((len(crops), *shape), np.float32)
    mask_batch = np.full((len(crops), len(crops[0][1]), *shape[1:]), IGNORED, np.int8)
    for index, (frames, masks) in enumerate(crops):
        mask_batch[index, :, : masks.shape[1], : masks.shape[2]] = masks
        if frames.shape != tuple(shape):
            frames = np.pad(frames, np.c_[[0, 0, 0], shape - frames.shape], "edge")
        frame_batch[index] = frames
    return torch.from_numpy(frame_batch), torch.from_numpy(mask_batch)
