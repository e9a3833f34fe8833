"""Positions for the Minor Planet Center, and rates and errors on the sky."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.wcs import WCS

from dimtrack.simulate.sky import star_field
from dimtrack.simulate.views import draw

START = pd.Timestamp("2026-03-01T23:50:00Z")
HEADER = "--submitter", "A. Observer", "--measurer", "A. Observer", "--telescope", "reflector"
HEADER += "--aperture", 0.3, "--detector", "CMOS", "--mode", "CMO", "--catalog", "Gaia3"


def asteroids(seconds):
    """Two, in the first frame's pixels."""
    return np.array([40 + 50j, 120 + 110j]) + np.c_[seconds] * np.array([0.02 + 0.01j, -0.015j])


def observe(cli, dec=20.0, count=8):
    rng, wcs = np.random.default_rng(0), WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.crval, wcs.wcs.crpix = ["RA---TAN", "DEC--TAN"], [0.001, dec], [50, 60]
    wcs.wcs.cdelt = np.array([-1.5, 1.5]) / 3600
    frames, motion = star_field(rng, (count, 160, 160), stars=60, drift=0, shake=3, hot_pixels=20)
    starts = np.r_[0, np.cumsum(rng.uniform(0.6, 1.4, count - 1))] * 1200 / count
    draw(frames, motion.carry(asteroids(starts + 10), 0, np.c_[:count]), [15, 8], 1.2)
    Path("lights").mkdir()
    for number, (frame, start) in enumerate(zip(frames, starts, strict=True)):
        date = (START + pd.Timedelta(seconds=start)).strftime("%Y-%m-%dT%H:%M:%S.%f")
        header = wcs.to_header() if not number else fits.Header()
        header.update({"DATE-OBS": date, "EXPTIME": 20})
        fits.writeto(f"lights/{number}.fits", frame, header)
    assert cli("detect", "lights", "--out", "out").code == 0
    return wcs


def rows(path):
    lines = [line for line in Path(path).read_text().splitlines() if line[0] not in "#!"]
    return pd.read_csv(io.StringIO("\n".join(lines).replace(" ", "")), sep="|")


def is_valid(path, schema):
    """By the IAU's own tools."""
    pytest.importorskip("ades")
    for tool in (["ades.psvtoxml", path, "out.xml"], [f"ades.val{schema}", "out.xml"]):
        said = subprocess.run(
            [sys.executable, "-m", *tool], capture_output=True, text=True, check=True
        )
    return f"{schema} is OK" in said.stdout


@pytest.mark.parametrize(("dec", "count"), [(20, 3), (-60, 8), (89.9, 8), (85, 60)])
def test_positions_map_back_to_the_truth_at_their_stated_times(cli, dec, count):
    wcs = observe(cli, dec, count)
    assert cli("ades", "out", "--station", "X99", "--out", "a.psv").code == 0
    table = rows("a.psv")
    assert table.trkSub.value_counts().tolist() == [min(count, 4)] * 2
    x, y = wcs.all_world2pix(table.ra, table.dec, 0)
    seconds = (pd.to_datetime(table.obsTime) - START).dt.total_seconds()
    assert abs(asteroids(seconds) - np.c_[x + 1j * y]).min(axis=1).max() < 0.4
    assert seconds.groupby(table.trkSub).agg(np.ptp).min() > 0.75 * np.ptp(seconds)


def test_rates_and_errors_are_on_the_sky(cli):
    observe(cli, 75)
    track = pd.read_csv("out/tracks.csv").sort_values("x0").iloc[0]
    assert track.arcsec_per_minute == pytest.approx(60 * 1.5 * abs(0.02 + 0.01j), rel=0.02)
    assert track.position_angle == pytest.approx(360 - np.degrees(np.arctan(2)), abs=1)
    points = pd.read_csv("out/points.csv")
    for name in ("ra_error", "dec_error"):
        assert points[name].tolist() == pytest.approx(1.5 * points.x_error, rel=0.01)


