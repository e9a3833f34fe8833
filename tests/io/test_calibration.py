"""Calibration recovers a known sky from raw frames and from masters as other programs save them."""

import json
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from astropy import units
from astropy.io import fits
from astropy.nddata import CCDData, StdDevUncertainty

from dimtrack import open_sequence
from dimtrack.errors import InputError
from dimtrack.io.calibration import combine
from dimtrack.io.grey import demosaic
from dimtrack.simulate.views import draw

from .. import writers

SHAPE, BIAS, SKY = (64, 96), 1000.0, 500.0
RNG = np.random.default_rng(0)
Y, X = np.indices(SHAPE)
HOT = np.where(RNG.random(SHAPE) < 0.01, RNG.uniform(200, 3000, SHAPE), 0)
DARK_CURRENT = 20 + HOT
VIGNETTING = 1 - 0.4 * ((X - 48) ** 2 + (Y - 22) ** 2) / 64**2
RESPONSE = VIGNETTING * RNG.normal(1, 0.02, SHAPE)
RESPONSE /= np.median(RESPONSE)
COLOUR = np.tile([[0.5, 1.0], [1.0, 0.3]], (32, 48))
CLOUDS = 1 + 0.3 * np.sin(X / 7) * np.cos(Y / 9)  # a sky that reveals nothing about the offsets
SIRIL = {"PROGRAM": "Siril v1.0.6", "STACKCNT": 9}
PIXINSIGHT = {"PROGRAM": "PixInsight 1.8.9", "ROWORDER": "TOP-DOWN"}


def simulate_frames(light, frame_count=5, dark_current=DARK_CURRENT, response=RESPONSE):
    noise = np.random.default_rng(frame_count).normal(0, 2, (frame_count, *SHAPE))
    return (BIAS + dark_current + response * light + noise).round().clip(0, 65535).astype("u2")


def write_fits(path, pixels, cards=()):
    fits.writeto(path, np.asarray(pixels), fits.Header(dict(cards)))
    return path


def to_unit_range(counts):
    return (counts / 65535).astype("f4")


def assert_sky(frames, expected=SKY, tolerance=0.02):
    assert np.abs(frames[:].mean(axis=0) / expected - 1).max() < tolerance


def write_lights(directory, name, frames):
    """Write `frames` top-down, in the format that `name` implies."""
    path = directory / name
    if name == "top_down.fits":
        write_fits(path, frames, {"ROWORDER": "TOP-DOWN"})
    else:
        {".ser": writers.ser, ".tif": tifffile.imwrite, ".mkv": writers.video}[path.suffix](
            path, frames
        )
    return path


def write_siril_masters(directory, dark, flat, cards=()):
    """Siril 1.0 reverses the rows of top-down formats, and keeps no record of calibration."""
    return [
        write_fits(directory / name, to_unit_range(image[::-1]), SIRIL | dict(cards))
        for name, image in (("dark.fit", dark), ("flat.fit", flat))
    ]


def write_mislabelled_siril_masters(directory, dark, flat):
    return write_siril_masters(directory, dark, flat, {"ROWORDER": "TOP-DOWN"})


def write_xisf_masters(directory, dark, flat):
    return [
        writers.write_xisf(
            directory / name,
            {"integration": to_unit_range(image), "rejection_low": np.zeros(SHAPE, "f4")},
            compression="zlib",
        )
        for name, image in (("dark.xisf", dark), ("flat.xisf", flat))
    ]


def write_pixinsight_fits_masters(directory, dark, flat):
    for name, image in (("dark.fit", dark), ("flat.fit", flat)):
        planes = {"integration": image, "rejection_low": 0 * image, "rejection_high": 0 * image}
        images = [fits.ImageHDU(to_unit_range(pixels), name=key) for key, pixels in planes.items()]
        primary = fits.PrimaryHDU(header=fits.Header(PIXINSIGHT))
        fits.HDUList([primary, *images]).writeto(directory / name)
    return directory / "dark.fit", directory / "flat.fit"


def write_ccdproc_masters(directory, dark, flat, dark_cards=(), unit=units.adu):
    """ccdproc writes float64 with MASK and UNCERT extensions, and flats scaled to about 1."""
    masters = (("dark.fits", dark, dark_cards), ("flat.fits", flat / flat.mean(), {"SUBDARK": ""}))
    for name, image, cards in masters:
        uncertainty, mask = StdDevUncertainty(np.ones(SHAPE)), np.zeros(SHAPE, bool)
        meta = fits.Header({"NCOMBINE": 9} | dict(cards))
        CCDData(image, uncertainty, mask, meta=meta, unit=unit).write(directory / name)
    return directory / "dark.fits", directory / "flat.fits"


