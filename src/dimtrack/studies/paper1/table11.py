"""Table 11 and Figure 13: the five variants at 0 dB and size 80."""

import numpy as np
import pandas as pd

from dimtrack.evaluation.limit import BayesLimit
from dimtrack.evaluation.profiles import Detector, Scores
from dimtrack.report.profiles import curves_figure
from dimtrack.report.ranking import Best, aggregate_seeds
from dimtrack.simulate.profiles import Grid, simulate_profiles
from dimtrack.studies.paper1.published_profiles import ABLATIONS
from dimtrack.studies.paper1.trained import model_choice, model_of
from dimtrack.studies.study import Study

CELL = Grid(snrs_db=[0], size_edges=[80, 80])
AUC_GAP = "1 − AUC, ppm"  # the AUCs themselves differ only in the fifth decimal


def run(study: Study) -> None:
    data = simulate_profiles(2000 if study.quick else 30_000, np.random.default_rng(11), CELL)
    runs = study.train("ablation")
    entries: list[tuple[Detector, object, str]] = [
        (model_of(r, ABLATIONS[model_choice(r)][0]), r.config()["seed"], r.id) for r in runs
    ]
    rows, curves = [], []
    for detector, seed, run_id in [*entries, (BayesLimit(Grid()), 0, "")]:
        scores = Scores(detector.predict(data.profiles), data.truth)
        found = scores.overall()
        rows.append(
            {
                "network": detector.name,
                **found,
                AUC_GAP: 1e6 * (1 - found["auc"]),
                "seed": seed,
                "run": run_id,
            }
        )
        curves.append(scores.roc()["all"].rename(detector.name))
    table = aggregate_seeds(pd.DataFrame(rows), ["network"], [AUC_GAP, "iou_accuracy", "pd_fa0.1"])
    paper = pd.DataFrame(
        [(name, 1e6 * (1 - auc), accuracy) for name, auc, accuracy in ABLATIONS.values()],
        columns=["network", f"paper {AUC_GAP}", "paper iou_accuracy"],
    )
    table = table.merge(paper, how="left")
    epochs = max(int(r.record.data.metrics["epochs"]) for r in runs)
    best = Best(("iou_accuracy", "pd_fa0.1"), (AUC_GAP,))
    caption = f"{len(data):,} profiles at 0 dB and size 80, after up to {epochs} epochs."
    study.table("table11", table[[*table.columns.drop("runs"), "runs"]], caption, best)
    means = pd.DataFrame(curves).groupby(level=0, sort=False).mean().T
    study.figure("figure13", curves_figure(means), "ROC curves, averaged over the seeds.")
