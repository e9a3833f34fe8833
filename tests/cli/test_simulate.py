from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

from dimtrack.io import ArraySequence, open_sequence
from dimtrack.simulate import Target, amplitude, inject
from dimtrack.simulate.saving import save_clip

SMALL = ("--shape", 20, 24, 32)


@pytest.mark.parametrize("dark", [False, True])
def test_the_target_is_where_the_truth_says_and_as_bright(cli, dark):
    options = ("--snr", 70, "--psf", 1.5, "--length", 8, "--turn", 2, *["--dark"] * dark)
    assert cli("simulate", "a.tif", *SMALL, *options, "--seed", 1).code == 0
    signal, truth = open_sequence("a.tif")[:] - 1000.0, pd.read_csv("a.truth.csv")
    assert len(truth) == 20
    for row in truth.itertuples():
        y, x = np.unravel_index(np.abs(signal[row.frame]).argmax(), (24, 32))
        offset = np.hypot(x - row.x, y - row.y)
        assert offset < 0.75
        assert signal[row.frame, y, x] == pytest.approx(row.peak * np.exp(-(offset**2) / 4.5), 1e-3)
    assert truth.peak[0] == pytest.approx(amplitude(70, 20) * (-1 if dark else 1))


def test_a_faint_target_survives_in_eight_bit_footage(cli):
    footage = np.random.default_rng(0).integers(252, 256, (30, 16, 16), np.uint8)
    np.save("raw.npy", footage)
    target = ("--target", 0, 8, 0.5, 0, "--snr", -20, "--sigma", 1)
    assert cli("simulate", "b.tif", "--into", "raw.npy", *target).code == 0
    signal = tifffile.imread("b.tif") - footage
    assert signal[10, 8, 5] == pytest.approx(amplitude(-20), rel=1e-3)


def test_the_footages_times_are_saved(tmp_path):
    times = np.array([0, 0.1, 0.2, 0.3, 0.9, 1.0])
    clip = inject(ArraySequence(np.zeros((6, 8, 8)), times), [Target(0, 3, 0.5, 0)], sigma=1.0)
    save_clip(clip, tmp_path / "timed.tif")
    np.testing.assert_allclose(open_sequence(tmp_path / "timed.tif").times, times)


def test_an_empty_clip_keeps_the_truths_columns(cli):
    assert cli("simulate", "a.tif", *SMALL, "--targets", 0).code == 0
    assert Path("a.truth.csv").read_text().split() == ["frame,target,x,y,snr_db,psf,peak"]


def test_nothing_is_overwritten_unasked(cli):
    Path("b.truth.csv").write_text("labels")
    assert "--overwrite" in cli("simulate", "b.tif", *SMALL).err
    assert Path("b.truth.csv").read_text() == "labels"
    assert cli("simulate", "b.tif", *SMALL, "--overwrite").code == 0
    before = Path("b.tif").read_bytes()
    assert "is an input" in cli("simulate", "b.tif", "--into", "b.tif", "--overwrite").err
    assert Path("b.tif").read_bytes() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a.png"], ".tif"),
        (["a.tif", "--speed", 0], "speed"),
        (["a.tif", "--length", 500], "does not fit"),
        (["a.tif", "--sequence", 1, "--psf", 2], "--psf does not go with --sequence"),
        (["a.tif", "--into", "missing.tif"], "missing.tif"),
        (["a.tif", "--shape", 10**9, 512, 512], "MB"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(cli, words, message):
    result = cli("simulate", *words)
    assert (result.code, message in result.err) == (2, True)
    assert not list(Path().iterdir())
