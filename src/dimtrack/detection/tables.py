"""Tracks as the two tables that users get: on the sensor, and in the sequence's own frames."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dimtrack.detection.fit.track import Track
from dimtrack.detection.result import POINT_COLUMNS, TRACK_COLUMNS, Cutout, table
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.scene.stars import Stars
from dimtrack.filters.motion import Motion, inside

JUMP = 0.2  # pixels moved during dropped frames, beyond which both sides get a point
SATURATED = 0.97  # of the way to the sensor's ceiling; resampling may take off the rest
CHORD = 8.0  # pixels; shorter chords would add the positions' noise to the path's length


def track_tables(
    tracks: list[Track],
    recording: Recording,
    speed_range: tuple[float, float] | None = None,
    stars: Stars | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame, dict[int, Cutout]]:
    """The tracks and points tables and the cut-outs, without tracks outside `speed_range`."""
    slowest, fastest = speed_range or (0, np.inf)
    motion = recording.frame_motion() if tracks else recording.motion
    rows: list[dict] = []
    points, cutouts = [], {}
    for track in tracks:
        own = _points(track, recording, motion, stars)
        row = _summary(track, own, recording, motion)
        if not (row["speed"] < slowest or row["speed"] > fastest) and track.cutout:
            cutouts[len(rows)] = track.cutout
            points.append(own | {"track": np.full(len(own["frame"]), len(rows))})
            rows.append(row | {"track": len(rows)})
    if not rows:
        return table(TRACK_COLUMNS), table(POINT_COLUMNS), {}
    return (
        table(TRACK_COLUMNS, {name: [row[name] for row in rows] for name in TRACK_COLUMNS}),
        table(POINT_COLUMNS, {n: np.concatenate([p[n] for p in points]) for n in POINT_COLUMNS}),
        cutouts,
    )


def _points(
    track: Track, recording: Recording, motion: Motion, stars: Stars | None
) -> dict[str, NDArray]:
    """A point for each cut-out, both ends, and enough others to interpolate by frame number."""
    points, (height, width) = track.points, recording.shape
    first, last = recording.first_frames[points["start"]], recording.last_frames[points["stop"] - 1]
    own, every = (first + last + 1) // 2, np.arange(first[0], last[-1] + 1)
    clock = recording.clock_of(every)
    scene = track.at(clock)
    jumps = every[:-1][
        abs(np.diff(scene)) * (1 - 1 / np.diff(recording.sequence.ticks[every])) > JUMP
    ]
    fills = every[:: int(np.median(last - first)) + 1]
    fills = fills[np.searchsorted(first, fills, "right") <= np.searchsorted(last, fills)]
    frames = np.unique(np.concatenate([own, every[[0, -1]], jumps, jumps + 1, fills]))
    frames = own[:1] if track.is_lone else every if recording.is_moving else frames
    if track.is_lone:
        scene[:] = _ends(track).mean()

    places = motion.to_sensor(scene[frames - every[0]], frames)
    light = _light(track, np.searchsorted(frames, own), len(frames), recording, stars)
    clock = clock[frames - every[0]]
    nearest = np.interp(clock, points["clock"], range(len(points))).round().astype(int)
    away = abs(clock - points["clock"][nearest])
    variance = points["variance"][nearest] + points["velocity_variance"][nearest] * away**2
    error = np.sqrt(variance) * abs(motion.turn[frames])
    error = np.hypot(error, recording.config.registration_error * recording.is_moving)
    columns = {
        "frame": frames,
        "x": places.real.clip(-0.5, width - 0.501),
        "y": places.imag.clip(-0.5, height - 0.501),
        "x_error": error,
        "y_error": error,
    } | light
    # A streak may be in view for only a part of an exposure, and far outside at its middle.
    seen = inside(places, recording.shape, 1) | (not track.slices)
    if seen.sum() > 1:
        return {name: column[seen] for name, column in columns.items()}
    return columns | {"x": places.real, "y": places.imag}


def _light(
    track: Track, rows: NDArray, count: int, recording: Recording, stars: Stars | None
) -> dict[str, NDArray]:
    """The photometry of `count` rows, from the points in each; a streak has several."""
    points, units, is_lit = track.points, recording.units, ~np.isnan(track.points["height"])

    def total(values: NDArray) -> NDArray:
        sums = np.bincount(rows[is_lit], values[is_lit], count)
        return np.where(np.bincount(rows[is_lit], minlength=count), sums, np.nan)

    lit = total(np.ones(len(points)))
    flux, error = (
        total(points["flux"]) * units.unit,
        total(points["flux_error"] ** 2) ** 0.5 * units.unit,
    )
    places = recording.motion.to_sensor(points["place"], points["start"])
    y, x = (
        part.round().astype(int).clip(0, side - 1)
        for part, side in zip((places.imag, places.real), recording.shape, strict=True)
    )
    ceiling = (recording.sequence.saturation(y, x) - units.origin) / units.unit
    reference = total(stars.flux(points["start"], points["stop"])) / lit if stars else np.nan * lit
    share = np.where((flux > 0) & (reference > 0), flux, np.nan) / reference
    return {
        "brightness": total(points["height"] * track.ridge) / lit * units.unit,
        "measured": lit > 0,
        "flux": flux,
        "flux_error": error,
        "saturated": total(points["peak"] > SATURATED * ceiling) > 0,
        "magnitude": -2.5 * np.log10(share),
        "magnitude_error": 2.5 / np.log(10) * error / (share * reference),
    }


def _ends(track: Track) -> NDArray[np.complex128]:
    """Those of a lone streak, in the scene, from left to right."""
    half = track.shutter / track.slices / 2
    return np.sort(track.at(track.points["clock"][[0, -1]] + [-half, half]))


def _summary(
    track: Track, points: dict[str, NDArray], recording: Recording, motion: Motion
) -> dict:
    frames = points["frame"]
    if track.is_lone:
        ends, speed = motion.to_sensor(_ends(track), frames[0]), np.nan
        velocity = complex(np.nan, np.nan)
    else:
        ends = (points["x"] + 1j * points["y"])[[0, -1]]
        speed, velocity = _speeds(track, frames, recording, motion)
    return {
        "first_frame": frames[0],
        "last_frame": frames[-1],
        **{"x0": ends[0].real, "y0": ends[0].imag, "x1": ends[1].real, "y1": ends[1].imag},
        "speed": speed,
        "score": track.z,
        "vx": velocity.real,
        "vy": velocity.imag,
        "brightness": np.nanmedian(points["brightness"]),
        "polarity": "bright" if track.polarity > 0 else "dark",
        "width": track.width,
        "n_points": points["measured"].sum(),
        "source": track.source,
        "probability": track.probability,
        **{name: pd.Series(points[name]).median() for name in ("flux", "magnitude")},
    }


def _speeds(
    track: Track, frames: NDArray, recording: Recording, motion: Motion
) -> tuple[float, complex]:
    """The speed along the path, and the velocity from end to end."""
    ticks = recording.sequence.ticks[frames] - recording.sequence.ticks[frames[0]]
    scene = track.at(recording.clock_of(frames))
    places = motion.to_sensor(scene, frames)
    velocity = (places[-1] - places[0]) / ticks[-1]
    # The camera's shake is no part of the speed, but its steady drift is.
    steady = motion.to_sensor(scene, frames[0])
    steady += np.polyfit(ticks, places - steady, 1)[0] * ticks
    chords = np.linspace(0, ticks[-1], 2 + int(abs(np.diff(steady)).sum() / CHORD))
    return abs(np.diff(np.interp(chords, ticks, steady))).sum() / ticks[-1], velocity
