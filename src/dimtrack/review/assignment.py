"""Assigns one recording's verdicts to its current tracks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from dimtrack.review.verdicts import Trajectory, Verdict

MAX_DISTANCE = 1.5  # pixels between two paths of one target
MIN_NEAR_FRACTION = 0.8  # of the frames that both paths cover
MIN_OVERLAP_FRACTION = 0.5  # of the shorter path's duration
MIN_PROBES = 16  # frames at which a path is compared, if it has so many

type Neighbours = list[dict[int, float]]


class Assignment(NamedTuple):
    """Each track's verdict value, and the verdicts in force that no track has."""

    values: list[str | None]
    orphans: list[Verdict]
    has_verdicts: bool  #: also true if they conflict, so that no track has a value


def assign_verdicts(verdicts: Sequence[Verdict], tracks: Sequence[Trajectory]) -> Assignment:
    """Assign verdicts, oldest first, whose paths have the same frame indices as `tracks`.

    A verdict goes to the track with its exact path, or else to those that follow the same target.
    A track that joins an accepted path to a rejected one gets no value.
    """
    if not verdicts:
        return Assignment([None] * len(tracks), [], False)
    last_index = {verdict.trajectory.key: index for index, verdict in enumerate(verdicts)}
    verdicts = [verdicts[index] for index in sorted(last_index.values())]
    trajectories = [*(verdict.trajectory for verdict in verdicts), *tracks]
    neighbours, first_track = find_neighbours(trajectories), len(verdicts)
    track_by_key = {track.key: first_track + row for row, track in enumerate(tracks)}

    verdicts_by_track: list[list[int]] = [[] for _ in tracks]
    unassigned = []
    for index, verdict in enumerate(verdicts):
        if verdict.trajectory.key in track_by_key:
            selected = [track_by_key[verdict.trajectory.key]]
        else:
            distances = {k: value for k, value in neighbours[index].items() if k >= first_track}
            selected = _select_tracks(distances, trajectories)
        for track_index in selected:
            verdicts_by_track[track_index - first_track].append(index)
        if not selected:
            unassigned.append(index)

    value_sets = []
    for track, indices in zip(tracks, verdicts_by_track, strict=True):
        is_exact = indices and trajectories[indices[-1]].key == track.key
        latest = indices[-1:] if is_exact else _drop_superseded(indices, neighbours)
        value_sets.append({verdicts[index].value for index in latest} - {None})
    orphans = [verdicts[k] for k in _drop_superseded(unassigned, neighbours) if verdicts[k].value]
    values = [next(iter(values)) if len(values) == 1 else None for values in value_sets]
    return Assignment(values, orphans, bool(orphans) or any(value_sets))


def find_neighbours(trajectories: Sequence[Trajectory]) -> Neighbours:
    """Return, for each trajectory, the indices and mean distances of those on the same target.

    Each path is compared with the longer ones at a few probe frames, through a k-d tree, so the
    time follows the number of paths and of their close approaches, not of all pairs.
    """
    spans = np.array([trajectory.path[[0, -1], 0] for trajectory in trajectories])
    probes = [_select_probe_frames(first, last) for first, last in spans]
    all_probes = np.unique(np.concatenate(probes))
    starts = np.searchsorted(all_probes, spans[:, 0])
    stops = np.searchsorted(all_probes, spans[:, 1], "right")
    covered = [all_probes[start:stop] for start, stop in zip(starts, stops, strict=True)]
    probe_tree, probe_owners = _build_tree(trajectories, probes)
    path_tree, path_owners = _build_tree(trajectories, covered)
    hits = probe_tree.sparse_distance_matrix(path_tree, MAX_DISTANCE, output_type="ndarray")

    ranks = np.argsort(np.argsort(spans[:, 1] - spans[:, 0], kind="stable"))
    table = pd.DataFrame({"short": probe_owners[hits["i"]], "long": path_owners[hits["j"]]})
    table = table.assign(distance=hits["v"])[ranks[table["short"]] < ranks[table["long"]]]
    pairs = table.groupby(["short", "long"])["distance"].agg(["size", "mean"]).reset_index()
    short, long = pairs["short"].to_numpy(), pairs["long"].to_numpy()
    first = np.maximum(spans[short, 0], spans[long, 0])
    last = np.minimum(spans[short, 1], spans[long, 1])
    durations = np.array([trajectory.duration for trajectory in trajectories])
    min_overlap = MIN_OVERLAP_FRACTION * np.minimum(durations[short], durations[long])
    # Complex numbers sort by their real part first, so this searches within each path's probes.
    sorted_probes = probe_owners + 1j * np.concatenate(probes)
    probe_count = np.searchsorted(sorted_probes, short + 1j * last, "right")
    probe_count -= np.searchsorted(sorted_probes, short + 1j * first)
    is_match = (last - first + 1 >= min_overlap) & (
        pairs["size"].to_numpy() >= MIN_NEAR_FRACTION * probe_count
    )

    neighbours: Neighbours = [{} for _ in trajectories]
    for i, j, _, distance in pairs[is_match].itertuples(index=False, name=None):
        neighbours[i][j] = neighbours[j][i] = distance
    return neighbours


def _select_probe_frames(first: float, last: float) -> NDArray[np.float64]:
    """Return multiples of a power of two, so that paths of similar durations share their probes."""
    step = 2 ** np.floor(np.log2(max((last - first) / MIN_PROBES, 1)))
    return step * np.arange(np.ceil(first / step), np.floor(last / step) + 1)


def _build_tree(
    trajectories: Sequence[Trajectory], frames: Sequence[NDArray]
) -> tuple[KDTree, NDArray[np.intp]]:
    """Return a tree of each path's positions in its `frames`, and each point's path index.

    Points in different frames, or of different polarities, are further apart than `MAX_DISTANCE`.
    """
    points = []
    for trajectory, path_frames in zip(trajectories, frames, strict=True):
        path = trajectory.path
        layer = 2 * path_frames + (trajectory.polarity == "dark")
        x, y = (np.interp(path_frames, path[:, 0], path[:, axis]) for axis in (1, 2))
        points.append(np.column_stack([2 * MAX_DISTANCE * layer, x, y]))
    owners = np.repeat(np.arange(len(points)), [len(part) for part in points])
    return KDTree(np.concatenate(points)), owners


def _select_tracks(distances: dict[int, float], trajectories: Sequence[Trajectory]) -> list[int]:
    """Return the nearest tracks that share no frame; a simultaneous one is another target."""
    selected: list[int] = []
    for index in sorted(distances, key=distances.__getitem__):
        first, last = trajectories[index].path[[0, -1], 0]
        spans = (trajectories[other].path[[0, -1], 0] for other in selected)
        if all(last < other_first or other_last < first for other_first, other_last in spans):
            selected.append(index)
    return selected


def _drop_superseded(indices: list[int], neighbours: Neighbours) -> list[int]:
    """Return the verdicts' `indices`, without those that have a later one on the same target."""
    members = set(indices)
    return [i for i in indices if not any(j > i and j in members for j in neighbours[i])]
