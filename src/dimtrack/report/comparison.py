"""The comparer of training runs and of benchmark runs: one table, and curves, over seeds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dimtrack.report.cells import SPREADS
from dimtrack.report.ranking import Best


@dataclass(frozen=True)
class Entry:
    """One run's results.

    Attributes
    ----------
    keys
        The columns that identify its row. Entries with equal keys and a `seed` share a row.
    name
        The row's name in a legend.
    values
        Its other columns. ``X_std``, ``X_low`` and ``X_high`` give the uncertainty of X.
    curves
        Pairs of a panel's title and a curve, as `dimtrack.report.curves` takes it.
    """

    keys: Mapping[str, Any]
    name: str
    values: Mapping[str, Any]
    run: str
    seed: str | None = None
    curves: Sequence[tuple[str, pd.DataFrame]] = ()


class Comparison:
    """Entries as rows. Only rows that are equal in the keys `within` are ranked together."""

    def __init__(self, entries: Iterable[Entry], within: tuple[str, ...] = ()) -> None:
        groups: dict[tuple[Any, ...], dict[str | None, Entry]] = defaultdict(dict)
        for entry in entries:
            # A seed that was run twice counts once, so that it cannot shrink the deviation.
            unseeded_run = entry.run if entry.seed is None else None
            groups[*entry.keys.items(), unseeded_run][entry.seed] = entry
        self.rows = [list(by_seed.values()) for by_seed in groups.values()]
        self.table = pd.DataFrame(map(_aggregate_entries, self.rows))
        columns = [column for column in self.table.columns if column not in ("seeds", "runs")]
        self.table = self.table.reindex(columns=[*columns, "seeds", "runs"])
        self.best = Best.from_scores(columns, tuple(key for key in within if key in columns))

    def average_curves(self, column: str) -> dict[str, dict[str, pd.DataFrame]]:
        """Return, by panel title and name, each row's mean of the curves that have `column`."""
        panels: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
        for entries in self.rows:
            first, curves_by_title = entries[0], defaultdict(list)
            for title, curve in (pair for entry in entries for pair in entry.curves):
                if column in curve:
                    curves_by_title[title].append(curve)
            for title, curves in curves_by_title.items():
                is_taken = first.name in panels[title]
                name = f"{first.name} ({first.run[:8]})" if is_taken else first.name
                panels[title][name] = _average_curves(curves)
        return dict(panels)


def _aggregate_entries(entries: list[Entry]) -> dict[str, Any]:
    """Return one row. With several seeds, their deviation replaces each run's own uncertainty."""
    row = dict(entries[0].keys)
    values = pd.DataFrame([entry.values for entry in entries])
    for column, series in values.items():
        name, _, suffix = str(column).rpartition("_")
        if len(entries) == 1:
            row[str(column)] = entries[0].values[str(column)]
        elif not pd.api.types.is_numeric_dtype(series):
            row[str(column)] = ", ".join(series.dropna().astype(str).unique())
        elif not (suffix in SPREADS and name in values):
            is_constant = series.nunique(dropna=False) == 1
            row[str(column)] = series.iloc[0] if is_constant else series.mean()
            if not is_constant or series.dtype.kind == "f":
                row[f"{column}_std"] = 0.0 * series.iloc[0] if is_constant else series.std()
    return row | {"seeds": len(entries), "runs": " ".join(entry.run for entry in entries)}


def _average_curves(curves: list[pd.DataFrame]) -> pd.DataFrame:
    """Average the best detection up to each false-alarm rate, or precision from each recall."""
    x, y, sign = (
        ("recall", "precision", -1) if "recall" in curves[0] else ("false_alarm", "detection", 1)
    )
    curves = [curve[[x, y]].dropna() for curve in curves]
    if len(curves) == 1:
        return curves[0]
    if all(len(curve) == 1 for curve in curves):
        return pd.concat(curves).mean().to_frame().T
    # Rounding lets curves that were sampled at the same rates share them.
    envelopes = [
        curve[y].groupby([sign * float(f"{value:.9g}") for value in curve[x]]).max().cummax()
        for curve in curves
    ]
    mean = pd.concat(envelopes, axis=1).sort_index().ffill().fillna(0).mean(axis=1)
    return pd.DataFrame({x: np.abs(mean.index), y: mean.to_numpy()})
