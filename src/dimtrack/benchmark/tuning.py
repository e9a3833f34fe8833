"""Choose a fair value of a method's main parameter, on data that is never scored."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dimtrack.benchmark.clip_run import Scoring
from dimtrack.benchmark.clips import DataSet
from dimtrack.benchmark.measure import compute_objective
from dimtrack.benchmark.method import Method
from dimtrack.errors import InputError

LIMIT_DIVISOR = 4  # a limited method tries each candidate on this much less


def choose_fair_value(
    method: Method, tune: Mapping[str, list[Any]], data: DataSet, scoring: Scoring
) -> dict[str, Any]:
    """Return the candidate with the highest objective; the method's default value wins a tie.

    A candidate that raises `InputError`, such as a window longer than the data, drops out.
    """
    ((name, candidates),) = tune.items()
    default = [method.parameters[name]] if name in method.parameters else []
    limit, objectives = method.limit.divide(LIMIT_DIVISOR), []
    for value in [*default, *(value for value in candidates if value not in default)]:
        candidate = replace(method, parameters={**method.parameters, name: value}, limit=limit)
        try:
            objectives.append((compute_objective(candidate, data, scoring), value))
        except InputError as error:
            print(f"{name}={value} is left out of the choice: {error}")
    return {name: max(objectives, key=lambda pair: pair[0])[1]} if objectives else {}
