"""One training job: find or start its run, fit, test, and log the results."""

import json
import math
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dimtrack.errors import InputError
from dimtrack.nets.model_file import AnyModel, create_model, describe, read_model
from dimtrack.report.names import heading
from dimtrack.tracking.artifacts import MODEL_FOLDER
from dimtrack.tracking.fingerprint import code_version
from dimtrack.tracking.flavor import save_mlflow_model
from dimtrack.tracking.runs import CurveLog, Done, Job, Run, overridden
from dimtrack.tracking.store import Store
from dimtrack.tracking.sweeps import is_free, work_folder
from dimtrack.training.building import build
from dimtrack.training.epochs import BEST
from dimtrack.training.fit import fit
from dimtrack.training.identity import has_effect, hashes
from dimtrack.training.initial_weights import create_initial_network, load_initial_model
from dimtrack.training.objective import get_objective_name
from dimtrack.training.preflight import check_objects
from dimtrack.training.real_noise import recordings
from dimtrack.training.settings import UNSTATED, check
from dimtrack.training.task import Task
from dimtrack.training.trainer import OWN_FILES, is_dry_run

LONGEST_WORD = 80  # letters of a setting in a run's label
UNFINISHED = ("RUNNING", "KILLED", "FAILED")


def train(config: dict[str, Any], job: Job) -> Done:
    """Train as `config` says, and give the objective at the best checkpoint."""
    check(config)
    objective = get_objective_name(config, job.direction)
    check_objects(config)
    if is_dry_run(config):
        task = _task(config)
        with tempfile.TemporaryDirectory() as folder:
            fit(task, config, _card("", config, task), Path(folder), lambda history: None)
        print(f"{job.name}: the network trains; this dry run keeps nothing.")
        return Done(None, math.nan)
    run = _find_or_train(config, job)
    scores = run.record.data.metrics
    if job.direction and f"best/{objective}" not in scores:
        raise InputError(f"the objective {objective} was not logged by runs:/{run.id}")
    return Done(run, scores.get(f"best/{objective}", math.nan))


def _find_or_train(config: dict[str, Any], job: Job) -> Run:
    """An interrupted run of the same config and source is continued."""
    identity = hashes(config)
    if config["reuse"] and (run := Run.finished(job.store, hash=identity["hash"])):
        print(f"{job.name}: reusing runs:/{run.id}")
        return run
    task = _task(config)
    for run in interrupted(job.store, hash=identity["hash"]):
        with suppress(Timeout), _claim(run):
            print(f"{job.name}: resuming runs:/{run.id}")
            run.adopt(job)
            return _complete(run, config, task)
    tags = {"kind": "training", "task": config["task"], **identity}
    tags["label"] = json.dumps(_label(config, job))
    run = Run.create(job, config["tracking"]["experiment"], config, **tags)
    with _claim(run):
        return _complete(run, config, task)


def resume(run: Run) -> Run:
    """Continue an interrupted run from its last whole epoch."""
    tags, config = run.record.data.tags, UNSTATED | run.config()
    if tags.get("dimtrack.kind") != "training" or run.record.info.status not in UNFINISHED:
        raise InputError(f"run {run.id} is not an unfinished training run")
    if not work_folder(run).is_dir():
        raise InputError(f"run {run.id} has no checkpoints in {work_folder(run)}")
    check(config)
    try:
        with _claim(run):
            if hashes(config)["hash"] != tags["dimtrack.hash"]:
                print("The source has changed since this run began, so it will never be reused.")
                run.tag(hash="mixed")
            return _complete(run, config, _task(config))
    except Timeout:
        raise InputError(f"run {run.id} is still being trained by another process") from None


def interrupted(store: Store, **tags: str) -> list[Run]:
    """Unfinished training runs whose work is on this disk and that no process is training."""
    records = store.search(kind="training", **tags)
    runs = [Run(store, found.info.run_id) for found in records if found.info.status in UNFINISHED]
    return [run for run in runs if work_folder(run).is_dir() and is_free(work_folder(run) / "lock")]


@contextmanager
def _claim(run: Run) -> Iterator[None]:
    """Hold the run's work folder, and remove it once all its results are in the store."""
    folder = run.store.make_folder("work", run.id)
    with FileLock(folder / "lock", timeout=0):
        try:
            yield
        except OSError as error:
            hint = f"its checkpoints are kept; continue with `dimtrack resume {run.id}`"
            raise OSError(f"run {run.id} stopped ({hint}): {error}") from error
    shutil.rmtree(folder)


