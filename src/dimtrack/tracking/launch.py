"""Run a Hydra command line: one job, or a sweep of jobs under a parent run."""

import argparse
import json
import logging
import math
import os
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar
from unittest.mock import patch

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

import dimtrack
from dimtrack.errors import InputError
from dimtrack.io.atomic import atomic_path
from dimtrack.tracking.hydra_errors import plain_errors, refusing
from dimtrack.tracking.run_names import run_name
from dimtrack.tracking.runs import PARENT_TAG, Done, Job, Run, get_worst_objective, overridden
from dimtrack.tracking.store import Store
from dimtrack.tracking.sweep_settings import check_sweep
from dimtrack.tracking.sweeps import close_abandoned, launcher_lock
from dimtrack.tracking.views import save_view

log = logging.getLogger(__name__)
MOST_LISTED = 200  # run ids that fit in a tag

Task = Callable[[dict[str, Any], Job], Done]
Summary = Callable[[list[Run], Run, dict[str, Any]], None]


@dataclass(frozen=True)
class Command:
    """A Hydra command.

    Its primary config ``conf/<name>.yaml`` lists ``launch`` in its defaults and has the key
    ``tracking.experiment``. `task` does one job from its resolved config;
    `summarise` logs the comparison of a sweep's runs to the parent run, given the sweep's config.
    """

    name: str
    task: Task
    summarise: Summary


class JobsFailed(Exception):
    """Some jobs of a sweep failed; the others' results are in the store."""


@dataclass
class _Outcome:
    name: str
    runs: list[str] = field(default_factory=list)
    error: str | None = "did not finish"
    bad_input: bool = False


def config_folder() -> Path:
    """``conf/``: inside the package when it is installed, else at the top of the checkout."""
    package = Path(dimtrack.__file__).parent
    return package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"


def launch(command: Command, argv: list[str]) -> list[Run]:
    """Run `command` with Hydra's arguments `argv`, and return its runs in job order."""
    with ExitStack() as SweepStart.held:
        SweepStart.launch = _Launch(command, Store.from_environment())
        return _launch(SweepStart.launch, argv)


def _launch(state: _Launch, argv: list[str]) -> list[Run]:
    command = state.command
    # argparse refuses a flag between two overrides.
    flags = [word for word in argv if word in ("-m", "--multirun")]
    words = [f"dimtrack {command.name}", *flags, *(word for word in argv if word not in flags)]
    settings = {"HYDRA_FULL_ERROR": "1", "DIMTRACK_LAUNCH_DIR": str(state.folder)}
    _unregister_foreign_sweeper_configs()
    main = hydra.main(str(config_folder()), command.name, version_base="1.3")(state.job)
    try:
        with (
            patch.object(sys, "argv", words),
            patch.dict(os.environ, settings),
            # One of Hydra 1.3's help texts is not a string, which this check refuses.
            patch.object(argparse.ArgumentParser, "_check_help", lambda *_: None),
            plain_errors(),
        ):
            main()
    except BaseException as error:
        state.close("FAILED" if isinstance(error, Exception) else "KILLED")
        if state.parent and isinstance(error, Exception) and state.failures():
            raise state.failure(f"; the launcher stopped: {error}") from error
        raise
    if state.error:
        raise state.error
    state.close("FAILED" if state.failures() else "FINISHED")
    if state.failures():
        raise state.failure()
    return state.runs()


def _unregister_foreign_sweeper_configs() -> None:
    """If hydra-optuna-sweeper is installed, Hydra takes its configs as schemas for ours."""
    Plugins.instance()  # imports the plugins, which register their configs
    sweeper_configs = ConfigStore.instance().repo["hydra"]["sweeper"]
    for name in ("optuna.yaml", "sampler"):
        sweeper_configs.pop(name, None)


class SweepStart(Callback):
    """Opens the parent run in the launching process, before any job starts."""

    launch: ClassVar[_Launch]
    held: ClassVar[ExitStack]  # until the launch ends

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        with refusing():
            self.launch.store.make_folder()
            close_abandoned(self.launch.store)

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        with refusing():
            sweep = self.launch.open_sweep(config)
            self.held.enter_context(launcher_lock(sweep.store, sweep.id))


