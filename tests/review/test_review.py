"""Verdicts are saved at once, stay with their targets, and come only from the page."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from dimtrack import open_sequence

JUDGED = {12: "accepted", 30: "rejected", 48: None}


def by_row(page, file="a.npy"):
    return {round(t["y0"]): t for t in page.tracks() if t["file"] == file}


def verdicts(page, file="a.npy"):
    return {row: track["verdict"] for row, track in by_row(page, file).items()}


@pytest.fixture
def judged(cli, record, serve):
    record("night/a.npy")
    assert cli("detect", "night/a.npy", "--out", "out").code == 0
    page = serve("out")
    for row, track in by_row(page).items():
        page.judge(track, "accepted")
        page.judge(track, JUDGED[row])
    return page


def test_verdicts_survive_a_restart_and_export(cli, judged, serve):
    assert verdicts(serve("out")) == JUDGED
    assert cli("review", "out", "--export", "kept.csv").code == 0
    assert Path("kept.csv").read_bytes() == judged.ask("/accepted.csv")[1]
    assert pd.read_csv("kept.csv").y0.round().tolist() == [12]
    assert "--overwrite" in cli("review", "out", "--export", "kept.csv").err
    assert "input" in cli("review", "out", "--export", "out/tracks.csv", "--overwrite").err


@pytest.mark.parametrize(
    ("words", "rows"),
    [
        ([], [12, 30, 48]),
        (["--search", "off", "--verifier", "none", "--frames", "20:"], [12, 30, 48]),
        (["--region", 0, 20, 80, 40], [30, 48]),
    ],
)
def test_a_new_search_keeps_each_verdict_on_its_target(cli, judged, words, rows):
    assert cli("detect", "night/a.npy", "--out", "out", "--overwrite", *words).code == 0
    assert verdicts(judged) == {row: JUDGED[row] for row in rows}
    cli("detect", "night/a.npy", "--out", "out", "--overwrite")
    assert verdicts(judged) == JUDGED


def test_another_recording_with_the_same_paths_gets_none_of_them(cli, judged, record):
    record("night/a.npy", seed=1)
    cli("detect", "night/a.npy", "--out", "out", "--overwrite")
    assert set(verdicts(judged).values()) == {None}


def test_verdicts_follow_a_recording_into_a_batch_and_under_a_new_name(cli, judged, record, serve):
    record("night/=b.npy", seed=1)
    assert cli("detect", "night", "--out", "out").code == 0
    assert verdicts(judged) == verdicts(serve("out/a")) == JUDGED
    judged.judge(by_row(judged, "=b.npy")[48], "accepted")
    assert b"'=b.npy" in judged.ask("/accepted.csv")[1]
    probabilities = [track["probability"] for track in judged.tracks()]
    assert probabilities == sorted(probabilities, reverse=True)
    Path("night/a.npy").rename("night/c.npy")
    assert cli("detect", "night", "--out", "out", "--overwrite").code == 0
    assert verdicts(judged, "c.npy") == JUDGED


def test_a_line_cut_by_a_crash_costs_no_other(judged):
    with Path("out/verdicts.jsonl").open("a") as stream:
        stream.write('{"id": "ab')
    judged.judge(by_row(judged)[48], "rejected")
    assert verdicts(judged) == JUDGED | {48: "rejected"}


def test_only_its_own_page_may_read_or_change_anything(judged):
    path, token = f"/tracks/{by_row(judged)[48]['id']}/verdict", {"X-Token": judged.server.token}
    assert judged.server.server_address[0] == "127.0.0.1"
    assert judged.ask(path, '"accepted"')[0] == 403
    assert judged.ask(path, '"accepted"', Origin="http://other.example", **token)[0] == 403
    assert judged.ask("/tracks", Host="other.example")[0] == 403
    assert judged.ask(path, '"maybe"', **token)[0] == judged.ask(path, "{", **token)[0] == 400
    assert judged.ask("/../summary.json")[0] == judged.ask("/tracks/0/film")[0] == 404
    assert verdicts(judged) == JUDGED


def test_each_track_has_a_moving_cutout_a_stack_a_curve_and_a_place(judged):
    path = f"/tracks/{by_row(judged)[30]['id']}"
    film, stack, scene = (
        Image.open(io.BytesIO(judged.ask(f"{path}/{name}")[1]))
        for name in ("film", "stack", "scene")
    )
    assert film.n_frames > 8
    assert np.asarray(stack)[12, 12] > 240
    assert np.asarray(scene)[30, 10:66].min() > np.asarray(scene)[21].max()
    about = json.loads(judged.ask(f"{path}/points")[1])
    assert np.median([p["flux"] for p in about["points"]]) == pytest.approx(114, rel=0.1)
    assert "data:image/gif" in Path("out/report.html").read_text(encoding="utf-8")


def test_released_results_can_be_reviewed(tmp_path, serve):
    with tarfile.open(Path(__file__).parents[1] / "released/format1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    page = serve(next(tmp_path.rglob("points.csv")).parent)
    page.judge(track := page.tracks()[0], "accepted")
    assert page.tracks()[0]["verdict"] == "accepted"
    assert page.ask(f"/tracks/{track['id']}/points")[0] == 200


def test_a_folder_without_results_is_named(cli):
    Path("empty").mkdir()
    assert "holds no results" in cli("review", "empty").err


def test_the_video_has_every_frame_and_a_ring_round_each_target(cli, record):
    record("a.npy", rows=(30,))
    cli("detect", "a.npy", "--out", "out")
    assert cli("detect", "a.npy", "--out", "out", "--video").code == 0
    red, blue = (open_sequence("out/tracks.mp4", channel=k)[:].astype(int) for k in (0, 2))
    assert red.shape == (64, 480, 640)
    y, x = np.nonzero((red - blue)[40, :, 8 * 44 :] > 80)
    assert (np.median(x), np.median(y)) == pytest.approx((20, 244), abs=10)
    cli("detect", "a.npy", "--out", "out", "--overwrite", "--search", "off")
    assert not Path("out/tracks.mp4").exists()
