"""What commit 8869675 stored after a review must open in every later version.

Never regenerate the archive. Its recordings have targets on rows 7, 19, 31 and 43. The last is
slow, and a second search with a minimum speed orphaned its verdict.

    lights/, single/    FITS frames with dates, and their results: row 7 is accepted, 19 and 43 are
                        rejected, and the verdict on 31 is withdrawn
    night/, batch/      a.tif has the same verdicts, from before it joined the batch, so they are in
                        the top directory; b.tif has 7 and 43 rejected, and 19 accepted
    shots.h5, shots/    two data sets with a target on row 7, which is rejected in shot1 alone
    data/, verifier.pt  a store with the run that adapted the verifier to batch/, and its model file
    expected/           that commit's exports, review tables, training labels and verifier outputs
"""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from astropy.io import fits

import dimtrack
from dimtrack.review.labels import reviewed_clips
from dimtrack.review.night import Night
from dimtrack.tracking.runs import Run
from dimtrack.tracking.store import Store

EXPECTED_VERDICTS = {7: "accepted", 19: "rejected", 31: None, 43: "rejected"}


@pytest.fixture(autouse=True)
def extract_archive(cli, tmp_path):
    with tarfile.open(Path(__file__).with_name("reviewed.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")


def assert_stored_columns_equal(table, expected_file):
    expected = pd.read_csv(expected_file)
    pd.testing.assert_frame_equal(table[list(expected)], expected, check_dtype=False)


@pytest.mark.parametrize("directory", ["single", "batch"])
def test_verdicts_and_exports_equal_the_stored_ones(cli, directory):
    Night(Path(directory)).table().to_csv("tracks.csv", index=False)
    assert_stored_columns_equal(pd.read_csv("tracks.csv"), f"expected/{directory}_tracks.csv")
    assert cli("review", directory, "--export", "accepted.csv").code == 0
    assert_stored_columns_equal(pd.read_csv("accepted.csv"), f"expected/{directory}_accepted.csv")


@pytest.mark.parametrize("directory", ["single", "batch"])
def test_training_labels_equal_the_stored_ones(directory):
    clips = reviewed_clips(Path(directory))
    assert len(clips) == 1 + (directory == "batch")
    for clip in clips:
        assert_stored_columns_equal(clip.truth, f"expected/{clip.name}_labels.csv")
        assert clip.frames.shape == (24, 50, 48)


def get_verdicts(directory):
    """Return each track's verdict by its row, for the results in `directory`."""
    table = Night(Path(directory)).table()
    return dict(zip(table["y0"].round(), table["verdict"], strict=True))


def edit_headers():
    for path in Path("lights").iterdir():
        fits.setval(path, "OBJECT", value=str(fits.getval(path, "DATE-OBS")))


def delete_frames(*indices):
    for index in indices:
        Path(f"lights/light_{index:03}.fits").unlink()


@pytest.mark.parametrize(
    "change",
    [edit_headers, lambda: delete_frames(0, 1), lambda: delete_frames(5, 6, 7)],
    ids=["headers", "first frames", "inner frames"],
)
@pytest.mark.parametrize("is_searched_first", [False, True])
def test_verdicts_migrate_to_a_changed_recording(cli, change, is_searched_first):
    stored = Path("single/verdicts.jsonl").read_bytes()
    if is_searched_first:
        cli("detect", "lights", "--out", "single", "--overwrite")
    change()
    result = cli("detect", "lights", "--out", "single", "--overwrite")
    assert (result.code, result.err) == (0, "")
    assert get_verdicts("single") == EXPECTED_VERDICTS
    migrated = Path("single/verdicts.jsonl").read_bytes()
    assert migrated.startswith(stored)
    cli("detect", "lights", "--out", "single")
    assert Path("single/verdicts.jsonl").read_bytes() == migrated


def test_verdicts_migrate_into_each_recordings_directory(cli):
    Path("night/b.tif").rename("night/c.tif")
    assert cli("detect", "night", "--out", "batch", "--overwrite").err == ""
    Path("batch/a").rename("alone")
    assert get_verdicts("alone") == EXPECTED_VERDICTS
    assert get_verdicts("batch/c") == {7: "rejected", 19: "accepted", 31: None, 43: "rejected"}


def test_verdicts_do_not_migrate_to_another_recording_of_the_same_name(cli):
    shutil.move("night/a.tif", "a.tif")
    tifffile.imwrite("night/a.tif", np.array(dimtrack.open_sequence("lights")))
    assert "3 verdicts that no" in cli("detect", "night", "--out", "batch", "--overwrite").err
    assert set(get_verdicts("batch/a").values()) == {None}
    shutil.move("a.tif", "night/a.tif")
    assert cli("detect", "night", "--out", "batch", "--overwrite").err == ""
    assert get_verdicts("batch/a") == EXPECTED_VERDICTS


def test_verdicts_stay_with_their_data_set(cli):
    table = Night(Path("shots")).table().set_index("folder")
    assert table["verdict"].to_dict() == {"shot1": "rejected", "shot2": None}
    for dataset, expected in (("shot2", None), ("shot1", "rejected")):
        cli("detect", "shots.h5", "--dataset", dataset, "--out", "shots/shot1", "--overwrite")
        assert get_verdicts("shots/shot1") == {7: expected}


def test_rerunning_one_recording_of_a_stored_batch_keeps_the_other(cli):
    assert cli("detect", "night/b.tif", "--out", "batch", "--overwrite").code == 0
    entries = json.loads(Path("batch/summary.json").read_text())["recordings"]
    assert [(entry["folder"], entry["tracks"]) for entry in entries] == [("a", 3), ("b", 4)]
    assert Night(Path("batch")).table()["verdict"].notna().sum() == 5


def test_verifier_file_checkpoint_and_run_give_the_stored_logits():
    store = Store.from_environment()
    (record,) = store.search(kind="training")
    assert len(Run(store, record.info.run_id).history("val/loss")) == 2
    checkpoint = next(Path("data").rglob("best.ckpt"))
    with np.load("expected/verifier.npz") as expected:
        for name in ("verifier.pt", checkpoint, f"runs:/{record.info.run_id}"):
            logits = dimtrack.load_model(name).verdicts(expected["inputs"])
            np.testing.assert_allclose(logits, expected["logits"], atol=1e-3)


def test_verifier_keeps_the_tracks_that_it_kept():
    tracks = dimtrack.detect("lights", verifier="verifier.pt").tracks
    expected = pd.read_csv("expected/verifier_tracks.csv")
    assert tracks["y0"].round().tolist() == expected["y0"].round().tolist()
