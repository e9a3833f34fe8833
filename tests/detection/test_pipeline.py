"""What `detect` promises of its results, its false alarms and its refusals."""

import numpy as np
import pandas as pd
import pytest

from dimtrack import detect
from dimtrack.detection.result import CROSSING_COLUMNS, POINT_COLUMNS, TRACK_COLUMNS
from dimtrack.errors import InputError
from dimtrack.metrics.masks import mask_rates, rates_at
from dimtrack.metrics.tracks import match_tracks
from dimtrack.simulate import Target, inject, make_clip, standin


@pytest.fixture(scope="module")
def sequence_7():
    clip = standin(7)
    return clip, detect(clip)


def test_sequence_7_gives_one_track_and_a_clean_mask(sequence_7):
    clip, result = sequence_7
    assert len(result.tracks) == 1
    assert match_tracks(result.points, clip.truth).targets.rms[0] < 0.3
    rates = mask_rates(result.mask, clip.truth)
    assert rates.detection >= 0.955 and rates.false_alarm <= 1e-4
    assert rates_at(result.score_map, clip.truth, 0.001).detection >= rates.detection


def test_the_mask_is_the_crossings_pixels_and_they_come_when_the_target_does(sequence_7):
    clip, result = sequence_7
    crossings = result.crossings
    assert set(zip(*np.nonzero(result.mask), strict=True)) == set(
        zip(crossings.y, crossings.x, strict=True)
    )
    assert np.median(np.abs(clip.targets[0].position(crossings.frame)[1] - crossings.y)) < 0.3


@pytest.mark.parametrize(("asked", "least", "most"), [(0.05, 0, 0.15), (1, 0.5, 2), (5, 2.5, 10)])
def test_false_alarms_means_what_it_says_on_white_noise(asked, least, most):
    clips = (make_clip((256, 64, 64), seed=seed) for seed in range(20))
    counts = [len(detect(clip, false_alarms=asked).tracks) for clip in clips]
    assert least <= np.mean(counts) <= most


NOISE = np.random.default_rng(0).normal(100, 5, (40, 20, 20))
NOTHING = {
    "constant": np.full((40, 20, 20), 7, np.uint8),
    "all NaN": np.full((40, 20, 20), np.nan),
    "one frame repeated": np.repeat(NOISE[:1], 40, axis=0),
    "two frames repeated": np.repeat(NOISE[:2], 20, axis=0),
    "blank but for five frames": NOISE * (np.arange(40) % 8 == 3)[:, None, None],
    "one finite pixel": np.where(np.arange(400).reshape(20, 20) == 50, NOISE, np.nan),
    "booleans": NOISE > 100,
    "half precision": NOISE.astype(np.float16),
    "smallest": NOISE[:16, :3, :3],
    "a strip": NOISE.reshape(25, 4, 160),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NOTHING)
def test_an_empty_clip_gives_empty_tables_with_their_columns(name):
    result = detect(NOTHING[name], false_alarms=0.001)
    tables = (result.tracks, result.points, result.crossings)
    for table, columns in zip(
        tables, (TRACK_COLUMNS, POINT_COLUMNS, CROSSING_COLUMNS), strict=True
    ):
        assert table.empty and set(columns) <= set(table.columns)
    assert not result.mask.any() and np.isfinite(result.score_map).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_target_is_found_without_any_noise(dtype):
    clip = inject(np.full((100, 40, 40), 20.0), [Target(3, 5, 0.3, 0.2, 30, psf=1)], sigma=1.0)
    result = detect(clip[:].astype(dtype))
    assert len(result.tracks) == 1
    assert match_tracks(result.points, clip.truth).targets.coverage[0] > 0.9


def test_a_single_lit_pixel_is_followed_without_any_noise():
    frames, time = np.zeros((64, 40, 40), np.uint8), np.arange(64)
    frames[time, 10 + time // 4, 4 + time // 2] = 200
    tracks = detect(frames).tracks
    assert len(tracks) == 1 and tracks.vx[0] == pytest.approx(0.5, abs=0.03)


def test_progress_rises_to_one_and_skipped_frames_are_reported():
    frames, shares = NOISE.copy(), []
    frames[10:13] = 0
    result = detect(frames, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1
    assert any("3 frames" in line for line in result.summary["unsearched"])


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (NOISE[:, :2], {}, "too small"),
        (NOISE, {"method": "paper"}, "at least 512 frames"),
        (NOISE, {"method": "best"}, "method must be one of auto, paper"),
        (NOISE, {"search": True}, "search must be one of"),
        (NOISE, {"false_alarms": 0}, "positive number"),
        (NOISE, {"false_alarms": np.nan}, "positive number"),
        (NOISE, {"speed_range": (2, 1)}, "slowest < fastest"),
        (NOISE, {"ignore": np.ones((20, 20))}, "every pixel"),
    ],
)
def test_bad_input_is_refused_with_its_cause(frames, options, message):
    with pytest.raises(InputError, match=message):
        detect(frames, **options)


def test_any_trained_network_can_find_the_crossings():
    clip = make_clip((400, 24, 24), [Target(1, 12, 0.055, 0, 6)])
    assert mask_rates(detect(clip, "resnet8").mask, clip.truth).detection > 0.6


def test_a_labelled_aircraft_in_lossy_video_is_the_best_track(shared):
    folder = shared / "data" / "targets"
    result = detect(folder / "ir_airplane_044.mp4")
    truth = pd.read_csv(folder / "ir_airplane_044.truth.csv")
    target = match_tracks(result.points, truth).targets.iloc[0]
    assert (target.track, len(result.tracks)) == (0, 1) and target.coverage > 0.9
