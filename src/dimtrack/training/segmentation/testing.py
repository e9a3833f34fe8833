"""Run a model over a loader of whole frames, and write what a run keeps of that."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dimtrack.errors import InputError
from dimtrack.io.tables import write_csv
from dimtrack.nets.segmentation_model import SegmentationModel
from dimtrack.report.curves import plot_precision_recall_curves, plot_roc_curves
from dimtrack.report.error_patches import plot_error_patches
from dimtrack.tracking.runs import ROC_TABLE
from dimtrack.training.segmentation.batch import BatchLabels, unpack_batch
from dimtrack.training.segmentation.scoring import CountedBatch, Evaluation, Totals, count_batch
from dimtrack.training.segmentation.worst_errors import WorstErrors

ERROR_TITLES = {"misses": "Worst misses", "false_alarms": "Worst false alarms"}


class ModelTest:
    """The scores of `model` on `batches`: pooled, by clip, and for named `subsets` of clips.

    A clip's batches must be consecutive. `digest` identifies the scored frames and their labels.
    """

    def __init__(
        self,
        model: SegmentationModel,
        batches: Iterable[Any],
        rule: str,
        metrics: Mapping[str, Any],
        subsets: Mapping[str, set[str]],
    ) -> None:
        self.rule, self.subsets, self.evaluation = rule, subsets, Evaluation(rule, metrics)
        self.subset_totals = {name: Totals() for name in subsets}
        self.errors, self.frame_count = WorstErrors(), 0
        self._clip_rows: list[dict[str, Any]] = []
        self._hash = hashlib.sha256(rule.encode())
        clip_name, clip_totals = None, Totals()
        for batch in batches:
            counted = self._add_batch(model, batch)
            if counted.labels.clip_name != clip_name:
                self._add_clip(clip_name, clip_totals)
                clip_name, clip_totals = counted.labels.clip_name, Totals()
            clip_totals += Totals(counted.counts)
        self._add_clip(clip_name, clip_totals)
        if not self.frame_count:
            raise InputError("the test set has no labelled frame")

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()[:16]

    def tabulate_clips(self) -> pd.DataFrame:
        return pd.DataFrame(self._clip_rows)

    def compute_subset_scores(self) -> dict[str, dict[str, float]]:
        return {name: part.compute_scores(self.rule) for name, part in self.subset_totals.items()}

    def write_results(self, directory: Path) -> None:
        """Write the tables and plots into the subdirectories of those names."""
        tables, plots, totals = directory / "tables", directory / "plots", self.evaluation.totals
        write_csv(totals.tabulate_rules(), tables / "rules.csv")
        write_csv(self.tabulate_clips(), tables / "clips.csv")
        rule = "centroid" if self.rule == "coco" else self.rule  # which has no ROC of its own
        roc, precision_recall = (totals.counts[name].compute_curve() for name in (rule, "coco"))
        write_csv(roc, directory / ROC_TABLE)
        write_csv(precision_recall, tables / "precision_recall.csv")
        plot_roc_curves({"Test set": roc}, f"ROC, {rule} rule").savefig(plots / "roc.png")
        figure = plot_precision_recall_curves({"Test set": precision_recall}, "Boxes, coco rule")
        figure.savefig(plots / "precision_recall.png")
        for kind, patches in self.errors.patches.items():
            plot_error_patches(patches, ERROR_TITLES[kind]).savefig(plots / f"worst_{kind}.png")

    def _add_batch(self, model: SegmentationModel, batch: Any) -> CountedBatch:
        frames = unpack_batch(batch)[0].numpy()
        logits = model.predict_windows(frames)
        if np.isnan(logits).any():
            raise FloatingPointError(f"{model.name} gives NaN on the test frames")
        counted = count_batch(batch, logits, with_curve=True)
        images = frames[:, model.adapter.windowing.target_slice][*counted.positions.T]
        has_indices = isinstance(batch[-1], BatchLabels)
        self.errors.add_batch(counted, images, 0 if has_indices else self.frame_count)
        self.evaluation.add_batch(counted)
        self.frame_count += len(images)
        for image, mask in zip(images, counted.masks, strict=True):
            self._hash.update(image[::8, ::8].tobytes() + np.flatnonzero(mask).tobytes())
        return counted

    def _add_clip(self, name: str | None, totals: Totals) -> None:
        if name is None:
            return
        frame_count = totals.counts[self.rule].totals["frames"]
        row = {"clip": name, "frames": frame_count, **totals.compute_scores(self.rule)}
        self._clip_rows.append(row)
        for subset, names in self.subsets.items():
            if name in names:
                self.subset_totals[subset] += totals
