"""One benchmark job: find or start its run, measure both settings, and log the results."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from dimtrack.benchmark.clip_scores import MapObserver
from dimtrack.benchmark.measure import ALL_CLIPS, Result, measure_method
from dimtrack.benchmark.method import Method
from dimtrack.benchmark.networks import CostCounter, describe_training
from dimtrack.benchmark.panel import PanelCollector
from dimtrack.benchmark.results import log_results
from dimtrack.benchmark.saving import get_prediction_directory, open_prediction_writer
from dimtrack.benchmark.settings import Plan, compute_hash
from dimtrack.benchmark.tuning import choose_fair_value
from dimtrack.errors import InputError
from dimtrack.tracking.runs import Job, Run


def run_job(config: dict[str, Any], job: Job, cards: Sequence[dict[str, Any]] = ()) -> Run:
    """Score the method as configured ("default") and at the value that suits such data ("fair")."""
    plan = Plan.from_config(config, cards)
    method = plan.method
    if config["predictions"] and not plan.scoring.per_frame:
        raise InputError("predictions can be saved only where they are scored per frame")
    tags = {"kind": "benchmark", "hash": compute_hash(config, plan)}
    if config["reuse"] and not config["predictions"] and (run := Run.finished(job.store, **tags)):
        return run
    panel, cost = PanelCollector(plan.data, config["panel"]), CostCounter(method)
    tags |= describe_training(method)
    with Run.create(job, config["tracking"]["experiment"], config, **tags).running() as run:
        with ExitStack() as stack:
            observers: list[MapObserver] = [panel.add_map, cost.add_map]
            if config["predictions"]:
                directory = get_prediction_directory(config, job, plan.label, run.id)
                writer = open_prediction_writer(directory, config["prediction_format"])
                observers.append(stack.enter_context(writer))
            default = _measure_subsets(method, plan, observers)
        values = {name: method.parameters[name] for name in plan.tune if name in method.parameters}
        settings = {"default": (values, default)}
        if plan.tune and (separate := plan.data.separate()):
            chosen = choose_fair_value(method, plan.tune, separate, plan.scoring)
            if chosen:
                method = replace(method, parameters={**method.parameters, **chosen})
                fair = default if chosen == values else _measure_subsets(method, plan, [])
                settings["fair"] = chosen, fair
        results = [
            _label_result(result, plan.label, setting, values, subset, cost.get_cost())
            for setting, (values, by_subset) in settings.items()
            for subset, result in by_subset.items()
        ]
        log_results(run, results, panel.cells)
    return run


def _measure_subsets(method: Method, plan: Plan, observers: list[MapObserver]) -> dict[str, Result]:
    results = measure_method(method, plan.data, plan.scoring, plan.subsets, observers)
    row, clips = results[ALL_CLIPS].row, results[ALL_CLIPS].clips
    if clips is not None and not plan.may_refuse_all and row["refused"] == row["clips"] > 0:
        clip, note = clips[["clip", "note"]].iloc[0]
        raise InputError(f"no clip could be scored; {clip}: {note.partition(': ')[2]}")
    return results


def _label_result(
    result: Result,
    label: str,
    setting: str,
    values: dict[str, Any],
    subset: str,
    cost: dict[str, int],
) -> Result:
    value = " ".join(f"{name}={value}".replace(" ", "") for name, value in values.items())
    keys = {"method": label, "setting": setting, "value": value}
    return replace(result, row=keys | ({"subset": subset} if subset else {}) | result.row | cost)
