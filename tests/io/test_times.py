import h5py
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

from dimtrack import open_sequence
from dimtrack.api.provenance import describe
from dimtrack.errors import InputError
from dimtrack.io.clock import stamped_clock

from .. import writers

START = np.datetime64("2024-03-09T21:04:05", "us")
SLOTS = np.r_[0:12, 15:33]  # three frames were dropped
UTC = START + SLOTS * np.timedelta64(250, "ms")


def test_ser_and_cine_stamps_give_utc_and_gaps(frames, tmp_path):
    writers.ser(tmp_path / "a.ser", frames, utc=UTC)
    writers.cine(tmp_path / "a.cine", frames, seconds=UTC.astype(np.int64) / 1e6)
    for name in ("a.ser", "a.cine"):
        sequence = open_sequence(tmp_path / name)
        np.testing.assert_array_equal(sequence.clock.utc, UTC)
        np.testing.assert_allclose(sequence.times, SLOTS / 4)
        np.testing.assert_allclose(sequence.ticks, SLOTS)


def test_cine_exif_and_ome_times_are_mid_exposure(frames, tmp_path):
    writers.cine(
        tmp_path / "a.cine", frames, seconds=UTC.astype(int) / 1e6 + 1 / 16, exposure=1 / 8
    )
    np.testing.assert_array_equal(open_sequence(tmp_path / "a.cine").clock.utc, UTC)
    planes = {"DeltaT": list(range(30)), "ExposureTime": [0.2] * 29 + [0.8]}
    tifffile.imwrite(tmp_path / "a.ome.tif", frames, metadata={"axes": "TYX", "Plane": planes})
    assert open_sequence(tmp_path / "a.ome.tif").times[-1] == pytest.approx(29.3)
    for offset in ("+01:00", None):
        exif = Image.Exif()
        exif[0x8769] = {0x9003: "2024:03:09 22:04:00", 0x829A: 10.0} | (
            {0x9011: offset} if offset else {}
        )
        Image.fromarray(frames[0]).save(tmp_path / "a.png", exif=exif)
        clock = open_sequence(tmp_path / "a.png").clock
        assert clock.utc[0] == START if offset else clock.utc is None and "offset" in clock.notes[0]


@pytest.mark.parametrize("hours", [-7, 0, 5.75])
def test_ser_stamps_in_local_time_are_brought_to_utc_or_not_called_so(hours, frames, tmp_path):
    local, path = UTC + np.timedelta64(int(60 * hours), "m"), tmp_path / "a.ser"
    for stamps in (local, UTC):
        writers.ser(path, frames, utc=stamps, starts=(local[0], START))
        np.testing.assert_array_equal(open_sequence(path).clock.utc, UTC)
    writers.ser(path, frames, utc=local, starts=(local[0],))
    assert open_sequence(path).clock.utc is None
    np.testing.assert_allclose(open_sequence(path).times, SLOTS / 4)


@pytest.mark.parametrize(
    "unit", ["us", r"\u00B5s", r"\u03BCsec", "usec", "Microseconds", "jiffies"]
)
def test_imagej_units_in_any_spelling(unit, frames, tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", frames, imagej=True, metadata={"finterval": 50, "tunit": unit}
    )
    sequence = open_sequence(tmp_path / "a.tif")
    if unit == "jiffies":
        assert sequence.times is None and unit in sequence.clock.notes[0]
    else:
        assert sequence.times[1] == pytest.approx(5e-5)


def test_a_mission_table_is_brought_back_from_the_barycentre(frames, tmp_path):
    days = 100 + np.arange(30) / 720
    days[4] = np.nan
    columns = [
        fits.Column("TIME", "D", array=days + 2**-8),
        fits.Column("TIMECORR", "E", array=np.full(30, 2**-8)),
        fits.Column("FLUX", "480E", dim="(24,20)", array=frames),
    ]
    header = fits.Header({"BJDREFI": 2460000, "TIMESYS": "TDB"})
    fits.BinTableHDU.from_columns(columns, header).writeto(tmp_path / "a.fits")
    sequence = open_sequence(tmp_path / "a.fits")
    np.testing.assert_array_equal(sequence[:], frames)
    np.testing.assert_allclose(sequence.times, np.arange(30) * 120, atol=1e-4)
    assert str(sequence.clock.utc[0]).startswith("2023-06-04T11:58:50.81")  # noon, less 69.184 s
    assert sequence.clock.scale == "TDB"


