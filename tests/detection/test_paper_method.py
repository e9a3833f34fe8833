"""Paper 1's own procedure."""

import numpy as np
import pytest

from dimtrack import detect, load_model
from dimtrack.detection import paper
from dimtrack.metrics.masks import mask_rates
from dimtrack.metrics.tracks import match_tracks
from dimtrack.simulate import Target, make_clip


@pytest.fixture(scope="module")
def clip():
    return make_clip((700, 24, 32), [Target(0, 12, 0.045, 0, 5)])


def test_it_marks_the_path_and_links_its_crossings_into_a_track(clip):
    result = detect(clip, method="paper")
    rates = mask_rates(result.mask, clip.truth)
    assert rates.detection > 0.85 and rates.false_alarm < 0.01
    target = match_tracks(result.points, clip.truth).targets.iloc[0]
    assert len(result.tracks) == 1 and target.coverage > 0.8 and target.rms < 1


def test_a_pixels_score_is_its_best_segments_the_last_being_aligned_to_the_end(clip, monkeypatch):
    monkeypatch.setattr(paper, "BAND_BYTES", 512 * 2 * 32 * 10)
    model, profiles = load_model("compact"), clip[:].reshape(700, -1).T
    best = np.maximum(*(model.predict(profiles[:, a : a + 512]).score for a in (0, 188)))
    result = detect(clip, model, method="paper")
    np.testing.assert_allclose(result.score_map.ravel(), best, atol=1e-3)
    threshold = model.threshold(1 - 0.9985**0.5)
    np.testing.assert_array_equal(result.mask, result.score_map > threshold)
    on_path = result.crossings[result.crossings.y == 12]
    assert on_path.x.is_unique  # though the two segments overlap


def test_white_noise_has_the_papers_share_of_its_pixels_marked():
    result = detect(make_clip((1024, 128, 128)), "compact", method="paper")
    assert result.mask.mean() == pytest.approx(0.0015, rel=0.5)
    assert result.tracks.empty


def test_missing_dead_and_ignored_pixels_are_never_marked(clip):
    frames = clip[:].astype(np.float32)
    frames[:, 12, 5], frames[:, 12, 10], frames[300] = np.nan, 0, np.nan
    ignore = np.zeros(frames.shape[1:], bool)
    ignore[:, 20:] = True
    mask = detect(frames, "compact", method="paper", ignore=ignore).mask
    assert mask[12, 12:20].all() and not mask[12, [5, 10]].any() and not mask[ignore].any()
