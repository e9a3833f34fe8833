"""A detection's tables in the whole recording's pixels and frames, with times and sky positions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dimtrack.api.celestial import sky_positions
from dimtrack.api.rates import sky_errors, sky_rates
from dimtrack.detection import result
from dimtrack.detection.result import Detection
from dimtrack.io import Sequence

# The columns that tracks take from their first and last points.
FROM_FIRST = {"first_seconds": "seconds", "first_utc": "utc", "ra0": "ra", "dec0": "dec"}
FROM_LAST = {"last_seconds": "seconds", "last_utc": "utc", "ra1": "ra", "dec1": "dec"}
RATES = ("arcsec_per_minute", "position_angle")
ADDED = ("flux", "magnitude", "flux_error", "saturated", "magnitude_error")  # these come last
TRACK_COLUMNS = (
    *(c for c in result.TRACK_COLUMNS if c not in ADDED),
    *FROM_FIRST,
    *FROM_LAST,
    *ADDED[:2],
    *RATES,
)


def locate(detection: Detection, frames: Sequence) -> tuple[Detection, list[str]]:
    """Add the origin of `frames` to every position, and the columns of time and sky position.

    Also gives the notes on sky positions that are left empty.
    """
    first, top, left = frames.origin
    points, tracks, crossings = detection.points, detection.tracks, detection.crossings
    # Both tables' places go to the sky together, so that they take the same solutions.
    paths = result.at_ends(points, tracks).groupby("track")
    count, points = (
        len(points),
        pd.concat([points, paths.head(1), paths.tail(1)], ignore_index=True),
    )
    moved = [points.assign(**{axis: points[axis] + points[f"{axis}_error"]}) for axis in "xy"]
    every = pd.concat([points, *moved])
    sky, notes = sky_positions(every, frames, detection.motion, count) if count else (None, [])
    sky, beside, below = np.hsplit(np.full((2, len(every)), np.nan) if sky is None else sky, 3)
    seconds, utc = _times(points["frame"].to_numpy(), frames)
    points = points.assign(
        frame=points["frame"] + first,
        x=points["x"] + left,
        y=points["y"] + top,
        seconds=seconds,
        utc=utc,
        ra=sky[0],
        dec=sky[1],
    )
    points = points[sorted(points, key=ADDED.__contains__)].assign(**sky_errors(sky, beside, below))
    points, by_track = points[:count], points[count:].groupby("track")
    start, end = (
        ends.set_index("track").loc[tracks["track"]].set_axis(tracks.index)
        for ends in (by_track.head(1), by_track.tail(1))
    )
    tracks = tracks.assign(
        **{name: tracks[name] + first for name in ("first_frame", "last_frame")},
        **{name: tracks[name] + left for name in ("x0", "x1")},
        **{name: tracks[name] + top for name in ("y0", "y1")},
        **{name: start[column] for name, column in FROM_FIRST.items()},
        **{name: end[column] for name, column in FROM_LAST.items()},
        **sky_rates(
            start[["ra", "dec"]].to_numpy().T,
            end[["ra", "dec"]].to_numpy().T,
            (end["seconds"] - start["seconds"]).to_numpy(),
            tracks["speed"].notna().to_numpy(),
        ),
    )[list(TRACK_COLUMNS)]
    crossings = crossings.assign(
        x=crossings["x"] + left, y=crossings["y"] + top, frame=crossings["frame"] + first
    )
    cutouts = {
        k: replace(
            one,
            frame=one.frame + first,
            film=one.film and one.film._replace(frames=one.film.frames + first),
        )
        for k, one in detection.cutouts.items()
    }
    located = replace(detection, tracks=tracks, points=points, crossings=crossings, cutouts=cutouts)
    return located, notes


def _times(indices: np.ndarray, frames: Sequence) -> tuple[np.ndarray, pd.DatetimeIndex]:
    clock = frames.clock
    seconds = np.full(len(indices), np.nan)
    utc = np.full(len(indices), "NaT", "datetime64[us]")
    if clock is not None and clock.in_seconds:
        seconds = clock.elapsed[indices]
    if clock is not None and clock.utc is not None:
        utc = clock.utc[indices]
    return seconds, pd.DatetimeIndex(utc, tz="UTC")
