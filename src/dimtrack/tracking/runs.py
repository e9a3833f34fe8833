"""One MLflow run: creating it, logging to it and reading it back."""

import json
import logging
import math
import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import yaml
from mlflow.entities import Metric, Param, RunTag
from mlflow.tracking.context.default_context import DefaultRunContext
from mlflow.utils.mlflow_tags import (
    MLFLOW_LOGGED_MODELS,
    MLFLOW_PARENT_RUN_ID,
    MLFLOW_RUN_NOTE,
    MLFLOW_USER,
)
from mlflow.utils.validation import MAX_TAG_VAL_LENGTH

from dimtrack.errors import InputError
from dimtrack.tracking.fingerprint import code_version
from dimtrack.tracking.store import Store

log = logging.getLogger(__name__)
CONFIG_FILE, ROC_TABLE = "config.yaml", "tables/roc.csv"
PARENT_TAG = MLFLOW_PARENT_RUN_ID


@dataclass(frozen=True)
class Job:
    """What a launch tells each of its jobs.

    `choices` maps config groups to the chosen options, `overrides` are the job's own Hydra
    overrides, `name` shows what sets it apart, and `parent` is the sweep's run id. `direction` is
    "minimize" or "maximize" if the sweep is a search.
    """

    store: Store
    name: str
    choices: Mapping[str, str] = field(default_factory=dict)
    overrides: tuple[str, ...] = ()
    parent: str | None = None
    direction: str | None = None


