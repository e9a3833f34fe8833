"""Invalid read options raise `InputError` that names the option, and don't blame the file."""

import numpy as np
import pytest

from dimtrack import detect, open_sequence
from dimtrack.errors import InputError


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("fps", "25"),
        ("fps", np.nan),
        ("region", (0, 0, 5)),
        ("region", (0, 0, 5.5, 5)),
        ("frame_range", 5),
        ("frame_range", (0, 10, 2)),
        ("frame_range", (0.5, 10)),
        ("times", ["a"] * 30),
        ("times", [[0], [1, 2]]),
        ("channel", "red"),
        ("time_axis", 1.5),
        ("bayer", "RGGB"),
        ("bias_level", np.inf),
        ("dark_scale", 0),
        ("flat_state", "calibrated"),
        ("dark_row_order", True),
    ],
)
def test_invalid_option_is_named(tmp_path, frames, name, value):
    np.save(tmp_path / "a.npy", frames)
    with pytest.raises(InputError, match=f"^{name} must be"):
        open_sequence(tmp_path / "a.npy", **{name: value})


@pytest.mark.parametrize("source", [None, 5, [[1], [1, 2]]])
def test_invalid_source_is_rejected(source):
    with pytest.raises(InputError, match="the source"):
        open_sequence(source)


@pytest.mark.parametrize("name", ["speed_range", "config"])
def test_mistyped_detection_setting_is_named(frames, name):
    with pytest.raises(InputError, match=f"^{name} must be"):
        detect(frames, **{name: "fast"})


def test_numpy_integers_and_arrays_are_valid(frames):
    part = open_sequence(frames, region=np.array([1, 2, 5, 6]), frame_range=(np.int64(3), None))
    assert np.array_equal(part[:], frames[3:, 2:8, 1:6])


@pytest.mark.parametrize(
    "arguments",
    [
        ["--fps", "1", "--start-time", "0001-01-01T00:00+05:00"],
        ["--bias-level", "nan"],
        ["--bias-level", "5", "--bias-frames", "a.npy"],
        ["--channel", "3"],
        ["--region", "0", "0", "99", "5"],
    ],
)
def test_command_prints_one_line(cli, frames, arguments):
    np.save("a.npy", frames)
    result = cli("stack", "a.npy", "--out", "out", *arguments)
    assert (result.code, len(result.err.splitlines())) == (2, 1)
    assert "damaged" not in result.err