@pytest.mark.parametrize("lights_name", ["top_down.fits", "a.ser", "a.tif", "a.mkv"])
@pytest.mark.parametrize("is_bayer", [False, True])
@pytest.mark.parametrize(
    "write_masters",
    [
        write_siril_masters,
        write_mislabelled_siril_masters,
        write_xisf_masters,
        write_pixinsight_fits_masters,
        write_ccdproc_masters,
    ],
)
def test_masters_of_each_program_recover_the_sky(tmp_path, write_masters, is_bayer, lights_name):
    colour = COLOUR if is_bayer else np.ones(SHAPE)
    lights = write_lights(tmp_path, lights_name, simulate_frames(SKY * CLOUDS * colour, 8))
    dark, flat = write_masters(tmp_path, BIAS + DARK_CURRENT, 20_000 * RESPONSE * colour**2)
    options = {"dark_frames": dark, "flat_frames": flat, "bayer": is_bayer}
    frames = open_sequence(lights, **options)
    expected = SKY * CLOUDS * colour
    assert_sky(frames, demosaic(expected[None])[0] if is_bayer else expected)
    part = open_sequence(lights, region=(51, 9, 30, 21), frame_range=(2, 6), **options)
    assert part[:] == pytest.approx(frames[2:6][:, 9:30, 51:81], rel=1e-3)
    assert part.recording_start() == pytest.approx(frames[0][9:30, 51:81], rel=1e-3)


@pytest.mark.parametrize(
    "flats",
    [
        simulate_frames(8000, dark_current=0.01 * DARK_CURRENT),
        simulate_frames(8000).astype("f4"),
        to_unit_range(simulate_frames(8000)),
        RESPONSE / RESPONSE.max(),
        RESPONSE.astype("f4"),
    ],
)
@pytest.mark.parametrize("dark_ratio", [1, 0.75])
def test_raw_darks_are_scaled_to_the_lights(flats, dark_ratio):
    darks = simulate_frames(0, 9, 20 + dark_ratio * HOT)
    frames = open_sequence(simulate_frames(SKY * CLOUDS), dark_frames=darks, flat_frames=flats)
    assert_sky(frames, SKY * CLOUDS, 0.05)
    assert any("scaled by 1.33" in note for note in frames.notes) == (dark_ratio != 1)


@pytest.mark.parametrize("full_scale", [255, 65535])
def test_unit_range_dark_of_8_bit_lights(full_scale):
    dark = 12 + HOT / 30
    lights = (dark + 60 * VIGNETTING + RNG.normal(0, 1, (9, *SHAPE))).round().astype("u1")
    frames = open_sequence(lights, dark_frames=(dark / full_scale).astype("f4"))
    assert_sky(frames, 60 * VIGNETTING, 0.05)


def test_scale_follows_the_lights_and_the_hot_pixels():
    dark = BIAS + DARK_CURRENT / 2
    lights = simulate_frames(SKY, dark_current=DARK_CURRENT / 2)
    assert_sky(open_sequence(lights, dark_frames=(dark / 4095).astype("f4")), SKY * RESPONSE)
    assert_sky(open_sequence(lights.astype("f4"), dark_frames=to_unit_range(dark)), SKY * RESPONSE)
    frames = open_sequence(to_unit_range(lights), dark_frames=dark.round().astype("u2"))
    assert_sky(frames, to_unit_range(SKY * RESPONSE))


def test_small_dark_in_counts_is_not_rescaled():
    lights, dark = RNG.normal(3000, 2, (5, *SHAPE)), RNG.normal(0, 0.2, SHAPE)
    assert open_sequence(lights, dark_frames=dark)[0] == pytest.approx(lights[0] - dark, abs=0.01)


def test_ambiguous_scale_requires_dark_scale():
    lights, dark = simulate_frames(SKY, dark_current=0), np.full(SHAPE, 16 * BIAS, "u2")
    with pytest.raises(InputError, match="--dark-scale"):
        open_sequence(lights, dark_frames=dark)
    assert_sky(open_sequence(lights, dark_frames=dark, dark_scale=1 / 16), SKY * RESPONSE)


