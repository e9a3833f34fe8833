"""Select runs, and read training runs into the comparer, `dimtrack.report.comparison`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from dimtrack.errors import InputError
from dimtrack.evaluation.profiles import AXES, FALSE_ALARM_RATES, METRICS
from dimtrack.io.tables import read_csv
from dimtrack.report.comparison import Comparison, Entry
from dimtrack.report.curves import plot_roc_curves
from dimtrack.report.names import readable
from dimtrack.report.profiles import cells_figure, comparison_figure
from dimtrack.report.tables import write_figure, write_table
from dimtrack.tracking.runs import PARENT_TAG, ROC_TABLE, Run
from dimtrack.tracking.store import Store
from dimtrack.tracking.variants import name_test_sets, variant_names

#: By task, its main scores. They come first in a table.
RANKED = {
    "profiles": METRICS,
    "clips": ("f1", "pd", "precision", "auc"),
    "segmentation": ("iou", "niou", "pd", "fa", "f1"),
}
PLOTTED_SCORE_COUNTS = {"profiles": 3, "clips": 3, "segmentation": 5}
UNLIKE = "These runs had different test sets, so only rows of one test set can be ranked."


def select_runs(store: Store, names: list[str], kind: str = "training") -> list[Run]:
    """The finished runs of a kind with these ids, oldest first; a sweep stands for its jobs.

    With no names: all of them, or of training runs, all that have the newest one's task.
    """
    records = store.search("FINISHED", kind=kind)[::-1]
    if not names and not records:
        raise InputError(f"the store has no finished {kind} runs")
    alike = (record for record in records if get_task(record) == get_task(records[-1]))
    chosen = [] if names else [record.info.run_id for record in alike]
    for name in names:
        named_run = Run.named(store, name)
        # A sweep also lists the runs that it reused, which are another's children.
        listed = {named_run.id, *named_run.record.data.tags.get("dimtrack.runs", "").split()}
        ids = [
            record.info.run_id
            for record in records
            if record.info.run_id in listed or record.data.tags.get(PARENT_TAG) == named_run.id
        ]
        if not ids:
            raise InputError(f"{name} is neither a finished {kind} run nor a sweep that has one")
        chosen += ids
    return [Run(store, run_id) for run_id in dict.fromkeys(chosen)]


def get_task(record: Any) -> str:
    """Return the task of a training run's MLflow record."""
    return str(record.data.tags.get("dimtrack.task", "profiles"))


def comparison(runs: list[Run], axis: str | None = None) -> pd.DataFrame:
    """Return each variant's test scores over its seeds, overall or by "snr" or "size".

    If the runs had different test sets, the column test_set keeps their rows apart.
    """
    if not (entries := list(_read_entries(runs, axis))):
        raise InputError(f"none of these runs' test sets is labelled by {axis}")
    return Comparison(entries).table


def write_comparison(runs: list[Run], directory: Path) -> None:
    """Write the tables overall, by SNR and by size, and for each test set their plots and ROCs."""
    task = _find_common_task(runs)
    scores = list(RANKED[task][: PLOTTED_SCORE_COUNTS[task]])
    for axis in (None, *AXES):
        if not (entries := list(_read_entries(runs, axis, with_curves=axis is None))):
            continue  # a user's own data may have no SNRs
        compared = Comparison(entries, within=("test_set", axis or ""))
        table, stem = compared.table, f"comparison_by_{axis}" if axis else "comparison"
        against = f" against {readable(axis)}" if axis else ""
        caption = f"Test scores{against}: mean and deviation over seeds."
        caption += f" {UNLIKE}" * ("test_set" in table)
        write_table(table, directory / stem, caption, compared.best)
        for test_set, rows in table.groupby("test_set") if "test_set" in table else [("", table)]:
            rows, suffix = rows.assign(variant=rows["variant"].map(readable)), f"_{test_set}"
            figure = _plot_scores(rows, scores, axis)
            write_figure(figure, directory / f"{stem}{suffix}".rstrip("_"))
        for test_set, curves in compared.average_curves("detection").items():
            stem = f"comparison_roc_{test_set}".rstrip("_")
            write_figure(plot_roc_curves(curves), directory / stem)


def log_comparison(runs: list[Run], parent: Run) -> None:
    with parent.artifacts() as directory:
        write_comparison(runs, directory)
        parent.describe((directory / "comparison.md").read_text(encoding="utf-8"))


def _find_common_task(runs: list[Run]) -> str:
    if len(tasks := sorted({get_task(run.record) for run in runs})) > 1:
        raise InputError(f"runs of the tasks {' and '.join(tasks)} have no scores in common")
    return tasks[0]


def _plot_scores(rows: pd.DataFrame, scores: list[str], axis: str | None) -> Any:
    if axis is None:
        return comparison_figure(rows, scores)
    tables = {s: rows.pivot_table(s, axis, "variant", sort=False).reset_index() for s in scores}
    return cells_figure(tables, axis)


def _read_entries(runs: list[Run], axis: str | None, with_curves: bool = False) -> Iterator[Entry]:
    main_scores = RANKED[_find_common_task(runs)]
    names, test_sets = variant_names(runs), name_test_sets(runs)
    has_many_sets = len(set(test_sets.values())) > 1
    for run in sorted(runs, key=lambda run: test_sets[run.id]):
        data, name = run.record.data, names[run.id]
        keys: dict[str, Any] = {"test_set": test_sets[run.id]} if has_many_sets else {}
        curves = [(keys.get("test_set", ""), _read_roc(run))] if with_curves else []
        rows: Any = []
        if axis is None:
            logged = (key.removeprefix("test/") for key in data.metrics if key.startswith("test/"))
            columns = [*main_scores, *sorted(logged)]
            rows = [{column: data.metrics.get(f"test/{column}", math.nan) for column in columns}]
            rows[0]["parameters"] = int(data.metrics["parameters"])
        elif any(key.startswith(f"test_by_{axis}/") for key in data.metrics):
            with run.fetch(f"tables/by_{axis}.csv") as path:
                rows = read_csv(path).drop(columns="targets", errors="ignore").to_dict("records")
        for row in rows:
            key = axis or "parameters"
            row_keys = keys | {"variant": name, key: row.pop(key)}
            values: dict[str, float] = {}
            for column, value in row.items():
                values |= {column: value, f"{column}_std": math.nan}
            yield Entry(row_keys, readable(name), values, run.id, data.params["seed"], curves)


def _read_roc(run: Run) -> pd.DataFrame:
    """Return the columns false_alarm and detection. A run of format 1 kept only two points."""
    data = run.record.data
    if "dimtrack.test_set" not in data.tags:
        points = [(rate, data.metrics[f"test/{key}"]) for key, rate in FALSE_ALARM_RATES.items()]
        return pd.DataFrame(points, columns=["false_alarm", "detection"])
    with run.fetch(ROC_TABLE) as path:
        return read_csv(path).rename(
            columns={"false_alarm_rate": "false_alarm", "all": "detection"}
        )
