"""Crops and whole frames, checked against frames whose pixels encode their own position."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from dimtrack.io import ArraySequence
from dimtrack.labelled import Clip
from dimtrack.nets.segmentation.windows import Windowing
from dimtrack.training.data import Part
from dimtrack.training.segmentation.augmentation import Augmentation
from dimtrack.training.segmentation.data import SegmentationData
from dimtrack.training.splits import split_data_set

from .data_sets import write_data_set

TARGET_VALUE = 10**6


def create_clip(name, shape=(9, 30, 41), scored=None):
    """Each pixel holds its frame index, and the 3 × 3 target adds `TARGET_VALUE`."""
    truth = pd.DataFrame({"frame": range(shape[0]), "x": 2 + 2 * np.arange(shape[0]), "y": 5})

    def open_frames():
        frames = np.indices(shape, np.int32)[0].copy()
        for frame, x, y in truth.itertuples(index=False):
            frames[frame, y - 1 : y + 2, x - 1 : x + 2] += TARGET_VALUE
        return ArraySequence(frames)

    return Clip(
        name, open_frames, lambda: truth, read_scored_frames=scored and (lambda: np.array(scored))
    )


def create_data(clips, **options):
    data = SegmentationData("unused", **{"count": 256} | options)
    data.split = dict.fromkeys(Part, clips)
    return data


@pytest.mark.parametrize("target_frames", ["last", "center", "all"])
@pytest.mark.parametrize(("window", "crop_size"), [(1, 8), (4, 16), (5, 35), (12, None)])
def test_augmented_masks_mark_the_predicted_frames_targets(target_frames, window, crop_size):
    clips = [create_clip("a", scored=[2, 3, 4, 7]), create_clip("b", (9, 12, 21), [2, 3, 4, 7])]
    data = create_data(clips, window=window, target_frames=target_frames, crop_size=crop_size)
    directions = set()
    for frames, masks in data.train_dataloader():
        predicted = frames[:, Windowing(window, target_frames).target_slice]
        is_known = masks >= 0
        assert torch.equal((predicted >= TARGET_VALUE)[is_known], masks[is_known] == 1)
        assert is_known.any(dim=(1, 2, 3)).all()
        assert set((predicted % TARGET_VALUE)[is_known].tolist()) <= {2, 3, 4, 7}
        directions |= set((frames[:, :, 0, 0] % TARGET_VALUE).diff().flatten().tolist())
    assert directions - {0} == ({-1, 1} if window > 1 else set())


@pytest.mark.parametrize("fraction", [0, 0.25, 1])
def test_target_fraction_is_the_fraction_of_crops_with_a_target(fraction):
    data = create_data(
        [create_clip("a", (9, 300, 400))], crop_size=8, target_fraction=fraction, count=2048
    )
    has_target = torch.cat([masks.any(dim=(1, 2, 3)) for _, masks in data.train_dataloader()])
    assert has_target.float().mean() == pytest.approx(fraction, abs=0.04)


@pytest.mark.parametrize("target_frames", ["last", "center", "all"])
@pytest.mark.parametrize("window", [1, 4, 12])
def test_each_scored_frame_is_tested_once(target_frames, window):
    scored = [0, 1, 5, 7, 8]
    data = create_data(
        [create_clip("a", scored=scored)], window=window, target_frames=target_frames
    )
    actual = []
    for frames, masks, labels in data.test_dataloader():
        is_used = labels.frame_indices >= 0
        predicted = frames[:, data.windowing.target_slice][is_used]
        assert torch.equal(predicted >= TARGET_VALUE, masks[is_used] == 1)
        assert predicted[:, 0, 0].tolist() == labels.frame_indices[is_used].tolist()
        actual += predicted[:, 0, 0].tolist()
    assert actual == scored


def test_validation_takes_evenly_spaced_frames_of_all_clips():
    data = create_data([create_clip(name) for name in "abc"], validation_frames=9)
    actual = {b[2].clip_name: b[2].frame_indices.ravel().tolist() for b in data.val_dataloader()}
    assert actual == {name: [1, 4, 7] for name in "abc"}


@pytest.mark.parametrize(("cache_bytes", "expected_counts"), [(1e9, [3, 3]), (0, [4, 7])])
def test_a_recording_is_opened_once_if_cached_and_else_once_an_epoch(cache_bytes, expected_counts):
    clips, opened = [create_clip(name, scored=list(range(9))) for name in "abc"], []
    counted = [replace(c, open=lambda c=c: opened.append(c) or c.open()) for c in clips]
    data = create_data(counted, cache_gigabytes=cache_bytes / 1e9)
    for (frames, _), (expected, _) in zip(
        data.train_dataloader(), create_data(clips).train_dataloader(), strict=True
    ):
        assert torch.equal(frames, expected)
    assert len(opened) <= expected_counts[0]
    list(data.train_dataloader())
    assert len(opened) <= expected_counts[1]


def test_memory_does_not_grow_with_the_data_set():
    def measure_peak(clip_count):
        clips = [create_clip(f"{k}", (9, 200, 200), list(range(9))) for k in range(clip_count)]
        data = create_data(clips, crop_size=16)
        tracemalloc.start()
        for loader in (data.train_dataloader(), data.test_dataloader()):
            assert sum(1 for _ in loader)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    clip_bytes = 9 * 200 * 200 * 4
    assert measure_peak(40) - measure_peak(4) < 0.05 * 36 * clip_bytes


def test_photometric_augmentation_changes_each_crop_by_the_stated_amounts():
    torch.manual_seed(0)
    frames = torch.tensor([90.0, 110.0]).repeat(4000, 1, 1, 1)
    augment = Augmentation(flip=0, invert=0.25, contrast=0.2, brightness=5)
    frames = augment(frames, torch.zeros(frames.shape))[0].flatten(1)
    gain = frames.diff()[:, 0] / 20
    actual = (gain < 0).float().mean(), gain.abs().log().std(), frames.mean(dim=1).std()
    assert actual == pytest.approx((0.25, 0.2, 5), rel=0.1)


def test_the_test_list_never_picks_the_checkpoint(tmp_path):
    def list_names(validation=()):
        split = split_data_set(tmp_path, validation, ())
        return [[int(clip.name.removeprefix("Sequence")) for clip in split[part]] for part in Part]

    write_data_set(tmp_path, 4, frame_count=2)
    expected = [[0, 1, 2], [3], [85, 92]]
    assert list_names() == expected
    assert list_names(["Sequence0"]) == [[1, 2, 3], [0], [85, 92]]
    (tmp_path / "val.txt").write_text("Sequence92\nSequence85")
    assert list_names() == expected
    (tmp_path / "train.txt").unlink()
    assert list_names() == expected
