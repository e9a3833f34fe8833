"""The matcher of detections to labels, and the per-frame scores that follow from it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

from dimtrack.errors import InputError
from dimtrack.labelled.truth import get_labelled_frames

HIT_RADIUS = 3.0  # pixels
TRACK_SCORES = (
    *("f1", "pd", "precision", "false_per_frame"),
    *("followed", "fragments", "switches", "false_tracks"),
)
SLACK = 1e-9  # pixels, so that rounding doesn't decide a detection at exactly the limit


class Pairs(NamedTuple):
    """Each detection and label of one frame that may be matched, by row, and their distance."""

    detection: np.ndarray
    label: np.ndarray
    distance: np.ndarray


def score_points(
    points: pd.DataFrame, truth: pd.DataFrame, frames: range | np.ndarray | None = None
) -> dict[str, float]:
    """Score detections against labels, frame by frame.

    In each frame, detections are matched one to one with labels: within 3 pixels, or on the label's
    box or mask.

    Parameters
    ----------
    points
        Columns frame, x and y. With a column track, as in a detection result, each track is
        interpolated to every frame between its ends.
    truth
        Columns frame, x and y, and perhaps box_w and box_h or pixels, as in `open_labelled`.
    frames
        The frames that count. By default, from the first labelled one to the last, less those
        that a clip's split or keyframes exclude.

    Returns
    -------
    dict
        pd (hits over labels), precision (hits over detections), f1 (their harmonic mean) and
        false_per_frame. Without labels, the first three are NaN.
    """
    truth = _placed(truth, "truth")
    if frames is None:
        frames = get_labelled_frames(truth)
    if frames is None:
        frames = labelled_frames(_placed(points, "points"))
    truth = truth[np.floor(truth["frame"]).isin(frames)]
    found = in_every_frame(points, range(min(frames, default=0), max(frames, default=-1) + 1))
    found = found[found["frame"].isin(frames)]
    hits = is_hit(candidate_pairs(found, truth), len(found)).sum()
    return {
        name: float(rate) for name, rate in rates(hits, len(truth), len(found), len(frames)).items()
    }


def rates(
    hits: np.ndarray,
    labels: np.ndarray | int,
    detections: np.ndarray | int,
    frames: np.ndarray | int,
) -> dict[str, np.ndarray]:
    """Pd, precision, F1 and false detections a frame, from counts or from arrays of them."""
    labels = np.where(labels, labels, np.nan)
    return {
        "pd": hits / labels,
        "precision": hits / np.maximum(detections, 1) + 0 * labels,
        "f1": 2 * hits / (labels + detections),
        "false_per_frame": (detections - hits) / np.maximum(frames, 1),
    }


def labelled_frames(truth: pd.DataFrame) -> range:
    """From the first frame with a row to the last."""
    frames = truth["frame"]
    return range(int(frames.min()), int(frames.max()) + 1) if len(truth) else range(0)


def in_every_frame(points: pd.DataFrame, frames: range) -> pd.DataFrame:
    """The detections in `frames`, with each track's missing ones filled in linearly."""
    points = _placed(points, "points")
    is_tracked = points["track"].notna() if "track" in points else np.zeros(len(points), bool)
    parts = [points[~is_tracked | (points["frame"] % 1 == 0)]]
    for track, own in points[is_tracked].groupby("track") if "track" in points else ():
        own = own.sort_values("frame")
        first, last = np.clip(own["frame"].iloc[[0, -1]], frames.start, frames.stop)
        missing = np.setdiff1d(np.arange(np.ceil(first), np.floor(last) + 1), own["frame"])
        missing = missing[(missing > own["frame"].iloc[0]) & (missing < own["frame"].iloc[-1])]
        if len(missing):
            x, y = interpolate_track(own, missing)
            parts.append(pd.DataFrame({"frame": missing, "x": x, "y": y, "track": track}))
    found = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    found["frame"] = np.floor(found["frame"] + 0.5).astype(int)
    return found[found["frame"].between(frames.start, frames.stop - 1)].reset_index(drop=True)


