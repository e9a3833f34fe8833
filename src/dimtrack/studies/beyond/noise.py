"""The networks and the filter bank on white, cluttered and (with --footage) real noise."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from dimtrack.errors import InputError
from dimtrack.evaluation.limit import FilterBank
from dimtrack.evaluation.profiles import Detector
from dimtrack.io import open_sequence
from dimtrack.report.profiles import bars_figure
from dimtrack.simulate.profiles import LENGTH, Grid
from dimtrack.studies.benchmarks import quoted
from dimtrack.studies.paper1.scoreboard import Scoreboard
from dimtrack.studies.paper1.trained import model_of
from dimtrack.studies.study import Study
from dimtrack.training.data import Part, WhiteProfiles
from dimtrack.training.real_noise import ClutteredProfiles, FootageProfiles

SNR_DB = 3
MISSED = "Share of targets missed"


def run(study: Study) -> None:
    clips = _long_recordings(study.footage) if study.footage else []
    runs = [*study.train("paper"), *study.train("compact"), *study.train("clutter")]
    names = [None] * (len(runs) - 1) + ["compact-clutter"]
    if clips:
        paths = ",".join(map(quoted, clips))
        runs += study.train("footage", f"data.paths=[{paths}]")
        names.append("compact-footage")
    detectors: list[Detector] = [FilterBank(Grid()), *map(model_of, runs, names, strict=True)]

    count = 1000 if study.quick else 10_000
    settings: dict[str, Any] = {"test_count": count, "test_snrs_db": [SNR_DB]}
    noises = {"white": WhiteProfiles(**settings), "clutter": ClutteredProfiles(**settings)}
    tables = {"simulated": _missed(detectors, noises)}
    # A recording's last frames may be calmer or wilder than the rest, so both views are given.
    for name, split_time in {"test_pixels_and_frames": True, "test_pixels": False}.items():
        if real := {c.stem: FootageProfiles(str(c), 0, split_time, **settings) for c in clips}:
            tables[name] = _missed(detectors, real).assign(mean=lambda table: table.mean(axis=1))
    for name, table in tables.items():
        caption = (
            f"{MISSED} at 1% false alarms, of {count // 2:,} at +{SNR_DB} dB over each profile's "
            f"own deviation: {name.replace('_', ' ')}."
        )
        study.table(name, table.assign(run=["", *(r.id for r in runs)]).reset_index(), caption)
    drawn = pd.concat([table for name, table in tables.items() if name != "test_pixels"], axis=1)
    study.figure("missed", bars_figure(drawn.T, MISSED), f"{MISSED} on what no network has seen.")


def _missed(detectors: list[Detector], noises: Mapping[str, WhiteProfiles]) -> pd.DataFrame:
    boards = {name: Scoreboard.of(detectors, data.draw(Part.TEST)) for name, data in noises.items()}
    return 1 - pd.DataFrame(
        {k: b.overall().set_index("detector")["pd_fa1"] for k, b in boards.items()}
    )


def _long_recordings(folder: Path) -> list[Path]:
    clips = []
    for path in sorted(folder.absolute().iterdir()):
        try:
            with open_sequence(path) as frames:
                if len(frames) >= LENGTH:
                    clips.append(path)
        except InputError as error:
            print(f"Left out: {error}")
    if not clips:
        raise InputError(f"{folder} holds no recording of {LENGTH} frames or more")
    return clips
