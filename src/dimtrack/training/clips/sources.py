"""The clips that examples are cut from: labelled, simulated, or footage with injected targets."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dimtrack.api.batch.fingerprint import input_digest
from dimtrack.api.batch.recordings import find_recordings, folder_names
from dimtrack.benchmark.clips import clip_files
from dimtrack.errors import InputError
from dimtrack.filters.motion import matrix
from dimtrack.io import ArraySequence, open_sequence
from dimtrack.io.options import ReadOptions
from dimtrack.labelled import Clip
from dimtrack.labelled.truth import truth_table
from dimtrack.simulate.families import family_clip
from dimtrack.simulate.faults import faulty_clip
from dimtrack.simulate.hazards import camera_path, hazardous_clip
from dimtrack.simulate.injection import temporal_noise
from dimtrack.simulate.movers import add_movers
from dimtrack.simulate.views import path_truth, through_codec
from dimtrack.training.data import Part
from dimtrack.training.splits import Split, split_clips, split_data_set

#: Their clips here have seeds that no benchmark uses.
FAMILIES = (
    *("faint", "slow_among_stars", "followed", "zoom", "parallax", "cloud", "trailed"),
    *("diffusing", "weaving", "short_series", "changing_gain", "lossy_video"),
)
FIRST_SEED = 2**32
CROP_FRAMES, CROP_SIDE, PIXELS_PER_TARGET = 128, 160, 5000
MIN_RUN_FRAMES = 16  # consecutive frames of a frame-level split, to inject targets into
UNUSED = "unused"  # a column of the truth: real targets, which are neither examples nor clutter


class Source(NamedTuple):
    """A clip, its kind, and a `key` that changes whenever its content may."""

    clip: Clip
    kind: str
    key: str
    is_trusted: bool = False  #: whether a mover without a label is known to be unwanted


def labelled(clip: Clip, is_trusted: bool) -> Source:
    return Source(clip, "labelled", content_key(clip), is_trusted)


def simulated(seed: int, part: Part, number: int) -> Source:
    """Of every six, three have clutter, two a faulty camera, and one is of a family."""
    if number % 3 == 2:
        key = f"faulty-{seed}-{part.name.lower()}-{number // 3}"
        return Source(
            _drawn_clip(key, partial(_simulated, faulty_clip, key), True), "simulated", key
        )
    number -= number // 3
    key = f"simulated-{seed}-{part.name.lower()}-{number}"
    if number % 4 == 3:
        family = FAMILIES[number // 4 % len(FAMILIES)]
        return Source(family_clip(family, FIRST_SEED + zlib.crc32(key.encode())), "simulated", key)
    return Source(
        _drawn_clip(key, partial(_simulated, hazardous_clip, key), True), "simulated", key
    )


def injected(footage: Clip, seed: int, number: int) -> Source:
    """A part of the footage, perhaps under a camera that moves, with targets added."""
    name, key = f"{footage.name}-injected-{number}", f"{content_key(footage)}-{seed}-{number}"
    return Source(_drawn_clip(name, partial(_injected, footage, key), False), "injected", key)


def injected_in_turn(footage: list[Clip], seed: int, count: int) -> list[Source]:
    """So many, from each recording in turn; none without footage."""
    footage = [
        clip
        for clip in (footage if count else ())
        if (usable := _find_usable_range(clip)) is None or len(usable) >= MIN_RUN_FRAMES
    ]
    turns = (divmod(k, len(footage)) for k in range(count if footage else 0))
    return [injected(footage[which], seed, number) for number, which in turns]


@cache
def content_key(clip: Clip) -> str:
    digest, frames = input_digest(clip_files([clip])), clip.get_split_frames()
    return digest if frames is None else f"{digest}-{zlib.crc32(frames.tobytes()):08x}"


def unlabelled_clips(paths: list[Path]) -> list[Clip]:
    """The recordings that `dimtrack detect` would find in these paths."""
    recordings = find_recordings(paths, ReadOptions()) if paths else []
    return [
        Clip(name, partial(open_sequence, list(files)), truth_table, files)
        for name, files in zip(folder_names(recordings), recordings, strict=True)
    ]


@cache
def _find_usable_range(clip: Clip) -> range | None:
    """Return the longest run of scored frames, if a split or keyframes exclude others."""
    if clip.frame_index is None:
        return None
    frames = clip.get_scored_frames()
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    if len(runs) == 1 and clip.get_split_frames() is None:
        return None
    run = max(runs, key=len)
    return range(run[0], run[-1] + 1) if len(run) else range(0)


def split_folder(
    path: Path, validation: Sequence[str], test: Sequence[str], footage: Sequence[Path] = ()
) -> Split:
    """Split the labelled data set in `path`, and add a part of the unlabelled `footage` to each."""
    labelled_split = split_data_set(path, validation, test)
    footage_split = split_clips(unlabelled_clips(list(footage)), (), ())
    return {part: labelled_split[part] + footage_split[part] for part in Part}


def _drawn_clip(
    name: str, draw: Callable[[], tuple[NDArray, pd.DataFrame]], is_complete: bool
) -> Clip:
    clip = Clip(name, lambda: ArraySequence(draw()[0]), lambda: draw()[1])
    return replace(clip, is_complete=is_complete)


def _generator(key: str) -> np.random.Generator:
    return np.random.default_rng(list(key.encode()))


@lru_cache(maxsize=1)
def _simulated(scene: Callable, key: str) -> tuple[NDArray, pd.DataFrame]:
    frames, paths = scene(_generator(key))
    return frames, path_truth(paths, frames.shape)


@lru_cache(maxsize=1)
def _injected(footage: Clip, key: str) -> tuple[NDArray, pd.DataFrame]:
    rng = _generator(key)
    with footage.open() as sequence:
        usable = _find_usable_range(footage) or range(len(sequence))
        shape = len(usable), *sequence.shape[1:]
        count, height, width = np.minimum(shape, (CROP_FRAMES, CROP_SIDE, CROP_SIDE))
        room = np.subtract(shape, (count, height, width))
        first, top, left = rng.integers(0, room + 1)
        first += usable.start
        pan = camera_path(rng, count) * (rng.random() < 0.5)
        pan -= pan[count // 2]
        if abs(pan).max() > room[1:].min() / 2:  # it would show the border
            pan *= room[1:].min() / 2 / abs(pan).max()
        reach = int(abs(pan).max())
        top, left = np.clip((top, left), reach, room[1:] - reach)
        shift = pan - complex(left, top)
        frames = np.array(
            [
                cv2.warpAffine(
                    sequence[first + t].astype(np.float32),
                    matrix(1, shift[t]),
                    (width, height),
                    flags=cv2.INTER_CUBIC if pan.any() else cv2.INTER_NEAREST,
                    borderMode=cv2.BORDER_REPLICATE,
                )
                for t in range(count)
            ]
        )
        is_whole = sequence.dtype.kind != "f"
        is_encodable = sequence.lossy and sequence.dtype == np.uint8 and not (height | width) % 2
        try:
            noise = temporal_noise(ArraySequence(sequence[first : first + min(count, 32)]))
        except InputError as error:
            raise InputError(f"{footage.name}: {error}") from error
    paths = add_movers(rng, frames, 1 + height * width // PIXELS_PER_TARGET, noise, pan)
    real = footage.truth[footage.truth["frame"].between(first, first + count - 1)]
    real = real.drop(columns=["pixels", "centre_pixels"], errors="ignore")
    real = real.assign(frame=real["frame"] - first)
    moved = shift[real["frame"]]
    real = real.assign(x=real["x"] + moved.real, y=real["y"] + moved.imag, target=-1)
    truth = path_truth(paths, frames.shape).assign(**{UNUSED: False})
    truth = pd.concat([truth, real.assign(**{UNUSED: True})]) if len(real) else truth
    # Real targets are rounded and encoded with the noise; clean ones would give themselves away.
    if is_encodable and rng.random() < 0.6:
        frames = through_codec(frames, int(rng.integers(12, 24)))
    return frames.round() if is_whole and not pan.any() else frames, truth.reset_index(drop=True)
