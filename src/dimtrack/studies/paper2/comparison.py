"""Tables 7–10 and Figure 14: clustering against nine other methods, on simulated stacks."""

import pandas as pd

from dimtrack.benchmark.measure import Result
from dimtrack.report.curves import plot_roc_panels
from dimtrack.studies.benchmarks import benchmark, with_error
from dimtrack.studies.paper2 import published_comparison as paper
from dimtrack.studies.study import Study

METHODS = (*paper.METHODS, "auto", "matched")
TABLES = {1.5: 7, 1.0: 8, 0.5: 9}  # by LSNR
SETS = "data.sets=100"
LIMITS = dict.fromkeys(("srws", "ntla", "anlpt"), ("method.limit.cases=8",))
QUICK = ("data.sets=4", "data.size=100")

Runs = dict[str, tuple[Result, Result]]


def run(study: Study) -> None:
    runs = {lsnr_db: _runs(study, lsnr_db) for lsnr_db in ([1.0] if study.quick else TABLES)}
    for lsnr_db, results in runs.items():
        study.table(
            f"table{TABLES[lsnr_db]}",
            _auc_table(results, paper.SIMULATED_AUC[lsnr_db]),
            f"Table {TABLES[lsnr_db]}: AUC at an LSNR of {lsnr_db} dB after stacking, ± one "
            "standard error, at the paper's setting and at the fair value, which was chosen on "
            "separate sets. pd is the fair setting's detection rate when 10% of the images have a "
            "false detection. Slow methods saw only the sets counted.",
        )
    study.table(
        "table10",
        _time_table(runs[1.0]),
        "Table 10: CPU milliseconds for one superposed image at 1 dB, at the paper's setting.",
    )
    curves = {
        f"{lsnr_db} dB, {title}": {
            pair[0].row["method"]: pair[which].outcome.compute_roc() for pair in results.values()
        }
        for which, title in enumerate(("the paper's settings", "fair settings"))
        for lsnr_db, results in runs.items()
    }
    study.figure(
        "figure14",
        plot_roc_panels(curves, column_count=3),
        "Figure 14: the share of targets found against the share of images with a false detection.",
    )


def _runs(study: Study, lsnr_db: float) -> Runs:
    return {
        method: benchmark(
            study,
            method,
            "stacks",
            f"data.lsnr_db={lsnr_db}",
            *(QUICK if study.quick else (SETS, *LIMITS.get(method, ()))),
        )
        for method in METHODS
    }


def _auc_table(runs: Runs, published: tuple[float, ...]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": default.row["method"],
            **with_error("default", default, "auc"),
            **with_error("fair", fair, "auc"),
            "paper": paper.published(published, method),
            **with_error("pd", fair, "pd_fa10"),
            "fair_value": fair.row["value"],
            "targets": default.row["targets"],
            "sets": default.row["cases"],
        }
        for method, (default, fair) in runs.items()
    )


def _time_table(runs: Runs) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": default.row["method"],
            "ms": default.row["cpu_ms"],
            "paper": paper.published(paper.MS_PER_SET, method),
        }
        for method, (default, _) in runs.items()
    )
