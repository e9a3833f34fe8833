"""Tables 6–8 and Figure 11: the networks against seven other methods, on sequences 1–4."""

import numpy as np
import pandas as pd

from dimtrack.benchmark.outcome import Outcome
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

METHODS = ("auto", "matched_temporal", *paper.DETECTION)


def run(study: Study) -> None:
    numbers = (3,) if study.quick else (1, 2, 3, 4)
    runs = sequence_runs(study, numbers, METHODS)
    study.table(
        "table6",
        _detection_table(runs),
        f"Table 6, on stand-in sequences: detection rate at {FALSE_ALARM:.2%} false alarms, ± one "
        "standard error, at the default setting and at the fair value, which was chosen on a "
        "separate clip. The paper's rates are each at a different false-alarm rate (Table 7). "
        f"Slow methods saw only the pixels or frames counted. {READINGS_NOTE}",
    )
    study.table(
        "table7",
        _false_alarm_table(runs),
        "Table 7: the false-alarm rate at which each method reaches the paper's detection rate.",
    )
    study.table(
        "table8",
        _time_table(runs),
        "Table 8: CPU milliseconds a frame at the default setting, scaled up to all pixels. The "
        "paper ran its networks on a GPU.",
    )
    for reading in dict.fromkeys(reading for reading, _, _ in runs):
        picture = marked_figure(runs, reading, numbers)
        study.figure(f"figure11_{reading}", picture, marked_caption(11, reading))


def _detection_table(runs: Runs) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "reading": reading,
            "sequence": number,
            "method": default.row["method"],
            **with_error("default", default, RATE),
            **with_error("fair", fair, RATE),
            "paper": paper.published(paper.DETECTION, method, number) / 100,
            "fair_value": fair.row["value"],
            "pixels": default.row["targets"] + default.row["background"],
            "frames": default.row["frames"],
        }
        for (reading, number, method), (default, fair) in runs.items()
    )


def _false_alarm_table(runs: Runs) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "reading": reading,
            "sequence": number,
            "method": default.row["method"],
            "at_pd": (rate := paper.published(paper.DETECTION, method, number) / 100),
            "default": _false_alarms_for(default.outcome, rate),
            "fair": _false_alarms_for(fair.outcome, rate),
            "paper": paper.published(paper.FALSE_ALARMS, method, number) / 100,
        }
        for (reading, number, method), (default, fair) in runs.items()
        if method in paper.DETECTION
    )


def _false_alarms_for(outcome: Outcome, detection: float) -> float:
    threshold = np.sort(outcome.targets)[-max(1, round(detection * len(outcome.targets)))]
    return float(np.mean(outcome.background >= threshold))


def _time_table(runs: Runs) -> pd.DataFrame:
    rows: dict[str, dict[str, object]] = {}
    for (reading, number, method), (default, _) in runs.items():
        if reading == "spot":
            row = rows.setdefault(method, {"method": default.row["method"]})
            row[f"sequence{number}"] = default.row["cpu_ms"]
            row[f"paper{number}"] = paper.published(paper.MS_PER_FRAME, method, number)
    return pd.DataFrame(rows.values())
