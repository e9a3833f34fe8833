"""The benchmark runs on the stand-in sequences, and pictures of the pixels that they mark."""

from collections.abc import Iterable

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from dimtrack.benchmark.measure import Result
from dimtrack.benchmark.outcome import rate_column
from dimtrack.simulate.standins import READINGS
from dimtrack.studies.benchmarks import benchmark
from dimtrack.studies.study import Study

FALSE_ALARM = 0.0015  # the networks' rate on sequence 1, in the paper
RATE = rate_column(FALSE_ALARM)
READINGS_NOTE = (
    "Reading: spot is a target of deviation 0.5 pixels, dwell one that stays 1 / speed frames."
)
PIXELS = "method.limit.pixels=3000"
LIMITS = {
    **dict.fromkeys(("resnet8", "resnet16", "naf", "trlcm", "kernel"), (PIXELS,)),
    "lcm": ("method.limit.frames=2048",),
    "ipi": ("method.limit.frames=64",),
}
SINGLE_FRAME = ("maxmean", "lcm", "ipi")

Runs = dict[tuple[str, int, str], tuple[Result, Result]]


def sequence_runs(study: Study, numbers: Iterable[int], methods: Iterable[str]) -> Runs:
    """The default and fair results by (reading, sequence, method)."""
    return {
        (reading, number, method): benchmark(
            study,
            method,
            f"sequence{number}",
            f"data.reading={reading}",
            "data.per_frame=false",
            *(_quick(method) if study.quick else LIMITS.get(method, ())),
        )
        for reading in (READINGS[:1] if study.quick else READINGS)
        for number in numbers
        for method in methods
    }


def _quick(method: str) -> tuple[str, ...]:
    limit = "frames=4" if method in SINGLE_FRAME else "pixels=300"
    return "data.shrink=2", f"method.limit.{limit}"


def marked_figure(runs: Runs, reading: str, numbers: Iterable[int]) -> Figure:
    """A row per sequence and a column per method, at the fair setting and one false-alarm rate."""
    numbers = list(numbers)
    methods = list(dict.fromkeys(method for _, _, method in runs))
    size = (max(1.5 * len(methods), 5) + 0.4, 1.5 * len(numbers) + 0.6)
    figure = Figure(figsize=size, dpi=170, layout="constrained")
    grid = figure.subplots(len(numbers), len(methods), squeeze=False)
    colours = ListedColormap(["black", "white"]).with_extremes(bad="0.35")
    for row, number in zip(grid, numbers, strict=True):
        row[0].set_ylabel(f"Sequence {number}", fontsize=9)
        for axes, method in zip(row, methods, strict=True):
            result = runs[reading, number, method][1]
            axes.imshow(_marked(result), cmap=colours, vmin=0, vmax=1, interpolation="nearest")
            axes.set(xticks=[], yticks=[])
            if number == numbers[0]:
                axes.set_title(result.row["method"].replace(" (", "\n("), fontsize=9)
    return figure


def marked_caption(figure: int, reading: str) -> str:
    return (
        f"Figure {figure}, reading {reading}: the pixels that each method marks (white) at "
        f"{FALSE_ALARM:.2%} false alarms, at its fair setting. Grey pixels were not scored."
    )


def _marked(result: Result) -> np.ndarray:
    assert result.score_map is not None
    background = np.sort(result.outcome.background)[::-1]
    marked = result.score_map > background[int(FALSE_ALARM * len(background))]
    return np.ma.masked_array(marked, np.isnan(result.score_map))
