"""What a study works with: a place for its tables and figures, and a way to ask for runs."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from dimtrack.errors import InputError
from dimtrack.report.ranking import Best
from dimtrack.report.tables import write_figure, write_table
from dimtrack.tracking.launch import config_folder, launch
from dimtrack.tracking.runs import Run
from dimtrack.training.command import TRAIN

QUICK_NOTICE = "Quick run at a small size: not the full result."
BUDGET_NOTICE = "Trained on the CPU budget, not by the paper's recipe; the order may differ."
QUICK_TRAINING = (
    "data.count=3000",
    "data.batch_size=100",
    "data.test_count=1400",
    "trainer.max_epochs=2",
    "trainer.enable_progress_bar=false",
    "null_profiles=500",
    "seed=1",
    "tracking.experiment=quick",
)


@dataclass
class Study:
    """One run of one study.

    `sirst` and `footage` are folders of outside data, if the user named them. `overrides` are
    the user's own, for every training experiment. With a `budget`, an experiment's smaller form
    ``<experiment>_<budget>`` is trained where there is one.
    """

    folder: Path
    quick: bool = False
    sirst: Path | None = None
    footage: Path | None = None
    overrides: tuple[str, ...] = ()
    budget: str | None = None
    name: str = ""
    sections: list[str] = field(default_factory=list)
    used_runs: list[Run] = field(default_factory=list)

    def train(self, experiment: str, *overrides: str) -> list[Run]:
        """The runs of a training experiment; only those not yet finished are trained."""
        words = [*overrides, *(QUICK_TRAINING if self.quick else ()), *self.overrides]
        last_wins = {word.partition("=")[0]: word for word in words}
        if (config_folder() / "experiment" / f"{experiment}_{self.budget}.yaml").exists():
            experiment = f"{experiment}_{self.budget}"
        runs = launch(TRAIN, [f"experiment={experiment}", "reuse=true", *last_wins.values()])
        self.used_runs += runs
        return runs

    def table(self, name: str, table: pd.DataFrame, caption: str, best: Best | None = None) -> None:
        """Write a table as CSV, Markdown and LaTeX."""
        table = table.assign(size_of_run="quick") if self.quick else table
        label = self.name if self.name.endswith(name) else f"{self.name}-{name}"
        self.sections.append(
            write_table(table, self.folder / name, self._noted(caption), best, label)
        )

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Write a figure as PNG and PDF."""
        if notice := self._noted("").strip():
            figure.supxlabel(notice, color="firebrick", fontsize=9)
        write_figure(figure, self.folder / name)
        self.sections.append(f"{self._noted(caption)}\n\n![{name}]({name}.png)")

    def _noted(self, caption: str) -> str:
        if self.quick:
            return f"{caption} {QUICK_NOTICE}"
        is_cut = any(
            run.record.data.params.get("budget") == "cpu" for run in self.used_runs if self.budget
        )
        return f"{caption} {BUDGET_NOTICE}" if is_cut else caption


class MissingData(InputError):
    """A study needs a folder that the user did not name. Among all studies, it is skipped."""
