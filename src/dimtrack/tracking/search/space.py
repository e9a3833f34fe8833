"""The search space that Hydra's override syntax describes."""

from dataclasses import dataclass
from typing import Any, Self

from hydra.core.override_parser.types import (
    IntervalSweep,
    Override,
    Quote,
    QuotedString,
    RangeSweep,
    Transformer,
)
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from dimtrack.errors import InputError


@dataclass(frozen=True)
class SearchSpace:
    """The last of the `overrides` of each key, and the `distributions` of those that are swept."""

    overrides: dict[str, Override]
    distributions: dict[str, BaseDistribution]

    @classmethod
    def from_overrides(cls, overrides: list[Override]) -> Self:
        by_key = {override.get_key_element(): override for override in overrides}
        swept = {key: override for key, override in by_key.items() if override.is_sweep_override()}
        return cls(by_key, {key: _create_distribution(value) for key, value in swept.items()})

    def format_overrides(self, parameters: dict[str, Any]) -> list[str]:
        """Return a trial's overrides: the fixed ones and its `parameters`, in the given order."""
        if fixed_keys := parameters.keys() & self.overrides.keys() - self.distributions.keys():
            raise InputError(
                f"hydra.sweeper.custom_search_space suggests {', '.join(sorted(fixed_keys))}, "
                "which an override sets to a fixed value"
            )
        lines = {key: str(override.input_line) for key, override in self.overrides.items()}
        for key, value in parameters.items():
            lines[key] = f"{key}={'null' if value is None else value}"
        return list(lines.values())

    def list_grid_values(self) -> dict[str, list[Any]]:
        """Return the values that Hydra's basic sweeper would give each swept key."""
        for key in self.distributions:
            if not self.overrides[key].is_discrete_sweep():
                line = self.overrides[key].input_line
                raise InputError(f"the grid sampler needs choice(...) or range(...), got {line}")
        return {key: _list_values(self.overrides[key]) for key in self.distributions}


def _create_distribution(override: Override) -> BaseDistribution:
    sweep: Any = override.value()
    try:
        if isinstance(sweep, IntervalSweep):
            return _create_numeric(sweep.start, sweep.end, log="log" in sweep.tags)
        if isinstance(sweep, RangeSweep) and not sweep.shuffle:
            return _create_numeric(sweep.start, sweep.stop, step=sweep.step)
        return CategoricalDistribution(_list_values(override))
    except ValueError as error:  # Optuna validates the bounds
        raise InputError(f"{override.input_line} is not a valid search range: {error}") from error


def _create_numeric(low: Any, high: Any, **options: Any) -> BaseDistribution:
    is_integer = all(isinstance(value, int) for value in (low, high, options.get("step", 1)))
    return (IntDistribution if is_integer else FloatDistribution)(low, high, **options)


def _list_values(override: Override) -> list[Any]:
    values = [_encode_choice(value) for value in override.sweep_iterator()]
    # Optuna requires the same order of choices in every launch of a study.
    return sorted(values, key=str) if getattr(override.value(), "shuffle", False) else values


def _encode_choice(value: Any) -> Any:
    """Return a number as it is, and any other value in override syntax."""
    if isinstance(value, str) and not value.isascii():  # choice(...) has removed its quotes
        value = QuotedString(value, Quote.single)
    return value if isinstance(value, int | float) else Transformer.str(value)
