"""Optuna's samplers, seeded so that a resumed search proposes what an uninterrupted one would."""

from typing import Any

import numpy as np
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from optuna.samplers import BaseSampler, GridSampler, QMCSampler

from dimtrack.errors import InputError
from dimtrack.nets.classes import import_named
from dimtrack.tracking.search.space import SearchSpace
from dimtrack.tracking.settings import check_arguments


class AskAndTellGridSampler(GridSampler):
    """A `GridSampler` that leaves stopping to its caller."""

    def after_trial(self, *_: Any, **__: Any) -> None:
        """Omit the base class's `Study.stop`, which raises outside `Study.optimize`."""


def is_grid_sampler(config: dict[str, Any]) -> bool:
    return import_named(config["_target_"]) is GridSampler


def create_sampler(config: dict[str, Any], space: SearchSpace, trial_index: int) -> BaseSampler:
    """Return the sampler for one trial.

    The storage does not keep a sampler's random state, so with one seed for all trials a resumed
    search would repeat its first proposals.
    """
    sampler_class, seed = import_named(config["_target_"]), config.get("seed")
    arguments = {key: value for key, value in config.items() if not key.startswith("_")}
    check_arguments(arguments, sampler_class, "hydra.sweeper.sampler.")
    if seed is not None and seed < 0:
        raise InputError(f"hydra.sweeper.sampler.seed must not be negative, got {seed}")
    if is_grid_sampler(config):
        return AskAndTellGridSampler(space.list_grid_values(), seed)
    if seed is not None and sampler_class is not QMCSampler:  # whose seed defines one sequence
        seed = int(np.random.SeedSequence([seed, trial_index]).generate_state(1)[0])
        config = config | {"seed": seed}
    try:
        return instantiate(config, _convert_="all")
    except InstantiationException as error:
        if isinstance(error.__cause__, ValueError):
            raise InputError(f"hydra.sweeper.sampler is invalid: {error.__cause__}") from error
        raise
