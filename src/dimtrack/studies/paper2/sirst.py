"""Table 12: the same methods on real infrared images (SIRST), binned by LSNR."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dimtrack.benchmark.measure import Result
from dimtrack.report.curves import plot_roc_panels
from dimtrack.studies.benchmarks import benchmark, quoted
from dimtrack.studies.paper2 import published_comparison as paper
from dimtrack.studies.study import MissingData, Study

METHODS = (*paper.METHODS, "auto", "matched")
# SIRST has too few faint targets for the paper's six bins, so the first bin spans them all.
BINS = {
    "to 3.2 dB": (-np.inf, 3.2),
    "3.2–7 dB": (3.2, 7.0),
    "over 7 dB": (7.0, np.inf),
    "all": (-np.inf, np.inf),
}


def run(study: Study) -> None:
    if study.sirst is None:
        raise MissingData("name a folder with SIRST's images/ and masks/ with --sirst")
    overrides = [f"data.path={quoted(study.sirst)}", *["method.limit.cases=2"] * study.quick]
    runs = {method: benchmark(study, method, "images", *overrides) for method in METHODS}
    study.table(
        "table12",
        pd.DataFrame(_row(*pair, method, name) for name in BINS for method, pair in runs.items()),
        "Table 12, on SIRST (Dai, Wu, Zhou and Barnard, 2021) because the paper's frames are not "
        "listed: AUC by the targets' LSNR, ± one standard error, at the paper's setting and at the "
        "fair value, which was chosen on every fifth image; those are not scored. False detections "
        "come from all scored images. paper is the mean of its six bins, 0.3–3.2 dB.",
    )
    labels = [runs[method][0].row["method"] for method in paper.METHODS]
    published = pd.DataFrame({f"{db} dB": row for db, row in paper.REAL_AUC.items()}, labels)
    study.table("table12_paper", published.reset_index(names="method"), "Table 12 as published.")
    curves = {
        title: {pair[0].row["method"]: pair[which].outcome.compute_roc() for pair in runs.values()}
        for which, title in enumerate(("The paper's settings", "Fair settings"))
    }
    study.figure("roc", plot_roc_panels(curves), "ROC curves over all scored SIRST targets.")


def _row(default: Result, fair: Result, method: str, name: str) -> dict[str, object]:
    low, high = BINS[name]
    lsnr_db = np.nan_to_num(default.outcome.lsnr_db, nan=-100)  # no brighter than its surround
    inside = (lsnr_db > low) & (lsnr_db <= high)
    row = {"lsnr": name, "targets": inside.sum(), "method": default.row["method"]}
    for setting, result in (("default", default), ("fair", fair)):
        part = replace(result.outcome, targets=result.outcome.targets[inside])
        row[setting], row[f"{setting}_std"] = (
            (part.auc(), part.errors([])[-1]) if inside.any() else (np.nan, np.nan)
        )
    mean = np.mean([paper.published(values, method) for values in paper.REAL_AUC.values()])
    return row | {"paper": mean if high <= 3.2 else np.nan, "fair_value": fair.row["value"]}
