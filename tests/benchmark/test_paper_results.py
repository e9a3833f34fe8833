"""``experiment=paper_results`` and ``method=network``, on a tiny sweep of trained networks."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import expit

import dimtrack
from dimtrack.cli import main
from dimtrack.nets.model_file import save_model
from dimtrack.tracking.store import Store

from .. import layouts

TRAINING = (
    *("experiment=segmentation", "data.path=plain", "data.count=64", "data.crop_size=16"),
    *("trainer.max_epochs=3", "trainer.enable_progress_bar=false", "seed=1,2"),
    *("model.channels=[4,8]", "loss=soft_iou,bce"),
)
NETWORK = "method=network", "data=labelled", "rule=centroid"


@pytest.fixture(scope="module")
def trained_directory(tmp_path_factory, empty_database):
    """Holds two data sets, and a store with two losses × two seeds trained on `plain`."""
    root = tmp_path_factory.mktemp("trained")
    for name in ("data", "plain"):
        (root / name).mkdir()
    shutil.copy(empty_database, root / "data")
    layouts.nudt(root / "NUDT")
    for number in range(4):
        np.save(root / f"plain/clip{number}.npy", layouts.FRAMES + np.uint8(number + 1))
        layouts.TRUTH.to_csv(root / f"plain/clip{number}.truth.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        assert main(["train", "-m", *TRAINING]) == 0
    return root


@pytest.fixture
def sweep(cli, trained_directory, monkeypatch):
    """The training sweep's URI, with its directory as the working one."""
    monkeypatch.chdir(trained_directory)
    return f"runs:/{Store.from_environment().search(kind='sweep')[-1].info.run_id}"


def list_training_runs(loss):
    records = Store.from_environment().search(kind="training")
    return [record for record in records if record.data.params["loss"] == loss]


def test_one_command_gives_the_table_curves_and_maps(cli, sweep, tmp_path):
    arguments = "experiment=paper_results", "method=mpcm,network", "data.path=NUDT,plain"
    result = cli("benchmark", *arguments, f"networks={{Ours:{sweep}}}", f"out={tmp_path}")
    assert result.code == 0, result.err
    table = pd.read_csv(tmp_path / "paper_table.csv", index_col="method")
    assert table["seeds"].to_dict() == {"MPCM": 1, "Ours loss=soft_iou": 2, "Ours loss=bce": 2}
    row, records = table.loc["Ours loss=bce"], list_training_runs("bce")
    models = [dimtrack.load_model(f"runs:/{record.info.run_id}") for record in records]
    for name in ("iou", "niou", "pd", "fa", "f1"):
        logged = [record.data.metrics[f"test/{name}"] for record in records]
        direct = [
            dimtrack.score_masks(list(m.predict_frames(layouts.FRAMES)), layouts.MASKS, logits=True)
            for m in models
        ]
        for data, values in (("plain", logged), ("NUDT", [scores[name] for scores in direct])):
            expected = np.mean(values), np.std(values, ddof=1)
            assert (row[f"{data}: {name}"], row[f"{data}: {name}_std"]) == pytest.approx(expected)
    assert row["parameters"] == models[0].parameter_count
    assert row["Cost on NUDT: flops"] == models[0].count_flops(*layouts.SHAPE)
    assert (table["Cost on NUDT: fps"] > 0).all()

    clips = pd.read_csv(tmp_path / "clips.csv").query("data == 'labelled path=plain'")
    assert set(clips.dropna(subset="frames")["clip"]) == {"clip3"}  # for MPCM too
    for stem in ("roc", "precision_recall"):
        curves = pd.read_csv(tmp_path / f"{stem}.csv")
        assert set(curves["panel"]) == {"NUDT", "plain"} and "MPCM" in set(curves["method"])
    assert Image.open(tmp_path / "maps.png").width > 4 * 300

    benchmark_sweep = re.search(r"baseline=(\w+)", result.out)[1]
    assert cli("compare", benchmark_sweep, "--out", tmp_path / "again").code == 0
    for name in ("paper_table.tex", "maps.png"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / name).read_bytes()


def test_model_files_of_one_recipe_share_a_row(cli, sweep, tmp_path):
    for number, record in enumerate(
        [*list_training_runs("bce"), list_training_runs("soft_iou")[0]]
    ):
        save_model(dimtrack.load_model(f"runs:/{record.info.run_id}"), tmp_path / f"{number}.pt")
    models = f"method.model=[{','.join(f'{tmp_path}/{number}.pt' for number in range(3))}]"
    arguments = *NETWORK, "data.path=NUDT", models, "method.label=Net", f"out={tmp_path}/tables"
    assert cli("benchmark", *arguments).code == 0
    table = pd.read_csv(tmp_path / "tables/comparison.csv")
    assert table["seeds"].tolist() == [2, 1] and table["method"].str.startswith("Net model=").all()


def test_saved_predictions_are_the_networks_probabilities(cli, sweep, tmp_path):
    model = f"runs:/{list_training_runs('bce')[0].info.run_id}"
    arguments = *NETWORK, "data.path=NUDT", f"method.model={model}", f"predictions={tmp_path}/maps"
    assert cli("benchmark", *arguments).code == 0
    files = sorted((tmp_path / "maps/Sequence85").iterdir())
    assert [file.name for file in files] == [f"{index:05}.png" for index in range(1, 13)]
    logits = np.array(list(dimtrack.load_model(model).predict_frames(layouts.FRAMES)))
    saved = np.array([Image.open(file) for file in files]) / 65535
    np.testing.assert_allclose(saved, expit(logits), atol=2e-5)
    assert "is not empty" in cli("benchmark", *arguments).err


def test_compare_tabulates_and_plots_a_segmentation_sweep(cli, sweep, tmp_path):
    assert cli("compare", sweep, "--out", tmp_path).code == 0
    table = pd.read_csv(tmp_path / "comparison.csv", index_col="variant")
    expected = np.mean([record.data.metrics["test/fa"] for record in list_training_runs("bce")])
    assert table.loc["loss=bce", "fa"] == pytest.approx(expected)
    assert {"comparison.png", "comparison_roc.png"} <= {file.name for file in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([], "needs method.model="),
        (["method.model=clipnet"], "not a segmentation network"),
        (["method.model=[3]"], "must name model files"),
        (["method.model=runs:/0000000000"], "no runs have an id"),
        (["method=mpcm", "data.subsets={dim:[Sequence1]}"], "no sequence matches 'Sequence1'"),
        (["method=mpcm", "data.subsets=[a]"], "must map each subset"),
        (["method=mpcm", "panel=[Sequence85:12]"], "not the index of a scored frame"),
        (["method=mpcm", "panel=-1"], "panel is -1"),
        (["method=mpcm", "threshold=half"], "threshold is 'half'"),
    ],
)
def test_invalid_settings_are_named(cli, sweep, overrides, message):
    result = cli("benchmark", *NETWORK, "data.path=NUDT", *overrides)
    assert result.code == 2 and message in result.err


def test_data_set_of_only_training_clips_needs_an_explicit_split(cli, sweep, tmp_path):
    for file in Path("plain").glob("clip0.*"):
        file.copy_into(tmp_path)
    arguments = "benchmark", *NETWORK, f"data.path={tmp_path}", f"method.model={sweep}"
    assert "set data.split=all" in cli(*arguments).err
