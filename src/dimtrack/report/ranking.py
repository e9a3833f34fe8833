"""Statistics over seeds: means and deviations, and which results are significantly the best."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from dimtrack.report.names import strip_group

HIGHER_IS_BETTER = re.compile(
    r"(map_)?(auc|pd)|(box_)?(precision|f1)|ap50|iou_accuracy|pd_fa.+|followed|n?iou"
)
LOWER_IS_BETTER = re.compile(r"fa|false_per_frame|(.+_)?loss")
UNRANKED_ROWS = ("limit",)  # theoretical bounds
SIGNIFICANCE_LEVEL = 0.05


class Best(NamedTuple):
    """The columns in which the highest or the lowest value is the best.

    Only rows that are equal in the columns `within` are ranked against each other.
    """

    highest: tuple[str, ...] = ()
    lowest: tuple[str, ...] = ()
    within: tuple[str, ...] = ()

    @classmethod
    def from_scores(cls, columns: Iterable[str], within: tuple[str, ...] = ()) -> Self:
        """Rank those of `columns` that are known scores, each in its own direction."""
        names = {column: strip_group(column) for column in columns if not column.endswith("_std")}
        highest, lowest = (
            tuple(column for column, name in names.items() if pattern.fullmatch(name))
            for pattern in (HIGHER_IS_BETTER, LOWER_IS_BETTER)
        )
        return cls(highest, lowest, within)


def aggregate_seeds(rows: pd.DataFrame, keys: list[str], values: list[str]) -> pd.DataFrame:
    """Return the mean and sample deviation (``_std``) of `values` for each combination of `keys`.

    `rows` has the columns seed and run, which become seeds (their count) and runs (the ids). A
    seed that was run twice counts once, so that it cannot shrink the deviation.
    """
    unique_rows = rows.drop_duplicates([*keys, "seed"], keep="last")
    groups = unique_rows.groupby(keys, sort=False, dropna=False)
    columns: dict[str, tuple[str, str]] = {}
    for value in values:
        columns |= {value: (value, "mean"), f"{value}_std": (value, "std")}
    return groups.agg(**columns, seeds=("seed", "size"), runs=("run", " ".join)).reset_index()


def find_best_cells(table: pd.DataFrame, best: Best) -> set[tuple[int, str]]:
    """Return the (row position, column) of each mean that is significantly better than all others.

    The deviations are in the columns ``COLUMN_std``, and the seed counts in seeds.
    """
    signs = dict.fromkeys(best.highest, 1) | dict.fromkeys(best.lowest, -1)
    columns = [column for column in signs if {column, f"{column}_std", "seeds"} <= set(table)]
    if not columns:
        return set()
    table = table.reset_index(drop=True)
    table = table[~table.iloc[:, 0].isin(UNRANKED_ROWS)]
    keys = list(best.within) or np.zeros(len(table))
    groups = [rows for _, rows in table.groupby(keys, dropna=False)]
    best_cells = set()
    for group in groups:
        for column in columns:
            rows = group.dropna(subset=column)
            means, deviations, counts = rows[[column, f"{column}_std", "seeds"]].to_numpy(float).T
            index = _find_significant_max(signs[column] * means, deviations, counts)
            if index is not None:
                best_cells.add((int(rows.index[index]), column))
    return best_cells


def _find_significant_max(
    means: np.ndarray, deviations: np.ndarray, counts: np.ndarray
) -> int | None:
    """Return the index of the highest mean if Welch's t-test separates it from every other one.

    It needs two seeds or more. A row with one value is assumed to have the same deviation.
    """
    from scipy import stats

    if len(means) < 2 or counts[index := int(np.argmax(means))] < 2:
        return None
    is_single = counts < 2
    variances = np.where(is_single, deviations[index], deviations) ** 2 / counts
    sums = variances[index] + variances
    with np.errstate(divide="ignore", invalid="ignore"):
        freedoms = sums**2 / (
            variances[index] ** 2 / (counts[index] - 1) + variances**2 / (counts - 1)
        )
    freedoms = np.where(is_single | (sums == 0), counts[index] - 1, freedoms)
    margins = stats.t.isf(SIGNIFICANCE_LEVEL / 2, freedoms) * np.sqrt(sums)
    is_separated = (means[index] - means > margins) & ~np.isclose(means, means[index], 1e-9, 0)
    return index if np.delete(is_separated, index).all() else None
