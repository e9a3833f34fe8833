import json
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

from dimtrack.io import open_sequence
from dimtrack.simulate import make_clip

FRAMES = make_clip((48, 32, 32))[:]
QUICK = ("--out", "out", "--speeds", 0.6, "--snrs", -30, 8, "--trials", 6)


def write_video(name, codec):
    with av.open(name, "w") as container:
        stream = container.add_stream(codec, rate=25)
        stream.cctx.width = stream.cctx.height = 32
        for frame in (FRAMES // 8).astype(np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())


def test_limits_lie_between_what_is_missed_and_what_is_found(cli):
    np.save("raw.npy", FRAMES)
    result = cli("sensitivity", "raw.npy", *QUICK)
    assert result.code == 0
    assert "90% limit" in result.out
    assert "optimistic" not in result.out
    assert pd.read_csv("out/recovery.csv").share.tolist() == [0, 1]
    summary = json.loads(Path("out/summary.json").read_text(), parse_constant=pytest.fail)
    assert summary["sigma"] == pytest.approx(20, rel=0.05)
    assert -30 < summary["limits"][0]["snr_db"] < 8
    assert Path("out/sensitivity.png").stat().st_size > 10_000
    assert "--overwrite" in cli("sensitivity", "raw.npy", *QUICK).err


def test_lossy_video_is_called_optimistic(cli):
    write_video("lossy.avi", "mpeg4")
    write_video("lossless.mkv", "ffv1")
    assert "optimistic" in cli("sensitivity", "lossy.avi", *QUICK, "--trials", 2).out
    assert not open_sequence("lossless.mkv").lossy


@pytest.mark.parametrize(
    ("frames", "words", "message"),
    [
        (FRAMES, ["--speeds", 0], "speeds"),
        (FRAMES, ["--psf", -1], "psf"),
        (FRAMES[:, :2], [], "too small"),
        (FRAMES * 0, [], "no pixel changes"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(cli, frames, words, message):
    np.save("raw.npy", frames)
    result = cli("sensitivity", "raw.npy", "--out", "out", *words)
    assert (result.code, message in result.err) == (2, True)
    assert not Path("out").exists()
