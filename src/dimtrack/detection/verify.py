"""A clip network's verdict on each fitted piece of track, from a bounded number of looks at it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.fit.select import Piece
from dimtrack.detection.fit.spot import shift_and_add
from dimtrack.detection.fit.track import Track
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.scene.views import as_view, as_window
from dimtrack.filters.workers import thread_map

if TYPE_CHECKING:
    from dimtrack.nets.clip_model import ClipModel

WINDOW_SIDE = 32  # pixels; published networks halve their input several times
BATCH = 16  # pieces


class Look(NamedTuple):
    """One input of a network, with the piece at the middle pixel."""

    images: NDArray[np.float32]
    points: NDArray[np.void]  #: the track's, that it shows


def verified(pieces: list[Piece], recording: Recording, verifier: ClipModel) -> list[Track]:
    """The pieces' tracks, each with its prior plus the mean of the network's log odds."""
    config = recording.config

    def judged(batch: list[Piece]) -> list[Track]:
        most = int(config.most_looks)
        seen = [looks(piece, recording, verifier.window, most, config.look_z) for piece in batch]
        odds = verifier.verdicts(np.array([look.images for own in seen for look in own]))
        parts = np.split(odds, np.cumsum([len(own) for own in seen[:-1]], dtype=int))
        return [
            piece.track.changed(odds=prior(piece.track, config) + _mean(part, own, piece.track))
            for piece, part, own in zip(batch, parts, seen, strict=True)
        ]

    batches = (pieces[start : start + BATCH] for start in range(0, len(pieces), BATCH))
    # Windows are read from the recording itself, which one thread does at a time.
    every = map(judged, batches) if verifier.window else thread_map(judged, batches)
    return [track for batch in every for track in batch]


def _mean(odds: NDArray, seen: list[Look], track: Track) -> float:
    """Each look counts by the light in it, since a flashing target is absent from most."""
    heights = np.array([abs(look.points["height"].mean()) for look in seen])
    if track.slices:  # a flare, or a star on the trail, must not speak for all of it
        heights = heights.clip(max=np.median(heights))
    return float(np.average(odds, weights=heights + 1e-12))


def prior(track: Track, config: Config) -> float:
    """What the fit knows of the whole path, which no one look shows."""
    beyond = np.log(max(track.evidence / config.usual_evidence, 1))
    odds = config.white_odds * track.whiteness + config.evidence_odds * beyond
    return float(config.base_odds + odds)


def looks(
    piece: Piece, recording: Recording, window: int | None, most: int, least_z: float
) -> list[Look]:
    """Views spread along a piece, each stacked to `least_z`; or windows of so many plain frames."""
    track = piece.track
    points = track.points[~np.isnan(track.points["height"])]
    count = len(points) * min(1, (track.z / least_z) ** 2 / len(points) if least_z else 1)
    groups = np.array_split(points, len(points) if window else max(int(count), 1))
    most = min(most, len(groups))
    groups = [groups[(2 * k + 1) * len(groups) // (2 * most)] for k in range(most)]
    if window:
        return [Look(_window(group, recording, window), group) for group in groups]
    contrasts = piece.read_contrasts()
    return [Look(_stacked(piece, contrasts, group, recording), group) for group in groups]


def on_sensor(points: NDArray, recording: Recording) -> tuple[NDArray, NDArray]:
    """The frame at the middle of each point's exposures, and its place there."""
    poses = np.minimum((points["start"] + points["stop"]) // 2, points["stop"] - 1)
    return recording.first_frames[poses], recording.motion.to_sensor(points["place"], poses)


def window_frames(middle: int, window: int, count: int) -> NDArray[np.intp]:
    """The frames of a window; at an end of the recording, the last one is repeated."""
    return (middle - window // 2 + np.arange(window)).clip(0, count - 1)


def _stacked(piece: Piece, contrasts: NDArray, points: NDArray, recording: Recording) -> NDArray:
    request, rows = piece.plan.request, np.searchsorted(piece.plan.clock, points["clock"])
    offsets = (on_sensor(points, recording)[1] - request.centres[rows]) / request.stride
    own = np.ascontiguousarray(contrasts[rows].transpose(1, 0, 2, 3))
    known = ~np.isnan(own[0])
    seen = shift_and_add(known.astype(np.float32), offsets)
    sums = np.array([shift_and_add(np.where(known, part, 0), offsets) for part in own])
    # Corners that few cut-outs reach would be the noisiest part.
    means = sums / np.where(seen > seen.max() / 2, seen, np.nan)
    exposures = int(np.sum(points["stop"] - points["start"]))
    means /= recording.noise_scales[request.poses[rows]].mean()
    return as_view(means, exposures, request.stride, recording.units)


def _window(point: NDArray, recording: Recording, window: int) -> NDArray[np.float32]:
    (frame,), (place,) = on_sensor(point, recording)
    frames = window_frames(frame, window, len(recording.sequence))
    rows, columns = (
        (round(at) - WINDOW_SIDE // 2 + np.arange(WINDOW_SIDE)).clip(0, side - 1)
        for at, side in zip((place.imag, place.real), recording.shape, strict=True)
    )
    block = recording.sequence[frames[0] : frames[-1] + 1]
    return as_window(block[np.ix_(frames - frames[0], rows, columns)], recording.get_units(frame))
