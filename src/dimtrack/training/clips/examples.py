"""A clip's examples: what `detect` would show a network of each piece of track, with its truth."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dimtrack.detection.fit.decide import fit_pieces, passes
from dimtrack.detection.fit.requests import plan_fit
from dimtrack.detection.fit.select import Piece, extent
from dimtrack.detection.fit.track import Track
from dimtrack.detection.pipeline import find_pieces
from dimtrack.detection.scene.cutouts import SIDE
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.settings import Settings
from dimtrack.detection.verify import WINDOW_SIDE, Look, looks, on_sensor, prior, window_frames
from dimtrack.errors import InputError
from dimtrack.labelled import Clip
from dimtrack.metrics.points import candidate_pairs, label_reach, masks_of
from dimtrack.nets.clip_model import input_channels
from dimtrack.review.labels import IS_REJECTED
from dimtrack.training.clips.sources import UNUSED

TARGET, EMPTY, UNKNOWN = 1, 0, -1
SETTINGS = Settings(false_alarms=2)  # lenient, since the marginal pieces teach most
TRUE_SHARE = 0.7  # of a look's points that must be on labels
CHANCE_Z = 10.0  # the most that white noise gives a track
ON_TRAIL, NEAR_TRAIL = 0.4, 2.0  # a streak that the border cuts has its label off its middle
SPARE_LOOKS = 2
FAR = 20.0  # pixels; clutter seldom travels so far, so it may be a target without a label
GUESSES = (0.6, 1.2)  # the range of a proposal's width, as a share of the fitted one
DISC = 1.5  # pixels: the radius of a target's mask where the labels have none


class Examples(NamedTuple):
    """Arrays with an entry for each look."""

    inputs: NDArray[np.float16]  #: (look, channel, row, column)
    masks: NDArray[np.int8]  #: (look, frame, row, column): `TARGET`, `EMPTY` or `UNKNOWN`
    present: NDArray[np.bool_]  #: whether a target lies at the middle
    piece: NDArray[np.int64]  #: the number of its piece of track
    prior: NDArray[np.float32]  #: nats that `detect` adds, which a rejected piece must overcome
    passes: NDArray[np.bool_]  #: whether that would be reported without a verifier
    is_spare: NDArray[np.bool_]  #: an unstacked look at clutter, which only whole frames give
    place: NDArray[np.float32]  #: (look, 3): frame, x and y


def clip_examples(clip: Clip, window: int | None, most: int, is_trusted: bool = False) -> Examples:
    """At `most` so many for each piece. Looks whose truth is in doubt are left out."""
    truth, rows, is_reviewed = clip.truth, [], IS_REJECTED in clip.truth
    wanted = truth[~truth[IS_REJECTED]] if is_reviewed else truth
    with clip.open() as frames:
        try:
            pieces, recording = find_pieces(frames, SETTINGS)
        except InputError as error:
            raise InputError(f"{clip.name}: {error}") from error
        if is_reviewed:
            pieces = [one for one in pieces if _meets(one.track, recording, truth, ON_TRAIL).any()]
            pieces += _at_other_scales(pieces, recording)
        is_scored = np.full(len(frames), UNUSED in truth)
        is_scored[np.intersect1d(clip.get_scored_frames(), np.arange(len(frames)))] = True
        for number, piece in enumerate(pieces):
            is_reported = passes(piece.track, recording, SETTINGS)
            is_far = is_reported and extent(piece.track.points["place"]) > FAR
            may_be_real = is_far and not (is_trusted or clip.is_complete)
            labelled = (
                _judged(piece, recording, truth, window, most)
                if is_reviewed
                else _labelled(piece, may_be_real, recording, truth, window, most)
            )
            for look, present, is_spare in labelled:
                odds = max(prior(piece.track, recording.config), 0) * (is_reviewed and not present)
                own, places = on_sensor(look.points, recording)
                frame, place = int(own[len(own) // 2]), places[len(own) // 2]
                if is_scored[frame]:
                    mask = (
                        _window_mask(frame, place, wanted, window, len(frames))
                        if window
                        else _view_mask(own, places, wanted, piece.plan.request.stride, present)
                    )
                    if window and clip.frame_index:
                        mask[~is_scored[window_frames(frame, window, len(frames))]] = UNKNOWN
                    if is_reviewed:  # nothing was said of what lies round it
                        mask[(mask == EMPTY) & (_distances(0, mask.shape[-1]) > 0)] = UNKNOWN
                    where = frame, place.real, place.imag
                    rows.append(
                        (look.images, mask, present, number, odds, is_reported, is_spare, where)
                    )
    side = (WINDOW_SIDE if window else SIDE,) * 2
    shapes = (input_channels(window), *side), (window or 1, *side), (), (), (), (), (), (3,)
    kinds = np.float16, np.int8, np.bool_, np.int64, np.float32, np.bool_, np.bool_, np.float32
    return Examples(
        *(
            np.array([row[k] for row in rows], kind).reshape(len(rows), *shape)
            for k, (kind, shape) in enumerate(zip(kinds, shapes, strict=True))
        )
    )


def _at_other_scales(pieces: list[Piece], recording: Recording) -> list[Piece]:
    """The pieces on the finer or coarser cut-outs that the next such mover may happen to get."""
    others = []
    for share in GUESSES:
        proposals = []
        for track, plan, _ in pieces:
            other = plan_fit(plan.proposal._replace(width=share * track.width), recording)
            if other and other.request.stride != plan.request.stride:
                proposals.append(other.proposal)
        others += fit_pieces(proposals, recording, SETTINGS, lambda _: None)
    return others


def _labelled(
    piece: Piece,
    may_be_real: bool,
    recording: Recording,
    truth: pd.DataFrame,
    window: int | None,
    most: int,
) -> list[tuple[Look, bool, bool]]:
    track = piece.track
    is_used = ~truth[UNUSED].to_numpy(bool) if UNUSED in truth else np.ones(len(truth), bool)
    wider = truth[["frame", "x", "y"]].assign(box_w=2 * (label_reach(truth) + 1 + track.width))
    is_on = _meets(track, recording, truth[is_used], ON_TRAIL)
    is_near = _meets(track, recording, wider.assign(box_h=wider["box_w"]), NEAR_TRAIL)
    # A chance track's stack looks like a faint target's; the threshold tells those apart.
    is_chance = track.whiteness > 0.05 and not is_near.any() and track.z < CHANCE_Z
    seen = [] if is_chance else looks(piece, recording, window, most, recording.config.look_z)
    spare = looks(piece, recording, window, SPARE_LOOKS, 0) if len(seen) < SPARE_LOOKS else []
    labelled = []
    for k, look in enumerate(seen + spare):
        rows = np.searchsorted(track.points["clock"], look.points["clock"])
        if is_on[rows].mean() >= TRUE_SHARE and k < len(seen):
            labelled.append((look, True, False))
        elif not (may_be_real or is_near[rows].any()):
            labelled.append((look, False, k >= len(seen)))
    return labelled


def _judged(
    piece: Piece, recording: Recording, truth: pd.DataFrame, window: int | None, most: int
) -> list[tuple[Look, bool, bool]]:
    """Only the looks that lie on accepted paths alone, or on rejected ones alone."""
    track, labelled = piece.track, []
    on, off = (_meets(track, recording, truth[truth[IS_REJECTED] == k], ON_TRAIL) for k in (0, 1))
    for look in looks(piece, recording, window, most, recording.config.look_z):
        rows = np.searchsorted(track.points["clock"], look.points["clock"])
        if (on ^ off)[rows].mean() >= TRUE_SHARE:
            labelled.append((look, bool(on[rows].mean() > off[rows].mean()), False))
    return labelled


def _meets(track: Track, recording: Recording, labels: pd.DataFrame, trails: float) -> NDArray:
    """Whether each point is on a label; for a streak, within so many `trails` of mid-exposure."""
    points, steps = track.points, np.zeros(1)
    if track.slices:
        steps = trails * track.shutter * np.linspace(-1, 1, 1 + round(8 * trails * track.slices))
        points = points.repeat(len(steps))
        points["place"] = track.at((recording.clock[track.points["start"], None] + steps).ravel())
    frames, places = on_sensor(points, recording)
    found = pd.DataFrame({"frame": frames, "x": places.real, "y": places.imag})
    met = candidate_pairs(found, labels).detection // len(steps)
    return np.bincount(met, minlength=len(track.points)) > 0


def _view_mask(
    frames: NDArray, places: NDArray, truth: pd.DataFrame, stride: int, present: bool
) -> NDArray[np.int8]:
    """Labels miss their targets by a pixel or two, so the pixels round any are unknown."""
    mask = np.full((1, SIDE, SIDE), EMPTY, np.int8)
    own = truth[truth["frame"].isin(frames)]
    offsets = (own["x"] + 1j * own["y"]).to_numpy() - places[np.searchsorted(frames, own["frame"])]
    reach = label_reach(own) / stride + 1
    for offset, radius in set(zip(np.round(offsets / stride), reach.round(), strict=True)):
        mask[0, _distances(offset, SIDE) <= radius] = UNKNOWN
    mask[0, SIDE // 2, SIDE // 2] = TARGET if present else EMPTY
    return mask


def _window_mask(
    frame: int, place: complex, truth: pd.DataFrame, window: int, count: int
) -> NDArray[np.int8]:
    mask = np.full((window, WINDOW_SIDE, WINDOW_SIDE), EMPTY, np.int8)
    middle = complex(round(place.real), round(place.imag))
    for plane, own in zip(mask, window_frames(frame, window, count), strict=True):
        labels = truth[truth["frame"] == own]
        masks = masks_of(labels)
        for row, (x, y) in enumerate(labels[["x", "y"]].to_numpy()):
            centres = masks[row] @ np.array([1j, 1]) if row in masks else [complex(x, y)]
            for centre in centres:
                plane[_distances(centre - middle, WINDOW_SIDE) <= DISC * (row not in masks)] = (
                    TARGET
                )
    return mask


def _distances(offset: complex, side: int) -> NDArray[np.float64]:
    steps = np.arange(side) - side // 2
    return np.abs(steps + 1j * steps[:, None] - offset)
