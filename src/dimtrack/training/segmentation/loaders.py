"""The loaders of `SegmentationData`: crops for training, and whole frames for scoring."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from pytorch_lightning import Trainer
from torch import Tensor

from dimtrack.labelled import Clip
from dimtrack.metrics.frame_labels import FrameLabels
from dimtrack.nets.segmentation.windows import UNUSED, Windowing, read_windows
from dimtrack.training.data import epoch_generator
from dimtrack.training.segmentation.batch import IGNORED, BatchLabels
from dimtrack.training.segmentation.crops import CropSampler
from dimtrack.training.segmentation.frame_cache import FrameCache

MAX_BATCH_PIXELS = 2**20  # of whole frames
type Transform = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


@dataclass(eq=False)
class CropLoader:
    """An epoch of crops. Each of the trainer's processes takes its own part of every batch."""

    sampler: CropSampler
    augmentation: Transform | None
    count: int
    batch_size: int
    seed: int
    trainer: Trainer | None

    def __len__(self) -> int:
        return max(self.count // self.batch_size, 1)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        rank, rank_count = _get_rank(self.trainer)
        generator = epoch_generator(self.seed, self.trainer)
        crops = self.sampler.draw_crops(len(self) * max(self.batch_size, rank_count), generator)
        batches = [batch[rank::rank_count] for batch in np.split(crops, len(self))]
        for frames, masks in self.sampler.read_batches(batches):
            if self.augmentation is not None:
                # Seeded for each batch, so that a user's own transform also resumes exactly.
                with torch.random.fork_rng(devices=[]):
                    torch.default_generator.manual_seed(int(generator.integers(2**62)) + rank)
                    frames, masks = self.augmentation(frames, masks)
            yield frames, masks


@dataclass(eq=False)
class FrameLoader:
    """Every scored frame of `clips` once, or about `max_frame_count` evenly spaced ones."""

    clips: list[Clip]
    cache: FrameCache
    windowing: Windowing
    point_radius: float
    max_frame_count: int | None = None
    trainer: Trainer | None = None

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor, BatchLabels]]:
        for clip, inputs, outputs in self._windows:
            shape = self.cache.get_shape(clip)[1:]
            batch_size = max(MAX_BATCH_PIXELS // (self.windowing.length * shape[0] * shape[1]), 1)
            labels = FrameLabels(clip.truth, shape, self.point_radius)
            batches = read_windows(partial(self.cache.read_frame, clip), inputs, batch_size)
            for number, frames in enumerate(batches):
                indices = outputs[number * batch_size :][:batch_size]
                masks = np.full((*indices.shape, *shape), IGNORED, np.int8)
                used = indices[indices != UNUSED]
                masks[indices != UNUSED] = [labels.draw_mask(frame) for frame in used]
                truth = clip.truth.iloc[np.concatenate([labels.get_rows(frame) for frame in used])]
                batch_labels = BatchLabels(clip.name, indices, truth, self.point_radius)
                yield torch.from_numpy(frames), torch.from_numpy(masks), batch_labels

    @cached_property
    def _windows(self) -> list[tuple[Clip, np.ndarray, np.ndarray]]:
        """This process's clips, each with its input and output indices."""
        covers = [
            self.windowing.cover_frames(clip.get_scored_frames(), self.cache.get_shape(clip)[0])
            for clip in self.clips
        ]
        starts = np.cumsum([0, *(len(inputs) for inputs, _ in covers)])
        selected = np.arange(starts[-1])
        if self.max_frame_count is not None:
            count = min(-(-self.max_frame_count // self.windowing.map_count), len(selected))
            selected = ((np.arange(count) + 0.5) * len(selected) / count).astype(int)
        rank, rank_count = _get_rank(self.trainer)
        if len(selected) >= rank_count:  # a process without a batch would block the others
            selected = np.array_split(selected, rank_count)[rank]
        by_clip = np.split(selected, np.searchsorted(selected, starts[1:-1]))
        return [
            (clip, inputs[rows - start], outputs[rows - start])
            for clip, (inputs, outputs), rows, start in zip(
                self.clips, covers, by_clip, starts[:-1], strict=True
            )
            if len(rows)
        ]


def _get_rank(trainer: Trainer | None) -> tuple[int, int]:
    return (trainer.global_rank, trainer.world_size) if trainer else (0, 1)
