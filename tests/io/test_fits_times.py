import numpy as np
import pytest
from astropy.io import fits

from dimtrack import open_sequence
from dimtrack.api.provenance import describe
from dimtrack.errors import InputError

FIRST = np.datetime64("2024-03-09T23:50:30", "us")  # the middle of the first exposure
MIDDLES = FIRST + np.arange(30) * np.timedelta64(64, "s")


def iso(moment, seconds=0):
    return str(moment + np.timedelta64(round(seconds * 1e6), "us"))


def mjd(moment, seconds=0):
    return (moment - np.datetime64("1858-11-17")) / np.timedelta64(1, "D") + seconds / 86400


def header(cards):
    return fits.Header([(k, *v) if isinstance(v, tuple) else (k, v) for k, v in cards.items()])


def write_folder(folder, frames, cards):
    for index, frame in enumerate(frames):
        fits.writeto(folder / f"light_{index}.fits", frame, header(cards(MIDDLES[index])))
    return folder


def write_extensions(folder, frames, cards):
    """Whatever is the same for all frames is stated once, in the primary header."""
    each = [cards(moment) for moment in MIDDLES]
    shared = {key: value for key, value in each[0].items() if each[-1][key] == value}
    own = [header({key: one[key] for key in one if key not in shared}) for one in each]
    whole = header({"DATE-BEG": iso(FIRST, -30), "DATE-AVG": iso(MIDDLES[15])} | shared)
    images = map(fits.ImageHDU, frames, own, strict=True)
    fits.HDUList([fits.PrimaryHDU(header=whole), *images]).writeto(folder / "a.fits")
    return folder / "a.fits"


def assert_utc(sequence):
    assert np.abs(sequence.clock.utc - MIDDLES).max() < np.timedelta64(50, "us")


def notes(sequence):
    return " ".join(describe(sequence, {})["input"]["notes"])


def apart(key):
    return lambda t: {"DATE-OBS": iso(t, -30)[:10], key: iso(t, -30)[11:], "EXPTIME": "60"}


@pytest.mark.parametrize("write", [write_folder, write_extensions])
@pytest.mark.parametrize(
    "cards",
    [
        lambda t: {"DATE-OBS": iso(t, -30), "EXPTIME": 60},
        lambda t: {"DATE-OBS": iso(t, -30), "EXPTIME": 60, "DATE-END": iso(t, 34)},
        lambda t: {"DATE-OBS": iso(t, -30), "EXPOSURE": (60000, "[ms] exposure")},
        lambda t: {"DATE-OBS": iso(t, -7 * 3600) + "-0700"},
        lambda t: {"DATE-OBS": (iso(t, 7200), "Local time"), "JD": mjd(t) + 2400000.5},
        lambda t: {"DATE-BEG": iso(t, -30), "XPOSURE": 1, "TIMEUNIT": "min"},
        lambda t: {"DATE-BEG": iso(t, -30), "DATE-END": iso(t, 30), "XPOSURE": 40},
        lambda t: {"DATE-BEG": iso(t, -30), "MJD-AVG": mjd(t)},
        lambda t: {"DATE-END": iso(t, 30), "EXPTIME": 60},
        lambda t: {"DATE-AVG": iso(t, 37), "TIMESYS": "TAI", "EXPTIME": 60},
        lambda t: {"MJD-OBS": mjd(t, 69.184), "TIMESYS": "TT(TAI)"},
        lambda t: {"TSTART": (mjd(t, -30) - 60378.5) * 86400, "MJDREF": 60378.5, "EXPTIME": 60},
        lambda t: {"DATE-OBS": iso(t)[:10] + "T00:00:00", "UT": iso(t)[11:].removeprefix("0")},
        *map(apart, ("TIME-OBS", "UTCSTART", "UTSTART", "UT")),
    ],
)
def test_images_give_utc_at_mid_exposure(write, cards, frames, tmp_path):
    assert_utc(open_sequence(write(tmp_path, frames, cards)))


START, MIDDLE, END = iso(FIRST, -30), iso(FIRST, 29 * 32), iso(MIDDLES[-1], 30)
AXIS = {"CTYPE3": "TIME", "DATE-OBS": START, "EXPTIME": 60}