def _label(config: dict[str, Any], job: Job) -> list[str]:
    """The choices that define the job, from which comparisons pick those that differ."""
    chosen = {group: job.choices[group] for group in ("model", "data") if group in job.choices}
    chosen |= overridden(job.overrides) | ({"budget": config["budget"]} if config["budget"] else {})
    shown = (key for key in chosen if has_effect(key) and key not in ("seed", "experiment"))
    return [_shortened(f"{key}={chosen[key]}") for key in shown]


def _shortened(word: str) -> str:
    return word if len(word) <= LONGEST_WORD else f"{word[: LONGEST_WORD - 1]}…"


def _task(config: dict[str, Any]) -> Task:
    """Only the chosen task is imported, since that of clips brings in the whole detector."""
    network = create_initial_network(config)
    task: Task
    if config["task"] == "clips":
        from dimtrack.training.clips.task import ClipTask

        task = ClipTask(config)
    elif config["task"] == "segmentation":
        from dimtrack.training.segmentation.task import SegmentationTask

        task = SegmentationTask(config, getattr(load_initial_model(config), "adapter", None))
    else:
        from dimtrack.training.testing import ProfileTask

        task = ProfileTask(config)
    task.takes(network)
    return task


def _complete(run: Run, config: dict[str, Any], task: Task) -> Run:
    with run.running():
        for part in ("checkpoints", "tables", "plots"):
            (work_folder(run) / OWN_FILES / part).mkdir(parents=True, exist_ok=True)
        card = _card(run.id, config, task)
        if config["trainer"].get("max_epochs") == 0:  # only test the weights of `init`
            model = create_model(config["init"], create_initial_network(config), card)
            progress = {"epochs": 0}
        else:
            model, progress = _fit_model(run, config, task, card)
        scores = _test(run, task, model, progress)
        name = run.record.info.run_name
    shown = ", ".join(f"{heading(name)} {scores[name]:.4f}" for name in task.headline)
    print(f"{name}: {shown}; the model is runs:/{run.id}")
    return run


def _fit_model(
    run: Run, config: dict[str, Any], task: Task, card: dict[str, Any]
) -> tuple[AnyModel, dict[str, int]]:
    """Train and log the curves. Return the best epoch's model, and the epoch counts."""
    directory = work_folder(run)
    keeper = fit(task, config, card, directory, CurveLog(run, "train/lr"))
    if not keeper.history:
        raise InputError("no epoch was trained; see the trainer's limits")
    CurveLog(run, "train/lr").flush(keeper.history)  # afresh: other devices may have sent some
    run.log_metrics({f"best/{k}": v for k, v in keeper.history[keeper.best_epoch].items()})
    shutil.copy(directory / BEST, directory / OWN_FILES / "checkpoints")
    progress = {"epochs": len(keeper.history), "best_epoch": keeper.best_epoch}
    return read_model(directory / BEST, config["model"]["_target_"]), progress


def _test(run: Run, task: Task, model: AnyModel, progress: dict[str, int]) -> dict[str, float]:
    """Score the model, and log it with its tables and plots."""
    results = work_folder(run) / OWN_FILES
    # A NumPy scalar in the card would stop the model file from loading as plain data.
    scores = {name: float(value) for name, value in task.test(model, run, results).items()}
    model.card["training"] |= {**progress, "test": scores}
    save_mlflow_model(model, results / MODEL_FOLDER, run)
    run.log_folder(results)
    values = {f"test/{name}": value for name, value in scores.items()}
    run.log_metrics(values | progress | {"parameters": model.parameter_count})
    run.tag(test_set=task.test_digest)
    return scores


def _card(run_id: str, config: dict[str, Any], task: Task) -> dict[str, Any]:
    arguments = dict(config["model"])
    data = dict(config["data"])
    if "paths" in data:  # model files get passed around; the user's folders need not be
        data["paths"] = [path.name for path in recordings(data["paths"])]
    if data.get("path") and (config["task"] == "clips" or data["_target_"].startswith("dimtrack.")):
        data["path"] = Path(data["path"]).name
    keys = ("seed", "loss", "optim", "trainer", "checkpoint", "budget", "credit")
    training = {key: config[key] for key in keys} | task.provenance()
    training["init"] = config["init"] and Path(config["init"]).name
    training |= {"data": data, "run_id": run_id, "version": code_version()}
    network = build(config["model"])
    return describe(arguments.pop("_target_"), arguments, network, training, task.takes(network))
