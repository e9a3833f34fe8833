"""Per-frame scores through ``dimtrack benchmark``, for methods whose answers are known."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import dimtrack
from dimtrack.benchmark.command import request_run
from dimtrack.benchmark.results import read_results
from dimtrack.metrics.rules import list_score_names
from dimtrack.simulate import FAMILIES, Target, make_clip
from dimtrack.simulate.saving import save_clip
from dimtrack.tracking.launch import config_folder

from .. import layouts

METHODS = """
import numpy as np, pandas as pd
from scipy import ndimage
from dimtrack.errors import InputError

def brightness(array):
    return np.asarray(array) // 100

def spots(image):
    labels, count = ndimage.label(image > 100)
    places = ndimage.center_of_mass(image > 100, labels, range(1, count + 1))
    return pd.DataFrame(places, columns=["y", "x"]).assign(score=1.0)

def tracks(frames, time="forwards"):
    last = len(frames) - 1
    at = {"forwards": (0, last), "backwards": (last, 0), "squeezed": (0, 0)}[time]
    if frames[0].max() < 100:
        raise InputError("too dark")
    ends = (spots(frames[t]).assign(frame=f) for t, f in zip((0, last), at))
    return pd.concat(ends).reset_index(names="track")

def add_other_shape(image):
    return image + np.ones(5)

def noisy_contrast(image):
    return image + np.random.default_rng(int(image.sum())).normal(0, 30, image.shape)

def noisy_logits(image):
    return (noisy_contrast(image) - 120) / 4

def collapsed(frames):
    return frames.max(axis=0) // 100