def test_it_invents_nothing_and_says_what_is_lacking(cli):
    observe(cli)
    result = cli("ades", "out", "--station", "X99", "--out", "a.psv", "--submitter", "A. Observer")
    assert "lacks --measurer, --telescope, --aperture, --detector, --catalog, --mode" in result.out
    assert list(rows("a.psv")) == ["trkSub", "mode", "stn", "obsTime", "ra", "dec", "astCat"]
    assert is_valid("a.psv", "general")
    result = cli(
        "ades", "out", "--station", "X99", "--out", "b.psv", *HEADER, "--solution-error", 0.2
    )
    assert "lacks" not in result.out
    assert rows("b.psv").rmsRA.between(0.2, 0.4).all()
    assert is_valid("b.psv", "submit")


def test_after_a_review_only_accepted_tracks_are_written(cli, serve):
    observe(cli)
    words, page = ("ades", "out", "--station", "X99", "--out", "a.psv"), serve("out")
    page.judge(page.tracks()[0], "rejected")
    assert "no accepted tracks" in cli(*words).err
    page.judge(page.tracks()[1], "accepted")
    assert "track 1" in cli(*words).out
    assert rows("a.psv").trkSub.nunique() == 1
    assert "--overwrite" in cli(*words).err


def test_unmatched_verdicts_never_export_all_tracks(cli, serve):
    observe(cli)
    page = serve("out")
    page.judge(page.tracks()[0], "rejected")
    for path in Path("lights").iterdir():
        with fits.open(path, mode="update") as hdus:
            hdus[0].data += 1
    assert (
        "no recording's frames match" in cli("detect", "lights", "--out", "out", "--overwrite").err
    )
    result = cli("ades", "out", "--station", "X99", "--out", "a.psv")
    assert result.code == 2 and "no recording's frames match" in result.err
    assert not Path("a.psv").exists()


def test_stations_without_fixed_coordinates_need_a_position(cli):
    observe(cli)
    command = "ades", "out", "--out", "a.psv", "--overwrite", *HEADER, "--station"
    assert cli(*command, "X99").err == ""
    assert "deprecates --catalog USNOB1" in cli(*command, "X99", "--catalog", "USNOB1").err
    assert "--station C51 is a spacecraft" in cli(*command, "C51").err
    assert "give --location" in cli(*command, "247").err
    assert cli(*command, "247", "--location", -70.5, -30.25, 2200).err == ""
    location = rows("a.psv")[["sys", "ctr", "pos1", "pos2", "pos3"]].drop_duplicates()
    assert location.to_numpy().tolist() == [["WGS84", 399, 289.5, -30.25, 2200]]
    assert is_valid("a.psv", "submit")


def test_only_positions_from_several_frames_are_marked_as_stacked(cli):
    frames = np.random.default_rng(0).normal(100, 1, (96, 48, 112)).astype("f4")
    draw(frames, np.array([10 + 12j, 6 + 36j]) + np.c_[:96] * [0.25, 1], [2, 20], 1.2)
    wcs = WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.cdelt = ["RA---TAN", "DEC--TAN"], [-4e-4, 4e-4]
    fits.writeto("cube.fits", frames, wcs.to_header())
    cli("detect", "cube.fits", "--out", "out", "--fps", 0.1, "--start-time", "2026-03-01T22:00")
    assert cli("ades", "out", "--out", "a.psv", "--station", "X99", *HEADER).code == 0
    assert rows("a.psv").sort_values("dec")["notes"].fillna("").tolist() == ["K"] * 4 + [""] * 4
    assert is_valid("a.psv", "submit")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--station", "X9|"], "--station"),
        (["--station", "X99", "--submitter", "A\n# comment"], "--submitter"),
        (["--station", "X99", "--aperture", "nan"], "--aperture"),
        (["--station", "X99", "--catalog", "GaiaDR3"], "the nearest is Gaia3"),
        (["--station", "X99", "--mode", "cmos"], "the nearest is CMO"),
        (["--station", "X99", "--location", 10, 50, 100], "only for a roving"),
        (["--station", "247", "--location", 10, 95, 100], "latitude"),
        (["--station", "X99"], "dates and a WCS"),
    ],
)
def test_what_cannot_be_written_is_named(cli, record, words, cause):
    record("a.npy")
    cli("detect", "a.npy", "--out", "out")
    assert cause in cli("ades", "out", "--out", "a.psv", *words).err
    assert not Path("a.psv").exists()
