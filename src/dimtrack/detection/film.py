"""A track's moving cut-out: pictures along it, each stacked until the target shows."""

from dataclasses import replace

import numpy as np

from dimtrack.detection.fit.select import Piece
from dimtrack.detection.fit.track import Track
from dimtrack.detection.result import Film
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.verify import looks, on_sensor

PICTURES = 16
VISIBLE_Z = 6.0


def filmed(tracks: list[Track], pieces: list[Piece], recording: Recording) -> list[Track]:
    """The tracks with a film of the piece that their cut-out is from."""
    owners = {id(piece.track.cutout): piece for piece in pieces}
    return [
        track.changed(cutout=replace(track.cutout, film=_film(owners[id(track.cutout)], recording)))
        for track in tracks
        if track.cutout
    ]


def _film(piece: Piece, recording: Recording) -> Film:
    seen = looks(piece, recording, None, PICTURES, VISIBLE_Z)
    views = np.array([look.images for look in seen])
    views = np.where(views[:, -1:] > 0, views, np.nan)
    frames = [on_sensor(look.points, recording)[0][len(look.points) // 2] for look in seen]
    return Film(views[:, 3] + views[:, 1:3].mean(axis=1), views[:, 0], np.array(frames))
