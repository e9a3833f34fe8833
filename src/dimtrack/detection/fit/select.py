"""Strongest first: each track is taken out of the others' cut-outs, and they are fitted again.

Ghosts, wakes, rings and duplicates are then explained, and have no evidence left.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.fit.measure import fit_track
from dimtrack.detection.fit.neighbours import Visits
from dimtrack.detection.fit.requests import FEWEST_POINTS, Plan, over_ground
from dimtrack.detection.fit.track import Spots, Track
from dimtrack.detection.scene.cutouts import SIDE, CutoutStore
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.thresholds import credited
from dimtrack.filters.workers import thread_map

TURNS = {"ends": 1, "hover": 2}  # guessed paths come after those that were seen all along
LAST_TURN = 3  # what would not pass by itself must not take the light of something that would


class Piece(NamedTuple):
    """A track before linking, and the cut-outs that it was fitted on."""

    track: Track
    plan: Plan
    read_contrasts: Callable[[], NDArray[np.float32]]


@dataclass(eq=False)
class Candidate:
    """A proposal, or a stretch of one, with its fit beside some of the accepted tracks."""

    plan: Plan
    store: CutoutStore
    number: int  #: of its request there
    usable: NDArray[np.bool_]
    track: Track
    heights: NDArray[np.float64]  #: at each point, as first fitted
    rarity: float  #: the best of any proposal for this path
    neighbours: list[Candidate] = field(default_factory=list)
    checked: int = 0  #: accepted tracks that it has been compared with


def select_tracks(
    plans: Sequence[Plan],
    store: CutoutStore,
    recording: Recording,
    threshold: float,
    rarities: Callable[[NDArray], NDArray],
    progress: Callable,
) -> list[Piece]:
    """The tracks whose evidence, beside all stronger ones, is near the `threshold` or above it.

    `rarities` gives the plans' anew, once it is known which of them the fit bears out.
    """
    order, least = count(), threshold - recording.config.piece_slack
    queue: list[tuple[int, float, int, Candidate]] = []

    def first_fit(number: int) -> Candidate | None:
        plan = plans[number]
        usable = np.ones(len(plan.clock), bool)
        track = fit_track(plan, store.cutouts(number), usable, recording)
        if track is None:
            return None
        points = track.points[track.points["model_height"] != 0]
        heights = np.interp(plan.clock, points["clock"], abs(points["model_height"]))
        heights = np.minimum(heights, track.strength) * (track.ridge.mean() if plan.slices else 1)
        return Candidate(plan, store, number, usable, track, heights, plan.proposal.rarity)

    def push(candidate: Candidate, turn: int = 0) -> None:
        turn = turn or TURNS.get(candidate.plan.proposal.source, 0)
        heapq.heappush(queue, (turn, -candidate.track.gain, next(order), candidate))

    def may_pass(track: Track) -> bool:
        return track.source == "hover" or (track.evidence > threshold and travels(track, recording))

    is_real = np.zeros(len(plans), bool)
    for number, candidate in enumerate(thread_map(first_fit, range(len(plans)))):
        if candidate and candidate.track.gain > least:
            push(candidate)
            is_real[number] = candidate.track.evidence > recording.config.real_evidence and travels(
                candidate.track, recording
            )
        progress(number / len(plans) / 2)
    revised = rarities(is_real)
    for *_, candidate in queue:
        candidate.rarity = revised[candidate.number]
        if candidate.plan.proposal.source == "curve":  # its law is that of white noise
            candidate.rarity -= recording.config.bend_doubt * (1 - candidate.track.whiteness)
    accepted: list[Candidate] = []
    visits, total = Visits(), len(queue)
    while queue:
        turn, _, _, candidate = heapq.heappop(queue)
        met = [accepted[number] for number in visits.met(candidate.plan, candidate.checked)]
        candidate.checked, candidate.neighbours = len(accepted), candidate.neighbours + met
        parts = _refitted(candidate, recording) if met else [candidate]
        # One that has lost little keeps its turn, or a crowd would be fitted again and again.
        enough = candidate.track.gain - abs(candidate.track.gain) / 2 - 1
        if len(parts) != 1 or parts[0].track.gain < enough:
            for part in parts:
                if part.track.gain > least:
                    push(part)
        elif turn < LAST_TURN and not may_pass(parts[0].track):
            push(parts[0], LAST_TURN)
        elif _judged(parts[0], recording).evidence > least and not _is_scenes_own(parts[0]):
            accepted.append(parts[0])
            visits.add(parts[0].track)
        progress(1 - min(len(queue) / total, 1) / 2)
    for one in accepted:
        rows = np.searchsorted(one.plan.clock, one.track.points["clock"])
        one.track.points["peak"] = store.peaks(one.number)[rows]
    return [
        Piece(_judged(one, recording), one.plan, partial(store.contrasts, one.number))
        for one in accepted
    ]


def _judged(candidate: Candidate, recording: Recording) -> Track:
    """The track with the evidence that it is credited with: none for a flaw of the sensor."""
    track, config = candidate.track, recording.config
    points = track.points[~np.isnan(track.points["height"])]
    poses = (points["start"] + points["stop"]) // 2
    is_still = extent(recording.motion.to_sensor(points["place"], poses)) < config.still_extent
    # A cosmic ray's trail has not come through the optics either.
    if (track.is_lone or (is_still and recording.is_moving)) and track.width < config.flaw_width:
        return track.changed(evidence=-np.inf)
    evidence = credited(track.evidence, track.whiteness, candidate.rarity, config)
    return track.changed(
        evidence=evidence, source="still" if is_still and recording.is_moving else track.source
    )


def _is_scenes_own(candidate: Candidate) -> bool:
    """Whether a lone streak is a line of the scene, such as a star's spike, that has flickered."""
    track, request = candidate.track, candidate.plan.request
    if not track.is_lone:
        return False
    rows = np.searchsorted(candidate.plan.clock, track.points["clock"])
    aside = np.round(1j * request.headings[rows] * (3 * track.width / request.stride + 1))
    sides = np.array([0, 1, -1])[:, None] * aside + SIDE // 2 * (1 + 1j)
    seen = candidate.store.contrasts(candidate.number)[
        rows, :, sides.imag.astype(int), sides.real.astype(int)
    ]
    residual, *_, scene = np.median(np.nan_to_num(seen[0] - (seen[1] + seen[2]) / 2), axis=0)
    return bool(abs(scene) > abs(residual))


