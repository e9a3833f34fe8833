"""One real sweep, and all that a researcher does with it afterwards."""

import json
import shutil

import mlflow
import numpy as np
import pandas as pd
import pytest

import dimtrack
from dimtrack.cli import main
from dimtrack.tracking.runs import PARENT_TAG, Run
from dimtrack.tracking.store import Store

SWEEP = ["model=resnet8,compact", "-m", "seed=0,1"]
PROFILES = np.random.default_rng(0).normal(size=(4, 512))


@pytest.fixture(scope="module")
def project(tmp_path_factory, empty_database, tiny):
    folder = tmp_path_factory.mktemp("odd name? 100%20é")
    (folder / "data").mkdir()
    shutil.copy(empty_database, folder / "data")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        assert main(["train", *SWEEP, *tiny]) == 0
    return folder.rename(folder.with_name("gone"))


@pytest.fixture
def runs(project, cli, tmp_path):
    """The sweep's runs by name, in a project folder that has been moved since."""
    shutil.copytree(project / "data", tmp_path / "data")
    store = Store.from_environment()
    return {found.info.run_name: Run(store, found.info.run_id) for found in store.search()}


def test_runs_are_named_by_what_differs_and_nested_under_the_sweep(runs):
    parent = runs.pop("sweep: model × seed")
    assert set(runs) == {f"{m} seed={s}" for m in ("resnet8", "compact") for s in (0, 1)}
    for run in runs.values():
        assert run.record.data.tags[PARENT_TAG] == parent.id
        assert run.record.info.status == "FINISHED"
    with parent.fetch("comparison.csv") as path:
        table = pd.read_csv(path).set_index("variant")
    aucs = [runs[f"compact seed={s}"].record.data.metrics["test/auc"] for s in (0, 1)]
    assert table.loc["model=compact", ["auc", "auc_std", "seeds"]].tolist() == pytest.approx(
        [np.mean(aucs), np.std(aucs, ddof=1), 2]
    )
    with parent.fetch("comparison.png") as path:
        assert path.read_bytes().startswith(b"\x89PNG")


def test_a_run_holds_its_config_curves_tables_and_models(runs):
    run = runs["compact seed=1"]
    data = run.record.data
    assert run.config()["loss"]["_target_"].endswith("VotingLoss")
    assert data.params["data.count"] == "400"
    assert data.tags["dimtrack.version"].startswith(dimtrack.__version__)
    assert len(run.history("val/auc")) == len(run.history("train/loss")) == 2
    assert data.metrics["best_epoch"] == np.argmin(run.history("val/loss"))
    with run.fetch("tables/by_snr.csv") as path:
        assert pd.read_csv(path)["auc"][0] == pytest.approx(data.metrics["test_by_snr/auc/snr-3"])
    model = dimtrack.load_model(f"runs:/{run.id}")
    with run.fetch("checkpoints/best.ckpt") as path:
        checkpoint = dimtrack.load_model(path)
    np.testing.assert_array_equal(model.predict(PROFILES).score, checkpoint.predict(PROFILES).score)
    assert model.card["training"]["data"]["count"] == 400


def test_evaluate_repeats_the_runs_own_test_score(runs, cli):
    run = runs["resnet8 seed=0"]
    assert cli("evaluate", f"runs:/{run.id[:8]}", "--count", 280, "--out", "scores").code == 0
    overall = pd.read_csv("scores/overall.csv")
    assert overall["detector"].tolist()[1:] == [
        "filter bank",
        "limit",
        "paper resnet8",
        "paper resnet16",
    ]
    assert overall["auc"][0] == pytest.approx(run.record.data.metrics["test/auc"])
    assert pd.read_csv("scores/iou_accuracy_by_size.csv")["paper resnet16"][0] == 0.1214


def test_the_limit_is_not_shown_for_other_noise(cli):
    result = cli("evaluate", "compact", "--data", "clutter", "--count", 280)
    assert "filter bank" in result.out
    assert "limit" not in result.out
    assert "paper" not in result.out


