"""A recording is read at most twice, in bounded pieces, and the pieces change nothing."""

import numpy as np
import pandas as pd
import pytest

from dimtrack import detect, open_sequence
from dimtrack.detection.propose import chains, scan
from dimtrack.detection.scene import cutouts, exposures, pyramid, storage
from dimtrack.io.sequence import Sequence
from dimtrack.simulate.sky import star_field
from dimtrack.simulate.views import draw

SHAPE = (200, 80, 96)
PATHS = np.array([6 + 8j, 90 + 12j]) + np.outer(np.arange(200), [0.4 + 0.3j, -0.05 + 0.1j])


class Counting(Sequence):
    def __init__(self, frames):
        super().__init__(frames.shape, frames.dtype)
        self.frames, self.reads, self.files = frames, np.zeros(len(frames), int), ()

    def _read(self, start, stop):
        self.reads[start:stop] += 1
        return self.frames[start:stop].copy()


@pytest.fixture(scope="module", params=[0, 0.02, 0.15], ids=["still", "creeping", "drifting"])
def frames(request):
    rng = np.random.default_rng(0)
    frames = star_field(rng, SHAPE, stars=40, drift=request.param, hot_pixels=5).frames
    draw(frames, PATHS, 6, 1.2)
    return frames


def assert_finds_both(result):
    points = result.points[result.points.track < 2]
    misses = np.abs((points.x + 1j * points.y).to_numpy()[:, None] - PATHS[points.frame])
    assert sorted(pd.Series(misses.argmin(axis=1)).groupby(points.track.to_numpy()).median()) == [
        0,
        1,
    ]
    assert np.quantile(misses.min(axis=1), 0.95) < 1
    best = result.tracks.head(2)
    assert (best.last_frame - best.first_frame > 160).all() and len(result.tracks) <= 3


def test_no_frame_is_read_twice_if_it_fits_in_an_epoch_even_to_save(frames, tmp_path):
    source = Counting(frames)
    result = detect(source)
    result.save(tmp_path)
    assert_finds_both(result)
    assert source.reads.max() == 1


def test_tracks_are_whole_across_epochs_and_no_frame_is_read_thrice(frames, monkeypatch):
    monkeypatch.setattr(exposures, "EPOCH_BYTES", 40 * frames[0].nbytes)
    monkeypatch.setattr(scan, "KEPT_BYTES", 0)
    source = Counting(frames)
    assert_finds_both(detect(source))
    assert source.reads.max() == 2


def test_tracks_are_whole_across_tiles_runs_and_the_chains_windows(frames, monkeypatch):
    monkeypatch.setattr(storage, "TILE_PIXELS", 2**11)
    monkeypatch.setattr(pyramid, "RUN_SAMPLES", 2**14)
    monkeypatch.setattr(chains, "WINDOW_SPOTS", 200)
    assert len(storage.tiles(SHAPE, 0)) == 4
    assert_finds_both(detect(frames))


def test_what_waits_on_disk_gives_the_same_result(frames, monkeypatch, tmp_path):
    np.save(tmp_path / "a.npy", frames)
    expected = detect(frames)
    for module, name in (
        (exposures, "HELD_BYTES"),
        (cutouts, "HELD_BYTES"),
        (storage, "HUGE_FRAME"),
    ):
        monkeypatch.setattr(module, name, 0)
    pd.testing.assert_frame_equal(detect(tmp_path / "a.npy").points, expected.points)


def test_threads_change_nothing(frames, monkeypatch):
    monkeypatch.setattr(pyramid, "RUN_SAMPLES", 2**16)
    results = []
    for threads in (1, 5):
        monkeypatch.setattr("dimtrack.filters.workers.thread_count", lambda n=threads: n)
        results.append(detect(frames))
    pd.testing.assert_frame_equal(results[0].points, results[1].points)
    pd.testing.assert_frame_equal(results[0].crossings, results[1].crossings)


def test_progress_is_shown_before_the_frames_have_been_read(frames, monkeypatch):
    monkeypatch.setattr(exposures, "BLOCK_BYTES", 10 * frames[0].nbytes)
    source, seen = Counting(frames), []
    detect(source, progress=lambda share: seen.append((share, source.reads.sum())))
    assert any(share > 0 and read <= 10 for share, read in seen)


@pytest.mark.parametrize("shape", [(3, 3), (5, 100_000), (1080, 1920), (4000, 6000), (90_000, 7)])
def test_tiles_cover_each_pixel_once_and_are_small(shape):
    cover = np.zeros(shape, np.uint8)
    for tile in storage.tiles(shape, 16):
        cover[tile.box][tile.inner] += 1
        assert cover[tile.own].size < 2 * storage.TILE_PIXELS
    assert (cover == 1).all()


def test_raw_frames_that_stay_in_their_file_give_the_same_tracks(frames, tmp_path):
    np.save(tmp_path / "clip.npy", frames)
    with open_sequence(tmp_path / "clip.npy") as sequence:
        (epoch,) = exposures.read_epochs(sequence, lambda *_: None)
        assert all(isinstance(block, exposures._Unread) for block in epoch._blocks)
        pd.testing.assert_frame_equal(detect(sequence).points, detect(frames).points)
