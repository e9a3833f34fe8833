import errno
import json
import multiprocessing
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dimtrack.api.batch.job import Job, Networks
from dimtrack.api.batch.local import run_locally
from dimtrack.api.batch.recordings import folder_names
from dimtrack.io.results import DETECTION_FILES

from .. import writers
from .clips import clip


def assert_same_table(first, second):
    """Freshly compiled and cached kernels may round the last bits differently."""
    pd.testing.assert_frame_equal(pd.read_csv(first), pd.read_csv(second), rtol=1e-5, atol=1e-5)


def save(name, y=10):
    Path(name).parent.mkdir(exist_ok=True)
    np.save(name, clip(y))
    return name


def rows(path):
    return pd.read_csv(path)["y0"].round().tolist()


def statuses(folder="out"):
    summary = json.loads(Path(folder, "summary.json").read_text())
    return [entry["status"] for entry in summary["recordings"]]


@pytest.fixture
def detect(cli):
    return lambda *args, out="out": cli("detect", *args, "--search", "off", "--out", out)


def test_one_recording_gives_a_folder_of_results(detect):
    run = detect(save("a.npy"), "--frames", "4:", "--fps", 2, "--start-time", "2024-03-09T21:00Z")
    assert run.code == 0 and "a.npy: 1 track\n" in run.out
    assert sorted(os.listdir("out")) == sorted(DETECTION_FILES)  # noqa: PTH208
    track = pd.read_csv("out/tracks.csv").iloc[0]
    assert (track["first_frame"], track["first_utc"]) == (4, "2024-03-09T21:00:02.000000Z")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["missing.tif"], "missing.tif"),
        (["a.npy", "--region", 0, 0, 2, 9], "too small"),
        (["a.npy", "--model", "resnet9"], "unknown model"),
        (["a.npy", "--false-alarms", "0"], "false_alarms"),
        (["a.npy", "--region", 0, 0, 99, 9], "does not lie within"),
        (["a.npy", "--ignore", "a.npy"], "one image"),
        (["a.npy", "--start-time", "2024-03-09T21:00"], "--fps"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(detect, args, cause):
    save("a.npy")
    run = detect(*args)
    assert (run.code, run.err.count("\n")) == (2, 1) and cause in run.err
    assert not Path("out").exists()


def test_a_rerun_skips_only_what_is_unchanged_and_replaces_only_on_request(detect):
    files = save("a.npy"), save("b.npy")
    detect(*files)
    before = Path("b.npy").stat()
    os.utime(save("b.npy", y=20), ns=(before.st_atime_ns, before.st_mtime_ns))
    run = detect(*files)
    assert run.code == 2 and "b.npy: " in run.err and "other input" in run.err
    assert (rows("out/tracks.csv"), rows("out/b/tracks.csv")) == ([10, 10], [10])
    assert detect(*files, "--overwrite").code == 0
    assert (statuses(), rows("out/tracks.csv")) == (["unchanged", "searched"], [10, 20])
    Path("out/a/points.csv").unlink()
    detect(*files)
    assert statuses() == ["searched", "unchanged"]
    assert "other settings" in detect(*files, "--false-alarms", 1).err
    assert "other model" in detect(*files, "--model", "resnet8").err
    assert "other results" in detect(save("c.npy")).err


def test_a_bad_file_is_named_and_equal_names_stay_apart(detect):
    Path("cut.tif").write_bytes(b"II*\0")
    run = detect(save("east/a.npy"), "cut.tif", save("west/a.npy", 20), save("=1+1.npy", 15))
    assert run.code == 2 and run.err.startswith("dimtrack detect: cut.tif: ")
    table = pd.read_csv("out/tracks.csv")
    assert table["file"].tolist() == ["east/a.npy", "west/a.npy", "'=1+1.npy"]
    assert rows("out/tracks.csv") == [10, 20, 15]
    assert rows(f"out/{table['folder'][1]}/tracks.csv") == [20]


def test_folder_names_differ_even_where_case_is_ignored():
    names = ["n/a.tif", "n/a.ser", "n/A.tif", "m/a.tif", "n/b.tif", "n/tracks.csv.npy", "n/..npy"]
    folders = folder_names([(Path(name),) for name in names])
    assert len({name.lower() for name in [*folders, "tracks.csv", "."]}) == len(names) + 2
    assert (folders[1], folders[4]) == ("a.ser", "b")


def test_images_and_joined_parts_are_one_recording_in_natural_order(detect):
    writers.WRITERS["png-folder"](Path("images"), clip())
    for number, part in zip((8, 9, 10), np.split(clip(), 3), strict=True):
        np.save(f"part{number}.npy", part)
    detect("images", out="folder")
    detect(*sorted(Path("images").iterdir()), out="listed")
    detect(*sorted(Path().glob("part*")), "--join", out="joined")
    assert rows("folder/tracks.csv") == [10]
    assert len({Path(out, "points.csv").read_text() for out in ("folder", "listed", "joined")}) == 1


def test_a_folder_of_movies_is_a_batch(detect):
    save("night/first.npy"), save("night/second.npy", 20)
    writers.image(Path("night/preview.png"), clip()[0])
    assert detect("night").code == 0
    assert rows("out/tracks.csv") == [10, 20]


def fill_the_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("mishap", "code"),
    [
        (fill_the_disk, 2),
        (lambda *_: signal.raise_signal(signal.SIGINT), 130),
        (lambda *_: signal.raise_signal(signal.SIGTERM), 143),
    ],
)
def test_a_mishap_while_saving_leaves_no_result(detect, monkeypatch, mishap, code, tmp_path):
    monkeypatch.setattr("dimtrack.report.page.save_page", mishap)
    assert detect(save("a.npy")).code == code
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]


def test_a_killed_local_worker_costs_only_its_own_file(detect):
    detect(save("a.npy"), out="here")
    networks = Networks("compact-clutter", None, "clipnet", None)
    jobs = [Job((Path("a.npy"),), Path(out), networks, {"search": "off"}, False) for out in "xyz"]
    outcomes = run_locally(jobs, 1)
    assert next(outcomes)[1].status == "searched"
    for worker in multiprocessing.active_children():
        if worker.name.startswith("dimtrack"):
            worker.kill()
    assert [outcome.status for _, outcome in outcomes] == ["failed", "searched"]
    assert_same_table("z/points.csv", "here/points.csv")


def test_a_cluster_gives_the_same_tracks(detect, monkeypatch):
    job_counts = []
    monkeypatch.setattr("dimtrack.api.batch.cluster.limit_threads", job_counts.append)
    distributed = pytest.importorskip("distributed")
    files = save("a.npy"), save("b.npy", 20), "missing.npy"
    detect(*files, out="here")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        assert detect(*files, "--scheduler", cluster.scheduler_address).code == 2
    assert statuses() == ["searched", "searched", "failed"]
    assert job_counts == [2, 2, 2]
    assert_same_table("out/tracks.csv", "here/tracks.csv")
