"""The Optuna sweeper, on a task that evaluates a formula."""

import os
import signal
import sys
from pathlib import Path

import optuna
import pytest
import yaml
from filelock import FileLock
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins

from dimtrack.errors import InputError
from dimtrack.tracking.launch import Command, JobsFailed, launch
from dimtrack.tracking.runs import Done
from dimtrack.tracking.search.study import record_launcher

STORAGE_URL = "sqlite:///study.db"
STORAGE = f"hydra.sweeper.storage={STORAGE_URL}"
INTERVAL = "+x=interval(-1,1)"


@pytest.fixture
def search(store):
    """Run a search that minimises x², and return its jobs' configs.

    `errors` maps a job's index to the exception that it raises.
    """

    def run_search(trial_count, *overrides, errors=None):
        configs = []

        def evaluate(config, _job):
            configs.append(config)
            if error := (errors or {}).get(len(configs) - 1):
                raise error
            return Done(None, config["x"] ** 2)

        arguments = ["-m", "hydra/sweeper=optuna", f"hydra.sweeper.n_trials={trial_count}"]
        arguments += ["hydra.sweeper.n_jobs=1", "hydra.sweeper.sampler.seed=0", *overrides]
        launch(Command("train", evaluate, lambda *_: None), arguments)
        return configs

    return run_search


def get_values(configs, key="x"):
    return [config[key] for config in configs]


def load_study():
    return optuna.load_study(study_name=None, storage=STORAGE_URL)


@pytest.mark.parametrize(
    "sampler",
    [
        ["hydra.sweeper.sampler.n_startup_trials=3", INTERVAL],
        ["hydra/sweeper/sampler=random", INTERVAL],
        ["hydra/sweeper/sampler=nsgaii", INTERVAL],
    ],
)
def test_resumed_search_equals_uninterrupted_search(search, sampler):
    expected = get_values(search(5, *sampler))
    assert len(set(expected)) == 5
    assert get_values(search(2, *sampler, STORAGE)) == expected[:2]
    with pytest.raises(KeyboardInterrupt):
        search(5, *sampler, STORAGE, errors={1: KeyboardInterrupt})
    assert get_values(search(5, *sampler, STORAGE)) == expected[3:]
    assert search(5, *sampler, STORAGE) == []
    assert load_study().best_params["+x"] == min(expected, key=abs)


def test_resumed_cmaes_search_repeats_only_the_interrupted_trial(search):
    """CMA-ES adds the trial's number to its seed, and a retry shifts the later numbers."""
    cmaes = "hydra/sweeper/sampler=cmaes", INTERVAL, "+y=interval(0,1)", STORAGE
    with pytest.raises(KeyboardInterrupt):
        search(5, *cmaes, errors={2: KeyboardInterrupt})
    assert len(search(5, *cmaes)) == 3
    values = [trial.params["+x"] for trial in load_study().trials]
    assert values[2] == values[3] and len(set(values)) == 5


def test_interrupted_grid_search_visits_every_point_once(search):
    grid = "hydra/sweeper/sampler=grid", "+x=range(0,3)", "+y=a,b", STORAGE
    with pytest.raises(KeyboardInterrupt):
        search(20, *grid, errors={2: KeyboardInterrupt})
    assert len(search(20, *grid)) == 4
    trials = load_study().get_trials(states=[optuna.trial.TrialState.COMPLETE])
    points = sorted((trial.params["+x"], trial.params["+y"]) for trial in trials)
    assert points == [(x, y) for x in range(3) for y in "ab"]


def test_trial_of_a_running_launcher_is_not_requeued(search, tmp_path):
    search(1, INTERVAL, STORAGE)
    record_launcher(load_study().ask(), tmp_path / "lock")
    with FileLock(tmp_path / "lock"):
        assert len(search(3, INTERVAL, STORAGE)) == 1
    assert len(search(3, INTERVAL, STORAGE)) == 1


def test_override_syntax_reaches_the_jobs(search, store):
    configs = search(
        6,
        "+x=int(interval(1,3))",
        "+rate=tag(log,interval(1e-6,1e-2))",
        "+stepped=range(0,1,0.5)",
        "+shuffled=shuffle(range(3))",
        r"+text=choice('é, 1',a\,b,[1,2])",
        "model=glob(resnet*6)",
        "+fixed='a=b'",
        "~compile",
    )
    assert {repr(value) for value in get_values(configs)} <= {"1", "2", "3"}
    assert sorted(get_values(configs, "rate"))[1] < 1e-3
    assert set(get_values(configs, "stepped")) <= {0, 0.5, 1}
    assert set(get_values(configs, "shuffled")) <= {0, 1, 2}
    assert all(text in ("é, 1", "a,b", [1, 2]) for text in get_values(configs, "text"))
    assert all(config["fixed"] == "a=b" and "compile" not in config for config in configs)
    (path,) = store.folder.rglob("optimization_results.yaml")
    results = yaml.safe_load(path.read_text())
    assert results["best_value"] == min(get_values(configs)) ** 2
    assert results["best_params"]["model"] == "resnet16"