@dataclass(frozen=True)
class Run:
    """A handle on one run. Tags given as keywords are stored as ``dimtrack.<name>``."""

    store: Store
    id: str

    @classmethod
    def create(cls, job: Job, experiment: str, config: Mapping[str, Any], **tags: str) -> Self:
        """Start a run that holds the config (as parameters and a file) and the code version."""
        store = job.store
        experiment_id = store.experiment_id(experiment)
        with store.plain_errors():
            made = store.client.create_run(
                experiment_id, None, {MLFLOW_USER: user_name()}, job.name
            )
            run = cls(store, made.info.run_id)
            params = [Param(k, str(v)) for k, v in {**flatten(config), **job.choices}.items()]
            store.client.log_batch(run.id, params=params)
            if config:
                store.client.log_text(run.id, yaml.safe_dump(dict(config)), CONFIG_FILE)
        run.adopt(job)
        run.tag(version=code_version(), **tags)
        return run

    @classmethod
    def finished(cls, store: Store, **tags: str) -> Self | None:
        """The newest finished run with these tags, such as ``hash=...``."""
        return next((cls(store, run.info.run_id) for run in store.search("FINISHED", **tags)), None)

    @classmethod
    def named(cls, store: Store, name: str) -> Self:
        """The one run whose id is, or starts with, `name`."""
        prefix = name.removeprefix("runs:/")
        ids = [run.info.run_id for run in store.search()] if len(prefix) < 32 else [prefix]
        matches = [run_id for run_id in ids if prefix and run_id.startswith(prefix)]
        if len(matches) != 1:
            raise InputError(f"{len(matches) or 'no'} runs have an id that starts with {prefix!r}")
        return cls(store, matches[0])

    @property
    def record(self) -> Any:
        """MLflow's current record: ``.info`` and ``.data`` (metrics, params, tags)."""
        with self.store.plain_errors():
            return self.store.client.get_run(self.id)

    def adopt(self, job: Job) -> None:
        """Nest the run under the job's sweep, if it has one."""
        if job.parent:
            with self.store.plain_errors():
                self.store.client.set_tag(self.id, PARENT_TAG, job.parent)

    def tag(self, **tags: str) -> None:
        with self.store.plain_errors():
            batch = [
                RunTag(f"dimtrack.{key}", value[:MAX_TAG_VAL_LENGTH]) for key, value in tags.items()
            ]
            self.store.client.log_batch(self.id, tags=batch)

    def describe(self, markdown: str) -> None:
        """Set the text at the top of the run's page in the UI."""
        with self.store.plain_errors():
            self.store.client.set_tag(self.id, MLFLOW_RUN_NOTE, markdown[:MAX_TAG_VAL_LENGTH])

    def list_model(self, described: Mapping[str, Any]) -> None:
        """Show a model among the run's artifacts on its page, with the Register button."""
        with self.store.plain_errors():
            self.store.client.set_tag(self.id, MLFLOW_LOGGED_MODELS, json.dumps([described]))

    def log_metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        self.log_points((name, value, step) for name, value in metrics.items())

    def log_points(self, points: Iterable[tuple[str, float, int]]) -> None:
        """Log names, values and steps. A callback's name may hold letters that MLflow refuses."""
        now = int(time.time() * 1000)
        batch = [Metric(re.sub(r"[^\w./ -]", "_", k), float(v), now, step) for k, v, step in points]
        with self.store.plain_errors():
            self.store.client.log_batch(self.id, metrics=batch)

    def history(self, metric: str) -> list[float]:
        """A metric's values, by step."""
        with self.store.plain_errors():
            points = self.store.client.get_metric_history(self.id, metric)
        return [value for _, value in sorted({p.step: p.value for p in points}.items())]

    @contextmanager
    def artifacts(self) -> Iterator[Path]:
        """Yield an empty folder, and log what the block writes into it."""
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            self.log_folder(Path(folder))

    def log_folder(self, folder: Path) -> None:
        with self.store.plain_errors():
            self.store.client.log_artifacts(self.id, str(folder))

    @contextmanager
    def fetch(self, artifact: str) -> Iterator[Path]:
        """Yield a temporary copy of one artifact."""
        with tempfile.TemporaryDirectory() as folder:
            with self.store.plain_errors():
                path = self.store.client.download_artifacts(self.id, artifact, folder)
            yield Path(path)

    def config(self) -> dict[str, Any]:
        """The resolved config that the run was started with."""
        with self.fetch(CONFIG_FILE) as path:
            return yaml.safe_load(path.read_bytes())

    @contextmanager
    def running(self) -> Iterator[Self]:
        """Show the run as RUNNING, and then as FINISHED, FAILED or (interrupted) KILLED."""
        self.set_status("RUNNING")
        try:
            yield self
        except BaseException as error:
            with suppress(OSError):  # the store may be what failed
                self.set_status("FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        self.set_status("FINISHED")

    def set_status(self, status: str) -> None:
        with self.store.plain_errors():
            if status == "RUNNING":
                self.store.client.update_run(self.id, status)
            else:
                self.store.client.set_terminated(self.id, status)


class CurveLog:
    """Sends each epoch's metrics once; epochs that the store missed go with a later one."""

    def __init__(self, run: Run, witness: str) -> None:
        """`witness` is a metric that every epoch has, which shows how many the store holds."""
        self.run = run
        self.sent = len(run.history(witness))

    def flush(self, history: list[dict[str, float]]) -> None:
        for epoch in range(self.sent, len(history)):
            self.run.log_metrics(history[epoch], step=epoch)
            self.sent = epoch + 1

    def __call__(self, history: list[dict[str, float]]) -> None:
        try:
            self.flush(history)
        except OSError as error:
            log.warning("Training goes on, and its metrics will be sent later: %s", error)


class Done(NamedTuple):
    """A job's run, if it kept one, and the value that it returns to Hydra's sweeper."""

    run: Run | None
    objective: float | None = None
    more_runs: tuple[Run, ...] = ()  #: of a job that stands for several


def get_worst_objective(direction: str | None) -> float:
    """Return the objective of a failed job, for a search in this `direction`."""
    return -math.inf if direction == "maximize" else math.inf


def curve_name(axis: str, metric: str) -> str:
    """The metric whose steps are the SNRs or sizes of a training run's test set."""
    return f"{metric}_by_{axis}"


@cache
def user_name() -> str:
    """The name under which MLflow would log this user's runs."""
    return str(DefaultRunContext().tags()[MLFLOW_USER])


def overridden(overrides: Iterable[str]) -> dict[str, str]:
    """Hydra overrides as keys, without a leading ``+``, and values."""
    return dict(word.lstrip("+").partition("=")[::2] for word in overrides)


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under the dotted keys that override them."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat
