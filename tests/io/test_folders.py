from pathlib import Path

import numpy as np
import pytest

from dimtrack import open_sequence
from dimtrack.errors import InputError
from dimtrack.io.folders import natural_order

from .. import writers


@pytest.fixture
def folder(frames, tmp_path):
    path = tmp_path / "night [1]"
    writers.WRITERS["png-folder"](path, frames)
    return path


def test_stray_files_are_passed_over(folder, frames):
    for name in ("Thumbs.db", "notes.txt", "._frame3.png"):
        (folder / name).write_text("not an image")
    np.testing.assert_array_equal(open_sequence(folder)[:], frames)


def test_mixed_series_are_named_and_a_pattern_picks_one(folder, frames):
    writers.image(folder / "dark_1.png", frames[0])
    with pytest.raises(InputError, match=r"frame\*\.png \(30\), dark_\*\.png \(1\)"):
        open_sequence(folder)
    np.testing.assert_array_equal(open_sequence(folder / "frame*.png")[:], frames)


def test_an_odd_or_damaged_image_is_named(folder, frames):
    writers.image(folder / "frame7.png", frames[0, :9])
    (folder / "frame9.png").write_bytes((folder / "frame9.png").read_bytes()[:300])
    sequence = open_sequence(folder)
    with pytest.raises(InputError, match=r"frame7\.png: its frames are 9 x 24"):
        sequence[7]
    with pytest.raises(InputError, match=r"frame9\.png: .*truncated"):
        sequence[9]


def test_a_last_image_cut_short_can_be_left_out(folder, frames):
    (folder / "frame29.png").write_bytes(b"")
    with pytest.raises(InputError, match=r"frame29\.png.*--allow-truncated"):
        open_sequence(folder)
    np.testing.assert_array_equal(open_sequence(folder, allow_truncated=True)[:], frames[:-1])


def test_missing_file_numbers_are_dropped_frames(folder):
    for number in (10, 11, 12):
        (folder / f"frame{number}.png").unlink()
    assert open_sequence(folder).times is None
    np.testing.assert_allclose(open_sequence(folder, fps=10).times, np.r_[0:10, 13:30] / 10)


def test_stacks_join_only_when_asked(frames, tmp_path):
    for number, part in zip((1, 2, 10), np.split(frames, [9, 20]), strict=True):
        writers.video(tmp_path / f"part{number}.mkv", part)
    with pytest.raises(InputError, match="--join"):
        open_sequence(tmp_path)
    joined = open_sequence(tmp_path, join=True)
    np.testing.assert_array_equal(joined[5:25], frames[5:25])
    np.testing.assert_allclose(joined.times, np.arange(30) / 25)


def test_missing_and_empty_inputs_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nothing\.tif"):
        open_sequence(tmp_path / "nothing.tif")
    for source in (tmp_path, tmp_path / "*.png"):
        with pytest.raises(InputError, match="no images or recordings"):
            open_sequence(source)


@pytest.mark.parametrize(
    "stems", ["Img-02 Img-01 Img00 Img01", "a_-10 a_-9 a_-8", "a-8 a-9 a-10", "a_9 a_10 b_1"]
)
def test_frames_before_the_trigger_come_first(stems):
    files = [Path(f"{stem}.tif") for stem in stems.split()]
    assert natural_order(files[::-1]) == files