"""


@pytest.fixture
def root(store, tmp_path, monkeypatch):
    Path("known.py").write_text(METHODS)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "set").mkdir()
    yield tmp_path / "set"
    sys.modules.pop("known", None)


def words(function, takes, *more, data="labelled"):
    method = "method=custom", f"method._target_=known.{function}", f"method.takes={takes}"
    return *method, f"data={data}", "data.path=set", *more


def result(*args, **keywords):
    return read_results(request_run(*words(*args, **keywords)))[0]


def scores(found):
    return [found.row[name] for name in ("pd", "precision", "f1", "false_per_frame")]


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_a_true_track_is_perfect_in_every_layout(root, layout):
    layout(root)
    found = result("tracks", "recording", *["data.split=train"] * (layout is layouts.mot))
    assert scores(found) == [1, 1, 1, 0] and found.row["followed"] == found.row["clips"] == 1


def test_every_kind_of_method_is_scored_alike(root):
    layouts.nudt(root)
    assert scores(result("spots", "image")) == [1, 1, 1, 0]
    for takes in ("image", "frames", "profiles", "recording", "sequence"):
        found = result("brightness", takes)
        assert scores(found) == [1, 1, 1, 0]
        assert [found.row[name] for name in ("map_pd", "fa", "iou", "niou")] == pytest.approx(
            [1, 0, 1, 1]
        )
        assert 0 < found.row["best_threshold"] < 1 and found.roc["map_pd"].iloc[0] == 1


@pytest.mark.parametrize("data", ["labelled", "recordings"])
def test_an_answer_at_the_wrong_time_finds_next_to_nothing(root, data):
    layouts.tables(root)
    # Backwards, the two are within 3 pixels of themselves in the middle 2 and 4 of 12 frames.
    for time, hits in {"backwards": 6, "squeezed": 2}.items():
        found = result("tracks", "frames", f"+method.time={time}", data=data)
        assert found.row["pd"] == pytest.approx(hits / 24)
    assert result("collapsed", "frames", data=data).row["f1"] < 0.4


def test_a_given_threshold_deeppros_rule_and_a_limit(root):
    layouts.nudt(root)
    assert scores(result("brightness", "image", "method.detect_above=1")) == [0, 0, 0, 0]
    passing = result("brightness", "image", "method.detect_above=0", "method.limit.frames=4")
    assert scores(passing) == [1, 1, 1, 0] and passing.row["labels"] == 8
    assert "best_threshold" not in passing.row
    drawn = result("tracks", "frames", "rule=deeppro").row
    assert (drawn["map_pd"], drawn["fa"], drawn["iou"]) == (1, 0, pytest.approx(1 / 9))


def test_the_table_accounts_for_every_clip(root, cli):
    for number in range(6):
        np.save(root / f"{number}.npy", layouts.FRAMES // (4 if number == 2 else 1))
        if number < 5:
            layouts.TRUTH.to_csv(root / f"{number}.truth.csv")
    found = result("tracks", "frames")
    row = found.row
    assert [row[name] for name in ("clips", "refused", "left_out", "pd", "followed")] == [
        5,
        1,
        1,
        0.8,
        0.8,
    ]
    assert row["pd_low"] < 0.8 < row["pd_high"] == 1
    assert found.clips["pd"].tolist()[:5] == [1, 1, 0, 1, 1]
    out = cli("benchmark", *words("tracks", "frames")).out
    assert re.search(r"\| 2 .*too dark", out) and re.search(r"\| 5 .*it has no labels", out)
    assert result("brightness", "frames", data="recordings").row["left_out"] == 1
    layouts.TRUTH.assign(frame=layouts.TRUTH["frame"] + 5).to_csv(root / "0.truth.csv")
    assert "has frames 0 to 11" in cli("benchmark", *words("tracks", "frames")).err


def test_a_parameter_is_chosen_on_the_training_split_alone(root):
    layouts.tables(root)
    tune = "+method.time=backwards", "+method.tune={time:[forwards]}"
    default, fair = read_results(request_run(*words("tracks", "frames", *tune)))
    assert (fair.row["value"], fair.row["f1"]) == ("time=forwards", 1) and default.row["f1"] == 0.25
    assert len(read_results(request_run(*words("tracks", "frames", *tune, "data.split=all")))) == 1


def test_rows_name_the_swept_value_and_compare_takes_the_sweep(root, cli):
    layouts.tables(root)
    swept = cli("benchmark", "-m", *words("tracks", "frames", "+method.time=forwards,squeezed"))
    assert "known.tracks time=forwards" in swept.out and "time=squeezed" in swept.out
    sweep = re.search(r"baseline=(\w+)", swept.out)[1]
    for names in ([], [sweep[:8]]):
        assert cli("compare", *names, "--out", "tables").code == 0
        assert pd.read_csv("tables/comparison.csv")["pd"].round().tolist() == [1, 0]
    assert "all of one kind" in cli("compare", sweep, "--kind", "training").err


def test_a_users_own_network(root, cli, tiny):
    shutil.copytree(Path(__file__).parents[2] / "examples/own_network", ".", dirs_exist_ok=True)
    trained = cli("train", "--config-dir", "conf", "experiment=mine", *tiny)
    model = re.search(r"runs:/\w+", trained.out)[0]
    save_clip(make_clip((512, 16, 16), [Target(2, 8, 0.02, 0, snr_db=15)]), root / "a.tif")
    for method in ("auto", "resnet8"):
        job = (
            "benchmark",
            f"method={method}",
            f"method.model={model}",
            "data=labelled",
            "data.path=set",
        )
        refused = cli(*job)
        assert "method.model_class=" in refused.err and "--model-class" not in refused.err
        assert cli(*job, "method.model_class=my_network.PooledFilters").code == 0


def test_the_scoreboard_is_one_table_with_the_change_from_an_earlier_run(root, cli):
    (root / "infrared").mkdir()
    save_clip(make_clip((40, 32, 32), [Target(4, 9, 0.5, 0, 12, 1)]), root / "infrared/sky_3.tif")
    board = "benchmark", "experiment=scoreboard_quick", "data.path=set", "data.clips=1"
    rows = "data.row=infrared,night,lossy_video"
    first = cli(*board, rows, "method.false_alarms=500")
    sweep = re.search(r"baseline=(\w+)", first.out)[1]
    second = cli(*board, rows, f"baseline={sweep}")
    assert second.out.count("| data ") == 1 and "f1_change" in second.out
    before, after = (
        pd.read_csv(path, index_col="data")
        for path in sorted(Path("data").rglob("comparison.csv"), key=lambda p: p.stat().st_mtime)
    )
    assert after["clips"].to_dict() == {"infrared": 1, "night": 0, "lossy_video": 1}
    direct = dimtrack.open_labelled(root / "infrared")[0]
    expected = dimtrack.score_points(dimtrack.detect(direct.frames).points, direct.truth)["f1"]
    assert after["f1"]["infrared"] == pytest.approx(expected) and expected > 0.9
    np.testing.assert_allclose(after["f1_change"], after["f1"] - before["f1"])
    assert cli(*board, rows, "baseline=nothing").code == 2


def test_the_scoreboard_has_a_row_for_every_family_and_folder():
    def config(name):
        return yaml.safe_load(
            (config_folder() / "benchmark" / name / "scoreboard.yaml").read_text()
        )

    rows = config("experiment")["hydra"]["sweeper"]["params"]["data.row"].split(", ")
    assert rows == [*config("data")["real"], *FAMILIES]


def test_roc_has_the_operating_point_of_a_method_without_maps(root, cli):
    layouts.nudt(root)
    sweep = words("spots,known.brightness", "image", "out=tables")
    assert cli("benchmark", "-m", *sweep).code == 0
    roc = pd.read_csv("tables/roc.csv").set_index("method")[["false_alarm", "detection"]]
    assert roc.loc[["known.spots"]].to_numpy().tolist() == [[0, 1]]
    assert "known.brightness" in roc.index


def test_subsets_get_their_own_rows_and_metrics(root, cli, store):
    for name, gain in {"bright1": 1, "bright2": 1, "dim": 0}.items():
        np.save(root / f"{name}.npy", gain * layouts.FRAMES)
        layouts.TRUTH.to_csv(root / f"{name}.truth.csv")
    subsets = "data.subsets={high SNR:[bright*],low:dim}"
    assert cli("benchmark", *words("brightness", "image", subsets, "out=tables")).code == 0
    table = pd.read_csv("tables/comparison.csv", keep_default_na=False, index_col="subset")
    assert table["pd"].to_dict() == pytest.approx({"": 2 / 3, "high SNR": 1, "low": 0})
    assert pd.read_csv("tables/paper_table.csv")["set, high SNR: pd"].tolist() == [1]
    assert store.search(kind="benchmark")[0].data.metrics["default/high SNR/clips"] == 2


def test_missing_training_clips_are_tolerated_but_overlap_is_not(root, cli):
    layouts.tables(root)
    layouts.lines(root / "train.txt", ["a", "absent"])
    assert cli("benchmark", *words("brightness", "image")).code == 0
    layouts.lines(root / "train.txt", ["a"])
    for split in ("val", "test"):
        layouts.lines(root / f"{split}.txt", ["a"])
        assert f"train and {split} splits overlap" in cli("benchmark", *words("spots", "image")).err


def test_value_error_of_a_method_keeps_its_traceback(root, cli):
    layouts.tables(root)
    with pytest.raises(ValueError, match="could not be broadcast") as raised:
        cli("benchmark", *words("add_other_shape", "image"))
    assert raised.traceback[-1].name == "add_other_shape"


@pytest.mark.parametrize(
    ("function", "rule", "overrides"),
    [
        ("noisy_contrast", "centroid", ["threshold=normalised"]),
        ("noisy_contrast", "coco", []),
        ("noisy_logits", "deeppro", ["method.detect_above=0", "prediction_format=tif"]),
        ("spots", "centroid", []),
    ],
)
def test_score_gives_the_benchmarks_scores_for_saved_predictions(
    root, cli, function, rule, overrides
):
    if rule == "centroid":
        layouts.nudt(root)
    else:  # a one-file recording
        np.save(root / "a.npy", layouts.FRAMES)
        layouts.TRUTH.assign(box_w=3, box_h=3).to_csv(root / "a.truth.csv")
    row = result(function, "image", f"rule={rule}", "predictions=maps", *overrides).row
    assert cli("score", "maps", "set", "--rule", rule, "--out", "scores").code == 0
    scores = pd.read_csv("scores/summary.csv").iloc[0]
    names = list_score_names(rule)
    expected = {name: row.get(f"map_{name}", row.get(name)) for name in names}
    assert scores[list(names)].to_dict() == pytest.approx(expected) and 0 < row["iou"] < 1


def test_paper_table_caption_names_rows_that_are_not_comparable(root, cli):
    layouts.nudt(root)
    sweep = words("brightness", "image", "method.limit.frames=4,null", "out=tables")
    assert cli("benchmark", "-m", *sweep).code == 0
    caption = Path("tables/paper_table.md").read_text().partition("\n")[0]
    assert "Threshold chosen on the scored data" in caption
    assert caption.endswith("Scored on a part of the data: known.brightness limit.frames=4.")
