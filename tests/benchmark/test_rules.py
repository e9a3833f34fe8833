"""The engine's per-frame scores and curves, on in-memory clips with a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from scipy.special import expit

import dimtrack
from dimtrack.benchmark import measure
from dimtrack.benchmark.clip_run import Scoring
from dimtrack.benchmark.clips import ClipSet
from dimtrack.benchmark.measure import ALL_CLIPS, measure_method
from dimtrack.benchmark.method import Method
from dimtrack.errors import InputError
from dimtrack.io import ArraySequence
from dimtrack.labelled import Clip, Clips
from dimtrack.metrics.regions import tabulate_masks

from .. import layouts

MASKS = layouts.MASKS > 0
#: Logits with missed targets, false alarms and ragged outlines.
LOGITS = (
    4 * MASKS
    - 3
    + 5 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=MASKS.shape), (0, 1, 1))
)


def create_clip(frames, masks=MASKS, name="a", scored_frames=None):
    truth = tabulate_masks(masks).assign(target=0)
    read_scored_frames = None if scored_frames is None else lambda: np.array(scored_frames)
    return Clip(name, lambda: ArraySequence(frames), lambda: truth, (), True, read_scored_frames)


def score_clips(clips, method, **scoring):
    return measure_method(method, ClipSet(Clips(clips)), Scoring(**scoring))[ALL_CLIPS]


def get_rule_scores(row):
    return {name.removeprefix("map_"): value for name, value in row.items() if name != "pd"}


def assert_scores_equal(row, expected):
    assert {name: get_rule_scores(row)[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("rule", ["centroid", "deeppro", "coco"])
@pytest.mark.parametrize(("function", "threshold"), [(np.copy, 0), (expit, 0.5)])
def test_rules_agree_with_score_masks(rule, function, threshold):
    clips = [create_clip(LOGITS[:5], MASKS[:5]), create_clip(LOGITS[5:], MASKS[5:], "b")]
    expected = dimtrack.score_masks(expit(LOGITS), MASKS, rule)
    assert 0 < expected["iou"] < 1 and expected["fa"] > 0
    row = score_clips(clips, Method(function, detect_above=threshold), rule=rule).row
    assert_scores_equal(row, expected)


def test_normalised_threshold_applies_only_to_methods_without_their_own():
    clips = [create_clip(100 * LOGITS + 7)]
    row = score_clips(clips, Method(np.copy), rule="centroid", normalise=True).row
    assert_scores_equal(row, dimtrack.score_masks(LOGITS, MASKS, normalise=True))
    assert "best_threshold" not in row
    row = score_clips(clips, Method(np.copy, detect_above=7), rule="centroid", normalise=True).row
    assert_scores_equal(row, dimtrack.score_masks(LOGITS, MASKS, logits=True))


@pytest.mark.parametrize("rule", ["label", "deeppro"])
@pytest.mark.parametrize("threshold", [None, 0.5])
@pytest.mark.parametrize(
    ("background", "target"),
    [(1e-7, 1e-5), (1e-21, 1e-20), (0.9999, 0.99999), (1 - 1e-12, 1 - 1e-13), (-40, -30), (0, 900)],
)
def test_roc_separates_targets_from_background_at_any_scale(rule, threshold, background, target):
    clip = create_clip(np.where(MASKS, target, background))
    result = score_clips([clip], Method(np.copy, detect_above=threshold), rule=rule)
    assert [0, 1] in result.roc[["fa", "map_pd"]].to_numpy().tolist()
    assert result.precision_recall[["recall", "precision"]].to_numpy().tolist() == [[1, 1]]
    if threshold is None:
        assert (result.row["f1"], result.row["iou"]) == (1, 1)
        assert background <= result.row["best_threshold"] < target


@pytest.mark.parametrize(("gain", "threshold"), [(1, 0), (1e-6, 1e-6), (1000, 900), (0.2, 0.3)])
def test_every_centroid_roc_point_equals_scoring_at_its_threshold(gain, threshold):
    clips = [create_clip(gain * LOGITS)]
    roc = score_clips(clips, Method(np.copy, detect_above=threshold), rule="centroid").roc
    assert roc["map_pd"].nunique() > 3
    for point in roc.itertuples():
        expected = dimtrack.score_masks(gain * LOGITS > point.threshold, MASKS)
        assert (point.fa, point.map_pd) == pytest.approx((expected["fa"], expected["pd"]), abs=2e-4)


def test_only_scored_frames_count():
    frames = np.where(MASKS, 1.0, 0)
    frames[[0, 3]] = np.roll(frames[[0, 3]], 6, axis=1)
    masks = MASKS.copy()
    masks[9] = False  # a scored frame that is known to be empty
    clip = create_clip(frames, masks, scored_frames=[2, 5, 9])
    for takes in ("image", "frames"):
        for rule in ("label", "centroid", "deeppro", "coco"):
            row = score_clips([clip], Method(np.copy, takes), rule=rule).row
            assert (row["labels"], row["pd"], row["precision"]) == (4, 1, pytest.approx(4 / 6))
            assert row["fa"] == pytest.approx(18 / (3 * frames[0].size))


def test_single_frame_clips_pool_like_one_clip():
    clips = [create_clip(LOGITS[[i]], MASKS[[i]], str(i)) for i in range(len(MASKS))]
    separate = score_clips(clips, Method(np.copy), rule="centroid").row
    joined = score_clips([create_clip(LOGITS)], Method(np.copy), rule="centroid").row
    for name in ("best_threshold", "f1", "map_pd", "fa", "iou", "niou"):
        assert separate[name] == pytest.approx(joined[name])


def test_subsets_equal_separate_runs():
    clips = Clips([create_clip(LOGITS[:5], MASKS[:5]), create_clip(LOGITS[5:], MASKS[5:], "b")])
    method, scoring = Method(np.copy, detect_above=0), Scoring(rule="deeppro")
    subset = measure_method(method, ClipSet(clips), scoring, {"second": {"b"}})["second"]
    alone = score_clips(clips[1:], method, rule="deeppro")
    for name in ("clips", "labels", "f1", "map_pd", "fa", "map_auc"):
        assert subset.row[name] == alone.row[name]
    pd.testing.assert_frame_equal(subset.roc, alone.roc)


@pytest.mark.parametrize(("cache_bytes", "pass_count"), [(2**20, 1), (0, 2)])
def test_maps_beyond_the_cache_are_computed_again(cache_bytes, pass_count, monkeypatch):
    monkeypatch.setattr(measure, "MAX_CACHE_BYTES", cache_bytes)
    buffer, call_counts = np.empty(MASKS.shape[1:]), []

    def copy_to_buffer(image):
        call_counts.append(1)
        buffer[:] = image
        return buffer

    row = score_clips([create_clip(layouts.MASKS)], Method(copy_to_buffer)).row
    assert (row["iou"], len(call_counts)) == (1, 3 + pass_count * len(MASKS))  # with the warm-up


@pytest.mark.parametrize("takes", ["image", "frames"])
def test_only_input_error_counts_as_a_rejected_clip(takes):
    def reject_dark_frames(frames, error_type):
        if frames.max(axis=(-1, -2)).min() == 0:
            raise error_type("too dark")
        return frames

    dark_frames = layouts.MASKS.copy()
    dark_frames[7] = 0
    clips = [create_clip(layouts.MASKS), create_clip(dark_frames, name="dark")]
    row = score_clips(clips, Method(reject_dark_frames, takes, {"error_type": InputError})).row
    assert [row[name] for name in ("refused", "pd", "map_pd", "iou")] == [1, 0.5, 0.5, 0.5]
    with pytest.raises(ValueError, match="too dark") as raised:
        score_clips(clips, Method(reject_dark_frames, takes, {"error_type": ValueError}))
    assert not isinstance(raised.value, InputError)


def test_unreadable_clip_is_missed_without_diluting_false_alarms():
    def open_damaged_file():
        raise InputError("damaged")

    good = create_clip(LOGITS)
    method = Method(np.copy, detect_above=0)
    alone = score_clips([good], method).row
    row = score_clips([good, Clip("b", open_damaged_file, good.read_truth)], method).row
    assert (row["refused"], row["fa"], row["map_pd"]) == (1, alone["fa"], alone["map_pd"] / 2)


def test_label_error_is_not_a_rejected_clip():
    def read_invalid_labels():
        raise InputError("the mask has another size")

    invalid = Clip("b", lambda: ArraySequence(LOGITS), read_invalid_labels)
    with pytest.raises(InputError, match="another size"):
        score_clips([create_clip(LOGITS), invalid], Method(np.copy))
