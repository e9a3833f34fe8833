"""The examples are what `detect` shows a network, with the right truth."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import dimtrack
from dimtrack.io import ArraySequence
from dimtrack.labelled import Clip
from dimtrack.nets.clip_model import ClipModel
from dimtrack.simulate.views import draw, path_truth
from dimtrack.training.clips import sources
from dimtrack.training.clips.examples import SETTINGS, TARGET, clip_examples
from dimtrack.training.clips.module import _augmented
from dimtrack.training.data import Part
from dimtrack.training.splits import split_clips

TIME = np.arange(60)[:, None]
PATHS = np.array([6 + 10j, 6 + 32j, 30 + 54j]) + TIME * np.array([0.8, 0.8, 0.2])


@pytest.fixture(scope="module")
def clip():
    """Only the first of its three movers is labelled; the second goes far, the third doesn't."""
    frames = np.random.default_rng(0).normal(100, 1, (60, 64, 64))
    draw(frames, PATHS, 8, 1.1)
    truth = path_truth(PATHS[:, :1], frames.shape)
    return Clip("three", lambda: ArraySequence(frames), lambda: truth)


def test_they_are_what_detect_shows_its_verifier(clip, monkeypatch):
    shown = []
    verdicts = ClipModel.verdicts
    monkeypatch.setattr(ClipModel, "verdicts", lambda m, x: shown.extend(x) or verdicts(m, x))
    dimtrack.detect(clip.frames, false_alarms=SETTINGS.false_alarms)
    examples = clip_examples(clip, None, int(SETTINGS.config.most_looks))
    own = {look.tobytes() for look in examples.inputs[~examples.is_spare]}
    assert len(own) > 16 and own <= {look.astype(np.float16).tobytes() for look in shown}


def test_a_mover_without_a_label_is_clutter_only_if_it_stays_near_or_labels_are_complete(clip):
    def truths(clip, is_trusted=False):
        examples = clip_examples(clip, None, 8, is_trusted)
        frame, x, y = examples.place.T
        is_on = abs(PATHS[frame.astype(int)].T - x - 1j * y) < 1
        return [set(examples.present[examples.passes & own]) for own in is_on]

    assert truths(clip) == [{True}, set(), {False}]
    assert truths(clip, is_trusted=True) == [{True}, {False}, {False}]
    assert truths(replace(clip, is_complete=True)) == [{True}, {False}, {False}]


@pytest.mark.parametrize("window", [None, 5])
def test_masks_lie_on_the_targets_however_they_are_turned(clip, window):

    examples = clip_examples(clip, window, 8)
    inputs, masks = (torch.tensor(part[examples.present]) for part in examples[:2])
    for _ in range(12):
        moved, marked, (down, across) = _augmented(inputs.float(), masks, not window)
        images = moved if window else moved[:, :1]
        assert images[marked == TARGET].abs().mean() > 4
        middle = len(marked[0]) // 2, len(marked[0, 0]) // 2 + down, len(marked[0, 0]) // 2 + across
        assert (marked[:, *middle] == TARGET).all()


def test_injected_and_real_targets_are_where_their_truth_says(tmp_path):
    frames = np.random.default_rng(0).normal(100, 1, (60, 220, 220))
    path = 100 + 105j + 0.3 * TIME
    draw(frames, path, 40, 1.5)
    np.save(tmp_path / "a.npy", frames)
    path_truth(path, frames.shape).to_csv(tmp_path / "a.truth.csv", index=False)
    (footage,), heights = dimtrack.open_labelled(tmp_path), {True: [], False: []}
    for number in range(10):
        made = sources.injected(footage, 0, number).clip
        image = made.open()[:]
        for (is_real, _), own in made.truth.groupby([sources.UNUSED, "target"]):
            x, y = (own[axis].round().astype(int) for axis in "xy")
            heights[is_real].append(np.median(image[own["frame"], y, x] - 100))
    assert len(heights[True]) == 10 and np.median(heights[True]) > 33
    assert np.mean(np.abs(heights[False]) > 1) > 0.6 and min(heights[False]) < -2


@pytest.mark.parametrize(("count", "sizes"), [(1, (1, 0, 0)), (3, (2, 0, 1)), (20, (14, 3, 3))])
def test_recordings_are_split_whole_with_neighbours_together(clip, count, sizes):
    clips = [replace(clip, name=f"night{k}") for k in range(count)]
    split = split_clips(clips[::-1], (), ())
    assert tuple(len(split[part]) for part in Part) == sizes
    assert [one for part in Part for one in split[part]] == clips
