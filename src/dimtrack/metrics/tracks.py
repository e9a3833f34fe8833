"""Scoring tracks and masks against the truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dimtrack.metrics.points import HIT_RADIUS, interpolate_track, is_within_radius

TARGET_COLUMNS = ["target", "track", "coverage", "rms", "pieces", "followed", "recovered"]


@dataclass(frozen=True)
class Matching:
    """How tracks and targets correspond.

    Attributes
    ----------
    targets
        A row per target. `track` follows the most of it (-1 if none), `coverage` is that share
        of its points, and `rms` is that track's distance from it in pixels, over all the frames
        that they share. `pieces` counts the tracks that lie on it, and `followed` is the share
        that they cover together. `recovered` says whether `coverage` was enough.
    false_tracks
        The tracks that lie on no target.
    """

    targets: pd.DataFrame
    false_tracks: list[int]


def match_tracks(
    points: pd.DataFrame,
    truth: pd.DataFrame,
    radius: ArrayLike = HIT_RADIUS,
    min_coverage: float = 0.5,
) -> Matching:
    """Match tracks to targets, frame by frame.

    A track follows a point of the truth if, interpolated to that frame, it is within `radius`.
    It lies on a target if it follows at least half of the target's points during its own life.

    Parameters
    ----------
    points
        Columns track, frame, x, y, as in a detection result.
    truth
        Columns frame, x, y and, if there are several targets, target.
    radius
        In pixels: one value, or one for each row of `truth`.
    min_coverage
        The share of a target's points that one track must follow to recover it.
    """
    numbers = truth["target"].to_numpy() if "target" in truth else np.zeros(len(truth), int)
    reach = np.broadcast_to(np.asarray(radius, float), len(truth))
    tracks = np.unique(points["track"].to_numpy())
    by_track = [distances(points[points["track"] == track], truth) for track in tracks]
    apart = np.reshape(by_track, (len(tracks), len(truth)))
    true = np.zeros(len(tracks), bool)
    rows = []
    for number in np.unique(numbers):
        gaps = apart[:, numbers == number]
        near = is_within_radius(gaps, reach[numbers == number])
        hits = near.sum(axis=1)
        on_it = (hits > 0) & (2 * hits >= np.isfinite(gaps).sum(axis=1))
        true |= on_it
        track, coverage, rms = -1, 0.0, np.nan
        if on_it.any():
            best = np.argmax(hits * on_it)
            track, coverage = tracks[best], near[best].mean()
            rms = np.sqrt(np.nanmean(gaps[best] ** 2))
        followed = near[on_it].any(axis=0).mean()
        recovered = bool(on_it.any() and coverage >= min_coverage)
        rows.append((number, track, coverage, rms, on_it.sum(), followed, recovered))
    return Matching(pd.DataFrame(rows, columns=TARGET_COLUMNS), tracks[~true].tolist())


def distances(track: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    """One track's distance from each row of `truth`, in pixels; NaN outside the track's frames."""
    x, y = interpolate_track(track, truth["frame"])
    return np.hypot(x - truth["x"].to_numpy(), y - truth["y"].to_numpy())
