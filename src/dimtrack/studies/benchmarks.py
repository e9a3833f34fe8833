"""How a study asks for benchmark runs."""

from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

from dimtrack.benchmark.command import request_run
from dimtrack.benchmark.measure import Result
from dimtrack.benchmark.results import read_results
from dimtrack.studies.study import Study

QUICK = ("fair=false", "tracking.experiment=quick")


def benchmark(study: Study, method: str, data: str, *overrides: str) -> tuple[Result, Result]:
    """A method's results at its default and fair settings; both are the same if it has no other."""
    print(f"{method} on {data} {' '.join(overrides)}", flush=True)
    run = request_run(
        f"method={method}", f"data={data}", *overrides, *(QUICK if study.quick else ())
    )
    study.used_runs.append(run)
    results = read_results(run)
    return results[0], results[-1]


def quoted(path: object) -> str:
    """A path as the value of a Hydra override, whatever characters it has."""
    return QuotedString(str(path).replace("${", r"\${"), Quote.single).with_quotes()


def with_error(name: str, result: Result, column: str) -> dict[str, Any]:
    """One of a result's figures and its standard error, as table cells under `name`."""
    return {name: result.row[column], f"{name}_std": result.row[f"{column}_std"]}
