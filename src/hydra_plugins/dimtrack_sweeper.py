"""The class behind dimtrack's ``hydra/sweeper=optuna``.

Hydra loads sweepers only from the ``hydra_plugins`` namespace, and every Hydra application imports
all of it. This module therefore imports dimtrack and Optuna only when a search starts.
"""

from importlib.util import find_spec
from typing import Any

from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class OptunaSweeper(Sweeper):
    """Runs `dimtrack.tracking.search.loop.run_search` with Hydra's launcher."""

    def __init__(self, **_settings: Any) -> None:
        """The search reads and validates the same settings in ``config.hydra.sweeper``."""

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.config, self.hydra_context = config, hydra_context
        self.launcher = Plugins.instance().instantiate_launcher(
            hydra_context, task_function, config
        )

    def sweep(self, arguments: list[str]) -> None:
        from dimtrack.errors import InputError

        if find_spec("optuna") is None:
            raise InputError('a search needs the optuna extra: pip install ".[optuna]"')
        from dimtrack.tracking.search.loop import run_search

        run_search(self, arguments)
