"""The forms of tracking URIs and of registered models' URIs."""

import shutil
from pathlib import Path

import pytest
from sqlalchemy import make_url

from dimtrack.errors import InputError
from dimtrack.tracking.artifacts import fetch_model
from dimtrack.tracking.store import Store


@pytest.mark.parametrize(
    ("uri", "relative_path"),
    [
        ("sqlite:///{}/a/my.db?timeout=60", "a/my.db"),
        ("sqlite:///a/my.db?timeout=60&check_same_thread=false", "a/my.db"),
        ("sqlite+pysqlite:///a/my.db", "a/my.db"),
        ("sqlite:///a%3Fb%2520 é+#/my.db?timeout=60", "a?b%20 é+#/my.db"),
        ("sqlite:///file:{}/a/my.db?mode=rw&uri=true", "a/my.db"),
        ("sqlite:///file:a b/my.db?uri=true", "a b/my.db"),
    ],
)
def test_sqlite_uri_opens_its_file_and_keeps_its_query(
    tmp_path, monkeypatch, empty_database, uri, relative_path
):
    database = tmp_path / relative_path
    database.parent.mkdir()
    shutil.copy(empty_database, database)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri.format(tmp_path))
    store = Store.from_environment()
    monkeypatch.chdir(database.parent)
    assert (store.database, store.folder) == (database, database.parent)
    assert make_url(store.uri).query == make_url(uri).query
    store.experiment_id("a new experiment")
    assert b"a new experiment" in database.read_bytes()


@pytest.mark.parametrize(
    "uri",
    [
        "sqlite://mlflow.db",
        "sqlite:mlflow.db",
        "sqlite:///:memory:",
        "sqlite:///mlflow.db?timeout=long",
        "sqlite+nodriver:///mlflow.db",
        "postgresql+nodriver:///mlflow",
        "http://[",
    ],
)
def test_invalid_tracking_uri_is_one_line(cli, monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    result = cli("train", "-m")
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert "MLFLOW_TRACKING_URI" in result.err


@pytest.mark.filterwarnings("ignore:.*transition_model_version_stage:FutureWarning")
def test_registry_uri_selects_the_version(store):
    store.client.create_registered_model("net")
    with pytest.raises(InputError, match="no version"), fetch_model("models:/net/latest"):
        pass
    for number in range(1, 12):  # "9" sorts after "11" as text
        directory = Path(f"version{number}").absolute()
        directory.mkdir()
        (directory / "model.pt").write_text(str(number))
        store.client.create_model_version("net", directory.as_uri())
    store.client.transition_model_version_stage("net", "9", "Production")
    store.client.set_registered_model_alias("net", "best", "3")
    expected_versions = {"/latest": 11, "/LATEST/": 11, "/production": 9, "/2": 2, "@best": 3}
    expected_versions |= {"/2/model.pt": 2, "@best/model.pt": 3}
    for suffix, expected in expected_versions.items():
        with fetch_model(f"models:/net{suffix}") as path:
            assert path.read_text() == str(expected)
    for uri in ("models:/net", "models:/net/Staging"):
        with pytest.raises(InputError, match="net"), fetch_model(uri):
            pass