def test_compare_takes_runs_and_sweeps(runs, cli):
    assert cli("compare").out.count("±") == 8
    assert cli("compare", runs["sweep: model × seed"].id[:8]).out == cli("compare").out
    one = cli("compare", runs["compact seed=0"].id, "--by", "snr", "--out", "tables")
    assert one.out.count("model=compact") == 7
    assert pd.read_csv("tables/comparison.csv")["seeds"].tolist() == [1]
    assert cli("compare", "nonsense").code == 2


def test_tables_and_figures_are_fit_for_a_paper(runs, cli, tmp_path):
    assert cli("compare", "--out", "tables").code == 0
    table, latex = pd.read_csv("tables/comparison.csv"), (tmp_path / "tables/comparison.tex")
    assert table["parameters"].tolist() == [598_939, 3_555]
    for wanted in ("ResNet-8", "598,939", r"\label{", f"{table['auc'].max():.4f}"):
        assert wanted in latex.read_text()
    for figure in ("comparison", "comparison_by_snr", "comparison_roc"):
        assert b"/Type3" not in (tmp_path / f"tables/{figure}.pdf").read_bytes()


def test_a_label_that_mlflow_cut_short_still_compares(runs, cli):
    for run in (runs["compact seed=0"], runs["compact seed=1"]):
        run.store.client.set_tag(run.id, "dimtrack.label", '["model=compact", "data.paths=[/a/ver')
    assert "model=compact" in cli("compare").out


def test_runs_with_other_test_sets_are_not_ranked_together(runs, cli, tiny):
    assert cli("train", "model=compact", *tiny, "data.test_snrs_db=[6]").code == 0
    assert "different test sets" in cli("compare", "--out", "tables").out
    assert pd.read_csv("tables/comparison.csv")["test_set"].tolist() == ["A", "A", "B"]


def test_the_saved_view_shows_the_sweeps_runs_best_first(runs):
    parent = runs.pop("sweep: model × seed")
    client, experiment = parent.store.client, parent.record.info.experiment_id
    tags = client.get_experiment(experiment).tags
    (view,) = (json.loads(value) for key, value in tags.items() if "sharedViewState" in key)
    shown = client.search_runs([experiment], view["searchFilter"])
    assert {run.info.run_name for run in shown} == set(runs)
    assert (view["orderByKey"], view["orderByAsc"]) == ("metrics.`test/auc`", False)
    lines = [chart["metricKey"] for chart in view["compareRunCharts"] if chart["type"] == "LINE"]
    steps = [[m.step for m in client.get_metric_history(shown[0].info.run_id, k)] for k in lines]
    assert all(steps)
    assert list(range(-3, 4)) in map(sorted, steps)


def test_a_run_holds_an_mlflow_model(runs, monkeypatch):
    run = runs["resnet8 seed=0"]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", run.store.uri)
    version = mlflow.register_model(f"runs:/{run.id}/model", "finder").version
    wanted = dimtrack.load_model(f"models:/finder/{version}").predict(PROFILES)
    for uri in (f"runs:/{run.id}/model", f"models:/finder/{version}"):
        model = mlflow.pyfunc.load_model(uri)
        assert model.metadata.signature.inputs.inputs[0].shape == (-1, 512)
        found = model.predict(PROFILES.astype(np.float32))
        np.testing.assert_allclose(found["center"], wanted.center, atol=1e-2)
    files = {file.path for file in run.store.client.list_artifacts(run.id, "model")}
    assert files == {"model/MLmodel", "model/model.pt", "model/requirements.txt"}


def test_only_an_equal_config_is_reused(runs, cli, tiny):
    store = Store.from_environment()
    assert cli("train", *SWEEP, *tiny, "reuse=true").out.count("reusing") == 4
    assert len(store.search()) == len(runs)
    assert (
        "reusing"
        not in cli("train", "model=compact", "seed=0", *tiny, "reuse=true", "optim.lr=0.02").out
    )


def test_registered_models_load_by_version_and_alias(runs):
    run = runs["compact seed=0"]
    client = run.store.client
    client.create_registered_model("best")
    client.create_model_version("best", f"{run.record.info.artifact_uri}/model", run.id)
    client.set_registered_model_alias("best", "champion", "1")
    for name in ("models:/best/1", "models:/best@champion"):
        assert dimtrack.load_model(name).card["training"]["run_id"] == run.id
    with pytest.raises(OSError, match="worst"):
        dimtrack.load_model("models:/worst/1")
