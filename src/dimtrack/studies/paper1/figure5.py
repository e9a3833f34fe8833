"""Figure 5: what the training set holds."""

import numpy as np
import pandas as pd

from dimtrack.report.names import readable
from dimtrack.report.profiles import panels
from dimtrack.studies.study import Study
from dimtrack.training.data import Part, WhiteProfiles

PAPER_COUNT = 160_000


def run(study: Study) -> None:
    data = WhiteProfiles(count=9000) if study.quick else WhiteProfiles()
    parts = {"training": data.draw(Part.TRAIN), "validation": data.draw(Part.VALIDATION)}
    rows = pd.concat(
        pd.DataFrame(
            {
                "part": name,
                "snr": p.truth.snr_db,
                "size": p.truth.size_bin,
                "target": p.truth.present,
            }
        )
        for name, p in parts.items()
    )
    totals = rows.groupby("part")["target"].agg(profiles="size", targets="sum").reset_index()
    totals["paper profiles"] = [PAPER_COUNT * 8 // 10, PAPER_COUNT * 2 // 10]
    study.table("parts", totals, "The data set and its 8:2 split.")
    targets = rows[rows["target"]]
    cells = pd.crosstab(targets["snr"], targets["size"].astype(int)).reset_index()
    study.table(
        "cells",
        cells,
        "Targets per SNR (rows) and size bin (columns); the paper asks for equal counts.",
    )

    figure, (by_snr, by_size, example) = panels(3)
    for axes, axis in ((by_snr, "snr"), (by_size, "size")):
        counts = pd.crosstab(targets[axis].astype(int), targets["part"])
        counts.plot.bar(
            ax=axes,
            stacked=True,
            rot=0,
            xlabel=readable(axis),
            ylabel="Targets",
            legend=axis == "snr",
        )
    truth = parts["training"].truth
    row = np.flatnonzero(truth.present & (truth.snr_db == 0) & (truth.size_bin == 60))[0]
    example.plot(parts["training"].profiles[row], linewidth=0.6)
    example.axvspan(
        *(truth.center[row] + truth.size[row] * np.array([-0.5, 0.5])), alpha=0.2, color="C1"
    )
    example.set(title="A profile at 0 dB, with its box", xlabel="Sample", ylabel="Counts")
    study.figure("figure5", figure, "Targets by SNR and by size, and one of the profiles.")
