"""The DataModule for labelled sequences and single frames, in any layout that we read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from pytorch_lightning import LightningDataModule

from dimtrack.errors import InputError
from dimtrack.labelled import Clip, select_clips
from dimtrack.metrics.frame_labels import POINT_RADIUS
from dimtrack.nets.segmentation.windows import TargetFrames, Windowing
from dimtrack.tracking.clip_digests import digest_clips
from dimtrack.training.data import Part
from dimtrack.training.segmentation.augmentation import Augmentation, Fraction
from dimtrack.training.segmentation.crops import CropSampler
from dimtrack.training.segmentation.frame_cache import FrameCache
from dimtrack.training.segmentation.loaders import CropLoader, FrameLoader, Transform
from dimtrack.training.splits import HELD_OUT_FRACTION, Split, split_data_set

CACHE_GIGABYTES = 16.0
DEFAULT_AUGMENTATION = Augmentation()


class SegmentationData(LightningDataModule):
    """Random crops for training, and whole frames for validation and testing.

    conf/data/segmentation.yaml explains each argument. Nothing is read until a loader is used.
    """

    def __init__(
        self,
        path: str | None = None,
        validation: Sequence[str] = (),
        test: Sequence[str] = (),
        subsets: Mapping[str, str | Sequence[str]] | None = None,
        window: PositiveInt = 1,
        target_frames: TargetFrames = "last",
        crop_size: PositiveInt | None = 64,
        target_fraction: Fraction = 0.5,
        reverse_fraction: Fraction = 0.5,
        augmentation: Transform | None = DEFAULT_AUGMENTATION,
        point_radius: NonNegativeFloat = POINT_RADIUS,
        count: PositiveInt = 2048,
        batch_size: PositiveInt = 16,
        validation_frames: PositiveInt | None = 128,
        cache_gigabytes: NonNegativeFloat = CACHE_GIGABYTES,
        seed: NonNegativeInt = 0,
    ) -> None:
        super().__init__()
        if path is None:
            raise InputError("data.path must name a labelled data set")
        self.path, self.validation, self.test = Path(path).expanduser(), validation, test
        self.subsets, self.target_frames = subsets or {}, target_frames
        self.windowing = Windowing(window, target_frames)
        self.crop_size, self.target_fraction = crop_size, target_fraction
        self.reverse_fraction, self.augmentation = reverse_fraction, augmentation
        self.point_radius, self.validation_frames = point_radius, validation_frames
        self.count, self.batch_size, self.seed = count, batch_size, seed
        self.cache_gigabytes = cache_gigabytes

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens the data set for itself."""
        return {k: v for k, v in vars(self).items() if k not in ("split", "_cache", "_sampler")}

    @cached_property
    def split(self) -> Split:
        """The clips of each part."""
        split = split_data_set(self.path, self.validation, self.test)
        if not split[Part.TEST]:
            raise InputError(
                f"{self.path} has no test split and too few clips to hold one out; "
                "name the test clips in data.test"
            )
        if not split[Part.VALIDATION]:
            parts = zip(*map(_hold_out_last_frames, split[Part.TRAIN]), strict=True)
            split[Part.TRAIN], split[Part.VALIDATION] = map(list, parts)
        return split

    def digest_content(self) -> list[str]:
        """Return what identifies the data in a run's hash, in place of its path."""
        return [digest_clips(self.split[part]) for part in Part]

    def resolve_subsets(self) -> dict[str, set[str]]:
        """Return the names of the test clips in each of `subsets`."""
        return {
            name: {clip.name for clip in select_clips(self.split[Part.TEST], patterns)}
            for name, patterns in self.subsets.items()
        }

    def train_dataloader(self) -> CropLoader:
        return CropLoader(
            self._sampler, self.augmentation, self.count, self.batch_size, self.seed, self.trainer
        )

    def val_dataloader(self) -> FrameLoader:
        return replace(
            self._create_frame_loader(Part.VALIDATION),
            max_frame_count=self.validation_frames,
            trainer=self.trainer,
        )

    def test_dataloader(self) -> FrameLoader:
        return self._create_frame_loader(Part.TEST)

    def _create_frame_loader(self, part: Part) -> FrameLoader:
        return FrameLoader(self.split[part], self._cache, self.windowing, self.point_radius)

    @cached_property
    def _cache(self) -> FrameCache:
        return FrameCache(self.cache_gigabytes * 1e9)

    @cached_property
    def _sampler(self) -> CropSampler:
        sampler = CropSampler(
            self.split[Part.TRAIN],
            self._cache,
            self.windowing,
            self.crop_size,
            self.target_fraction,
            self.reverse_fraction,
            self.point_radius,
        )
        if not len(sampler.target_table):
            raise InputError(f"the training clips of {self.path} have no labelled target")
        return sampler


def _hold_out_last_frames(clip: Clip) -> tuple[Clip, Clip]:
    """Divide a clip for training and validation, where there are too few to hold one out whole."""
    frames = clip.get_scored_frames()
    first, last = np.split(frames, [max(int((1 - HELD_OUT_FRACTION) * len(frames)), 1)])
    return (
        replace(clip, read_scored_frames=lambda: first),
        replace(clip, read_scored_frames=lambda: last),
    )
