"""Several detectors on the same profiles, beside the paper's figures."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from dimtrack.evaluation.profiles import Detector, Metric, Scores
from dimtrack.simulate.profiles import ProfileSet
from dimtrack.studies.paper1.published_profiles import published


@dataclass(frozen=True)
class Scoreboard:
    """`scores` by detector name; `paper` names the published networks to show beside them."""

    scores: Mapping[str, Scores]
    paper: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        detectors: Iterable[Detector],
        data: ProfileSet,
        paper: tuple[str, ...] = (),
        metrics: Mapping[str, Metric] | None = None,
    ) -> Scoreboard:
        own = metrics or {}
        return cls(
            {d.name: Scores(d.predict(data.profiles), data.truth, own) for d in detectors}, paper
        )

    def overall(self) -> pd.DataFrame:
        """A row per detector. The paper has no overall figures; these are its Table 2's means."""
        rows = {name: scores.overall() for name, scores in self.scores.items()}
        rows |= {f"paper {name}": published(name, "snr").mean().to_dict() for name in self.paper}  # type: ignore[misc]
        return pd.DataFrame.from_dict(rows, orient="index").reset_index(names="detector")

    def by(self, axis: str, metric: str) -> pd.DataFrame:
        """One metric, with a row per cell of "snr" or "size" and a column per detector."""
        tables = {name: scores.by(axis).set_index(axis) for name, scores in self.scores.items()}
        tables |= {f"paper {name}": published(name, axis) for name in self.paper}
        columns = {name: table[metric] for name, table in tables.items() if metric in table}
        return pd.concat(columns, axis=1).reset_index(names=axis)
