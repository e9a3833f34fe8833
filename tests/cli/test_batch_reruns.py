"""A rerun of part of a batch renews that part and the batch's tables."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from .. import writers
from .clips import clip


@pytest.fixture
def detect(cli):
    return lambda *arguments, out="out": cli("detect", *arguments, "--search", "off", "--out", out)


@pytest.fixture
def batch(detect):
    Path("night").mkdir()
    for name, y in zip("abc", (8, 12, 16), strict=True):
        np.save(f"night/{name}.npy", clip(y))
    assert detect("night").code == 0


def get_rows():
    """Return each recording's track's row in the batch's table, which must match its summary."""
    table = pd.read_csv("out/tracks.csv")
    entries = json.loads(Path("out/summary.json").read_text())["recordings"]
    assert [entry["folder"] for entry in entries if entry["tracks"]] == table["folder"].tolist()
    return dict(zip(table["folder"], table["y0"].round(), strict=True))


@pytest.mark.parametrize(
    ("paths", "out"),
    [(["night/b.npy"], "out"), (["night/c.npy", "night/b.npy"], "out"), (["night/b.npy"], "out/b")],
)
def test_rerun_renews_a_member_and_keeps_the_others(detect, batch, paths, out):
    modified = Path("out/a/summary.json").stat().st_mtime_ns
    np.save("night/b.npy", clip(20))
    assert detect(*paths, out=out).code == 2 and get_rows() == {"a": 8, "b": 12, "c": 16}
    assert detect(*paths, "--overwrite", out=out).code == 0
    assert get_rows() == {"a": 8, "b": 20, "c": 16}
    assert Path("out/a/summary.json").stat().st_mtime_ns == modified
    assert not Path("out/superseded").exists() and not Path("out/points.csv").exists()


@pytest.mark.parametrize("new_path", ["b.npy", "night/renamed.npy"])
def test_moved_member_is_recognised(detect, batch, new_path):
    Path("night/b.npy").rename(new_path)
    assert detect(new_path, "--overwrite").code == 0
    assert get_rows() == {"a": 8, "b": 12, "c": 16}
    assert pd.read_csv("out/tracks.csv")["file"][1] == new_path


def test_failed_member_can_be_rerun_alone(detect, batch):
    Path("night/d.npy").write_bytes(b"damaged")
    assert detect("night").code == 2
    np.save("night/d.npy", clip(20))
    assert detect(Path("night/d.npy").absolute()).code == 0
    assert get_rows() == {"a": 8, "b": 12, "c": 16, "d": 20}


def test_series_that_lost_its_first_frame_is_recognised(detect):
    for name, y in (("east", 8), ("west", 12)):
        writers.WRITERS["tiff-folder"](Path(name), clip(y))
    detect("east", "west")
    min(Path("west").iterdir()).unlink()
    assert detect("west", "--overwrite").code == 0
    assert get_rows() == {"east": 8, "west": 12}


def test_member_deleted_from_a_named_directory_leaves_the_batch(detect, batch):
    Path("night/b.npy").unlink()
    assert detect("night", "--overwrite").code == 0
    assert get_rows() == {"a": 8, "c": 16}


def test_rerun_into_a_subdirectory_keeps_an_edited_table(detect, batch):
    Path("out/tracks.csv").write_text("edited")
    result = detect("night/b.npy", "--overwrite", out="out/b")
    assert result.code == 0 and "not renewed" in result.err
    assert Path("out/tracks.csv").read_text() == "edited"


def test_batch_prints_the_notes_of_a_single_run(detect):
    np.save("whole.npy", clip())
    Path("cut.npy").write_bytes(Path("whole.npy").read_bytes()[:-5000])
    single = detect("cut.npy", "--allow-truncated", out="single").out.splitlines()[:-1]
    assert any("truncated" in line for line in single)
    assert "\n".join(single) in detect("whole.npy", "cut.npy", "--allow-truncated").out


def test_local_worker_limits_each_librarys_threads():
    script = """
import multiprocessing, cv2, numba, torch
from dimtrack.api.batch.local import _serve
cv2.setNumThreads(4), torch.set_num_threads(4)
parent, child = multiprocessing.Pipe()
parent.close()
_serve(child, 4096)
print(cv2.getNumThreads(), torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"1"] * 3
