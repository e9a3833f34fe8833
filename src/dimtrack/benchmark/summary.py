"""Read benchmark runs into the comparer, and write their tables and figures."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from dimtrack.benchmark.measure import Result
from dimtrack.benchmark.paper_table import build_caption, build_paper_table, find_partial_rows
from dimtrack.benchmark.results import read_panel_cells, read_results
from dimtrack.benchmark.row_names import Params, name_data_sets, name_methods, read_params
from dimtrack.io.options import abridge
from dimtrack.io.tables import write_csv
from dimtrack.report.comparison import Comparison, Entry
from dimtrack.report.curves import plot_precision_recall_panels, plot_roc_panels
from dimtrack.report.map_panel import PanelCell, plot_map_panel
from dimtrack.report.ranking import Best
from dimtrack.report.tables import format_page, markdown, write_figure, write_table
from dimtrack.tracking.runs import Run

# What a caption says if the table has this column.
CAPTIONS = {
    "f1": "pd, precision and f1 are per frame, pooled over clips, with 95% intervals over them.",
    "followed": "followed is a share of targets; fragments, switches and false_tracks are a clip.",
    "fa": "map_pd and fa are the rule's detection rate and its false pixels over all pixels.",
    "best_threshold": "best_threshold gives the best F1 on these very clips, which flatters it.",
    "auc": "pd_faX is the detection rate at X% false alarms, ± one standard error; it and auc "
    "ignore time.",
    "seeds": "In a row of several seeds, ± is their standard deviation.",
    "refused": "A refused clip counts as all missed.",
    "left_out": "left_out counts the files or clips that were not scored.",
    "cpu_ms": "Times are per frame for moving targets, else per stack or image.",
}
CHANGES = ("pd", "f1", "false_tracks", "auc")
MAX_PRINTED_CLIPS = 100  # beyond which only those with a note are printed
INTERVALS_SHOWN = ("pd", "f1")
UNSHOWN = ("wall_ms", "cases", "labels")
LAST_COLUMNS = (
    *("clips", "refused", "left_out", "labels", "parameters", "flops", "cpu_ms", "wall_ms"),
    *("cases", "frames", "targets", "background", "seeds", "run"),
)
#: The figure's function, by the file's stem and the column that only such curves have.
CURVE_PLOTS = {
    ("roc", "detection"): plot_roc_panels,
    ("precision_recall", "precision"): plot_precision_recall_panels,
}


class Summary:
    """The results of some runs, each with its change from a run of `baseline` on the same data."""

    def __init__(self, runs: list[Run], baseline: list[Run] | None = None) -> None:
        records, results = [run.record for run in runs], [read_results(run) for run in runs]
        self.params = read_params(records)
        self.methods = name_methods(self.params, [first.row["method"] for first, *_ in results])
        self.titles, data_names = name_data_sets(self.params, True), name_data_sets(self.params)
        baseline_params = read_params([run.record for run in baseline or ()])
        earlier = list(zip(baseline_params, map(read_results, baseline or ()), strict=True))
        entries, clip_tables = [], []
        for index, run in enumerate(runs):
            method, seed = self.methods[index], records[index].data.tags.get("dimtrack.seed")
            for result in results[index]:
                subset, setting = result.row.get("subset", ""), result.row["setting"]
                keys = {
                    "data": data_names[index],
                    "subset": subset,
                    "method": method,
                    "setting": setting,
                }
                values = {key: value for key, value in result.row.items() if key not in keys}
                values |= _compute_changes(result, self.params[index], earlier) if baseline else {}
                title = ", ".join(filter(None, (self.titles[index], subset)))
                curves = _get_curves(
                    result, title if setting == "default" else f"{title}, {setting}"
                )
                entries.append(Entry(keys | {"title": title}, method, values, run.id, seed, curves))
                if result.clips is not None and not subset:
                    columns = {key: keys[key] for key in ("data", "method", "setting")}
                    columns |= {} if seed is None else {"seed": seed}
                    clip_tables.append(pd.DataFrame(columns, result.clips.index).join(result.clips))
        self.comparison = Comparison(entries, within=("data", "subset", "setting", "labels"))
        self.table = _arrange_columns(self.comparison.table)
        self.panel_cells = [read_panel_cells(run) for run in runs]
        self.clips = pd.concat(clip_tables, ignore_index=True) if clip_tables else None

    def write(self, directory: Path) -> None:
        """Write comparison.*, and the other tables and figures where the runs have them."""
        within = tuple(key for key in self.comparison.best.within if key in self.table)
        best = self.comparison.best._replace(within=within)
        write_table(self.table, directory / "comparison", _build_caption(self.table), best)
        if self.clips is not None:
            write_table(self.clips, directory / "clips", "Each clip's scores.")
        if paper_table := self._build_paper_table():
            table, caption, best = paper_table
            write_table(table, directory / "paper_table", caption, best, percent=True)
        for (stem, column), plot_panels in CURVE_PLOTS.items():
            if panels := self.comparison.average_curves(column):
                write_figure(plot_panels(panels), directory / stem)
                curves = {(t, name): c for t, panel in panels.items() for name, c in panel.items()}
                table = pd.concat(curves, names=["panel", "method"]).reset_index(
                    ["panel", "method"]
                )
                write_csv(table, directory / f"{stem}.csv")
        if cells := self._arrange_panel():
            write_figure(plot_map_panel(cells), directory / "maps")

    def format_comparison(self) -> str:
        """Return the table as Markdown, without the columns that say little."""
        table = self.table
        interval_ends = [
            column
            for column in table.columns
            if column.endswith(("_low", "_high"))
            and column.rpartition("_")[0] not in INTERVALS_SHOWN
        ]
        empty = [
            column
            for column in ("value", "refused", "left_out")
            if column in table and not table[column].fillna(0).astype(bool).any()
        ]
        unshown = [*UNSHOWN, *(f"{column}_std" for column in UNSHOWN)]
        table = table.drop(columns=[*interval_ends, *empty, *unshown], errors="ignore")
        return f"{_build_caption(table)}\n\n{markdown(table, 3)}"

    def format_paper_table(self) -> str:
        """Return the table of methods against data sets as Markdown, if there is one."""
        paper_table = self._build_paper_table()
        return format_page(*paper_table, percent=True) if paper_table else ""

    def format_clips(self) -> str:
        """Return each clip's row as Markdown, and one for each reason to leave clips out."""
        if self.clips is None or len(self.clips) < 2:
            return ""
        table = self.clips.drop(columns=["data", "method", "seed"], errors="ignore")
        is_scored = table["frames"].notna() if "frames" in table else np.zeros(len(table), bool)
        unscored = table[~is_scored].groupby(["setting", "note"], sort=False)["clip"].agg(abridge)
        if is_scored.sum() > MAX_PRINTED_CLIPS:
            is_scored &= table["note"] != ""
        return markdown(pd.concat([table[is_scored], unscored.reset_index()]), 3) + "\n\n"

    def _build_paper_table(self) -> tuple[pd.DataFrame, str, Best] | None:
        rows = self.comparison.table
        if "f1" not in rows or (rows := rows[rows["clips"] > 0]).empty:
            return None
        methods = rows["method"].where(rows["setting"] == "default", rows["method"] + " (fair)")
        rows = rows.assign(data=rows["title"], method=methods, is_subset=rows["subset"] != "")
        rules = list(dict.fromkeys(params["rule"] for params in self.params))
        is_normalised = any(params["threshold"] == "normalised" for params in self.params)
        table = build_paper_table(rows)
        is_comparable = not find_partial_rows(rows).any()
        best = Best.from_scores(table.columns) if is_comparable else Best()
        return table, build_caption(rows, rules, is_normalised), best

    def _arrange_panel(self) -> dict[str, dict[str, PanelCell]]:
        """Return the cells by frame and method. A network's are those of its first seed."""
        cells: dict[str, dict[str, PanelCell]] = defaultdict(dict)
        for run_cells, title, method in zip(
            self.panel_cells, self.titles, self.methods, strict=True
        ):
            for frame, cell in run_cells.items():
                name = frame if len(set(self.titles)) == 1 else f"{title}, {frame}"
                cells[name].setdefault(method, cell)
        return cells


