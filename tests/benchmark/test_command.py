"""``dimtrack benchmark``, as users run it."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from dimtrack.baselines import METHODS
from dimtrack.benchmark.command import request_run
from dimtrack.benchmark.measure import ALL_CLIPS, measure_method
from dimtrack.benchmark.method import Limit
from dimtrack.benchmark.results import read_results
from dimtrack.benchmark.settings import Plan
from dimtrack.benchmark.simulated import Stacks, Standin
from dimtrack.tracking.launch import config_folder
from dimtrack.tracking.store import Store

MANUAL = Path(__file__).parents[2] / "docs" / "benchmark.md"
METHOD_CONFIGS = {path.stem for path in config_folder().glob("method/*.yaml")}
SMALL = ("data.sets=3", "data.size=48")


def metrics():
    runs = Store.from_environment().search(kind="benchmark")
    return {run.data.params["method"]: run.data.metrics for run in runs}


@pytest.mark.parametrize("name", sorted(METHOD_CONFIGS - {"network"}))
def test_each_method_config_runs_on_data_that_suits_it(name):
    own = ["method._target_=numpy.copy"] if name == "custom" else []
    with initialize_config_dir(str(config_folder()), version_base="1.3"):
        config = compose("benchmark", [f"method={name}", "data=sequence7", *own])
    config.data.moving = moving = config.method.takes == "profiles"
    plan = Plan.from_config(OmegaConf.to_container(config, resolve=True))
    data = Standin(7, shrink=2) if moving else Stacks(10.0, size=72)
    method = replace(plan.method, limit=Limit(cases=1))
    outcome = measure_method(method, data, replace(plan.scoring, per_frame=False))[
        ALL_CLIPS
    ].outcome
    assert len(outcome.targets) and not np.isnan(np.r_[outcome.targets, outcome.background]).any()
    if name in METHODS:
        assert (plan.label, plan.method.takes) == (METHODS[name].label, METHODS[name].takes)
        assert plan.method.grey_levels == (METHODS[name].levels != "any")


def test_the_manuals_own_function_joins_a_sweep(cli, store, monkeypatch):
    manual = MANUAL.read_text(encoding="utf-8")
    for name, text in re.findall(r"```\w+\n# (\S+\.(?:py|yaml))\n(.*?)```", manual, re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (line,) = re.findall(r"^dimtrack (benchmark .*tophat,.*)$", manual, re.MULTILINE)
    done = cli(*line.split(), *SMALL, "data.lsnr_db=8")
    assert done.code == 0, done.err
    assert re.search(r"Top-hat +\| fair +\| size=", done.out)
    assert [found["fair/auc"] for found in metrics().values()] == [1, 1, 1]
    assert len(list(Path("data").rglob("roc.png"))) == 1

    overrides = ("method=custom", "method._target_=tophat.tophat", "+method.size=5", *SMALL)
    first = request_run(*overrides)
    assert request_run(*overrides) == first
    with Path("tophat.py").open("a") as source:
        source.write("CHANGED = True\n")
    assert request_run(*overrides) != first


def test_labelled_folders(cli, store):
    for folder in ("images", "masks", "clips"):
        Path(folder).mkdir()
    rng = np.random.default_rng(0)
    for number in range(5):
        mask = np.zeros((40, 50), np.uint8)
        mask[9:12, 20 + number : 23 + number] = mask[30:33, 5:8] = 1
        tifffile.imwrite(f"masks/{number}.tif", mask)
        tifffile.imwrite(f"images/{number}.tif", 90 * mask + rng.integers(0, 9, mask.shape, "u1"))
    assert cli("benchmark", "method=admd", "data=images", "data.path=.").code == 0
    found = metrics()["admd"]
    assert (found["fair/targets"], found["fair/auc"]) == (8, 1)  # the fifth image is held out

    clip = rng.integers(0, 9, (20, 20, 30), np.uint16)
    clip[range(20), 5, range(20)] = 99
    np.save("clips/a.npy", clip)
    Path("clips/a.truth.csv").write_text("frame,x,y\n" + "".join(f"{t},{t},5\n" for t in range(20)))
    (result,) = read_results(request_run("method=maxmean", "data=recordings", "data.path=clips"))
    assert (result.row["targets"], result.row["pd_fa0.15"]) == (20, 1)

    for overrides, message in {
        ("data=images", "data.path=clips"): "must hold the folders images and masks",
        ("data=recordings", "data.path=masks"): "has no file NAME.truth.csv",
        ("+method.sigmas=2",): "unexpected keyword argument 'sigmas'",
        ("+fiar=false",): "unknown setting fiar",
        ("method=custom", "method._target_=nowhere.score"): "cannot import 'nowhere.score'",
        ("method=naf",): "needs data with moving targets",
    }.items():
        refused = cli("benchmark", *overrides)
        assert refused.code == 2
        assert message in refused.err