def interpolate_track(track: pd.DataFrame, frames: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and y of one track in `frames`; NaN outside its own."""
    track = track.sort_values("frame")
    x, y = (np.interp(frames, track["frame"], track[axis], np.nan, np.nan) for axis in "xy")
    return x, y


def is_within_radius(distances: np.ndarray, radius: Any = HIT_RADIUS) -> np.ndarray:
    """Return whether detections at these distances from a label's position may hit it."""
    return distances <= radius + SLACK


def candidate_pairs(found: pd.DataFrame, truth: pd.DataFrame) -> Pairs:
    """The detections that lie within 3 pixels of a label in their frame, or on its box or mask."""
    if not len(found) or not len(truth):
        return Pairs(np.empty(0, int), np.empty(0, int), np.empty(0))
    reach = label_reach(truth)
    apart = np.array([2 * reach.max() + 1, 1, 1])  # keeps frames out of each other's reach
    detections, labels = (_stack_columns(t, ("frame", "x", "y")) * apart for t in (found, truth))
    near = KDTree(detections).query_ball_point(labels, reach + SLACK, p=np.inf)
    label = np.repeat(np.arange(len(truth)), [len(rows) for rows in near])
    detection = np.concatenate(near).astype(int)
    x, y = detections[detection, 1:].T
    distance = np.hypot(x - labels[label, 1], y - labels[label, 2])
    on = is_on_label(truth, label, x, y)
    return Pairs(detection[on], label[on], distance[on])


def label_reach(truth: pd.DataFrame) -> np.ndarray:
    """How far along either axis a detection may lie from each label and still be on it."""
    reach = np.fmax(HIT_RADIUS, np.fmax(*_half_box(truth)))
    for row, pixels in masks_of(truth).items():
        centre = truth["y"].iat[row], truth["x"].iat[row]
        reach[row] = max(reach[row], np.abs(pixels - centre).max(initial=0) + 0.5)
    return reach


def is_on_label(truth: pd.DataFrame, label: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether each place is within 3 pixels of that row of `truth`, or on its box or mask."""
    dx, dy = (
        np.abs(place - truth[axis].to_numpy(float)[label]) for axis, place in (("x", x), ("y", y))
    )
    half_width, half_height = (half[label] + SLACK for half in _half_box(truth))
    on = is_within_radius(np.hypot(dx, dy)) | ((dx <= half_width) & (dy <= half_height))
    if masks := masks_of(truth):
        owners = np.repeat(list(masks), [len(pixels) for pixels in masks.values()])
        masked = _keys(owners, *np.concatenate(list(masks.values())).T)
        on |= np.isin(_keys(label, np.floor(y + 0.5), np.floor(x + 0.5)), masked)
    return on


def masks_of(truth: pd.DataFrame) -> dict[int, np.ndarray]:
    """The (row, column) pixels of each label that has a mask, by its position in `truth`."""
    masks = truth.get("pixels", ())
    return {row: pixels for row, pixels in enumerate(masks) if isinstance(pixels, np.ndarray)}


def is_hit(pairs: Pairs, detections: int) -> np.ndarray:
    """Which detections the largest one-to-one matching uses."""
    if len(pairs.label) < 2:
        return np.bincount(pairs.detection, minlength=detections) > 0
    shape = detections, pairs.label.max() + 1
    graph = sparse.csr_matrix((np.ones(len(pairs.label)), (pairs.detection, pairs.label)), shape)
    return maximum_bipartite_matching(graph, "column") >= 0


def rows_by_frame(frames: pd.Series | np.ndarray) -> dict[Any, np.ndarray]:
    """The positions that have each frame number."""
    groups = pd.Series(np.asarray(frames)).groupby(np.asarray(frames)).indices
    return {frame: np.asarray(rows) for frame, rows in groups.items()}


def _half_box(truth: pd.DataFrame) -> np.ndarray:
    return _stack_columns(truth, ("box_w", "box_h")).T / 2


def _stack_columns(table: pd.DataFrame, names: tuple[str, ...]) -> np.ndarray:
    """Return the columns as floats, NaN if absent. On small tables `reindex` is far slower."""
    missing = np.full(len(table), np.nan)
    return np.column_stack([table[n].to_numpy(float) if n in table else missing for n in names])


def _keys(label: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    row, column = (np.clip(place, -1, 2**18 - 2).astype(np.int64) + 1 for place in (row, column))
    return (label.astype(np.int64) << 36) | (row << 18) | column


def _placed(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The rows that have a frame and a place, as floats."""
    columns = ["frame", "x", "y"]
    if len(table) and not set(columns) <= set(table):
        raise InputError(f"{name} needs the columns frame, x and y, not {list(table)}")
    numbers = table.reindex(columns=columns).astype(float)
    is_placed = np.isfinite(numbers.to_numpy()).all(axis=1)
    return table.assign(**{key: numbers[key] for key in columns}).loc[is_placed]
