import shutil
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import torch
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from dimtrack.tracking.launch import config_folder
from dimtrack.tracking.runs import Run
from dimtrack.training.building import build
from dimtrack.training.settings import check

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_network"


def options(group):
    return [f"{group}={path.stem}" for path in sorted((config_folder() / group).glob("*.yaml"))]


@pytest.mark.parametrize("choice", [*options("experiment"), *options("model"), *options("trainer")])
def test_every_shipped_config_is_valid(choice):
    with initialize_config_dir(str(config_folder()), version_base="1.3"):
        overrides = [choice, *["data.paths=clip.tif"] * ("footage" in choice)]
        if choice.removeprefix("model=") in ("unet", "temporal_unet", "profile_net", "custom"):
            overrides.append("experiment=segmentation")
        if choice == "model=custom":
            overrides.append("model._target_=torch.nn.Identity")
        config = OmegaConf.to_container(compose("train", overrides), resolve=True)
    check(config)
    network = build(config["model"])
    if config["task"] == "clips":
        assert network(torch.ones(2, 5, 25, 31)).shape == (2, 1, 25, 31)
    elif config["task"] == "segmentation":
        window, target_frames = config["data"]["window"], config["data"]["target_frames"]
        expected = (2, window if target_frames == "all" else 1, 24, 32)
        assert network(torch.ones(2, window, 24, 32)).shape == expected
    else:
        assert [part.shape for part in network(torch.randn(2, 512))[:3]] == [(2,)] * 3


@pytest.mark.parametrize("experiment", ["paper", "ablation"])
def test_the_papers_experiments_use_its_whole_recipe(experiment):
    with initialize_config_dir(str(config_folder()), version_base="1.3"):
        config = compose("train", [f"experiment={experiment}"])
    recipe = config.trainer.max_epochs, config.optim.patience, config.data.batch_size
    assert (*recipe, config.budget) == (200, 10, 2000, None)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model=resnet9", "resnet16"),
        ("model.channels=[]", "channels must be"),
        ("trainer.max_epoch=3", "max_epoch"),
        ("+trainer.max_epoch=3", "did you mean trainer.max_epochs"),
        ("++model.kernal=3", "did you mean model.kernel"),
        ("+sed=1", "did you mean seed"),
        ("+tracking.experimnt=a", "did you mean tracking.experiment"),
        ("optim.lr=fast", "optim.lr is 'fast'"),
        ("model.unit=relu", "cbr, cbl or conv"),
        ("seed=-1", "seed"),
        ("seed=1,2", "--multirun"),
        ("data=footage", "paths"),
        ("+logger.a={_target_:pytorch_lightning.loggers.CometLogger}", "comet"),
        ("model._target_=nowhere.Net", "cannot import"),
    ],
)
def test_a_bad_setting_is_one_line_and_leaves_no_run(cli, override, message):
    result = cli("train", override)
    assert result.code == 2
    assert result.err.count("\n") == 1
    assert message in result.err
    assert not Path("data/mlflow.db").exists()


def test_a_misspelt_footage_setting_is_named(cli):
    result = cli("train", "data=footage", "data.paths=clip.tif", "+data.cout=3")
    assert result.code == 2
    assert "cout" in result.err


@pytest.mark.parametrize("sweep", [[], ["-m"]])
def test_an_unusable_store_is_named(cli, tiny, sweep):
    Path("data").write_text("not a folder")
    result = cli("train", *sweep, *tiny)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert "cannot write the store" in result.err


def test_a_failed_job_is_named_and_the_others_finish(cli, store, tiny):
    result = cli("train", "-m", "model=compact", "optim.lr=1e30,0.01", *tiny)
    assert result.code == 1
    assert "1 of 2 jobs failed: [lr=1e+30]" in result.err
    status = {run.info.run_name: run.info.status for run in store.search()}
    assert status == {
        "lr=1e+30": "FAILED",
        "lr=0.01": "FINISHED",
        "sweep: optim.lr": "FAILED",
    }


def test_training_stops_when_patience_runs_out(cli, store, tiny):
    frozen = ["model=cnn", "optim.lr=0.0", "optim.patience=2"]
    assert cli("train", *tiny, *frozen, "trainer.max_epochs=9").code == 0
    assert store.search()[0].data.metrics["epochs"] == 3


def test_training_on_footage_learns_its_targets(cli, store, tiny):
    np.save("clip.npy", np.random.default_rng(0).normal(size=(700, 8, 30)).cumsum(axis=0))
    assert (
        cli(
            "train",
            "experiment=footage",
            f"data.paths=[{Path.cwd()}/clip.npy]",
            *tiny,
            "data.count=3000",
        ).code
        == 0
    )
    (run,) = store.search()
    assert run.data.metrics["test/auc"] > 0.8


def test_a_researchers_own_network_trains_evaluates_and_detects(
    cli, store, tiny, tmp_path, monkeypatch
):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(sys, "path", list(sys.path))
    train = [
        "train",
        "--config-dir",
        "conf",
        "experiment=mine",
        *tiny,
        "data.count=4000",
        "reuse=true",
    ]
    assert cli(*train).code == 0
    run = Run(store, store.search()[0].info.run_id)
    assert len(run.history("val/loss_box")) == 2

    model, named = f"runs:/{run.id}", ["--model-class", "my_network.PooledFilters"]
    assert "--model-class" in cli("evaluate", model).err
    assert cli("evaluate", model, *named, "--count", 700, "--out", "scores").code == 0
    assert pd.read_csv("scores/overall.csv")["auc"][0] > 0.85
    frames = np.random.default_rng(0).normal(size=(512, 12, 12))
    with run.fetch("model") as folder:
        served = mlflow.pyfunc.load_model(str(folder), model_config={"network": named[1]})
        assert served.predict(np.float32(frames[:, 0].T))["score"].shape == (12,)
    frames[:, 7, 3] += 4 * np.exp(-0.5 * ((np.arange(512) - 200) / 10) ** 2)
    np.save("clip.npy", frames)
    assert (
        cli(
            "detect", "clip.npy", "--out", "found", "--method", "paper", "--model", model, *named
        ).code
        == 0
    )
    best = pd.read_csv("found/crossings.csv").nlargest(1, "score")
    assert best[["x", "y"]].to_numpy().tolist() == [[3, 7]]

    source = Path("my_network.py")
    source.write_text(source.read_text() + "\n# a comment changes nothing\n")
    assert "reusing" in cli(*train).out
    source.write_text(source.read_text().replace("50 *", "40 *"))
    assert "reusing" not in cli(*train).out
    del sys.modules["my_network"]
