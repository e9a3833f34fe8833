"""Checks of a table of labels against its recording: frame numbers, positions and keyframes."""

import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from dimtrack.errors import InputError
from dimtrack.labelled.frames import FrameIndex
from dimtrack.labelled.names import get_number
from dimtrack.labelled.truth import BOX, get_labelled_frames, restrict_truth

MAX_BORDER_DISTANCE = 3.0  # pixels outside the frame, within which a label can still be hit
MIN_KEYFRAME_COUNT = 3  # for one target among others that are labelled in every frame


def warn_about(path: Path, message: str) -> None:
    """Warn that the labels in `path` were not used exactly as written."""
    warnings.warn(f"{path}: {message}", stacklevel=2)


def align_indices(rows: pd.DataFrame, frames: FrameIndex, path: Path) -> pd.DataFrame:
    """Return `rows`, whose frames should be indices from 0, with frames that the recording has."""
    if rows.empty:
        return rows
    first, last = int(rows["frame"].min()), int(rows["frame"].max())
    if last < frames.estimate_shape()[0] or last < (count := frames.shape[0]):
        return rows
    if first == 1 and last == count:
        return rows.assign(frame=rows["frame"] - 1)
    indices = rows["frame"].map(_index_by_number(frames))
    if indices.notna().all():
        warn_about(path, f"frame {last} is past the last index, so frames are read as file numbers")
        return rows.assign(frame=indices.astype(int))
    if first > 0 and last == count:
        warn_about(path, f"it labels frame {last} of {count}, so its frames are numbered from 1")
        return rows.assign(frame=rows["frame"] - 1)
    raise InputError(
        f"{path} labels frames {first} to {last}, but {frames.path.name} has frames 0 to "
        f"{count - 1}; number the frames from 0, and remove the labels past the last frame"
    )


def align_numbers(
    rows: pd.DataFrame, frames: FrameIndex, path: Path, first_number: int
) -> pd.DataFrame:
    """Return `rows` with frame indices in place of the images' numbers.

    The format counts frames from `first_number`, whatever number the first extracted image got.
    """
    if rows.empty:
        return rows
    first, last = int(rows["frame"].min()), int(rows["frame"].max())
    index_by_number, count = _index_by_number(frames), len(frames.list_names())
    start, base = min(index_by_number, default=first_number), min(first, first_number)
    is_renumbered = (
        start > base
        and last - base < count
        and (first < first_number or start > last or (first, last) == (base, base + count - 1))
    )
    if is_renumbered or not index_by_number:
        indices = (rows["frame"] - base).where(rows["frame"] - base < count)
    else:
        indices = (rows["frame"] - max(base - start, 0)).map(index_by_number)
    if indices.isna().all():
        raise InputError(f"none of the frames in {path} is among the images in {frames.path}")
    if len(missing := rows["frame"][indices.isna()].unique()):
        warn_about(
            path,
            f"the labels of {len(missing)} frame numbers, from {missing.min():.0f} to "
            f"{missing.max():.0f}, are ignored, because {frames.path} has no such images",
        )
    return rows.assign(frame=indices).dropna(subset="frame")


def check_positions(truth: pd.DataFrame, frames: FrameIndex, path: Path) -> pd.DataFrame:
    """Return `truth` without the labels that lie outside the frame, which no method can hit."""
    if truth.empty:
        return truth
    if (truth.reindex(columns=BOX) < 0).any(axis=None):
        raise InputError(f"{path} has a box with a negative width or height")
    size = frames.estimate_shape()[1:]
    if _find_outside(truth, size).any():
        size = frames.shape[1:]  # a video may be stored rotated
    if not min(size):
        return truth
    description = f"the frames of {frames.path.name}, which are {size[1]} wide and {size[0]} high"
    coordinates = truth[["x", "y"]].to_numpy()
    if min(size) > 16 and ((coordinates > 0) & (coordinates < 1)).all():
        raise InputError(f"{path}: x and y are all between 0 and 1; give pixels in {description}")
    is_outside = _find_outside(truth, size)
    fault = f"{is_outside.sum()} of {len(truth)} labels lie outside {description}"
    if is_outside.mean() >= 0.5:
        raise InputError(f"{path}: {fault}; were the frames resized, or are x and y swapped?")
    if is_outside.any():
        warn_about(path, f"{fault}; they are ignored")
    return truth[~is_outside].reset_index(drop=True)


def restrict_to_keyframes(truth: pd.DataFrame, has_ids: bool, path: Path) -> pd.DataFrame:
    """Return `truth` without the frames in which a target lies unlabelled between its keyframes."""
    tracks = [truth.drop_duplicates("frame")]
    if has_ids:
        tracks = [track for _, track in truth.groupby("target") if len(track) > 1]
    sparse = [track for track in tracks if is_sparse(track["frame"].to_numpy())]
    if len(sparse) < len(tracks):
        sparse = [track for track in sparse if len(track) >= MIN_KEYFRAME_COUNT]
    if not sparse or (span := get_labelled_frames(truth)) is None:
        return truth
    is_scored = np.ones(len(span), bool)
    for track in sparse:
        is_scored[track["frame"].min() - span[0] : track["frame"].max() - span[0]] = False
    keyframes = np.unique(np.concatenate([track["frame"] for track in sparse]))
    is_scored[keyframes - span[0]] = True
    warn_about(
        path,
        f"targets are labelled only on keyframes, so {is_scored.sum()} of {len(span)} frames "
        "are scored and trained on; label every frame to use them all",
    )
    rows = pd.concat([truth, *(_interpolate_track(track, keyframes) for track in sparse)])
    return restrict_truth(rows.sort_values("frame", kind="stable"), span[is_scored])


def is_sparse(frames: np.ndarray) -> bool:
    """Return whether most of the sorted `frames` are not followed by the next frame."""
    return bool(len(frames) > 1 and (np.diff(frames) > 1).mean() > 0.5)


def can_read(frames: FrameIndex) -> bool:
    """Return whether the frames can be opened. If not, opening the clip reports the cause."""
    with suppress(InputError, OSError):
        return bool(frames.estimate_shape())
    return False


def _interpolate_track(track: pd.DataFrame, frames: np.ndarray) -> pd.DataFrame:
    """Return rows for those of `frames` (other targets' keyframes) that lie in `track`'s gaps."""
    keyframes = track["frame"].to_numpy()
    start, stop = frames.searchsorted(keyframes[[0, -1]])
    frames = np.setdiff1d(frames[start:stop], keyframes)
    columns = track.columns.drop(["frame", "target"])
    values = {column: np.interp(frames, keyframes, track[column]) for column in columns}
    return pd.DataFrame({"frame": frames, "target": track["target"].iat[0], **values})


def _find_outside(truth: pd.DataFrame, size: tuple[int, ...]) -> np.ndarray:
    half_size = np.array(size[::-1]) / 2
    distances = np.abs(truth[["x", "y"]].to_numpy() + 0.5 - half_size) - half_size
    limits = np.fmax(truth.reindex(columns=BOX).to_numpy(float) / 2, MAX_BORDER_DISTANCE)
    return (distances > limits).any(axis=1)


def _index_by_number(frames: FrameIndex) -> dict[int, int]:
    """Return each file number's frame index; empty unless every file has its own number."""
    names = frames.list_names()
    numbers = map(get_number, names)
    indices = {number: index for index, number in enumerate(numbers) if number is not None}
    return indices if len(indices) == len(names) else {}
