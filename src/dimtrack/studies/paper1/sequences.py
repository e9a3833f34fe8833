"""Tables 4 and 5, Figures 9 and 10: the two networks on the seven stand-in sequences."""

import pandas as pd

from dimtrack.studies.benchmarks import with_error
from dimtrack.studies.paper1 import published_sequences as paper
from dimtrack.studies.paper1.sequence_runs import (
    FALSE_ALARM,
    RATE,
    READINGS_NOTE,
    Runs,
    marked_caption,
    marked_figure,
    sequence_runs,
)
from dimtrack.studies.study import Study

METHODS = ("resnet8", "resnet16", "auto", "matched_temporal")
PARTS = ((4, 9, (1, 2, 3)), (5, 10, (4, 5, 6, 7)))  # table, figure, sequences


def run(study: Study) -> None:
    for table, figure, all_numbers in PARTS:
        numbers = all_numbers[-1:] if study.quick else all_numbers
        runs = sequence_runs(study, numbers, METHODS)
        study.table(
            f"table{table}",
            _table(runs),
            f"Table {table}, on stand-in sequences. pd and fa are the shares of the path's and of "
            f"the background's pixels that a method marks at its own threshold; pd_equal is at "
            f"{FALSE_ALARM:.2%} false alarms, ± one standard error. ms is CPU time a frame (the "
            f"paper used a GPU). {READINGS_NOTE}",
        )
        for reading in dict.fromkeys(reading for reading, _, _ in runs):
            picture = marked_figure(runs, reading, numbers)
            study.figure(f"figure{figure}_{reading}", picture, marked_caption(figure, reading))


def _table(runs: Runs) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "reading": reading,
            "sequence": number,
            "method": result.row["method"],
            "pd": result.row.get("own_pd"),
            "paper_pd": paper.published(paper.NETWORK_DETECTION, method, number) / 100,
            "fa": result.row.get("own_fa"),
            "paper_fa": paper.published(paper.NETWORK_FALSE_ALARMS, method, number) / 100,
            **with_error("pd_equal", result, RATE),
            "ms": result.row["cpu_ms"],
            "paper_ms": paper.published(paper.NETWORK_MS, method, number),
            "pixels": result.row["targets"] + result.row["background"],
        }
        for (reading, number, method), (_, result) in runs.items()
    )
