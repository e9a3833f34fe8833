"""Figure 6: the loss of both networks during training."""

import numpy as np
import pandas as pd

from dimtrack.report.profiles import loss_figure
from dimtrack.studies.paper1.trained import model_choice
from dimtrack.studies.study import Study

PAPER_EPOCHS_TO_CONVERGE = 5
CONVERGED = 0.1  # validation loss within this fraction of its lowest


def run(study: Study) -> None:
    runs = study.train("paper")
    curves = {
        stage: {model_choice(r): [r.history(f"{stage}/loss")] for r in runs}
        for stage in ("train", "val")
    }
    rows = []
    for trained in runs:
        loss = np.array(curves["val"][model_choice(trained)][0])
        rows.append(
            {
                "network": model_choice(trained),
                "parameters": int(trained.record.data.metrics["parameters"]),
                "epochs": len(loss),
                "best epoch": int(loss.argmin()) + 1,
                "lowest loss": loss.min(),
                "epochs to converge": int((loss <= (1 + CONVERGED) * loss.min()).argmax()) + 1,
                "paper epochs to converge": PAPER_EPOCHS_TO_CONVERGE,
                "run": trained.id,
            }
        )
    caption = f"Validation loss; converged means within {CONVERGED:.0%} of its lowest."
    study.table("convergence", pd.DataFrame(rows), caption)
    study.figure("figure6", loss_figure(curves), "The weighted loss after each epoch.")