def test_command_line_value_replaces_a_swept_parameter(search):
    configs = search(2, "experiment=search", "optim.lr=0.5", INTERVAL)
    assert [config["optim"]["lr"] for config in configs] == [0.5, 0.5]


def test_custom_search_space_adds_parameters(search, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("extra_space.py").write_text("def add(config, trial): trial.suggest_int('+y', 7, 7)")
    configs = search(1, INTERVAL, "hydra.sweeper.custom_search_space=extra_space.add")
    assert get_values(configs, "y") == [7]


def test_failed_trial_is_worst_and_is_not_repeated(search):
    with pytest.raises(JobsFailed, match="1 of 3"):
        search(3, INTERVAL, STORAGE, errors={0: ValueError("a bug")})
    assert [trial.value == float("inf") for trial in load_study().trials] == [True, False, False]
    assert search(3, INTERVAL, STORAGE) == []


def test_max_failure_rate_stops_the_search(search):
    errors = dict.fromkeys(range(10), InputError("no data"))
    with pytest.raises(InputError, match="2 of 2 jobs failed"):
        search(10, INTERVAL, STORAGE, "hydra.sweeper.max_failure_rate=0.1", errors=errors)
    with pytest.raises(InputError, match=r"all 2 trials .* have failed"):
        search(2, INTERVAL, STORAGE)


def test_search_continues_after_a_worker_dies(store):
    def evaluate(config, _job):
        if not Path("killed").exists():
            Path("killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return Done(None, config["x"])

    arguments = ["-m", "hydra/sweeper=optuna", "hydra/launcher=local", INTERVAL, STORAGE]
    arguments += ["hydra.sweeper.n_trials=2", "hydra.sweeper.n_jobs=1"]
    with pytest.raises(JobsFailed, match="1 of 2"):
        launch(Command("train", evaluate, lambda *_: None), arguments)
    assert load_study().best_trial.number == 1


def test_other_config_starts_another_study_unless_it_is_named(search, capsys):
    search(1, INTERVAL, STORAGE)
    assert len(search(1, INTERVAL, STORAGE, "data.count=9")) == 1
    named = STORAGE, "hydra.sweeper.study_name=mine"
    search(1, "+x=1,2", *named)
    assert search(1, "+x=1,2", *named, "data.count=9") == []
    assert "other values of data.count" in capsys.readouterr().out
    with pytest.raises(InputError, match="direction=minimize"):
        search(2, "+x=1,2", *named, "hydra.sweeper.direction=maximize")
    with pytest.raises(InputError, match=r"samples \+x from"):
        search(2, "+x=1,2,3", *named)


def test_configs_of_hydra_optuna_sweeper_do_not_interfere(search):
    Plugins.instance()
    ConfigStore.instance().store("optuna", {"defaults": [{"sampler": "tpe"}]}, "hydra/sweeper")
    assert len(search(1, INTERVAL)) == 1


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("hydra.sweeper.storage=study.db", "hydra.sweeper.storage"),
        ("hydra.sweeper.storage=sqlite:///missing/study.db", "hydra.sweeper.storage"),
        ("hydra.sweeper.storage=sqlite:///data/mlflow.db", "hydra.sweeper.storage"),
        ("hydra.sweeper.n_trials=0", "hydra.sweeper.n_trials"),
        ("hydra.sweeper.direction=up", "hydra.sweeper.direction"),
        ("+hydra.sweeper.n_trails=2", "did you mean hydra.sweeper.n_trials"),
        ("+hydra.sweeper.sampler.sed=2", "did you mean hydra.sweeper.sampler.seed"),
        ("hydra.sweeper.sampler.seed=-1", "hydra.sweeper.sampler.seed"),
        ("hydra/sweeper/sampler=grid", "needs choice"),
        ("optim.lr=tag(log,interval(0,1))", "optim.lr=tag"),
        ("optim.rate=interval(0,1)", "optim.rate"),
    ],
)
def test_invalid_search_setting_is_one_line(cli, store, override, message):
    result = cli("train", "experiment=search", override)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err
