"""Verdicts follow a recording's pixels, whatever happens to its files."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from astropy.io import fits

import dimtrack
from dimtrack.io import ArraySequence
from dimtrack.io.hashing import hash_frames, open_with_hashes
from dimtrack.review.fingerprint import Fingerprint, align_frames, match_fingerprints
from dimtrack.review.labels import reviewed_clips
from dimtrack.review.night import Night
from dimtrack.simulate.views import draw
from dimtrack.training.clips.data import ClipData
from dimtrack.training.data import Part

VERDICTS = {10: "accepted", 28: "rejected"}
NO_VERDICTS = dict.fromkeys(VERDICTS)
UNMATCHED = "2 verdicts that no recording's frames match"


def make_frames(seed=0):
    frames = np.random.default_rng(seed).normal(1000, 4, (32, 40, 64)).astype("f4")
    draw(frames, np.array([8 + 10j, 56 + 28j]) + np.c_[:32] * [1.4, -1.2], [80, 60], 1.1)
    return frames.round().astype(np.uint16)


def write_series(frames, directory="lights"):
    Path(directory).mkdir(exist_ok=True)
    for index, frame in enumerate(frames):
        fits.writeto(f"{directory}/{index:02}.fits", frame, overwrite=True)


def save_verdicts(directory="out", verdicts=VERDICTS):
    for searched in Night(Path(directory)).recordings:
        for row, y in enumerate(searched.tracks["y0"]):
            searched.judge(row, verdicts[round(y)])


def get_verdicts(directory="out"):
    table = Night(Path(directory)).table()
    return dict(zip(table["y0"].round(), table["verdict"], strict=True))


@pytest.fixture
def detect(cli):
    def run(*arguments, out="out"):
        result = cli("detect", *arguments, "--out", out, "--search", "off", "--overwrite")
        assert result.code == 0, result.err
        return result

    return run


@pytest.fixture
def reviewed(detect):
    write_series(make_frames())
    detect("lights")
    save_verdicts()


def test_verdicts_and_track_names_survive_a_header_edit(detect, reviewed):
    ids = Night(Path("out")).recordings[0].ids
    for path in Path("lights").iterdir():
        fits.setval(path, "OBJECT", value="M 31")
    assert detect("lights").err == ""
    assert get_verdicts() == VERDICTS and Night(Path("out")).recordings[0].ids == ids


@pytest.mark.parametrize("indices", [[0], range(20), [0, 1, 2, 12, 13, 20], range(10, 32)])
def test_verdicts_and_labels_survive_dropped_frames(detect, reviewed, indices):
    for index in indices:
        Path(f"lights/{index:02}.fits").unlink()
    expected_x = 8 + 1.4 * np.delete(np.arange(32), indices)
    for _ in range(2):  # before the new search, and after it
        truth = reviewed_clips(Path("out"))[0].truth.query("not is_rejected")
        np.testing.assert_allclose(truth["x"], expected_x, atol=0.3)
        assert detect("lights").err == ""
    assert get_verdicts() == VERDICTS


def test_verdicts_survive_a_trim_into_another_format_and_name(detect, reviewed):
    tifffile.imwrite("trimmed.tif", make_frames()[7:-3].astype(np.float32))
    detect("trimmed.tif", "--frames", "2:")
    assert get_verdicts() == VERDICTS
    save_verdicts(verdicts={10: "rejected", 28: None})
    detect("lights")
    assert get_verdicts() == {10: "rejected", 28: None}


@pytest.mark.parametrize(
    "options",
    [["--region", 2, 3, 60, 34, "--frames", "5:"], ["--dark-frames", "dark.npy"], ["--bayer"]],
)
def test_verdicts_survive_other_read_options_with_a_header_edit(detect, reviewed, options):
    np.save("dark.npy", np.random.default_rng(9).normal(500, 1, (5, 40, 64)).astype(np.uint16))
    fits.setval("lights/00.fits", "OBJECT", value="M 31")
    detect("lights", *options)
    assert get_verdicts() == VERDICTS


def test_verdicts_on_frames_in_memory_survive_a_renamed_directory(cli):
    dimtrack.detect(make_frames(), search="off").save("first")
    save_verdicts("first")
    Path("first").rename("out")
    assert get_verdicts() == VERDICTS
    dimtrack.detect(make_frames(1), search="off").save("out", overwrite=True)
    assert get_verdicts() == NO_VERDICTS


def test_training_finds_a_moved_recording(cli, reviewed):
    Path("site").mkdir()
    shutil.move("lights", "site"), shutil.move("out", "site")
    assert reviewed_clips(Path("site/out"))[0].frames.shape == (32, 40, 64)
    shutil.move("site/lights", "archive")
    with pytest.raises(dimtrack.errors.InputError, match="has gone"):
        reviewed_clips(Path("site/out"))
    assert "unchanged" in cli("detect", "archive", "--out", "site/out", "--search", "off").out
    assert reviewed_clips(Path("site/out"))[0].frames.files[0].parent.name == "archive"


@pytest.mark.parametrize("shared_frames", [np.zeros((5, 40, 64)), make_frames(7)[:4]])
def test_verdicts_never_pass_to_a_recording_with_the_same_name_and_start(detect, shared_frames):
    frames, other = make_frames(0), make_frames(1)
    frames[: len(shared_frames)] = other[: len(shared_frames)] = shared_frames
    write_series(frames)
    detect("lights")
    save_verdicts()
    write_series(other)
    with pytest.raises(dimtrack.errors.InputError, match="has gone or changed"):
        reviewed_clips(Path("out"))
    assert UNMATCHED in detect("lights").err
    assert get_verdicts() == NO_VERDICTS
    write_series(frames)
    assert detect("lights").err == "" and get_verdicts() == VERDICTS


def test_verdicts_never_pass_between_data_sets(detect):
    with h5py.File("shots.h5", "w") as file:
        file["shot1"], file["shot2"] = make_frames(1), make_frames(2)
    for name in ("shot1", "shot2"):
        detect("shots.h5", "--dataset", name, out=f"out/{name}")
    save_verdicts("out/shot1")
    table = Night(Path("out")).table()
    assert table.groupby("folder")["verdict"].count().to_dict() == {"shot1": 2, "shot2": 0}


def test_every_command_reports_unmatched_verdicts(cli, detect, reviewed, serve, store):
    np.save("other.npy", make_frames(1))
    assert UNMATCHED in detect("other.npy").err
    assert UNMATCHED in cli("review", "out", "--export", "accepted.csv").err
    assert UNMATCHED.encode() in serve("out").ask("/tracks")[1]
    assert UNMATCHED in cli("ades", "out", "--station", "X99", "--out", "a.psv").err
    assert UNMATCHED in cli("train", "experiment=labelled", "data.path=out").err


def test_orphaned_verdicts_are_reported(detect, reviewed):
    assert "1 verdict that no current track" in detect("lights", "--region", 0, 0, 64, 20).err


@pytest.mark.parametrize(
    "line", ["3", '{"fingerprint": "absent"}', '{"recording": null, "path": [[1, 2]]}']
)
def test_invalid_record_is_named(cli, reviewed, line):
    with Path("out/verdicts.jsonl").open("a") as stream:
        stream.write(f"{line}\n")
    result = cli("review", "out", "--export", "accepted.csv")
    assert result.code == 2 and "verdicts.jsonl, line 4" in result.err


def test_cached_examples_depend_on_their_own_pixels_and_labels_alone(detect, store):
    def count_cache_files():
        ClipData("out", simulated=0, injected=0).pool(Part.TRAIN)
        return len(list(Path("data/examples").iterdir()))

    write_series(make_frames(0), "east"), write_series(make_frames(1), "west")
    detect("east", "west")
    save_verdicts()
    assert count_cache_files() == 2
    fits.setval("east/00.fits", "OBJECT", value="M 31")
    assert count_cache_files() == 2
    save_verdicts("out/west", {10: "rejected", 28: "rejected"})
    assert count_cache_files() == 3
    detect("east", "--frames", ":20")
    assert count_cache_files() == 4


def test_hashes_need_no_further_read():
    class CountingSequence(ArraySequence):
        read_count = 0

        def _read(self, start, stop):
            self.read_count += stop - start
            return super()._read(start, stop)

    source = CountingSequence(make_frames())
    sequence, get_hashes = open_with_hashes(source, frame_range=(4, 20), region=(2, 2, 9, 9))
    assert len(sequence[:]) == 16
    np.testing.assert_array_equal(get_hashes(), hash_frames(make_frames()[4:20]))
    assert source.read_count == 16


def test_hash_function_is_stable():
    frames = np.arange(2 * 100 * 120).reshape(2, 100, 120)
    assert hash_frames(frames).tolist() == [0xA42A8F50069F9779, 0xBF6D3CDDA2F3390A]


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "f4", "f8"])
def test_one_pixel_anywhere_changes_a_large_black_frames_hash(dtype):
    frames = np.zeros((12, 540, 960), np.uint8)
    rows, columns = np.random.default_rng(0).integers(540, size=(2, 11))
    frames[np.arange(1, 12), rows, columns] = 1
    hashes = hash_frames(frames.astype(dtype))
    assert len(set(hashes)) == len(frames)
    np.testing.assert_array_equal(hashes, hash_frames(frames))


def make_fingerprint(hashes, first_frame=0):
    return Fingerprint(np.array(hashes, np.uint64), first_frame)


def test_alignment_recovers_any_dropped_frames():
    rng = np.random.default_rng(0)
    for _ in range(50):
        kept = np.flatnonzero(rng.random(200) < rng.uniform(0.1, 1))
        frame_map = align_frames(make_fingerprint(range(200), 5), make_fingerprint(kept))
        assert frame_map.stored.tolist() == (kept + 5).tolist()
        assert frame_map.current.tolist() == list(range(len(kept)))


def test_alignment_follows_repeated_frames_and_skips_recurring_ones():
    stored = make_fingerprint([0, 1, 1, 2, 2, 0, 3, 3, 4, 4])
    frame_map = align_frames(stored, make_fingerprint([2, 2, 0, 3, 3, 4]))
    assert frame_map.stored.tolist() == [3, 4, 6, 7, 8]
    assert frame_map.current.tolist() == [0, 1, 3, 4, 5]


def test_recordings_that_share_a_title_match_only_themselves():
    def make_recordings(stop):
        hashes = ([1, 2, 3, *range(100 * k, 100 * k + stop)] for k in range(1, 6))
        return [make_fingerprint(row) for row in hashes]

    assert set(match_fingerprints(make_recordings(20), make_recordings(10))) == {
        (k, k) for k in range(5)
    }
