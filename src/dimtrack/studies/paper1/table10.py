"""Table 10 and Figure 12: the five variants of ResNet-8 and their loss curves."""

from collections import defaultdict

import pandas as pd

from dimtrack.report.profiles import loss_figure
from dimtrack.report.ranking import Best, aggregate_seeds
from dimtrack.studies.paper1.published_profiles import ABLATIONS
from dimtrack.studies.paper1.trained import model_choice
from dimtrack.studies.study import Study


def run(study: Study) -> None:
    curves: dict[str, dict[str, list[list[float]]]] = {
        "train": defaultdict(list),
        "val": defaultdict(list),
    }
    rows = []
    for trained in study.train("ablation"):
        name, config = ABLATIONS[model_choice(trained)][0], trained.config()
        for stage, by_name in curves.items():
            by_name[name].append(trained.history(f"{stage}/loss"))
        rows.append(
            {
                "network": name,
                "skips": "yes" if config["model"]["skips"] else "no",
                "unit": config["model"]["unit"].upper(),
                "LBR": "yes" if config["model"]["neck"] else "no",
                "parameters": int(trained.record.data.metrics["parameters"]),
                "epochs": len(curves["val"][name][-1]),
                "lowest loss": min(curves["val"][name][-1]),
                "seed": config["seed"],
                "run": trained.id,
            }
        )
    table = aggregate_seeds(
        pd.DataFrame(rows),
        ["network", "skips", "unit", "LBR", "parameters"],
        ["epochs", "lowest loss"],
    )
    study.table(
        "table10",
        table,
        "The paper's variants, and their unweighted validation loss.",
        Best(lowest=("lowest loss",)),
    )
    study.figure(
        "figure12", loss_figure(curves), "The unweighted loss: mean and range over the seeds."
    )
