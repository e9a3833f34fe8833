"""What a clip network is tested on, and what its run keeps of that."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from dimtrack.api.detect import detect
from dimtrack.benchmark.clips import ClipSet
from dimtrack.benchmark.measure import ALL_CLIPS, Result, measure_method
from dimtrack.benchmark.method import Method
from dimtrack.detection.scene.cutouts import SIDE
from dimtrack.detection.verify import WINDOW_SIDE
from dimtrack.errors import InputError
from dimtrack.evaluation.profiles import ROC_RATES
from dimtrack.io.tables import write_csv
from dimtrack.labelled import Clips
from dimtrack.metrics.points import TRACK_SCORES
from dimtrack.metrics.profiles import detection_rate
from dimtrack.nets.clip_model import ClipModel, input_channels
from dimtrack.nets.model_file import AnyModel
from dimtrack.report.looks import looks_figure
from dimtrack.report.profiles import curves_figure
from dimtrack.tracking.compare import RANKED
from dimtrack.tracking.fingerprint import digest
from dimtrack.tracking.runs import ROC_TABLE, Run
from dimtrack.training.building import build, build_metrics
from dimtrack.training.clips.data import ClipData
from dimtrack.training.clips.examples import EMPTY, TARGET
from dimtrack.training.clips.module import ClipLearner, by_piece, piece_scores
from dimtrack.training.clips.pool import Pool
from dimtrack.training.clips.sources import content_key
from dimtrack.training.data import Part

WORST = 8  # pictures of either kind


class ClipTask:
    """Tests a network as `detect` uses it: as the verifier, on whole clips."""

    learner, headline = ClipLearner, RANKED["clips"]

    def __init__(self, config: dict[str, Any]) -> None:
        self.config, self.data = config, build(config["data"])
        if not isinstance(self.data, ClipData):
            raise InputError("task=clips needs data=clips, or a subclass of ClipData")
        self.sources = self.data.sources(Part.TEST)
        self.test_digest = digest([source.key for source in self.sources])

    def create_data(self) -> ClipData:
        return build(self.config["data"])

    def takes(self, network: nn.Module) -> dict[str, Any]:
        window, side = self.data.window, WINDOW_SIDE if self.data.window else SIDE
        shape = f"(N, {input_channels(window)}, rows, columns)"
        words = f"plain frames, {shape}" if window else f"the scene model's views, {shape}"
        try:
            with torch.inference_mode():
                maps = network.eval()(torch.ones(2, input_channels(window), side, side))
        except RuntimeError as error:
            raise InputError(f"the model doesn't take the data's {words}: {error}") from error
        if getattr(maps, "shape", None) not in [(2, count, side, side) for count in (window, 1)]:
            counts = f"{window} or 1" if window else "1"
            raise InputError(f"the model must return (N, {counts}, rows, columns) log odds")
        described = {"input": f"{words} float32, in units of the noise", "window": window}
        return described | ({"middle_only": True} if maps.shape[1] < (window or 1) else {})

    def provenance(self) -> dict[str, Any]:
        """The recordings of each part, so that nobody reports on one that the network saw."""
        parts = self.data.recordings.items()
        named = {p.name.lower(): {clip.name: content_key(clip) for clip in own} for p, own in parts}
        return {"recordings": named}

    def test(self, model: AnyModel, run: Run, results: Path) -> dict[str, float]:
        assert isinstance(model, ClipModel)
        scored = score_verifier(model, ClipSet(Clips(source.clip for source in self.sources)))
        write_csv(scored.clips, results / "tables" / "clips.csv")
        pool = self.data.pool(Part.TEST)
        examples = pool.examples
        each = model.verdicts(examples.inputs)
        odds, present, first = by_piece(each, examples.present, examples.piece)
        roc = pd.DataFrame({"all": detection_rate(odds, present, ROC_RATES)}, ROC_RATES)
        write_csv(roc.reset_index(names="false_alarm_rate"), results / ROC_TABLE)
        curve = roc.rename(columns={"all": "Pieces of track"})
        curves_figure(curve).savefig(results / "plots" / "roc.png")
        for name, rows in (
            ("worst_misses", np.flatnonzero(present)[np.argsort(odds[present])]),
            ("worst_false_alarms", np.flatnonzero(~present)[np.argsort(-odds[~present])]),
        ):
            own = rows[:WORST]
            _draw(model, pool, first[own], odds[own], results / "plots" / f"{name}.png")
        scores = {name: scored.row.get(name, np.nan) for name in TRACK_SCORES}
        scores["iou"] = _compute_iou(model, examples.inputs, examples.masks)
        return scores | piece_scores(odds, present, build_metrics(self.config["metrics"]))


def score_verifier(verifier: ClipModel | str, clips: ClipSet) -> Result:
    """The per-frame scores of `detect` with this verifier."""
    return measure_method(Method(detect, "sequence", {"verifier": verifier}), clips)[ALL_CLIPS]


def _compute_iou(model: ClipModel, inputs: np.ndarray, masks: np.ndarray) -> float:
    """Return the IoU of the network's own middle maps, whatever `detect` adds to them."""
    marked, masks = model.maps(inputs)[:, model.map_count // 2] > 0, masks[:, masks.shape[1] // 2]
    union = np.count_nonzero((marked & (masks == EMPTY)) | (masks == TARGET))
    return np.count_nonzero(marked & (masks == TARGET)) / union if union else np.nan


def _draw(model: ClipModel, pool: Pool, rows: np.ndarray, odds: np.ndarray, file: Path) -> None:
    if not len(rows):
        return
    inputs, places = pool.examples.inputs[rows].astype(np.float32), pool.examples.place[rows]
    titles = [
        f"{pool.sources[source].clip.name}\nframe {frame:.0f} at {x:.0f}, {y:.0f}; odds {own:+.1f}"
        for source, (frame, x, y), own in zip(pool.source[rows], places, odds, strict=True)
    ]
    looks_figure(inputs, model.maps(inputs), titles, bool(model.window)).savefig(file)
