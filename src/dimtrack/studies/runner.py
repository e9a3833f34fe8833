"""Run one study, write its folder and log it to MLflow."""

from dataclasses import replace
from importlib import import_module

from dimtrack.io.destination import Destination
from dimtrack.studies.catalogue import catalogue, module_of
from dimtrack.studies.study import Study
from dimtrack.tracking.runs import Job, Run
from dimtrack.tracking.store import Store

EXPERIMENT = "studies"
PAGE = "README.md"


def run_study(name: str, settings: Study, overwrite: bool = False) -> Study:
    """Run the study into ``settings.folder / name``; files appear only once all are made."""
    store = Store.from_environment()
    destination = Destination(settings.folder / name, overwrite=overwrite, renews=True)
    destination.check([PAGE])
    with destination.staging() as staging:
        study = replace(settings, folder=staging, name=name, sections=[], used_runs=[])
        import_module(module_of(name)).run(study)
        used = " ".join(dict.fromkeys(run.id for run in study.used_runs))
        page = [f"# {catalogue()[name]}", *study.sections, *([f"Runs: {used}"] if used else [])]
        (study.folder / PAGE).write_text("\n\n".join(page) + "\n", encoding="utf-8")
        job = Job(store, f"{name} (quick)" if study.quick else name)
        config = {"quick": study.quick, "overrides": " ".join(study.overrides)}
        with Run.create(job, EXPERIMENT, config, kind="study", runs=used).running() as run:
            run.log_folder(study.folder)
    return replace(study, folder=destination.folder)