def test_gain_corrected_dark_is_converted_from_electrons(tmp_path):
    cards = {"GAINCOR": "ccd=<CCDData>, gain=1.5 electron / adu"}
    dark = 1.5 * (BIAS + DARK_CURRENT)
    dark, flat = write_ccdproc_masters(tmp_path, dark, RESPONSE, cards, units.electron)
    assert_sky(open_sequence(simulate_frames(SKY), dark_frames=dark, flat_frames=flat))
    fits.delval(dark, "GAINCOR")
    with pytest.raises(InputError, match=r"BUNIT 'electron'.*--dark-scale"):
        open_sequence(simulate_frames(SKY), dark_frames=dark)


@pytest.mark.parametrize("program", ["ccdproc", "siril"])
def test_bias_subtracted_dark_requires_the_bias_and_is_scaled_whole(tmp_path, program):
    dark, flat = 2 * DARK_CURRENT, 20_000 * RESPONSE
    if program == "ccdproc":
        paths = write_ccdproc_masters(tmp_path, dark, flat, {"SUBBIAS": "ccd=<CCDData>"})
    else:
        paths = write_siril_masters(tmp_path, dark, flat)
    masters = dict(zip(("dark_frames", "flat_frames"), paths, strict=True))
    with pytest.raises(InputError, match=r"bias-subtracted.*--bias-frames"):
        open_sequence(simulate_frames(SKY), **masters)
    assert_sky(open_sequence(simulate_frames(SKY), bias_level=BIAS, **masters))
    assert_sky(open_sequence(simulate_frames(SKY), bias_frames=simulate_frames(0, 9, 0), **masters))
    assert_sky(open_sequence(simulate_frames(SKY), dark_frames=paths[0]), BIAS + SKY * RESPONSE)


def test_dark_state_overrides_the_level():
    dark = 1500 + HOT  # more dark current than bias
    options = {"dark_frames": dark, "bias_level": BIAS, "dark_state": "bias-subtracted"}
    assert_sky(open_sequence(simulate_frames(SKY, dark_current=dark), **options), SKY * RESPONSE)


def test_exposures_scale_a_dark_without_hot_pixels(tmp_path):
    lights = write_fits(
        tmp_path / "a.fits", simulate_frames(SKY, dark_current=100), {"EXPTIME": 10}
    )
    dark = write_fits(tmp_path / "dark.fits", np.full(SHAPE, BIAS + 300), {"EXPTIME": 30})
    assert_sky(open_sequence(lights, dark_frames=dark, bias_level=BIAS), SKY * RESPONSE)


@pytest.mark.parametrize("state", ["raw", "bias-subtracted"])
@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_single_flat_state_comes_from_a_uniform_sky_or_from_flat_state(state, dtype):
    flat = (6000 * RESPONSE + (state == "raw") * BIAS).astype(dtype)
    masters = {"dark_frames": simulate_frames(0, 9), "flat_frames": flat}
    assert_sky(open_sequence(simulate_frames(SKY), **masters))
    with pytest.raises(InputError, match="--flat-state"):
        open_sequence(simulate_frames(SKY * CLOUDS), **masters)
    assert_sky(
        open_sequence(simulate_frames(SKY * CLOUDS), flat_state=state, **masters), SKY * CLOUDS
    )


@pytest.mark.parametrize(
    ("cards", "offset"),
    [
        ({"HISTORY": "Calibrated with a master bias"}, 0),
        ({"HISTORY": "ImageCalibration.masterDark.enabled: true", "PEDESTAL": 400}, 400),
        ({"SUBBIAS": "ccd=<CCDData>"}, 0),
        ({"CALSTAT": "BM"}, 0),
        (SIRIL, 0),
        ({"IMAGETYP": "FLAT"}, BIAS),
    ],
)
def test_header_states_the_flat_offset(tmp_path, cards, offset):
    flat = write_fits(tmp_path / "flat.fits", (6000 * RESPONSE + offset).astype("u2"), cards)
    frames = open_sequence(
        simulate_frames(SKY * CLOUDS), dark_frames=simulate_frames(0, 9), flat_frames=flat
    )
    assert_sky(frames, SKY * CLOUDS)


def test_short_flats_do_not_lose_the_long_darks_dark_current():
    dark_current = 900 + HOT
    lights, flats = (
        simulate_frames(SKY, 5, dark_current),
        simulate_frames(5000, 9, dark_current / 100),
    )
    masters = {"dark_frames": simulate_frames(0, 9, dark_current), "flat_frames": flats}
    with pytest.raises(InputError, match="--bias-frames"):
        open_sequence(lights, **masters)
    assert_sky(open_sequence(lights, bias_frames=simulate_frames(0, 7, 0), **masters))


