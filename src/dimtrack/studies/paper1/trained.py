"""The networks that paper 1's profile studies share, trained on demand."""

from functools import lru_cache

from dimtrack.api.models import profile_model
from dimtrack.evaluation.limit import BayesLimit, FilterBank
from dimtrack.evaluation.profiles import METRICS
from dimtrack.nets.model import Model
from dimtrack.report.names import readable
from dimtrack.report.profiles import cells_figure, roc_figure
from dimtrack.studies.paper1.published_profiles import NETWORKS
from dimtrack.studies.paper1.scoreboard import Scoreboard
from dimtrack.studies.study import Study
from dimtrack.tracking.runs import Run
from dimtrack.training.building import build
from dimtrack.training.data import Part


def model_choice(run: Run) -> str:
    """The option of the `model` config group that the run trained."""
    return run.record.data.params["model"]


def model_of(run: Run, name: str | None = None) -> Model:
    model = profile_model(f"runs:/{run.id}", run.config()["model"]["_target_"])
    model.name = name or model_choice(run)
    return model


def tables_by(study: Study, axis: str, table: str, figure: str) -> None:
    """Tables 2 and 3 differ only in their axis, and so do Figures 7 and 8."""
    runs = (*study.train("paper"), *study.train("compact"))
    board = _scoreboard(runs)
    ids = {model_choice(run): run.id for run in runs}
    overall = board.overall()
    sizes = {model_choice(run): run.record.data.metrics["parameters"] for run in runs}
    overall.insert(1, "parameters", overall["detector"].map(sizes))
    study.table(
        "overall",
        overall.assign(run=overall["detector"].map(ids)),
        "All test profiles, −3 to 3 dB.",
    )
    tables = {metric: board.by(axis, metric) for metric in METRICS}
    for metric, values in tables.items():
        study.table(
            f"{table}_{metric}",
            values,
            f"{readable(metric)}, by {axis.replace('snr', 'SNR')}.",
        )
    study.figure(
        table, cells_figure(tables, axis), "The same, drawn; the paper's values are dashed."
    )
    curves = {name: board.scores[name].roc(axis) for name in (*ids, BayesLimit.name)}
    study.figure(figure, roc_figure(curves, axis), "ROC curves, one for each row above.")


@lru_cache(maxsize=1)
def _scoreboard(runs: tuple[Run, ...]) -> Scoreboard:
    data = build(runs[0].config()["data"])
    references = FilterBank(data.test_grid), BayesLimit(data.test_grid)
    return Scoreboard.of([*map(model_of, runs), *references], data.draw(Part.TEST), NETWORKS)
