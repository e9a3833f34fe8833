"""A sweep's parent run, which must not stay RUNNING when its launcher is killed."""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from dimtrack.tracking.runs import Run
from dimtrack.tracking.store import Store


def launcher_lock(store: Store, sweep: str) -> FileLock:
    """The lock that a sweep's launcher holds; the system frees it however the process ends."""
    store.make_folder("launches", "sweeps", sweep)
    return FileLock(_lock_file(store, sweep), timeout=0)


def is_free(lock: Path) -> bool:
    """Whether no process holds this lock file."""
    if not lock.parent.is_dir():
        return True
    with suppress(Timeout), FileLock(lock, timeout=0):
        return True
    return False


def work_folder(run: Run) -> Path:
    """Where a training run keeps its checkpoints, and a lock while it is being trained."""
    return run.store.folder / "work" / run.id


def close_abandoned(store: Store) -> None:
    """Mark as KILLED the sweeps that were launched from this disk by a process that is gone."""
    for sweep in store.search("RUNNING", kind="sweep"):
        lock = _lock_file(store, sweep.info.run_id)
        children = store.search("RUNNING", **{MLFLOW_PARENT_RUN_ID: sweep.info.run_id})
        jobs = [Run(store, child.info.run_id) for child in children]
        folders = [work_folder(job) for job in jobs if work_folder(job).is_dir()]
        # Format 1 has no launcher's lock, but its interrupted job shows that it was launched here.
        if (lock.parent.is_dir() or folders) and all(
            map(is_free, [lock, *(f / "lock" for f in folders)])
        ):
            for run in (*jobs, Run(store, sweep.info.run_id)):
                run.set_status("KILLED")


def _lock_file(store: Store, sweep: str) -> Path:
    return store.folder / "launches" / "sweeps" / sweep / "lock"
