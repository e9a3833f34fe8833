"""Score a detector of transients overall, by SNR and by size."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from dimtrack.metrics.profiles import IOU_HIT, auc, detection_rate, iou
from dimtrack.nets.model import Prediction
from dimtrack.simulate.profiles import Truth

FALSE_ALARM_RATES = {"pd_fa1": 0.01, "pd_fa0.1": 0.001}
METRICS = ("auc", "iou_accuracy", *FALSE_ALARM_RATES)
AXES = {"snr": "snr_db", "size": "size_bin"}
ROC_RATES = np.geomspace(1e-4, 1, 81)

#: A score of the user's own, from the answers on some profiles and their truth.
Metric = Callable[[Prediction, Truth], float]


class Detector(Protocol):
    """A model, or a reference such as the Bayes limit."""

    name: str

    def predict(self, profiles: np.ndarray) -> Prediction: ...


@dataclass(frozen=True)
class Scores:
    """A detector's answers on a set. Each cell's targets meet all of the empty profiles."""

    prediction: Prediction
    truth: Truth
    own_metrics: Mapping[str, Metric] = field(default_factory=dict)

    @property
    def axes(self) -> list[str]:
        """Those of "snr" and "size" that the truth gives."""
        return [axis for axis, key in AXES.items() if np.isfinite(getattr(self.truth, key)).any()]

    def overall(self) -> dict[str, float]:
        return self._measure(self.truth.present)

    def by(self, axis: str) -> pd.DataFrame:
        """The metrics and the number of targets, by "snr" (dB) or "size" (a bin's lower edge)."""
        rows = [
            {axis: value, **self._measure(cell), "targets": int(cell.sum())}
            for value, cell in self._cells(axis).items()
        ]
        return pd.DataFrame(rows)

    def roc(self, axis: str | None = None) -> pd.DataFrame:
        """Detection rate against false-alarm rate (the index), a column per cell of `axis`."""
        cells = self._cells(axis) if axis else {"all": self.truth.present}
        curves = {
            key: detection_rate(*self._against_empties(c), ROC_RATES) for key, c in cells.items()
        }
        return pd.DataFrame(curves, index=pd.Index(ROC_RATES, name="false_alarm_rate"))

    def _cells(self, axis: str) -> dict[str, np.ndarray]:
        values, present = getattr(self.truth, AXES[axis]), self.truth.present
        return {f"{value:g}": present & (values == value) for value in np.unique(values[present])}

    def _against_empties(self, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = cell | ~self.truth.present
        return self.prediction.score[rows], self.truth.present[rows]

    def _measure(self, cell: np.ndarray) -> dict[str, float]:
        found, truth, scores = self.prediction, self.truth[cell], self._against_empties(cell)
        overlap = iou(found.center[cell], found.size[cell], truth.center, truth.size)
        rates = {
            name: float(detection_rate(*scores, rate)) for name, rate in FALSE_ALARM_RATES.items()
        }
        rows = cell | ~self.truth.present
        part = Prediction(found.score[rows], found.center[rows], found.size[rows])
        own = {
            name: float(metric(part, self.truth[rows])) for name, metric in self.own_metrics.items()
        }
        boxed = float((overlap > IOU_HIT).mean()) if len(overlap) else float("nan")
        return {"auc": auc(*scores), "iou_accuracy": boxed, **rates, **own}