def test_twilight_flats_lose_their_stars_and_unusable_frames():
    light = np.geomspace(40_000, 4000, 11)[:, None, None] * np.ones(SHAPE)
    draw(light, np.c_[10 + 20j + (7 + 2j) * np.arange(11)], 5000, 1.4)
    light[0], light[-1] = 200_000, 0
    frames = open_sequence(
        simulate_frames(SKY),
        dark_frames=simulate_frames(0, 9),
        flat_frames=simulate_frames(light, 11),
    )
    assert_sky(frames)
    assert frames.notes == ("2 of the flats were excluded as unlit or saturated.",)


@pytest.mark.parametrize("stray_light", [0, 0.08])
@pytest.mark.parametrize("flat_offset", [0, BIAS])
@pytest.mark.parametrize("colour", [1, COLOUR])
def test_fisheye_flat_is_normalised_on_lit_pixels(stray_light, flat_offset, colour):
    is_lit, is_bayer = np.hypot(X - 48, Y - 31) < 22, colour is COLOUR
    response = np.where(is_lit, RESPONSE / np.median(RESPONSE[is_lit]), stray_light) * colour
    flat = (20_000 * response + flat_offset).astype("f4")
    lights = simulate_frames(SKY, response=response)
    frames = open_sequence(
        lights, dark_frames=simulate_frames(0, 9), flat_frames=flat, bayer=is_bayer
    )
    image = frames[:].mean(axis=0)
    assert image[np.hypot(X - 48, Y - 31) < 20] == pytest.approx(SKY * np.mean(colour), rel=0.02)
    assert np.isnan(image[~is_lit]).all()


def test_row_order_without_a_pattern_comes_from_the_header_the_sky_or_the_option(tmp_path):
    def check_calibration(sky, cards, **options):
        lights = tmp_path / "a.tif"
        tifffile.imwrite(lights, simulate_frames(sky, 5, -BIAS, VIGNETTING))
        fits.writeto(tmp_path / "flat.fits", VIGNETTING[::-1], fits.Header(cards), overwrite=True)
        frames = open_sequence(lights, flat_frames=tmp_path / "flat.fits", **options)
        assert_sky(frames, sky * np.median(VIGNETTING))

    check_calibration(SKY * CLOUDS, {"ROWORDER": "BOTTOM-UP"})
    check_calibration(SKY * CLOUDS, SIRIL)
    check_calibration(SKY, {})
    check_calibration(SKY * CLOUDS, {}, flat_row_order="flipped")
    with pytest.raises(InputError, match="--flat-row-order"):
        check_calibration(SKY * CLOUDS, {})


def test_flat_without_a_pattern_follows_the_darks_row_order():
    masters = {"dark_frames": (BIAS + DARK_CURRENT)[::-1], "flat_frames": VIGNETTING[::-1]}
    frames = open_sequence(simulate_frames(SKY * CLOUDS, response=VIGNETTING), **masters)
    assert_sky(frames, SKY * CLOUDS * np.median(VIGNETTING))


def test_unrelated_noise_and_banding_do_not_flip_a_master():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        frames = rng.normal(100, 1, (8, *SHAPE)) + rng.normal(0, 3, (8, SHAPE[0], 1))
        frames[:5] += 1000 * cv2.blur((rng.random(SHAPE) < 0.01).astype(float), (2, 2))
        assert "flipped" not in str(open_sequence(frames[:5], dark_frames=frames[5:]).notes)


@pytest.mark.parametrize("marked", ["lights", "masters"])
def test_bayer_frames_are_calibrated_before_demosaicing(tmp_path, marked):
    cards = {key: {"BAYERPAT": "RGGB"} if key == marked else {} for key in ("lights", "masters")}
    red_star = np.full(SHAPE, SKY) * COLOUR
    red_star[30, 40] += 8000
    for index, frame in enumerate(simulate_frames(red_star)):
        write_fits(tmp_path / f"light{index}.fits", frame, cards["lights"])
    dark = write_fits(tmp_path / "dark.fits", simulate_frames(0, 9), cards["masters"])
    flat = write_fits(
        tmp_path / "flat.fits", simulate_frames(9000 * COLOUR[::-1], 7), cards["masters"]
    )
    frames = open_sequence(tmp_path / "light*", dark_frames=dark, flat_frames=flat)
    assert_sky(frames, demosaic(red_star[None])[0], 0.01)