def _get_curves(result: Result, title: str) -> list[tuple[str, pd.DataFrame]]:
    """Return the curves with their titles. A method without maps has its one operating point."""
    curves, row = [], pd.DataFrame([result.row])
    if result.outcome is not None:
        curves.append((title, result.outcome.compute_roc()))
        title += ", per frame"
    for table, columns in (
        (result.roc, {"fa": "false_alarm", "map_pd": "detection"}),
        (result.precision_recall, {"pd": "recall", "precision": "precision"}),
    ):
        x, y = columns.values()
        curve = (row if table is None else table).rename(columns=columns).reindex(columns=[x, y])
        if len(curve := curve.dropna()):
            curves.append((title, curve))
    return curves


def _build_caption(table: pd.DataFrame) -> str:
    sentences = [sentence for column, sentence in CAPTIONS.items() if column in table]
    if any(column.endswith("_change") for column in table.columns):
        sentences.append("A change is from the baseline's run on the same data; – if it has none.")
    return " ".join(sentences)


def _compute_changes(
    result: Result, params: Params, earlier: list[tuple[Params, list[Result]]]
) -> dict[str, float]:
    """Return the changes from the result on the same data and setting with the nearest method."""

    def get_conditions(params: Params, result: Result) -> dict[str, str]:
        keys = (key for key in params if key.startswith(("data.", "method.limit.", "rule")))
        conditions = {
            k: params[k] for k in keys if not k.startswith(("data.label", "data.subsets"))
        }
        return conditions | {key: result.row.get(key, "") for key in ("setting", "subset")}

    candidates = [
        (len(old_params.items() & params.items()), old_result.row)
        for old_params, old_results in earlier
        for old_result in old_results
        if get_conditions(old_params, old_result) == get_conditions(params, result)
    ]
    old_row = max(candidates, key=lambda pair: pair[0])[1] if candidates else {}
    names = (name for name in CHANGES if name in result.row)
    return {f"{name}_change": result.row[name] - old_row.get(name, np.nan) for name in names}


def _arrange_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Put scores before counts and times, and each change beside its score."""
    is_unused = {
        "title": True,
        "subset": not table["subset"].any(),
        "seeds": table["seeds"].max() == 1,
    }
    table = table.rename(columns={"runs": "run"}).drop(
        columns=[k for k in is_unused if is_unused[k]]
    )
    last = [column for column in LAST_COLUMNS if column in table]
    columns = [c for c in table.columns if c not in last and not c.endswith("_change")]
    for name in CHANGES:
        if f"{name}_change" in table:
            columns.insert(columns.index(name) + 1, f"{name}_change")
    return table[[*columns, *last]]
