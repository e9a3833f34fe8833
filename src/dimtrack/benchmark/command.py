"""The benchmark as a Hydra command, and as a call for studies."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from dimtrack.errors import InputError
from dimtrack.io.destination import Destination
from dimtrack.tracking.launch import Command, config_folder
from dimtrack.tracking.runs import Done, Job, Run
from dimtrack.tracking.store import Store

# conf/benchmark.yaml adds its own data configs to the search path with this.
OmegaConf.register_new_resolver("dimtrack_conf", lambda: str(config_folder()), replace=True)


def request_run(*overrides: str) -> Run:
    """Return the run of one job, which is measured only if no finished run is the same."""
    from dimtrack.benchmark.job import run_job

    with initialize_config_dir(str(config_folder()), version_base="1.3"):
        composed = compose(BENCHMARK.name, [*overrides, "reuse=true"])
    config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    choices = dict(word.split("=") for word in overrides if word.startswith(("method=", "data=")))
    name = " ".join(f"{group}={choice}" for group, choice in choices.items())
    return run_job(config, Job(Store.from_environment(), name, choices, overrides))


def _run_task(config: dict[str, Any], job: Job) -> Done:
    """Score one method, or each model that it stands for. Those of a single job get a parent."""
    from dimtrack.benchmark.job import run_job
    from dimtrack.benchmark.networks import expand_networks, load_cards
    from dimtrack.benchmark.settings import check_config

    # Invalid settings are reported before the work.
    check_config(config)
    _select_baseline(config, job.store)
    _check_destination(config)
    configs, cards = expand_networks(config, job.store), load_cards(config, job.store)

    def run_jobs(job: Job) -> list[Run]:
        names = [f"{c['method']['label']} {job.name}" if configs[1:] else job.name for c in configs]
        return [
            run_job(c, replace(job, name=n), cards) for c, n in zip(configs, names, strict=True)
        ]

    if not configs:
        message = "method=network needs method.model= or networks=: a model file, or runs:/ID"
        if not job.parent:
            raise InputError(message)
        print(f"Skipped, as {message}")
        return Done(None)
    if job.parent:
        first_run, *more_runs = run_jobs(job)
        return Done(first_run, more_runs=tuple(more_runs))
    if len(configs) == 1:
        (run,) = run_jobs(job)
        _summarise_runs([run], run, config)
        return Done(run)
    with Run.create(job, config["tracking"]["experiment"], {}, kind="sweep").running() as parent:
        runs = run_jobs(replace(job, parent=parent.id))
        parent.tag(runs=" ".join(run.id for run in runs))
        _summarise_runs(runs, parent, config)
    return Done(parent)


def _summarise_runs(runs: list[Run], parent: Run, config: dict[str, Any]) -> None:
    from dimtrack.benchmark.summary import Summary

    summary = Summary(runs, _select_baseline(config, parent.store))
    text = summary.format_comparison()
    with parent.artifacts() as directory:
        summary.write(directory)
        if destination := _check_destination(config):
            with destination.staging() as staging:
                for file in directory.iterdir():
                    file.copy_into(staging)
    parent.describe(text)
    print(summary.format_clips() if len(runs) == 1 else "", text, sep="")
    if destination:
        print(f"\n{summary.format_paper_table()}\n\nTables and figures: {destination.folder}")
    if isinstance(config["panel"], list):
        frames = {frame for cells in summary.panel_cells for frame in cells}
        if missing := set(config["panel"]) - frames - {f.rpartition(":")[0] for f in frames}:
            print(f"\npanel: no method scored {', '.join(sorted(missing))}; see clips.csv")
    if len(runs) > 1:
        print(f"\nTo see a later change from this sweep, give baseline={parent.id}")


def _select_baseline(config: dict[str, Any], store: Store) -> list[Run]:
    from dimtrack.tracking.compare import select_runs

    name = config.get("baseline")
    return [] if name is None else select_runs(store, [str(name)], "benchmark")


def _check_destination(config: dict[str, Any]) -> Destination | None:
    if config["out"] is None:
        return None
    destination = Destination(
        Path(config["out"]).expanduser(), (), config["overwrite"], renews=True
    )
    destination.check([f"comparison.{suffix}" for suffix in ("csv", "md", "tex")])
    return destination


BENCHMARK = Command("benchmark", _run_task, _summarise_runs)
