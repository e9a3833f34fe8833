import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dimtrack import open_sequence
from dimtrack.errors import InputError

from ..writers import WRITERS

# These keep their index at the end, or offer no way to read a part.
ALL_OR_NOTHING = ("npz", "h5", "mat", "fz", "fortran.npy")


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("large", [False, True])
def test_every_format_gives_back_the_frames(name, large, frames, tmp_path, request):
    if large:
        request.getfixturevalue("as_if_large")
    WRITERS[name](tmp_path / name, frames)
    with open_sequence(tmp_path / name) as sequence:
        assert (sequence.shape, sequence.dtype) == (frames.shape, np.dtype("uint16"))
        for key in (np.s_[:], -1, 7, np.s_[3:9], np.s_[::-4], np.s_[5:5], [9, 2, 2]):
            assert sequence[key].dtype == np.dtype("uint16")
            np.testing.assert_array_equal(sequence[key], frames[key])


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=4, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_any_part_of_any_size_is_that_part_of_the_array(name, tmp_path_factory, data):
    rows = data.draw(st.integers(5, 12)) * 2
    count = data.draw(st.integers(2, 9))
    frames = np.random.default_rng(count).integers(0, 4096, (count, rows, rows + 2), np.uint16)
    path = tmp_path_factory.mktemp("part") / name
    WRITERS[name](path, frames)
    start, x, y = (data.draw(st.integers(0, size - 1)) for size in (count, rows + 2, rows))
    width, height = data.draw(st.integers(1, rows + 2 - x)), data.draw(st.integers(1, rows - y))
    key = data.draw(st.slices(count - start))
    sequence = open_sequence(path, frame_range=(start, None), region=(x, y, width, height))
    np.testing.assert_array_equal(sequence[key], frames[start:, y : y + height, x : x + width][key])
    assert sequence.origin == (start, y, x)


@pytest.mark.parametrize("name", [name for name in WRITERS if "folder" not in name])
@pytest.mark.parametrize("share", [0.45, 0.7])
def test_a_truncated_file_is_refused_and_its_intact_frames_offered(name, share, frames, tmp_path):
    path = tmp_path / name
    WRITERS[name](path, frames)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share) + 3])
    with pytest.raises(InputError, match=r"(file|archive) is truncated") as refusal:
        open_sequence(path)
    assert name in str(refusal.value)
    if not name.endswith(ALL_OR_NOTHING):
        assert "--allow-truncated" in str(refusal.value)
        sequence = open_sequence(path, allow_truncated=True)
        assert share - 0.25 < len(sequence) / len(frames) < share + 0.2
        np.testing.assert_array_equal(sequence[:], frames[: len(sequence)])
        assert "truncated" in sequence.notes[0]


@pytest.mark.parametrize("name", [name for name in WRITERS if "folder" not in name])
def test_a_file_of_another_kind_is_named(name, tmp_path):
    (tmp_path / name).write_text("not a recording\n" * 400)
    with pytest.raises(InputError, match=name):
        open_sequence(tmp_path / name)


@pytest.mark.parametrize("name", WRITERS)
def test_frames_past_the_size_limit_are_refused(name, frames, tmp_path, monkeypatch):
    WRITERS[name](tmp_path / name, frames)
    monkeypatch.setattr("dimtrack.io.sequence.MAX_FRAME_PIXELS", 400)
    with pytest.raises(InputError, match="past the limit of 400 pixels"):
        open_sequence(tmp_path / name)


def test_real_files_read_as_their_own_libraries_read_them(shared):
    expected = json.loads((shared / "data/formats/expected.json").read_text())
    for name, facts in expected.items():
        path = shared / "data" / name
        if facts["frames"] is None:
            with pytest.raises(InputError, match="3 x 1 x 4 x 2"):
                open_sequence(path)
            continue
        sequence = open_sequence(path, time_axis=2 if name.endswith("time_last.h5") else None)
        assert sequence.shape == (facts["frames"], facts["height"], facts["width"]), name
        if facts["first_mean"] is not None:
            means = [np.nanmean(sequence[i], dtype=float) for i in (0, -1)]
            assert means == pytest.approx([facts["first_mean"], facts["last_mean"]]), name
