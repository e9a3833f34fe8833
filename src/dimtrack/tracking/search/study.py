"""Opening an Optuna study, and requeueing the trials that a killed launcher left running."""

import logging
import socket
from pathlib import Path
from typing import Any, Literal

import optuna
from hydra.utils import instantiate
from optuna.distributions import check_distribution_compatibility
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from dimtrack.errors import InputError
from dimtrack.tracking.search.space import SearchSpace
from dimtrack.tracking.sweeps import is_free

log = logging.getLogger(__name__)


def open_storage(storage: str | dict[str, Any] | None) -> BaseStorage:
    """Return the storage at a database URL or of a ``_target_`` node; None is in memory."""
    if isinstance(storage, dict):
        return instantiate(storage, _convert_="all")
    try:
        return optuna.storages.get_storage(storage)
    # Optuna raises RuntimeError for a foreign schema, and SQLAlchemy ValueError for a bad port.
    except (SQLAlchemyError, ImportError, RuntimeError, ValueError) as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise InputError(
            "hydra.sweeper.storage must be the URL of a database for Optuna alone, such as "
            f"sqlite:///data/search.db, but opening it failed: {cause}"
        ) from error


def open_study(
    storage: BaseStorage,
    name: str,
    direction: Literal["minimize", "maximize"],
    space: SearchSpace,
    config: dict[str, Any],
) -> optuna.Study:
    """Create or load a study. `config` holds the jobs' settings under their dotted keys."""
    study = optuna.create_study(
        storage=storage, study_name=name, direction=direction, load_if_exists=True
    )
    hint = "restore it, or set another hydra.sweeper.study_name"
    stored_directions = [stored.name.lower() for stored in study.directions]
    if stored_directions != [direction]:
        raise InputError(f"the study {name} has direction={','.join(stored_directions)}; {hint}")
    for trial in study.get_trials(deepcopy=False):
        for key in trial.distributions.keys() & space.distributions.keys():
            try:
                check_distribution_compatibility(trial.distributions[key], space.distributions[key])
            except ValueError as error:
                stored = trial.distributions[key]
                raise InputError(f"the study {name} samples {key} from {stored}; {hint}") from error
    settings = {key: str(value) for key, value in config.items()}
    if "config" not in study.user_attrs:
        study.set_user_attr("config", settings)
    if changed_keys := {key for key, _ in settings.items() ^ study.user_attrs["config"].items()}:
        log.warning(
            "The study %s was started with other values of %s, so its trials may not compare.",
            name,
            ", ".join(sorted(changed_keys)),
        )
    return study


def record_launcher(trial: optuna.Trial, lock_path: Path) -> None:
    """Store which process runs `trial`: the one on this host that holds `lock_path`."""
    trial.set_user_attr("launcher", {"host": socket.gethostname(), "lock": str(lock_path)})


def requeue_interrupted_trials(study: optuna.Study) -> None:
    """Fail each running trial whose launcher has exited, and enqueue its parameters again."""
    for trial in study.get_trials(states=[TrialState.RUNNING]):
        if _has_launcher_exited(trial):
            study.enqueue_trial(trial.params, user_attrs={"retry_of": trial.number})
            study.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)


def _has_launcher_exited(trial: FrozenTrial) -> bool:
    launcher = trial.user_attrs.get("launcher")
    if launcher is None:  # killed while sampling
        return True
    lock_path = Path(launcher["lock"])
    is_lock_visible = lock_path.parent.is_dir() or launcher["host"] == socket.gethostname()
    return is_lock_visible and is_free(lock_path)
