"""A labelled data set's training, validation and test clips."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from natsort import natsorted

from dimtrack.errors import InputError
from dimtrack.labelled import Clip, official_splits, open_labelled, select_clips
from dimtrack.labelled.overlap import check_clip_overlap
from dimtrack.training.data import Part

HELD_OUT_FRACTION = 0.15  # of the clips, for validation and again for testing
Split = dict[Part, list[Clip]]


def split_data_set(path: Path, validation: Sequence[str], test: Sequence[str]) -> Split:
    """Split by the data set's own lists, unless the `validation` or `test` patterns replace them.

    What a paper reports on never picks the checkpoint: a data set's only held-out list is the test
    set, and validation clips then come out of the training list.
    """
    official = [] if test else official_splits(path)
    if not (held_out := [name for name in ("test", "val") if name in official]):
        clips = open_labelled(path, "train" if official else None)
        return _check_disjoint(split_clips(clips, validation, test))
    test_clips = list(open_labelled(path, held_out[0]))
    if "train" in official:
        training_clips = list(open_labelled(path, "train"))
    else:
        held_out_paths = {c.sources[0] for name in held_out for c in open_labelled(path, name)}
        training_clips = [c for c in open_labelled(path) if c.sources[0] not in held_out_paths]
    validation_clips = []
    if len(held_out) == 2 and not validation:
        validation_clips = _exclude_overlap(open_labelled(path, "val"), test_clips)
    if not validation_clips:
        training_clips, validation_clips = _hold_out(training_clips, validation, "validation")
    if not training_clips:
        raise InputError(f"the held-out clips of {path} leave no recording to train on")
    parts = training_clips, validation_clips, test_clips
    return _check_disjoint(dict(zip(Part, parts, strict=True)))


def split_clips(clips: Sequence[Clip], validation: Sequence[str], test: Sequence[str]) -> Split:
    """Hold out clips by these patterns, or else the last by name: neighbours are often alike."""
    if not clips:
        return {part: [] for part in Part}
    remaining, parts = natsorted(clips, key=lambda clip: clip.name), {}
    patterns = {Part.TEST: test, Part.VALIDATION: validation}
    for part in sorted(patterns, key=lambda part: not patterns[part]):
        remaining, parts[part] = _hold_out(remaining, patterns[part], part.name.lower(), clips)
    if not remaining:
        raise InputError("data.validation and data.test leave no recording to train on")
    return {Part.TRAIN: remaining, **parts}


def _check_disjoint(split: Split) -> Split:
    """Return `split`, unless a held-out recording is also trained on under another name."""
    for part in (Part.TEST, Part.VALIDATION):
        check_clip_overlap(split[Part.TRAIN], split[part], part.name.lower())
    return split


def _hold_out(
    clips: list[Clip], patterns: Sequence[str], key: str, candidates: Sequence[Clip] = ()
) -> tuple[list[Clip], list[Clip]]:
    """Return the remaining and the held-out `clips`. Without patterns, one or two all remain."""
    if not patterns:
        count = len(clips) - max(round(HELD_OUT_FRACTION * len(clips)), len(clips) > 2)
        return clips[:count], clips[count:]
    try:
        selected = set(select_clips(candidates or clips, patterns))
    except InputError as error:
        raise InputError(f"data.{key} names no such recording: {error}") from error
    return [c for c in clips if c not in selected], [c for c in clips if c in selected]


def _exclude_overlap(clips: list[Clip], test_clips: list[Clip]) -> list[Clip]:
    """Return the `clips` that share no scored frame with `test_clips`."""
    by_path = {clip.sources[0]: clip for clip in test_clips}
    return [
        clip
        for clip in clips
        if (other := by_path.get(clip.sources[0])) is None
        or not np.isin(clip.get_scored_frames(), other.get_scored_frames()).any()
    ]
