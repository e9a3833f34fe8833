"""PixInsight's XISF files."""

import numpy as np
import pytest

from dimtrack import open_sequence
from dimtrack.errors import InputError
from dimtrack.io.grey import demosaic

from ..writers import write_xisf


@pytest.mark.parametrize("compression", [None, "zlib", "lz4", "zstd"])
@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_directory_is_a_recording_with_times(tmp_path, frames, compression, dtype):
    for index, frame in enumerate(frames[:3].astype(dtype)):
        cards = {"DATE-OBS": f"2024-03-09T21:04:{10 + 5 * index}", "EXPTIME": 4.0}
        write_xisf(tmp_path / f"{index}.xisf", {"light": frame}, cards, compression)
    sequence = open_sequence(tmp_path)
    assert np.array_equal(sequence[:], frames[:3])
    assert sequence.clock.utc[-1] == np.datetime64("2024-03-09T21:04:22")


def test_channel_dataset_and_bayer_pattern(tmp_path, frames):
    images = {"integration": frames[:3], "rejection_low": frames[3]}
    path = write_xisf(tmp_path / "rgb.xisf", images)
    assert np.array_equal(open_sequence(path, channel=2)[0], frames[2])
    assert np.array_equal(open_sequence(path, dataset="rejection_low")[0], frames[3])
    path = write_xisf(tmp_path / "bayer.xisf", {"light": frames[0]}, {"BAYERPAT": "RGGB"})
    assert np.array_equal(open_sequence(path)[:], demosaic(frames[:1]))


def test_truncated_file_is_rejected(tmp_path, frames):
    path = write_xisf(tmp_path / "a.xisf", {"light": frames[0]})
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match=r"a\.xisf: the file is truncated"):
        open_sequence(path)
