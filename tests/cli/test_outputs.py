"""No command costs a user an input, a file of their own, or a folder of frames."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import dimtrack
from dimtrack.errors import InputError
from dimtrack.nets.shipped import WEIGHTS

from .. import writers
from .clips import clip

FEW_TRIALS = ("--trials", 2, "--speeds", 0.5, "--snrs", 10)


def save(name, y=10):
    Path(name).parent.mkdir(exist_ok=True)
    tifffile.imwrite(name, clip(y))
    return name


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def listing(folder):
    return sorted(path.name for path in Path(folder).iterdir() if path.name[0] != ".")


def statuses():
    entries = json.loads(Path("out/summary.json").read_text())["recordings"]
    return {entry["folder"]: entry["status"] for entry in entries}


@pytest.mark.parametrize(
    "words",
    [
        ("stack", "stack.tif", "--out", "."),
        ("stack", "link.tif", "--out", "."),
        ("stack", "*ack.tif", "--out", "."),
        ("stack", "a.tif", "--ignore", "overview.png", "--out", "."),
        ("detect", "a.tif", "--ignore", "mask.png", "--out", "."),
        ("detect", "a.tif", "--model", "points.csv", "--out", "."),
        ("sensitivity", "a.tif", "--ignore", "sensitivity.png", "--out", ".", *FEW_TRIALS),
        ("simulate", "stack.tif", "--into", "link.tif"),
        ("simulate", "a.tiff", "--into", "a.tif"),  # whose truth would replace the footage's
        ("export", "model.pt", "model.pt"),
    ],
)
def test_an_input_is_never_replaced(cli, words):
    Path("link.tif").symlink_to(save("stack.tif"))
    save("a.tif"), Path("a.truth.csv").write_text("x,y\n")
    for name in ("mask.png", "overview.png", "sensitivity.png"):
        writers.image(name, np.eye(32, dtype=np.uint8))
    for name in ("model.pt", "points.csv"):
        shutil.copy(WEIGHTS / "compact.pt", name)
    before = snapshot()
    run = cli(*words, "--overwrite")
    assert run.code == 2 and "is an input" in run.err
    assert snapshot() == before


def test_saving_from_python_spares_the_mask(cli):
    writers.image("mask.png", np.eye(32, dtype=np.uint8))
    with pytest.raises(InputError, match=r"mask\.png is an input"):
        dimtrack.detect(clip(), ignore="mask.png").save(".", overwrite=True)


@pytest.mark.parametrize(
    "words",
    [
        ("detect", "shot", "--out", "shot"),
        ("detect", "a.tif", "--out", "shot"),
        ("detect", "shot", "a.tif", "--out", "."),
        ("detect", "mixed/frame*", "--out", "mixed"),
        ("stack", "shot", "--out", "shot"),
        ("sensitivity", "shot", "--out", "shot", *FEW_TRIALS),
        ("simulate", "shot/more.tif", "--into", "shot"),
    ],
)
def test_a_folder_of_frames_is_not_spoilt(cli, words):
    save("a.tif")
    for folder in ("shot", "mixed"):
        writers.WRITERS["tiff-folder"](Path(folder), clip())
    writers.image("mixed/dark.png", clip()[0])
    before = listing("shot"), listing("mixed")
    run = cli(*words, "--overwrite")
    assert run.code == 2 and "folder of frames" in run.err
    assert (listing("shot"), listing("mixed")) == before


def test_results_beside_a_movie_are_not_taken_for_recordings(cli):
    save("night/a.tif")
    assert cli("detect", "night", "--out", "night").code == 0
    assert "unchanged" in cli("detect", "night", "--out", "night").out
    assert cli("stack", "night", "--out", "night", "--overwrite").code == 0
    assert dimtrack.open_sequence("night").shape == (48, 32, 32)


@pytest.mark.parametrize("files", [["a.tif"], ["a.tif", "b.tif"]])
@pytest.mark.parametrize(
    "foreign",
    [
        '{"recordings": ["a.tif"]}',
        '{"fingerprint": "abc"}',
        '{"version": "1", "recordings": [{"folder": "..", "status": "", "error": 1}]}',
        "[not JSON",
    ],
)
def test_another_programs_summary_is_left_alone(cli, files, foreign):
    Path("out").mkdir()
    Path("out/summary.json").write_text(foreign)
    run = cli("detect", *map(save, files), "--out", "out")
    assert run.code == 2 and "summary.json" in run.err
    assert listing("out") == ["summary.json"] and Path("out/summary.json").read_text() == foreign


def test_a_batch_grows_from_one_file_and_follows_its_folders_names(cli):
    save("night/a.tif")
    cli("detect", "night", "--out", "out")
    save("night/b.tif", 20)
    assert cli("detect", "night", "--out", "out").code == 0
    assert statuses() == {"a": "unchanged", "b": "searched"}
    assert listing("out") == ["a", "b", "summary.json", "tracks.csv"]
    np.save("night/a.npy", clip(15))
    assert cli("detect", "night", "--out", "out").code == 0
    assert statuses() == {"a.npy": "searched", "a.tif": "unchanged", "b": "unchanged"}
    assert listing("out") == ["a.npy", "a.tif", "b", "summary.json", "tracks.csv"]
    assert pd.read_csv("out/tracks.csv")["y0"].round().tolist() == [15, 10, 20]


def test_what_no_longer_belongs_is_set_aside_and_never_lost(cli):
    a, b, c = save("a.tif"), save("b.tif", 20), save("c.tif", 15)
    cli("detect", a, b, "--out", "out")
    Path("out/b/notes.txt").write_text("mine")
    points = Path("out/b/points.csv").read_bytes()
    assert cli("detect", a, c, "--out", "out").code == 2
    assert cli("detect", a, c, "--out", "out", "--overwrite").code == 0
    assert listing("out/b") == ["notes.txt"]
    assert Path("out/superseded/1/b/points.csv").read_bytes() == points
    Path(c).write_bytes(b"damaged")
    assert cli("detect", a, c, "--out", "out", "--overwrite").code == 2
    assert not Path("out/c").exists()
    assert cli("detect", b, "--out", "out", "--overwrite").code == 0
    assert not Path("out/a").exists()
    assert cli("stack", b, "--out", "out", "--overwrite").code == 0
    left = ["b", "overview.png", "stack.tif", "summary.json", "superseded", "targets.csv"]
    assert listing("out") == left


def test_a_rerun_keeps_a_users_edits(cli):
    files = save("a.tif"), save("b.tif", 20)
    cli("detect", *files, "--out", "out")
    Path("out/a/tracks.csv").write_text(edited := "track,verdict\n0,real\n")
    Path("out/a/report.html").unlink()
    assert cli("detect", *files, "--out", "out").code == 0
    assert Path("out/a/report.html").exists() and Path("out/a/tracks.csv").read_text() == edited
    Path("out/tracks.csv").write_text(edited)
    assert "tracks.csv" in cli("detect", *files, "--out", "out").err
    assert Path("out/tracks.csv").read_text() == edited


@pytest.mark.parametrize(
    ("words", "file"),
    [
        (("reproduce", "paper1-figure5", "--quick"), "out/paper1-figure5/README.md"),
        (("evaluate", "compact", "--count", 280, "--data", "clutter"), "out/overall.md"),
        (("compare",), "out/comparison.tex"),
    ],
)
def test_tables_are_renewed_unless_they_are_the_users(cli, store, tiny, words, file):
    if words == ("compare",):
        cli("train", "model=compact", *tiny)
    assert [cli(*words, "--out", "out").code for _ in range(2)] == [0, 0]
    for forgotten in (False, True):
        Path(file).write_text("mine")
        if forgotten:
            Path(file).with_name(".dimtrack.json").unlink()
        run = cli(*words, "--out", "out")
        assert run.code == 2 and Path(file).name in run.err
        assert Path(file).read_text() == "mine"
    assert cli(*words, "--out", "out", "--overwrite").code == 0
    assert Path(file).read_text() != "mine"