@dataclass
class _Launch:
    """One command line. Launchers pickle it for their workers, who report back in `folder`."""

    command: Command
    store: Store
    stamp: str = field(
        default_factory=lambda: f"{time.strftime('%F_%H%M%S')}_{uuid.uuid4().hex[:6]}"
    )
    parent: Run | None = None
    config: dict[str, Any] = field(default_factory=dict)
    axes: tuple[str, ...] = ()
    error: BaseException | None = None

    @property
    def folder(self) -> Path:
        return self.store.folder / "launches" / self.stamp

    def open_sweep(self, config: DictConfig) -> Run:
        grid = [
            f"{key}={value}" for key, value in (config.hydra.sweeper.get("params") or {}).items()
        ]
        parsed = OverridesParser.create().parse_overrides([*grid, *config.hydra.overrides.task])
        check_sweep(config, parsed, self.store)
        latest = {override.key_or_group: override for override in parsed}
        self.axes = tuple(key for key, override in latest.items() if override.is_sweep_override())
        plain: Any = OmegaConf.to_container(config)
        self.config = {key: value for key, value in plain.items() if key != "hydra"}
        experiment = config.hydra.runtime.choices.get("experiment")
        name = f"{experiment or 'sweep'}: {' × '.join(self.axes) or 'one job'}"
        close_abandoned(self.store)
        self.parent = Run.create(
            Job(self.store, name),
            config.tracking.experiment,
            {},
            kind="sweep",
            overrides=" ".join(config.hydra.overrides.task),
        )
        save_view(self.store, self.parent.record)
        return self.parent

    def job(self, config: DictConfig) -> float | None:
        """Do one job and give its objective; the worst if it fails, so that a search goes on."""
        job, number = self._describe(), HydraConfig.get().job.num if self.parent else 0
        outcome = _Outcome(job.name)
        objective: float | None = get_worst_objective(job.direction)
        self._write(number, outcome)
        try:
            with plain_errors():
                resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
                run, value, more_runs = self.command.task(resolved, job)
                outcome = _Outcome(job.name, [r.id for r in (run, *more_runs) if r], error=None)
                objective = objective if value is not None and math.isnan(value) else value
        except (Exception, SystemExit) as error:
            if isinstance(error, SystemExit) and "submitit" in HydraConfig.get().launcher._target_:
                raise  # how submitit ends a job that it has requeued
            if not self.parent:  # raised from here, Hydra would print a line of its own first
                self.error = error
                return None
            outcome.bad_input = isinstance(error, InputError | OSError)
            outcome.error = str(error) if outcome.bad_input else repr(error)
            if not outcome.bad_input:
                log.exception("Job %s failed; the others go on.", job.name)
        self._write(number, outcome)
        return objective

    def runs(self) -> list[Run]:
        return [Run(self.store, run_id) for outcome in self._outcomes() for run_id in outcome.runs]

    def failures(self) -> list[_Outcome]:
        return [outcome for outcome in self._outcomes() if outcome.error is not None]

    def failure(self, more: str = "") -> Exception:
        failed = self.failures()
        causes = "; ".join(f"[{outcome.name}] {outcome.error}" for outcome in failed)
        kind = InputError if all(outcome.bad_input for outcome in failed) else JobsFailed
        return kind(f"{len(failed)} of {len(self._outcomes())} jobs failed: {causes}{more}")

    def close(self, status: str) -> None:
        """Give the parent run its comparison; drop it if the sweep added no run of its own."""
        if not self.parent:
            for run in self.runs():
                save_view(self.store, run.record)
            return
        try:
            with self.store.plain_errors():
                experiment = self.parent.record.info.experiment_id
                children = f"tags.`{PARENT_TAG}` = '{self.parent.id}'"
                if self.runs():
                    self.parent.tag(runs=" ".join(run.id for run in self.runs()[:MOST_LISTED]))
                    self.command.summarise(self.runs(), self.parent, self.config)
                    save_view(self.store, self.parent.record)
                self.parent.set_status(status)
                if not self.store.client.search_runs([experiment], children, max_results=1):
                    self.store.client.delete_run(self.parent.id)
        except OSError:
            if status == "FINISHED":  # otherwise the jobs' own error says more
                raise

    def _describe(self) -> Job:
        hydra_config = HydraConfig.get()
        overrides = tuple(hydra_config.overrides.task)
        chosen = hydra_config.runtime.choices
        choices = {
            k: v
            for k, v in chosen.items()
            if isinstance(v, str) and k != "launch" and "hydra" not in k
        }
        given = overridden(overrides)
        given.pop("reuse", None)
        name = run_name({k: v for k, v in given.items() if k in self.axes} or given, choices)
        if self.parent is None:
            return Job(self.store, name, choices, overrides)
        direction = hydra_config.sweeper.get("direction")
        return Job(self.store, name, choices, overrides, self.parent.id, direction)

    def _write(self, number: int, outcome: _Outcome) -> None:
        folder = self.store.make_folder("launches", self.stamp, "outcomes")
        with atomic_path(folder / f"{number:06}.json") as path:
            path.write_text(json.dumps(asdict(outcome)))

    def _outcomes(self) -> list[_Outcome]:
        paths = sorted((self.folder / "outcomes").glob("[0-9]*.json"))
        return [_Outcome(**json.loads(path.read_bytes())) for path in paths]