@pytest.mark.parametrize("channel", [0, 1, 2])
def test_raw_bayer_masters_calibrate_one_channel_of_debayered_lights(tmp_path, channel):
    mosaics = simulate_frames(SKY * COLOUR, response=VIGNETTING)
    lights = np.array([cv2.cvtColor(frame, cv2.COLOR_BayerRGGB2RGB) for frame in mosaics])
    dark = write_fits(tmp_path / "dark.fits", to_unit_range(BIAS + DARK_CURRENT), SIRIL)
    flat = write_fits(tmp_path / "flat.fits", 0.3 * VIGNETTING * COLOUR, SIRIL)
    frames = open_sequence(lights, dark_frames=dark, flat_frames=flat, channel=channel)
    expected = SKY * (0.5, 1, 0.3)[channel] * np.median(VIGNETTING)
    assert frames[:].mean(axis=0)[2:-2, 2:-2] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("cards", [SIRIL, {}])
def test_three_plane_master_is_one_rgb_image(tmp_path, cards):
    responses = np.array([VIGNETTING, VIGNETTING**3, VIGNETTING**2])
    lights = np.stack([simulate_frames(SKY, 5, -BIAS, response) for response in responses], axis=-1)
    flat = write_fits(tmp_path / "flat.fits", 0.3 * responses, cards)
    assert_sky(open_sequence(lights, flat_frames=flat, channel=1), SKY * np.median(responses[1]))


def test_memory_does_not_grow_with_the_number_of_frames(monkeypatch):
    monkeypatch.setattr(combine, "GROUP_BYTES", 8 * 4 * RESPONSE.size)
    peaks = []
    for frame_count in (8, 8, 300):  # the first call imports modules
        masters = {
            "dark_frames": simulate_frames(0, frame_count),
            "flat_frames": simulate_frames(8000, frame_count),
        }
        lights = simulate_frames(SKY)
        tracemalloc.start()
        frames = open_sequence(lights, **masters)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert_sky(frames)
    assert peaks[2] < 1.1 * peaks[1]


def test_masters_of_the_full_frame_calibrate_an_open_region():
    region = open_sequence(simulate_frames(SKY), region=(50, 10, 40, 40))
    frames = open_sequence(region, dark_frames=(BIAS + DARK_CURRENT)[::-1], region=(5, 5, 9, 9))
    assert_sky(frames, SKY * RESPONSE[15:24, 55:64])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dark_frames": simulate_frames(0)[:, :9]}, "9 x 96"),
        ({"flat_frames": 0 * RESPONSE}, "no light"),
        ({"flat_frames": simulate_frames(0, 7), "dark_frames": simulate_frames(0, 9)}, "no light"),
        ({"flat_frames": simulate_frames(1e6)}, "saturated"),
        ({"dark_frames": np.nan * RESPONSE}, "no finite pixel"),
    ],
)
def test_unusable_masters_are_rejected(options, cause):
    with pytest.raises(InputError, match=cause):
        open_sequence(simulate_frames(SKY), **options)


def test_detect_measures_a_constant_flux_and_tracks_its_masters(cli):
    light, time = np.full((48, *SHAPE), 300.0), np.arange(48)
    draw(light, np.c_[8 + 30j + 1.7 * time], np.c_[np.where(time < 40, 200, 200_000)], 1.3)
    np.save("lights.npy", simulate_frames(light, 48))
    masters = {
        "dark": simulate_frames(0),
        "flat": simulate_frames(8000, dark_current=0),
        "bias": simulate_frames(0, 7, 0),
    }
    arguments = ["detect", "lights.npy", "--flat-state", "raw", "--out", "out"]
    for name, frames in masters.items():
        Path(name).mkdir()
        arguments += [f"--{name}-frames", name]
        for index, frame in enumerate(frames):
            write_fits(f"{name}/{index}.fits", frame[::-1])
    printed = cli(*arguments)
    assert printed.code == 0
    assert "Note: The dark was flipped" in printed.out
    points = pd.read_csv("out/points.csv").query("measured")
    assert points.saturated.tolist() == (points.frame >= 40).tolist()
    assert points.flux[points.frame < 36].std() < 0.03 * points.flux[points.frame < 36].mean()
    options = json.loads(Path("out/summary.json").read_text())["input"]["options"]
    assert_sky(open_sequence("lights.npy", **options, region=(0, 0, 96, 9)), 300)
    assert "unchanged" in cli(*arguments).out
    Path("dark/0.fits").unlink()
    assert "other input" in cli(*arguments).err
