"""Saved views of the MLflow UI, which open on a sweep's runs, best first, with their curves."""

import json
import re
from typing import Any
from urllib.parse import urlencode

from mlflow.entities import Run as Record
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_USER

from dimtrack.tracking.runs import curve_name, user_name
from dimtrack.tracking.store import Store

PROFILE_SCORES = [f"test/{name}" for name in ("auc", "iou_accuracy", "pd_fa1", "pd_fa0.1")]
SCORES = {
    "training": [
        *(f"test/{name}" for name in ("iou", "niou", "f1", "pd", "fa", "precision")),
        *PROFILE_SCORES,
        "parameters",
    ],
    "benchmark": [f"default/{name}" for name in ("f1", "pd", "precision", "auc", "false_tracks")],
}
LINES = [
    "train/loss",
    "val/loss",
    "val/auc",
    *(curve_name(axis, name) for name in ("auc", "iou_accuracy") for axis in ("snr", "size")),
]


def newest_launch(store: Store) -> Record | None:
    """The newest sweep, or run outside a sweep. On a shared server, only this user's count."""
    for run in store.search():
        tags = run.data.tags
        is_own = store.database or tags.get(MLFLOW_USER) == user_name()
        if (
            is_own
            and tags.get("dimtrack.kind") in ("sweep", *SCORES)
            and MLFLOW_PARENT_RUN_ID not in tags
        ):
            return run
    return None


def save_view(store: Store, launch: Record) -> None:
    """Point this user's view, in the launch's own experiment, at a sweep or at a run's peers."""
    tags, experiment = launch.data.tags, launch.info.experiment_id
    if tags["dimtrack.kind"] != "sweep":
        wanted = f"tags.`dimtrack.kind` = '{tags['dimtrack.kind']}'"
    elif len(ids := tags.get("dimtrack.runs", "").split()) in range(1, 100):  # reused ones too
        wanted = f"attributes.run_id IN ({', '.join(map(repr, ids))})"
    else:
        wanted = f"tags.`{MLFLOW_PARENT_RUN_ID}` = '{launch.info.run_id}'"
    with store.plain_errors():
        runs = store.client.search_runs([experiment], wanted, max_results=100)
        view = _view(wanted, {name for run in runs for name in run.data.metrics})
        store.client.set_experiment_tag(
            experiment, f"mlflow.sharedViewState.{_key()}", json.dumps(view)
        )


def view_link(store: Store, launch: Record | None, address: str, mode: str) -> str:
    """The saved view as a "TABLE" or a "CHART"; MLflow itself would open on a tracing page."""
    page, query = "/#/experiments", {"workflowType": "machine_learning"}
    if launch is not None:
        page += f"/{launch.info.experiment_id}/runs"
        with store.plain_errors():
            tags = store.client.get_experiment(launch.info.experiment_id).tags
        if f"mlflow.sharedViewState.{_key()}" in tags:
            query |= {"viewStateShareKey": _key(), "compareRunsMode": mode}
    return f"{address.rstrip('/')}{page}?{urlencode(query)}"


def _key() -> str:
    return "dimtrack-" + re.sub(r"\W", "_", user_name(), flags=re.ASCII)


def _view(wanted: str, logged: set[str]) -> dict[str, Any]:
    """A filter also keeps the UI from folding the runs under their sweep."""
    is_benchmark = any(name.startswith("default/") for name in logged)
    scores = SCORES["benchmark" if is_benchmark else "training"]
    default_scores = scores if is_benchmark else [*PROFILE_SCORES, "parameters"]
    scores = [name for name in scores if name in logged] or default_scores  # before a run finishes
    lines = [] if is_benchmark else LINES[:3] if "test/f1" in logged else LINES
    if "val/iou" in logged:
        lines = [*LINES[:2], "val/iou", "val/pd", "val/fa"]
    scores += sorted(name for name in logged - set(scores) if name.startswith("test/"))
    charts: list[dict[str, Any]] = [{"type": "BAR", "metricKey": name} for name in scores[:2]]
    # The UI smooths a saved chart unless told not to, which would bend a curve of seven points.
    charts += [
        {"type": "LINE", "metricKey": name, "displayPoints": True, "lineSmoothness": 0}
        for name in lines
    ]
    own = {"metricSectionId": "dimtrack", "deleted": False, "isGenerated": False}
    return {
        "searchFilter": wanted,
        "orderByKey": f"metrics.`{scores[0]}`",
        "orderByAsc": False,
        "selectedColumns": [f"metrics.`{name}`" for name in scores],
        "runsHiddenMode": "FIRST_20_RUNS",
        "isAccordionReordered": True,
        "compareRunSections": [
            {"uuid": "dimtrack", "name": "Scores and curves", "display": True, "isReordered": True}
        ],
        "compareRunCharts": [{"uuid": f"dimtrack-{n}", **own, **c} for n, c in enumerate(charts)],
    }
