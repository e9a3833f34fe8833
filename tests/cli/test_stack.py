import json

import numpy as np
import pandas as pd
import pytest
import tifffile
from astropy.io import fits
from astropy.wcs import WCS

from dimtrack.simulate.stacks import StackSpec, jittered_stack


@pytest.fixture
def truth(tmp_path):
    frames, x, y = jittered_stack(np.random.default_rng(4), 4, StackSpec(height=60, width=80))
    wcs = WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.crval = ["RA---TAN", "DEC--TAN"], [120, 30]
    wcs.wcs.crpix, wcs.wcs.cdelt = [x + 1, y + 1], [-0.001, 0.001]
    fits.writeto(tmp_path / "set.fits", frames, wcs.to_header())
    return x, y


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_region_gives_full_frame_and_sky_positions(cli, tmp_path, truth, method):
    run = cli("stack", "set.fits", "--out", "out", "--method", method, "--region", 3, 2, 75, 57)
    assert (run.code, run.out.splitlines()[0]) == (0, "set.fits: 1 target")
    targets = pd.read_csv(tmp_path / "out/targets.csv")
    np.testing.assert_allclose(targets[["x", "y"]], [truth], atol=0.7)
    np.testing.assert_allclose(targets[["ra", "dec"]], [[120, 30]], atol=0.001)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["settings"]["method"], summary["registration"]) == (method, None)
    assert tifffile.imread(tmp_path / "out/stack.tif").shape == (57, 75)


def test_results_are_replaced_only_when_asked(cli, truth):
    words = "stack", "set.fits", "--out", "out"
    assert [cli(*words).code, cli(*words).code, cli(*words, "--overwrite").code] == [0, 2, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--false-alarms", "0"], "false_alarms must be a positive number"),
        (["--threshold", "3"], 'belong to method "paper"'),
        (["--method", "paper", "--threshold", "nan"], "threshold must be a positive number"),
    ],
)
def test_bad_options_are_named(cli, tmp_path, truth, options, message):
    run = cli("stack", "set.fits", "--out", "out", *options)
    assert (run.code, message in run.err, (tmp_path / "out").exists()) == (2, True, False)
