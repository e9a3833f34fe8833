import os
from urllib.request import ProxyHandler, build_opener

import pytest

from dimtrack.errors import InputError
from dimtrack.tracking.runs import CurveLog, Job, Run
from dimtrack.tracking.store import Store
from dimtrack.tracking.ui import serve
from dimtrack.tracking.views import view_link


def test_telemetry_is_off():
    from mlflow.telemetry import get_telemetry_client

    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"
    assert get_telemetry_client() is None


def test_a_deleted_experiment_is_named(store):
    store.client.delete_experiment(store.experiment_id("old"))
    with pytest.raises(InputError, match="'old' is deleted"):
        store.experiment_id("old")


def test_a_damaged_database_is_named_at_once(tmp_path):
    (tmp_path / "mlflow.db").write_text("not a database, but long enough to be looked at")
    with pytest.raises(OSError, match="not a database"):
        Store(f"sqlite:///{tmp_path}/mlflow.db", tmp_path).experiment_id("a")


def test_the_ui_serves_the_store_and_curves_outlive_the_server(store, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    history = [{"loss": 3.0}]
    with serve(store, 0) as (address, server):
        assert b"MLflow" in build_opener(ProxyHandler({})).open(address).read()
        remote = Run.create(Job(Store(address, store.folder), "remote"), "team", {})
        link = view_link(store, remote.record, address, "CHART")
        assert f"/#/experiments/{remote.record.info.experiment_id}/runs?" in link
        curves = CurveLog(remote, "loss")
        curves(history)
    assert server.poll() is not None
    history.append({"loss": 2.0})
    curves(history)  # the server is gone, and training must not notice
    curves.run = Run(store, remote.id)
    curves([*history, {"loss": 1.0}])
    assert [m.value for m in store.client.get_metric_history(remote.id, "loss")] == [3, 2, 1]


def test_a_search_reads_every_page(store, monkeypatch):
    monkeypatch.setattr("dimtrack.tracking.store.PAGE_SIZE", 2)
    ids = [Run.create(Job(store, "a"), f"in {n % 3}", {}, kind="x").id for n in range(7)]
    assert {run.info.run_id for run in store.search(kind="x")} == set(ids)


@pytest.mark.parametrize("uri", ["databricks", "databricks://profile"])
def test_a_databricks_uri_is_not_a_folder(monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert Store.from_environment().uri == uri


def test_ui_changes_nothing_on_a_shared_server(cli, store, monkeypatch):
    theirs = Run.create(Job(store, "theirs"), "another team", {}, kind="training")
    store.client.set_tag(theirs.id, "mlflow.user", "somebody else")
    with serve(store, 0) as (address, _):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        before = [experiment.tags for experiment in store.client.search_experiments()]
        assert f"{address}/#/experiments?" in cli("ui").out
    assert [experiment.tags for experiment in store.client.search_experiments()] == before
