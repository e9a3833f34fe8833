"""The search loop: ask Optuna for trials, launch their jobs, and report the objectives."""

import logging
import math
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import optuna
from filelock import FileLock
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.plugins.sweeper import Sweeper
from omegaconf import OmegaConf
from optuna.trial import FrozenTrial, TrialState
from pydantic import Field, PositiveInt

from dimtrack.errors import InputError
from dimtrack.nets.classes import import_named
from dimtrack.tracking.fingerprint import digest
from dimtrack.tracking.runs import flatten, get_worst_objective
from dimtrack.tracking.search.samplers import create_sampler, is_grid_sampler
from dimtrack.tracking.search.space import SearchSpace
from dimtrack.tracking.search.study import (
    open_storage,
    open_study,
    record_launcher,
    requeue_interrupted_trials,
)
from dimtrack.tracking.settings import check_settings

log = logging.getLogger(__name__)
RESULTS_FILE = "optimization_results.yaml"
SETTING_TYPES = {
    "direction": Literal["minimize", "maximize"],
    "n_trials": PositiveInt,
    "n_jobs": PositiveInt,
    "max_failure_rate": Annotated[float, Field(ge=0, le=1)],
    "storage": str | None,
    "study_name": str | int | None,
    "sampler": dict,
    "params": dict | None,
    "custom_search_space": str | None,
}


def run_search(sweeper: Sweeper, arguments: list[str]) -> None:
    """Run the trials that the study lacks. `arguments` are the command line's overrides."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = _create_search(sweeper, arguments)
    search.lock_path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(search.lock_path):
        requeue_interrupted_trials(search.study)
        if complete_count := len(search.get_trials(TrialState.COMPLETE)):
            name, trial_count = search.study.study_name, search.trial_count
            log.info("Resuming the study %s at %d of %d trials.", name, complete_count, trial_count)
        while batch_size := search.get_batch_size():
            search.run_batch(batch_size)
    search.save_best_trial()


@dataclass
class _Search:
    sweeper: Any
    settings: dict[str, Any]
    space: SearchSpace
    study: optuna.Study
    trial_count: int
    job_count: int = 0  #: launched by this process

    @property
    def lock_path(self) -> Path:
        return Path(self.sweeper.config.hydra.sweep.dir).absolute() / "search.lock"

    @property
    def worst_objective(self) -> float:
        return get_worst_objective(self.settings["direction"])

    def get_trials(self, *states: TrialState) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False, states=states)

    def count_started_trials(self) -> int:
        """Interrupted trials have the state FAIL, and count through their retries."""
        return len(self.get_trials(TrialState.COMPLETE, TrialState.RUNNING))

    def get_batch_size(self) -> int:
        """Return how many trials to launch next; 0 ends the search."""
        objectives = [trial.value for trial in self.get_trials(TrialState.COMPLETE)]
        failure_count = objectives.count(self.worst_objective)
        max_rate = self.settings["max_failure_rate"]
        remaining_count = max(self.trial_count - self.count_started_trials(), 0)
        if remaining_count and failure_count > max_rate * self.trial_count:
            log.warning(
                "Stopping: %d failures exceed max_failure_rate=%g.", failure_count, max_rate
            )
            return 0
        return min(self.settings["n_jobs"], remaining_count)

    def run_batch(self, batch_size: int) -> None:
        trials = [self._ask_trial() for _ in range(batch_size)]
        batch = [self._format_overrides(trial) for trial in trials]
        self.sweeper.validate_batch_is_legal(batch)
        try:
            results = self.sweeper.launcher.launch(batch, initial_job_idx=self.job_count)
            objectives = [result.return_value for result in results]
        except BrokenExecutor:  # a worker was killed, as for lack of memory
            log.warning("A worker died, so its batch of %d trials has failed.", batch_size)
            objectives = [self.worst_objective] * batch_size
        self.job_count += batch_size
        if None in objectives:
            raise InputError("this command's jobs return no objective, so it cannot be searched")
        for trial, objective in zip(trials, objectives, strict=True):
            self.study.tell(trial, objective, skip_if_finished=True)

    def save_best_trial(self) -> None:
        trials = self.get_trials(TrialState.COMPLETE)
        if all(trial.value == self.worst_objective for trial in trials):
            if trials and not self.job_count:  # otherwise the jobs' own errors are reported
                raise InputError(
                    f"all {len(trials)} trials of the study {self.study.study_name} have failed; "
                    "raise hydra.sweeper.n_trials, or set another hydra.sweeper.study_name"
                )
            return
        best_trial, path = self.study.best_trial, self.lock_path.with_name(RESULTS_FILE)
        results = {"best_params": best_trial.params, "best_value": best_trial.value}
        OmegaConf.save({"name": "optuna", **results}, path)
        log.info("Best parameters: %s", best_trial.params)
        log.info("Best value: %s, saved in %s", best_trial.value, path)

    def _ask_trial(self) -> optuna.Trial:
        trial_index = self.count_started_trials()
        self.study.sampler = create_sampler(self.settings["sampler"], self.space, trial_index)
        trial = self.study.ask(self.space.distributions)
        record_launcher(trial, self.lock_path)
        if function_name := self.settings["custom_search_space"]:
            import_named(function_name)(self.sweeper.config, trial)
        return trial

    def _format_overrides(self, trial: optuna.Trial) -> list[str]:
        overrides = self.space.format_overrides(trial.params)
        # An interrupted trial's job may have finished while the others of its batch still ran.
        return [*overrides, "reuse=true"] if "retry_of" in trial.user_attrs else overrides


def _create_search(sweeper: Any, arguments: list[str]) -> _Search:
    settings: Any = OmegaConf.to_container(sweeper.config.hydra.sweeper, resolve=True)
    settings = {key: value for key, value in settings.items() if not key.startswith("_")}
    check_settings(settings, SETTING_TYPES, "hydra.sweeper.")
    lines = [f"{key}={value}" for key, value in (settings["params"] or {}).items()] + arguments
    parser = OverridesParser.create(sweeper.hydra_context.config_loader)
    space = SearchSpace.from_overrides(parser.parse_overrides(lines))
    trial_count = settings["n_trials"]
    if is_grid_sampler(settings["sampler"]):
        trial_count = min(trial_count, math.prod(map(len, space.list_grid_values().values())))
    config: Any = OmegaConf.to_container(sweeper.config)
    config = flatten({key: value for key, value in config.items() if key not in ("hydra", "reuse")})
    name = settings["study_name"]
    if name is None:
        distributions = {key: repr(value) for key, value in space.distributions.items()}
        search_keys = ("direction", "sampler", "custom_search_space")
        name = f"search-{digest([config, distributions, [settings[key] for key in search_keys]])}"
    storage = open_storage(settings["storage"])
    study = open_study(storage, str(name), settings["direction"], space, config)
    return _Search(sweeper, settings, space, study, trial_count)
