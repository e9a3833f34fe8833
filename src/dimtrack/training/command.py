"""Training as a Hydra command. Lightning is imported only once a job starts."""

from typing import Any

from dimtrack.tracking.launch import Command
from dimtrack.tracking.runs import Done, Job, Run


def _train(config: dict[str, Any], job: Job) -> Done:
    from dimtrack.training.job import train

    return train(config, job)


def _summarise(runs: list[Run], parent: Run, _config: dict[str, Any]) -> None:
    from dimtrack.tracking.compare import log_comparison

    log_comparison(runs, parent)


TRAIN = Command("train", _train, _summarise)
