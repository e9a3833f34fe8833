"""What version 0.1.0 stored must open in every later version. Never make the archive again.

It was made in one folder, with MLflow 3.19, and holds:

    data/           a store: a sweep of two tiny `compact` runs (seeds 1 and 2), a run stopped after
                    two of four epochs (seed 3), the registered model tiny@best, two benchmark runs
    model.pt, best.ckpt, expected.npz       seed 1's files, and its scores on eight profiles
    night/          two simulated clips with their truth
    single/, batch/ `dimtrack detect` on night/a.tif and on night/
"""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import dimtrack
from dimtrack.benchmark.results import read_results
from dimtrack.review.night import Night
from dimtrack.tracking.runs import Run
from dimtrack.tracking.store import Store


@pytest.fixture(autouse=True)
def unpacked(cli, tmp_path):
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")


def assert_scores_as_stored(model):
    with np.load("expected.npz") as expected:
        score = dimtrack.load_model(model).predict(expected["profiles"]).score
        np.testing.assert_allclose(score, expected["score"], atol=1e-3)


def training_run(seed):
    store = Store.from_environment()
    (found,) = (r for r in store.search(kind="training") if r.data.params["seed"] == str(seed))
    return Run(store, found.info.run_id)


@pytest.mark.parametrize("file", ["model.pt", "best.ckpt"])
def test_model_files_and_checkpoints_give_the_same_scores(file):
    assert_scores_as_stored(file)


def test_the_store_gives_its_models_and_compares_its_runs(cli):
    assert_scores_as_stored(f"runs:/{training_run(1).id}")
    assert_scores_as_stored("models:/tiny@best")
    assert f"{(0.9519 + 0.8682) / 2:.3f}" in cli("compare").out
    assert cli("compare", "--by", "snr").out.count("model=compact") == 7


def test_an_interrupted_run_resumes(cli):
    before = training_run(3).history("val/loss")
    assert cli("resume").code == 0
    after = training_run(3).history("val/loss")
    assert (len(before), len(after), after[:2]) == (2, 4, before)


def test_benchmark_runs_give_their_results():
    store = Store.from_environment()
    runs = [Run(store, found.info.run_id) for found in store.search(kind="benchmark")]
    results = {result.row["method"]: result for run in runs for result in read_results(run)}
    assert results["MaxMean"].outcome.auc() == pytest.approx(0.6732, abs=1e-4)
    assert results["Matched filter"].row["auc"] == 1


@pytest.mark.parametrize("out", ["single", "batch"])
def test_results_folders_are_kept_until_they_are_replaced_on_request(cli, out):
    points = next(Path(out).rglob("points.csv")).read_bytes()
    refused = cli("detect", "night", "--out", out)
    assert refused.code == 2 and "results from other" in refused.err
    assert points in [file.read_bytes() for file in Path(out).rglob("points.csv")]
    assert cli("detect", "night", "--out", out, "--overwrite").code == 0
    entries = json.loads(Path(out, "summary.json").read_text())["recordings"]
    assert [(entry["folder"], entry["tracks"]) for entry in entries] == [("a", 1), ("b", 1)]
    assert not Path(out, "points.csv").exists()


@pytest.mark.parametrize(("name", "expected"), [("a.tif", "rejected"), ("b.tif", None)])
def test_verdicts_on_results_without_a_digest_migrate_by_file_name(cli, name, expected):
    record = {"recording": None, "file": "a.tif", "polarity": "bright", "verdict": "rejected"}
    path = Night(Path("single")).recordings[0].places.tolist()
    Path("single/verdicts.jsonl").write_text(json.dumps(record | {"path": path, "time": ""}))
    result = cli("detect", f"night/{name}", "--out", "single", "--overwrite")
    assert (result.code, bool(result.err)) == (0, expected is None)
    assert Night(Path("single")).recordings[0].verdicts == [expected]
