"""What a profile network is tested on, and what its run keeps of that."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import nn

from dimtrack.errors import InputError
from dimtrack.evaluation.profiles import Scores
from dimtrack.io.tables import write_csv
from dimtrack.nets.model import Model
from dimtrack.nets.model_file import AnyModel
from dimtrack.report.profiles import roc_figure
from dimtrack.simulate.profiles import ProfileSet, Truth
from dimtrack.tracking.runs import ROC_TABLE, Run, curve_name
from dimtrack.training.building import build, build_metrics
from dimtrack.training.data import Part, WhiteProfiles
from dimtrack.training.module import ProfileLearner


class ProfileTask:
    """Tests a network on profiles: overall, by SNR and by size."""

    learner, headline = ProfileLearner, ("auc", "iou_accuracy")

    def __init__(self, config: dict[str, Any]) -> None:
        self.config, self.test_set = config, draw_test_set(build(config["data"]))
        self.test_digest = _digest(self.test_set)

    def create_data(self) -> LightningDataModule:
        return build(self.config["data"])

    def takes(self, network: nn.Module) -> dict[str, Any]:
        few, length = self.test_set.profiles[:64], self.test_set.profiles.shape[1]
        try:
            with torch.inference_mode():
                outputs = network.eval()(torch.tensor(few).float())
        except (RuntimeError, IndexError) as error:
            raise InputError(
                f"the model doesn't take the data's profiles of {length} samples: {error}"
            ) from error
        if [tuple(part.shape) for part in outputs[:3]] != [(len(few),)] * 3:
            raise InputError(
                "the model must return a score, a center and a size, each of shape (N,)"
            )
        return {"input": f"raw counts, (N, {length}) float32", "length": length}

    def provenance(self) -> dict[str, Any]:
        return {}

    def test(self, model: AnyModel, run: Run, results: Path) -> dict[str, float]:
        assert isinstance(model, Model)
        metrics = build_metrics(self.config["metrics"])
        scores = Scores(model.predict(self.test_set.profiles), self.test_set.truth, metrics)
        overall, curves = scores.overall(), []
        values: dict[str, float] = {}
        model.null_scores(self.config["null_profiles"])
        write_csv(scores.roc().reset_index(), results / ROC_TABLE)
        for axis in scores.axes:
            table = scores.by(axis)
            write_csv(table, results / "tables" / f"by_{axis}.csv")
            figure = roc_figure({"Test set": scores.roc(axis)}, axis)
            figure.savefig(results / "plots" / f"roc_by_{axis}.png")
            for row in table.to_dict("records"):
                values |= {
                    f"test_by_{axis}/{name}/{axis}{row[axis]}": row[name] for name in overall
                }
                # The UI draws lines only against steps, which are whole numbers.
                if (cell := float(row[axis])).is_integer():
                    curves += [(curve_name(axis, name), row[name], int(cell)) for name in overall]
        run.log_points(curves)
        run.log_metrics(values)
        return overall


def draw_test_set(data: LightningDataModule) -> ProfileSet:
    """Any DataModule's test profiles. A fourth label, after the box, is the SNR in dB."""
    if isinstance(data, WhiteProfiles):
        return data.draw(Part.TEST)
    if type(data).test_dataloader is LightningDataModule.test_dataloader:
        raise InputError(f"{type(data).__name__} needs a test_dataloader")
    data.prepare_data()
    data.setup("test")
    batches = [(profiles, *labels[:4]) for profiles, labels in data.test_dataloader()]
    profiles, *labels = (torch.cat(part).float().numpy() for part in zip(*batches, strict=True))
    return ProfileSet(profiles, Truth.of_boxes(*labels))


def _digest(test_set: ProfileSet) -> str:
    """Of the profiles and their truth, up to rounding."""
    truth, sample = test_set.truth, test_set.profiles[:: 1 + len(test_set) // 64]
    parts = (
        truth.present,
        truth.center,
        truth.size,
        np.nan_to_num(truth.snr_db),
        sample.std(axis=1),
    )
    return hashlib.sha256(b"".join(np.float16(part).tobytes() for part in parts)).hexdigest()[:16]