@pytest.mark.parametrize(
    "cards",
    [
        AXIS | {"CDELT3": 64},
        AXIS | {"CD3_3": 64, "CDELT3": 1},
        AXIS | {"CDELT3": 2, "PC3_3": 32000, "CUNIT3": "ms", "MJDREF": 0},
        AXIS | {"CDELT3": 64 / 60, "TIMEUNIT": "min"},
        AXIS | {"CDELT3": 64, "CRPIX3": 3, "CRVAL3": 188, "DATEREF": iso(FIRST, -60)},
        {"CTYPE3": "TAI", "CDELT3": 64, "CRPIX3": 1, "CRVAL3": 37, "MJDREF": mjd(FIRST)},
        {"CTYPE3": "UTC", "CDELT3": 64 / 86400, "CUNIT3": "d", "CRPIX3": 1, "CRVAL3": mjd(FIRST)},
        {"TIMEDEL": 64, "DATE-AVG": MIDDLE},
        {"TIMEDEL": 64, "DATE-BEG": START, "DATE-END": END},
        {"TIMEDEL": 64, "DATE-BEG": START, "DATE-AVG": MIDDLE, "XPOSURE": 1800},
        {"KCT": 64, "DATE-END": END, "EXPOSURE": 60},
    ],
)
def test_cubes_give_utc_at_mid_exposure(cards, frames, tmp_path):
    fits.writeto(tmp_path / "a.fits", frames, header(cards))
    assert_utc(open_sequence(tmp_path / "a.fits"))


def test_time_may_be_any_axis(frames, tmp_path):
    cards = {"CTYPE1": "TIME", "CDELT1": 64, "DATE-AVG": MIDDLE}
    fits.writeto(tmp_path / "a.fits", np.moveaxis(frames, 0, 2), header(cards))
    sequence = open_sequence(tmp_path / "a.fits")
    np.testing.assert_array_equal(sequence[:], frames)
    assert_utc(sequence)


@pytest.mark.parametrize("cards", [{"DATE-AVG": MIDDLE}, {"DATE-OBS": START, "EXPTIME": 60}])
def test_a_cube_with_only_a_date_needs_a_rate(cards, frames, tmp_path):
    fits.writeto(tmp_path / "a.fits", frames, header(cards))
    assert open_sequence(tmp_path / "a.fits").clock is None
    assert "--fps" in notes(open_sequence(tmp_path / "a.fits"))
    assert_utc(open_sequence(tmp_path / "a.fits", fps=1 / 64))


@pytest.mark.parametrize(
    ("cards", "cause"),
    [
        (lambda t: {"DATE-OBS": iso(t), "TIMESYS": "LOCAL"}, "LOCAL"),
        (lambda t: {"DATE-OBS": (iso(t), "local time of start")}, "LOCAL"),
        (lambda t: {"DATE-LOC": iso(t)}, "LOCAL"),
        (lambda t: {"MJD-OBS": mjd(t), "TIMESYS": "TDB", "TREFPOS": "BARYCENTER"}, "BARYCENTER"),
    ],
)
def test_other_times_give_seconds_but_are_never_called_utc(cards, cause, frames, tmp_path):
    write_folder(tmp_path, frames, cards)
    for sequence in (open_sequence(tmp_path), open_sequence(tmp_path, fps=1 / 64)):
        np.testing.assert_allclose(sequence.times, 64 * np.arange(30), atol=1e-4)
        assert sequence.clock.utc is None and cause in notes(sequence)


@pytest.mark.parametrize("date", ["2024-03-09", "20240309", "09/03/24"])
def test_a_day_alone_is_not_a_time(date, frames, tmp_path):
    sequence = open_sequence(write_folder(tmp_path, frames, lambda t: {"DATE-OBS": date}))
    assert sequence.times is None and "DATE-OBS" in notes(sequence)


@pytest.mark.parametrize("write", [write_folder, write_extensions])
@pytest.mark.parametrize("frame", [0, 1, 15, 28, 29])
@pytest.mark.parametrize("wrong", ["", "1970-01-01T00:00:00", "2099-01-01T12:00:00"])
def test_one_bad_date_costs_no_other(write, frame, wrong, frames, tmp_path):
    path = write(tmp_path, frames, lambda t: {"DATE-OBS": wrong if t == MIDDLES[frame] else iso(t)})
    assert_utc(sequence := open_sequence(path))
    assert f"first in frame {frame}" in notes(sequence)


@pytest.mark.parametrize(("old", "new"), [(3, 99), (0, 99), (29, -1)])
def test_files_out_of_time_order_are_refused(old, new, frames, tmp_path):
    write_folder(tmp_path, frames, lambda t: {"DATE-OBS": iso(t)})
    (tmp_path / f"light_{old}.fits").rename(tmp_path / f"light_{new}.fits")
    with pytest.raises(InputError, match="but comes after it"):
        _ = open_sequence(tmp_path).times
