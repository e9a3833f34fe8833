"""The segmentation task, as a training job sees it."""

import re
from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor, nn

from dimtrack.errors import InputError
from dimtrack.metrics.frame_labels import POINT_RADIUS
from dimtrack.nets.model_file import AnyModel
from dimtrack.nets.segmentation.adapter import Adapter
from dimtrack.nets.segmentation.probing import resolve_adapter
from dimtrack.nets.segmentation_model import SegmentationModel
from dimtrack.tracking.clip_digests import digest_recording, digest_scored_frames
from dimtrack.tracking.runs import Run
from dimtrack.training.building import build, build_metrics
from dimtrack.training.data import Part
from dimtrack.training.segmentation.batch import unpack_batch
from dimtrack.training.segmentation.data import SegmentationData
from dimtrack.training.segmentation.module import SegmentationLearner
from dimtrack.training.segmentation.testing import ModelTest

DEFAULT_RULE = "centroid"
STATISTICS_BATCH_COUNT = 32


class SegmentationTask:
    """Trains on any DataModule's frames and masks, and tests the network alone on whole frames.

    `initial_adapter` is that of the model which training starts from, if there is one.
    """

    learner, headline = SegmentationLearner, ("iou", "pd", "f1")

    def __init__(self, config: dict[str, Any], initial_adapter: Adapter | None = None) -> None:
        self.config, self.data = config, build(config["data"])
        self.rule, self.test_digest = config.get("rule", DEFAULT_RULE), ""
        if type(self.data).test_dataloader is LightningDataModule.test_dataloader:
            raise InputError(f"{type(self.data).__name__} needs a test_dataloader")
        self.subsets = self.data.resolve_subsets() if self._is_built_in else {}
        if invalid := [name for name in self.subsets if not re.fullmatch(r"[\w.-]+", name)]:
            raise InputError(f"data.subsets.{invalid[0]} needs a name of letters, digits and _.-")
        self._initial_adapter = initial_adapter
        self._adapter: Adapter | None = None

    def create_data(self) -> LightningDataModule:
        """The built-in DataModule is shared, so that its frames are decoded once."""
        return self.data if self._is_built_in else build(self.config["data"])

    def takes(self, network: nn.Module) -> dict[str, Any]:
        self._adapter = self._adapter or resolve_adapter(self._create_adapter(), network)
        fields = asdict(self._adapter) | {"arguments": list(self._adapter.arguments)}
        shape = f"(N, {self._adapter.window}, rows, columns)"
        return {"input": f"raw counts, {shape} float32", "adapter": fields}

    def provenance(self) -> dict[str, Any]:
        """The recordings of each part, so that nobody reports on frames that the network saw."""
        described = {
            "rule": self.rule,
            "point_radius": getattr(self.data, "point_radius", POINT_RADIUS),
        }
        if self._is_built_in and self.config["trainer"]["max_epochs"] != 0:
            split = self.data.split
            described["recordings"] = {
                part.name.lower(): {clip.name: digest_recording(clip) for clip in clips}
                for part, clips in split.items()
            }
            described["test_frames"] = {c.name: digest_scored_frames(c) for c in split[Part.TEST]}
        return described

    def test(self, model: AnyModel, run: Run, results: Path) -> dict[str, float]:
        assert isinstance(model, SegmentationModel)
        metrics = build_metrics(self.config["metrics"])
        test = ModelTest(model, open_loader(self.data, "test"), self.rule, metrics, self.subsets)
        test.write_results(results)
        for subset, scores in test.compute_subset_scores().items():
            run.log_metrics({f"test_by_subset/{k}/{subset}": v for k, v in scores.items()})
        self.test_digest = test.digest
        return test.evaluation.compute_scores()

    @property
    def _is_built_in(self) -> bool:
        return isinstance(self.data, SegmentationData)

    def _create_adapter(self) -> Adapter:
        """Take the window from the data, and measure its mean and deviation if they are needed."""
        stage = "test" if self.config["trainer"]["max_epochs"] == 0 else "fit"
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.config["seed"])
            loader = open_loader(self.data, stage)
            batches = (unpack_batch(batch) for batch in islice(loader, STATISTICS_BATCH_COUNT))
            if (first_batch := next(batches, None)) is None:
                raise InputError(f"{type(self.data).__name__} gives no batch")
            frames, masks = first_batch
            window, default_frames = frames.shape[1], "last" if masks.shape[1] == 1 else "all"
            target_frames: Any = getattr(self.data, "target_frames", default_frames)
            adapter = Adapter(window, target_frames, **self.config.get("adapter", {}))
            if masks.shape[1] != adapter.windowing.map_count:
                raise InputError(
                    f"target_frames={target_frames} needs {adapter.windowing.map_count} masks for "
                    f"each window, but a batch has {masks.shape[1]}"
                )
            if adapter.normalisation != "dataset" or adapter.mean is not None:
                return adapter
            if (initial := self._initial_adapter) and initial.mean is not None:
                return replace(adapter, mean=initial.mean, std=initial.std)
            if stage == "test":
                raise InputError(
                    "weights that are only tested need the normalisation that they were trained "
                    "with: set adapter.mean and adapter.std, or adapter.normalisation"
                )
            sums = _sum_powers(frames) + sum(_sum_powers(frames) for frames, _ in batches)
        mean, mean_square = (sums[1:] / sums[0]).tolist()
        return replace(adapter, mean=mean, std=max(mean_square - mean**2, 0) ** 0.5 or 1.0)


def open_loader(data: LightningDataModule, stage: str) -> Iterable[Any]:
    """Return any DataModule's training loader for the stage "fit", or its test loader."""
    data.prepare_data()
    data.setup(stage)
    return data.train_dataloader() if stage == "fit" else data.test_dataloader()


def _sum_powers(frames: Tensor) -> Tensor:
    """Return the count, sum and sum of squares of the finite pixels."""
    pixels = frames[frames.isfinite()].double()
    return torch.stack([torch.tensor(len(pixels)).double(), pixels.sum(), pixels.square().sum()])