def test_rates_in_headers(frames, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", frames, imagej=True, metadata={"finterval": 0.0005})
    increment = {"axes": "TYX", "TimeIncrement": 0.5, "TimeIncrementUnit": "ms"}
    tifffile.imwrite(tmp_path / "a.ome.tif", frames, metadata=increment)
    writers.photron(tmp_path / "a.mraw", frames)
    writers.cine(tmp_path / "a.cine", frames, rate=2000)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["frames"], file["time"] = frames, np.arange(30) / 2
        file["time"].attrs["units"] = "ms"
    for name in ("a.tif", "a.ome.tif", "a.mraw", "a.cine", "a.h5"):
        np.testing.assert_allclose(open_sequence(tmp_path / name).times, np.arange(30) / 2000)


def test_times_of_unknown_unit_show_gaps_but_give_no_seconds(frames, tmp_path):
    np.savez(tmp_path / "a.npz", frames=frames, time=1400 + SLOTS / 720)
    sequence = open_sequence(tmp_path / "a.npz")
    assert sequence.times is None
    np.testing.assert_allclose(sequence.ticks, SLOTS, atol=1e-6)


def test_given_times_count_from_the_whole_recording(frames):
    part = open_sequence(frames, fps=4, start_time="2024-03-09T22:04:05+01:00", frame_range=(2, 9))
    np.testing.assert_array_equal(part.clock.utc, UTC[2:9])
    assert (part.times[0], part.clock.elapsed[0]) == (0, 0.5)


def test_joined_files_keep_the_pause_between_them(frames, tmp_path):
    writers.ser(tmp_path / "a.ser", frames[:12], utc=UTC[:12])
    writers.ser(tmp_path / "b.ser", frames[12:], utc=UTC[12:])
    np.testing.assert_allclose(open_sequence(tmp_path, join=True).ticks, SLOTS)


@pytest.mark.parametrize("count", [4, 5, 8, 20])
@pytest.mark.parametrize("error", [np.nan, -1e9, 8e9, -3600, 3600, -0.3, 0.3, -0.125, 0.125])
def test_one_wrong_stamp_anywhere_costs_no_other(count, error):
    true = np.arange(count) / 8
    for frame in range(count):
        stamps = true + np.where(np.arange(count) == frame, error, 0)
        seconds = (stamped_clock(stamps, "", epoch=START).utc - START) / np.timedelta64(1, "s")
        could_be_a_pause = frame in (0, count - 1) and (np.diff(stamps) > 0).all()
        judged = np.arange(count) != frame if could_be_a_pause else slice(None)
        np.testing.assert_allclose(seconds[judged], true[judged], atol=1e-6, err_msg=f"{frame}")


def test_pauses_stay_and_bursts_of_wrong_stamps_go():
    true = np.r_[0:40, 500:540] / 8
    stamps = true.copy()
    stamps[[10, 11, 12, 39, 60]] = -1e9, -1e9, -1e9, 1e6, 3
    elapsed = stamped_clock(stamps, "").elapsed
    np.testing.assert_allclose(np.delete(elapsed, 39), np.delete(true, 39))


@pytest.mark.parametrize("step", [0.2, 0.9, 3600])
@pytest.mark.parametrize("frame", [30, 70])
def test_a_clock_that_steps_back_keeps_its_times(step, frame):
    true = np.arange(100) / 8
    clock = stamped_clock(true - step * (np.arange(100) >= frame), "", epoch=START)
    np.testing.assert_allclose(clock.elapsed, true)
    assert "stepped back" in clock.notes[0] and (clock.utc is None) == (step > 1)


@pytest.mark.parametrize("stamps", [np.zeros(30), -np.arange(30.0), np.arange(30.0) % 2])
def test_the_summary_says_why_times_are_dropped(stamps, frames, tmp_path):
    np.savez(tmp_path / "a.npz", frames=frames, seconds=stamps)
    summary = describe(open_sequence(tmp_path / "a.npz"), {})
    assert summary["time"]["source"] is None and "were dropped" in summary["input"]["notes"][0]


def test_coarse_or_jittery_stamps_make_no_gaps():
    true = 0.3 + np.arange(50) / 10
    jitter = np.random.default_rng(0).uniform(-0.02, 0.02, 50)
    for stamps in (np.floor(true), true + jitter):
        np.testing.assert_array_equal(stamped_clock(stamps, "").ticks(), np.arange(50))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fps": 0}, "positive"),
        ({"fps": 1, "start_time": "3/9/24"}, "ISO 8601"),
        ({"start_time": "2024-03-09T21:04:05"}, "--fps"),
        ({"times": np.zeros(30)}, "increasing"),
        ({"frame_range": (30, 40)}, "none of the 30 frames"),
        ({"region": (20, 0, 5, 5)}, "24 wide and 20 high"),
    ],
)
def test_bad_options_are_named(options, message, frames):
    with pytest.raises(InputError, match=message):
        _ = open_sequence(frames, **options).times


def test_a_malformed_card_costs_only_its_own_fact(frames, tmp_path):
    path = tmp_path / "a.fits"
    fits.writeto(path, frames, fits.Header({"DATE-OBS": str(START), "EXPTIME": 0.25, "FPS": 4}))
    path.write_bytes(path.read_bytes().replace(b" 0.25", b" 0,25"))
    assert open_sequence(path).clock.utc[1] == UTC[1]
