"""What a benchmark run stores for each setting and subset: its row, tables and raw scores."""

import math
from collections import defaultdict
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from dimtrack.benchmark.measure import Result
from dimtrack.benchmark.outcome import Outcome
from dimtrack.benchmark.panel import PanelCells, read_cells, write_cells
from dimtrack.io.tables import read_csv, write_csv
from dimtrack.tracking.runs import Run

ROWS_FILE, SCORES_FILE, PANEL_FILE = "results.csv", "scores.npz", "panel.npz"
#: By the attribute of `Result`.
TABLE_FILES = {
    "clips": "per_clip.csv",
    "roc": "per_frame_roc.csv",
    "precision_recall": "per_frame_precision_recall.csv",
}


def log_results(run: Run, results: list[Result], panel_cells: PanelCells) -> None:
    """Log results whose rows have a setting, and a subset unless they are of all clips."""
    tables: dict[str, list[pd.DataFrame]] = defaultdict(list)
    arrays: dict[str, np.ndarray] = {}
    for result in results:
        prefix = _get_prefix(result.row)
        numbers = {key: value for key, value in result.row.items() if not isinstance(value, str)}
        run.log_metrics({f"{prefix}/{k}": v for k, v in numbers.items() if math.isfinite(v)})
        tables[ROWS_FILE].append(pd.DataFrame([result.row]))
        for attribute, file_name in TABLE_FILES.items():
            if (table := getattr(result, attribute)) is not None:
                tables[file_name].append(table.assign(setting=prefix))
        if result.outcome is not None:
            arrays |= {f"{prefix}.{name}": array for name, array in vars(result.outcome).items()}
        if result.score_map is not None:
            arrays[f"{prefix}.map"] = result.score_map
    with run.artifacts() as directory:
        for file_name, parts in tables.items():
            write_csv(pd.concat(parts), directory / file_name)
        np.savez_compressed(directory / SCORES_FILE, allow_pickle=False, **arrays)
        if panel_cells:
            write_cells(panel_cells, directory / PANEL_FILE)


def read_results(run: Run) -> list[Result]:
    """Return the default setting's results, then the fair one's; all clips precede subsets."""
    with run.fetch("") as directory, np.load(directory / SCORES_FILE) as arrays:
        tables = {
            attribute: read_csv(directory / file_name, ("clip", "note"))
            for attribute, file_name in TABLE_FILES.items()
            if (directory / file_name).exists()
        }
        rows: Any = read_csv(directory / ROWS_FILE, ("method", "value", "subset")).to_dict(
            "records"
        )
        results = []
        for row in rows:
            prefix = _get_prefix(row)
            scores = [arrays.get(f"{prefix}.{field.name}") for field in fields(Outcome)]
            outcome = None if scores[0] is None else Outcome(*scores)
            parts = {
                attribute: table[table["setting"] == prefix].drop(columns="setting")
                for attribute, table in tables.items()
            }
            results.append(Result(row, outcome, arrays.get(f"{prefix}.map"), **parts))
        return results


def read_panel_cells(run: Run) -> PanelCells:
    """Return the run's maps for the panel, if it kept any."""
    if run.record.data.params.get("panel", "0") == "0":
        return {}
    with run.fetch("") as directory:
        return read_cells(directory / PANEL_FILE) if (directory / PANEL_FILE).exists() else {}


def _get_prefix(row: dict[str, Any]) -> str:
    return f"{row['setting']}/{row['subset']}" if row.get("subset") else row["setting"]
