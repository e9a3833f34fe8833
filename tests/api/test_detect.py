import base64
import io
import json
import pickle
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from PIL import Image

import dimtrack
from dimtrack.api.celestial import sky_positions
from dimtrack.errors import InputError
from dimtrack.filters.motion import Motion
from dimtrack.simulate import Target, make_clip

from .. import writers

TARGET = Target(x=12, y=14, vx=0.25, vy=0.125, snr_db=10, psf=1)
HEADER = {
    **{"CTYPE1": "RA---TAN", "CRVAL1": 150.0, "CRPIX1": 1.0, "CDELT1": -0.001},
    **{"CTYPE2": "DEC--TAN", "CRVAL2": 0.0, "CRPIX2": 1.0, "CDELT2": 0.001},
}


@pytest.fixture(scope="module")
def frames():
    return make_clip((96, 40, 48), [TARGET])[:]


@pytest.fixture(scope="module")
def result(frames):
    return detect(frames)


def detect(source, **options):
    return dimtrack.detect(source, search="off", **options)


def assert_follows_the_target(points, ticks=None):
    time = points["frame"] if ticks is None else ticks[points["frame"]]
    assert points["track"].nunique() == 1
    assert np.hypot(points["x"] - 12 - time / 4, points["y"] - 14 - time / 8).max() < 1


@pytest.mark.parametrize("name", writers.WRITERS)
def test_every_format_gives_the_same_tracks(name, frames, result, tmp_path):
    writers.WRITERS[name](tmp_path / name, frames)
    columns = ["track", "frame", "x", "y", "brightness"]
    pd.testing.assert_frame_equal(detect(tmp_path / name).points[columns], result.points[columns])


def test_unknown_times_and_sky_positions_stay_empty(result):
    assert_follows_the_target(result.points)
    assert result.points[["seconds", "utc", "ra", "dec"]].isna().all(axis=None)
    assert result.summary["time"]["source"] is None


def test_a_part_is_reported_in_the_whole_recordings_terms(frames, tmp_path):
    fits.writeto(tmp_path / "a.fits", frames, fits.Header(HEADER))
    times = {"fps": 10, "start_time": "2024-03-09T21:00:00Z"}
    part = detect(tmp_path / "a.fits", region=(8, 6, 36, 30), frame_range=(20, 90), **times)
    points, track, crossings = part.points, part.tracks.iloc[0], part.crossings
    assert_follows_the_target(points)
    np.testing.assert_allclose(points["seconds"], points["frame"] / 10)
    np.testing.assert_allclose(points["ra"], 150 - points["x"] / 1000, atol=1e-6)
    np.testing.assert_allclose(points["dec"], points["y"] / 1000, atol=1e-6)
    end = points.iloc[-1]
    assert (track["last_frame"], track["x1"], track["ra1"]) == (end["frame"], end["x"], end["ra"])
    assert end["utc"] == pd.Timestamp("2024-03-09T21:00Z") + pd.Timedelta(end["frame"] * 100, "ms")
    assert part.mask.shape == part.score_map.shape == (40, 48)
    assert len(crossings) and part.mask[crossings["y"], crossings["x"]].all()


@pytest.mark.parametrize("solved", ["first", "copied", "each"])
def test_a_star_in_a_drifting_field_keeps_its_sky_position(solved, tmp_path):
    drift = np.arange(9) * (2 + 1j)
    for frame, shift in enumerate(drift):
        header = HEADER if solved != "first" or frame == 0 else {}
        if solved == "each":
            header = header | {"CRPIX1": 1 + shift.real, "CRPIX2": 1 + shift.imag}
        fits.writeto(tmp_path / f"{frame}.fits", np.zeros((40, 48)), fits.Header(header))
    star = pd.DataFrame({"frame": range(9), "x": 5 + drift.real, "y": 7 + drift.imag})
    motion = None if solved == "each" else Motion(np.ones(9, complex), drift)
    sky, _ = sky_positions(star, dimtrack.open_sequence(tmp_path), motion)
    np.testing.assert_allclose(sky.T, [WCS(HEADER).pixel_to_world_values(5, 7)] * 9, atol=1e-9)


def test_dropped_frames_do_not_bend_or_split_the_track(frames, tmp_path):
    kept = np.r_[0:40, 60:96]
    utc = np.datetime64("2024-03-09T21:00") + kept * np.timedelta64(40, "ms")
    writers.ser(tmp_path / "a.ser", frames[kept], utc=utc)
    found = detect(tmp_path / "a.ser")
    assert_follows_the_target(found.points, kept)
    assert found.tracks["speed"][0] == pytest.approx(np.hypot(0.25, 0.125), rel=0.05)
    assert found.summary["time"]["gaps"] == 1


def test_a_full_frame_mask_applies_within_a_region(frames, tmp_path):
    mask = np.zeros((40, 48), np.uint8)
    mask[9:32, 7:42] = 255
    for name in ("mask.png", "mask.jpg"):
        Image.fromarray(mask).save(tmp_path / name)
        found = detect(frames, ignore=tmp_path / name, region=(4, 2, 44, 38))
        assert found.tracks.empty
        assert found.summary["settings"]["ignored_pixels"] == 23 * 35
    with pytest.raises(InputError, match="mask is 5 x 48 pixels, but the frames are 40 x 48"):
        detect(frames, ignore=mask[:5])


def test_nothing_found_keeps_the_columns_and_saves(result, tmp_path):
    empty = detect(make_clip((32, 16, 16)))
    assert empty.tracks.empty
    for name in ("tracks", "points", "crossings"):
        pd.testing.assert_series_equal(getattr(empty, name).dtypes, getattr(result, name).dtypes)
    assert list(pd.read_csv(empty.save(tmp_path) / "tracks.csv")) == list(result.tracks)


def test_saved_results_match_and_are_not_replaced_unasked(result, tmp_path):
    result.save(tmp_path)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "points.csv")["x"], result.points["x"])
    np.testing.assert_array_equal(np.asarray(Image.open(tmp_path / "mask.png")) > 0, result.mask)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["version"], summary["tracks"]) == (dimtrack.__version__, 1)
    assert summary["settings"]["search"] == "off"
    with pytest.raises(FileExistsError):
        result.save(tmp_path)
    pickle.loads(pickle.dumps(result)).save(tmp_path, overwrite=True)


def test_the_report_stacks_the_target_and_keeps_names_as_text(frames, tmp_path):
    path = tmp_path / "<script>{{ 7 }}&.npy"
    np.save(path, frames)
    page = (detect(path).save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")
    tags, text, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), text.append
    parser.feed(page)
    assert path.name in text and "script" not in tags
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    encoded = re.search(r'base64,([^"]*)" alt="Stacked', page)[1]
    stacked = np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))))
    assert stacked[len(stacked) // 2, len(stacked) // 2] == 255
    assert stacked[:8].max() < 64
