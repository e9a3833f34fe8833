import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from dimtrack.cli import main

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def restore_sigint_handler():
    """A shell starts background jobs with SIGINT ignored, and child processes inherit that."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of outside recordings and reference files, which is not in the repository."""
    if not SHARED.is_dir():
        pytest.skip("no ../shared folder")
    return SHARED


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run ``dimtrack ARGS...`` in this process, in `tmp_path`; gives .code, .out and .err."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)

    def run(*args):
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Creating an MLflow database takes seconds, so tests copy this one."""
    from dimtrack.tracking.store import Store

    folder = tmp_path_factory.mktemp("empty-store")
    store = Store(f"sqlite:///{folder}/mlflow.db", folder)
    assert store.client
    return store.database


@pytest.fixture
def store(cli, tmp_path, empty_database):
    """The empty store that commands run through `cli` use."""
    from dimtrack.tracking.store import Store

    (tmp_path / "data").mkdir()
    shutil.copy(empty_database, tmp_path / "data")
    return Store.from_environment()


@pytest.fixture(scope="session")
def tiny():
    """Overrides that shrink any training run to a second or so."""
    return [
        "data.count=400",
        "data.test_count=280",
        "data.batch_size=80",
        "trainer.max_epochs=2",
        "trainer.enable_progress_bar=false",
        "null_profiles=200",
    ]
