"""The FF files of RMS meteor cameras."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from dimtrack import detect, open_sequence, score_points
from dimtrack.errors import InputError
from dimtrack.simulate.views import draw

from ..rates import usually
from ..writers import rms_summary

NAME = "FF_XX0001_20240812_235958_500_0001024.fits"


def night(seed, step=3 + 2j, count=20, peak=25):
    """8-bit video whose noise grows from left to right, and a meteor's place in each frame."""
    rng = np.random.default_rng(seed)
    frames = rng.normal(50.5, np.linspace(1.5, 4, 128), (256, 96, 128))
    path = np.full(256, np.nan, complex)
    path[100 : 100 + count] = 25 + 20j + step * np.arange(count)
    draw(frames, path[:, None], peak, 1.1, step)
    return frames.round().clip(0, 255).astype(np.uint8), path


def test_a_frame_is_the_mean_with_its_own_highest_values(tmp_path):
    frames, _ = night(0)
    read = open_sequence(rms_summary(tmp_path / NAME, frames))[:]
    assert np.array_equal(read.max(axis=0), frames.max(axis=0))
    is_kept = read > read.min(axis=0)
    assert np.array_equal(read[is_kept], frames[is_kept])
    assert abs(read[0].astype(float) - frames.mean(axis=0)).mean() < 1


def test_its_noise_is_not_the_rounding_error_in_its_deviation(tmp_path):
    sequence = open_sequence(rms_summary(tmp_path / NAME, night(0)[0]), region=(10, 0, 108, 96))
    true = 2.83 * np.linspace(1.5, 4, 128)[10:118]
    assert np.median(sequence.peak_noise, axis=0) == pytest.approx(true, abs=1.3)


@pytest.mark.parametrize(
    ("name", "cards", "options", "last"),
    [
        (NAME, {}, {}, "2024-08-13T00:00:08.700"),
        (NAME.replace("500", "500250"), {}, {}, "2024-08-13T00:00:08.700250"),
        (NAME, {"FPS": 30.0}, {}, "2024-08-13T00:00:07"),
        (NAME, {"FPS": 0}, {"fps": 50}, "2024-08-13T00:00:03.600"),
        ("renamed.fits", {"DATE-OBS": "2024-08-12T23:59:58.5Z"}, {}, "2024-08-13T00:00:08.700"),
        ("renamed.fits", {}, {}, None),
    ],
)
def test_utc_comes_from_the_name_and_the_rate(tmp_path, name, cards, options, last):
    path = rms_summary(tmp_path / name, night(0)[0][:, :8, :8], **cards)
    utc = open_sequence(path, **options).clock.utc
    assert utc is None if last is None else utc[-1] == np.datetime64(last)


@pytest.mark.parametrize("kept", [0.3, 0.55, 0.9])
def test_a_file_that_was_cut_short_is_refused(tmp_path, kept):
    path = rms_summary(tmp_path / NAME, night(0)[0])
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="cut short"):
        open_sequence(path)


@pytest.mark.parametrize(
    ("step", "count", "peak"), [(3 + 2j, 20, 25), (20 + 12j, 4, 40), (2, 40, 900)]
)
def test_its_meteor_is_one_track(tmp_path, step, count, peak):
    def check(seed):
        frames, path = night(seed, step, count, peak)
        points = detect(rms_summary(tmp_path / f"{seed}{NAME}", frames)).points
        assert set(points.track) == {0}
        assert len(points) >= 0.75 * count
        assert np.nanmedian(abs(points.x + 1j * points.y - path[points.frame])) < 1.5

    usually(check)


@pytest.mark.parametrize("sigmas", [(1.5, 6), (6, 1.5)])
def test_joined_files_each_use_their_own_noise(tmp_path, sigmas):
    def check(seed):
        rng, paths = np.random.default_rng(seed), []
        path = np.full(256, np.nan, complex)
        path[100:120] = 25 + 20j + (3 + 2j) * np.arange(20)
        for index, sigma in enumerate(sigmas):
            frames = rng.normal(80.5, sigma, (256, 96, 128))
            draw(frames, path[:, None], 6 * sigma, 1.1, 3 + 2j)
            paths.append(rms_summary(tmp_path / f"{seed}_{index}.fits", frames.round()))
        joined = open_sequence(paths, frame_range=(200, 400))
        assert np.median(joined.get_peak_noise(56)) == pytest.approx(2.83 * sigmas[1], abs=1.3)
        tracks = detect(paths, join=True).tracks.sort_values("first_frame")
        assert tracks.first_frame.tolist() == pytest.approx([100, 356], abs=3)
        separate = [detect(file).tracks.score.iloc[0] for file in paths]
        assert tracks.score.tolist() == pytest.approx(separate, rel=0.05)

    usually(check)


def test_a_nights_folder_is_a_batch_of_its_ff_files(cli):
    Path("night").mkdir()
    for k in range(2):
        rms_summary(f"night/{NAME.replace('2359', f'235{k}')}", night(k, peak=40 * k)[0])
    for name in ("mask.bmp", "a_stack.jpg", "b_thumbs.jpg", "c_thumbs.jpg"):
        Image.new("L", (8, 8)).save(f"night/{name}")
    assert cli("detect", "night", "--out", "out").code == 0
    (track,) = pd.read_csv("out/tracks.csv").itertuples()
    assert track.first_utc.startswith("2024-08-12T23:52:02.5")


@pytest.mark.parametrize("camera", ["UK001L", "UK0079"])
def test_real_files_give_their_meteor(shared, camera):
    (path,) = (shared / "data/night").glob(f"FF_{camera}*.fits")
    result, truth = detect(path), pd.read_csv(path.with_suffix(".truth.csv"))
    best = result.points[result.points.track == 0]
    assert score_points(best, truth[truth.target == 0])["pd"] > 0.8
    assert len(result.tracks) <= truth.target.nunique()