def travels(track: Track, recording: Recording) -> bool:
    """Whether it moves over the ground. What only comes or goes is a change of the scene."""
    points, config = track.points[~np.isnan(track.points["height"])], recording.config
    motion, poses = recording.motion, (points["start"] + points["stop"]) // 2
    drift = extent(motion.to_sensor(points["place"][0], poses))
    least = max(config.least_extent, config.least_travel * track.width)
    least += 2 * np.sqrt(track.wander * np.mean(points["stop"] - points["start"]))  # a stray step
    least += config.distortion_margin * motion.distortion * drift
    return extent(over_ground(points["place"], poses, recording)) > least


def extent(places: NDArray) -> float:
    return float(np.hypot(np.ptp(places.real), np.ptp(places.imag)))


def _refitted(candidate: Candidate, recording: Recording) -> list[Candidate]:
    """What is left of a candidate without its neighbours: a piece for each side of a duplicate.

    Its first fit may have followed one of them, and the next may settle on what they left.
    """
    plan, pieces = candidate.plan, []
    width = min(candidate.track.width, 1.5 * plan.proposal.width)
    drawn = [other.track.spots(plan.request, recording) for other in candidate.neighbours]
    first = _clear_parts(candidate, drawn, plan.places, width, recording)
    for piece in _fitted(candidate, drawn, first, recording):
        parts = _clear_parts(piece, drawn, piece.track.at(plan.clock), piece.track.width, recording)
        is_clear = len(parts) == 1 and parts[0].sum() > 0.9 * piece.usable.sum()
        pieces += [piece] if is_clear else _fitted(piece, drawn, parts, recording)
    return pieces


def _clear_parts(
    candidate: Candidate, drawn: list[Spots], places: NDArray, width: float, recording: Recording
) -> list[NDArray]:
    """The usable points of a path through these places, in stretches between duplicates."""
    plan, own, config = candidate.plan, candidate.track, recording.config
    poses, places = plan.request.poses, np.r_[places, places[len(places) // 2]]
    offsets = (recording.motion.to_sensor(places, poses) - plan.request.centres)[:, None]
    is_proposed = (plan.clock >= plan.proposal.clock[0]) & (plan.clock <= plan.proposal.clock[-1])
    # No spot is quite Gaussian, so nothing can be measured where much light was taken out.
    glare, same = np.zeros(len(poses)), np.zeros(len(poses), bool)
    for neighbour, times in zip(candidate.neighbours, drawn, strict=True):
        other = neighbour.track
        reach = config.glare_width * max(other.width, min(width, 2 * other.width), 0.7)
        near = [
            (abs(h) * np.exp(-0.5 * (abs(at - offsets) / reach) ** 2)).sum(1) for at, h in times
        ]
        # A narrower spot is higher for the same light.
        light = max(max(other.width, config.flaw_width) / width, 1) ** 2
        glare += light * (near[0] + config.trail_glare * (near[1] + near[2]) / 2)
        if other.polarity != own.polarity:
            at, h = times[0]
            glare += other.moat * (abs(h) * (abs(at - offsets) < SIDE / 2)).sum(1)
        points, middles = other.points, plan.request.spans[:, 0].mean(axis=1)
        shared = (middles > points["start"][0]) & (middles < points["stop"][-1])
        apart = times[0][0].mean(axis=1) - offsets[:, 0]
        shared &= (abs(apart) < config.unresolved * reach) & (other.polarity == own.polarity)
        if shared[:-1][is_proposed].sum() > is_proposed.sum() / 2:
            neighbour.rarity = max(neighbour.rarity, candidate.rarity)
        # Two that move together are one target, whose other parts are left for linking.
        if (
            shared.mean() > 0.5
            or shared.sum() > config.longest_encounter
            or (shared.any() and extent(apart[shared]) < config.parting * extent(places[shared]))
        ):
            same |= shared
    usable = candidate.usable & (glare[:-1] < config.glare_ratio * candidate.heights) & ~same[:-1]
    piece = np.cumsum(same[:-1])
    parts = (usable & (piece == k) for k in np.unique(piece[usable]))
    return [part for part in parts if part.sum() >= FEWEST_POINTS]


def _fitted(
    candidate: Candidate, drawn: list[Spots], parts: list[NDArray], recording: Recording
) -> list[Candidate]:
    if not parts:
        return []
    plan = candidate.plan
    cutouts = candidate.store.cutouts(candidate.number)
    images = np.zeros((3, *cutouts.residual.shape), np.float32)
    for neighbour, times in zip(candidate.neighbours, drawn, strict=True):
        images += neighbour.track.images(plan.request, times)
    now, before, after = images
    cutouts = cutouts._replace(
        residual=cutouts.residual - now + (before + after) / 2,
        change=cutouts.change - (before - after) / 2,
    )
    fits = ((part, fit_track(plan, cutouts, part, recording)) for part in parts)
    return [
        replace(
            candidate, usable=part, track=fit, heights=candidate.heights.clip(max=2 * fit.strength)
        )
        for part, fit in fits
        if fit
    ]
