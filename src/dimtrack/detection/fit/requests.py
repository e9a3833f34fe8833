"""Which cut-outs a proposal is fitted on."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.propose.proposal import Proposal, along
from dimtrack.detection.scene.cutouts import SIDE, Request
from dimtrack.detection.scene.pyramid import CELL
from dimtrack.detection.scene.recording import Recording
from dimtrack.filters.motion import inside
from dimtrack.filters.order import median
from dimtrack.jit import kernel

STRIDES = (1, 2, 4)
FEWEST_POINTS = 3
STREAK_EXTENSION = 2  # exposures beyond either end


class Plan(NamedTuple):
    """A proposal, its cut-outs, and its guess in each. A last cut-out is of one exposure alone."""

    proposal: Proposal
    request: Request
    clock: NDArray[np.float64]
    places: NDArray[np.complex128]  #: in the scene
    speed: float  #: over the ground, in pixels for each step of the clock
    slices: int = 0  #: of a streak: the cut-outs along its trail in each exposure


def plan_fit(proposal: Proposal, recording: Recording) -> Plan | None:
    """Cut-outs short enough not to smear the target, from a little before to a little after it."""
    config, motion, count = recording.config, recording.motion, len(recording.clock)
    width = proposal.width
    ground = over_ground(proposal.places, recording.exposure_at(proposal.clock), recording)
    lag = min(3, len(ground) - 1)
    speeds = abs(ground[lag:] - ground[:-lag]) / (proposal.clock[lag:] - proposal.clock[:-lag])
    speed = max(float(median(speeds)), 1e-9)
    if proposal.shutter is None:
        duration = proposal.clock[-1] - proposal.clock[0] + proposal.t_bin
        longest = min(config.smear * max(width, 1) / speed, duration / 6, 2 * proposal.t_bin)
        t_bin, slices = 2 ** int(np.log2(max(longest, 1))), 0
        # In a short series, a long step is a long wait between exposures.
        trail = speed * t_bin * (speed < SIDE or not recording.is_short)
        stride = _stride(max(9 * width, trail))
        starts, stops, clock = _bins(proposal, t_bin, recording)
    else:
        t_bin, stride = 1, _stride(7 * width)
        starts, clock, slices = _slices(proposal, speed / stride, recording)
        stops = starts + 1
    places, poses = along(clock, proposal.clock, proposal.places), (starts + stops) // 2
    poses = np.minimum(poses, stops - 1)
    is_brief = (
        recording.clock[stops - 1] - recording.clock[starts] < 2 * t_bin + 2
    )  # spans no pause
    seen = np.flatnonzero(inside(motion.to_sensor(places, poses), recording.shape, 1) & is_brief)
    if len(seen) < FEWEST_POINTS:
        return None
    starts, stops, poses = starts[seen], stops[seen], poses[seen]
    clock, places = clock[seen], places[seen]

    clear = config.clearance * width + 1 + speed * t_bin / 2
    ground = over_ground(places, poses, recording)
    until, since = starts, stops
    if not slices:
        until = _last_clear(ground, stops, clear, speed)
        since = -_last_clear(ground[::-1].copy(), -starts[::-1], clear, speed)[::-1]
    length = max(config.context * width / speed, CELL)
    if proposal.clear is not None:
        edge = np.full(len(poses), recording.exposure_at(np.array(proposal.clear)))
        came = proposal.clear < clock[len(clock) // 2]
        until, since = (edge, edge + count) if came else (edge - count, edge)
        length = max(config.hover_context * abs(edge[0] - poses[0 if came else -1]), CELL)
    spans = np.stack([np.c_[starts, stops], *_contexts(until, since, poses, length, count)], axis=1)
    t_bins = CELL ** (np.log2(np.maximum(np.diff(spans)[..., 0] / 2, 1)) // 2).astype(int)
    t_bins[:, 0] = CELL ** int(np.log2(t_bin) // 2)
    spans[:, 1:] = _whole_frames(spans[:, 1:], t_bins[:, 1:], count)
    if len(recording.sequence) == 1:  # a single image has no other times, and nothing is read there
        spans[:, 1:] = 1, 2

    rows = np.r_[: len(clock), len(clock) // 2]
    spans, t_bins = spans[rows], t_bins[rows]
    spans[-1, 0], t_bins[-1, 0] = poses[rows[-1]] + np.arange(2), 1
    between = (stride - 1) / 2 * (1 + 1j)  # an even block's middle lies between pixels
    centres = np.round(motion.to_sensor(places, poses) - between) + between
    core = float(core_radius(width / stride, np.zeros(())))
    headings = np.exp(1j * np.angle(np.gradient(ground) * motion.turn[poses]))
    request = Request(stride, core, poses[rows], centres[rows], headings[rows], spans, t_bins)
    return Plan(proposal, request, clock, places, speed, slices)


def _stride(reach: float) -> int:
    return next((stride for stride in STRIDES if 2 * reach <= stride * SIDE), STRIDES[-1])


def _bins(proposal: Proposal, t_bin: int, recording: Recording) -> tuple[NDArray, NDArray, NDArray]:
    """Each cut-out's first exposure, the one after its last, and its time."""
    pad = recording.config.extension * max(t_bin, proposal.t_bin / 2) * (proposal.clear is None)
    pad += proposal.t_bin / 2
    first, last = np.searchsorted(recording.clock, proposal.clock[[0, -1]] + [-pad, pad])
    starts = np.arange(first // t_bin * t_bin, last, t_bin)
    stops = np.minimum(starts + t_bin, len(recording.clock))
    sums = np.add.reduceat(recording.clock[starts[0] : stops[-1]], starts - starts[0])
    return starts, stops, sums / (stops - starts)


def _slices(proposal: Proposal, speed: float, recording: Recording) -> tuple[NDArray, NDArray, int]:
    """Each cut-out's exposure and time along a streak, and how many an exposure has."""
    shutter, (first, last) = proposal.shutter or 1, recording.exposure_at(proposal.clock[[0, -1]])
    slices = math.ceil(speed * shutter / recording.config.slice_length)
    slices = max(slices, math.ceil((FEWEST_POINTS + 1) / (last - first + 1)))
    pad = STREAK_EXTENSION * (last > first)  # a lone streak's speed is unknown
    own = np.arange(max(first - pad, 0), min(last + pad + 1, len(recording.clock)))
    clock = recording.clock[own, None] + shutter * ((np.arange(slices) + 0.5) / slices - 0.5)
    clock = clock.ravel()
    is_new = clock > np.maximum.accumulate(np.r_[-np.inf, clock[:-1]])  # as uneven times may not be
    return own.repeat(slices)[is_new], clock[is_new], slices


def core_radius(width: float, trail: NDArray) -> NDArray[np.float64]:
    """How far from its middle a spot's light may reach, in a cut-out's pixels."""
    return np.minimum(2.5 * width + 1 + trail / 2, SIDE / 3)


def over_ground(places: NDArray, poses: NDArray, recording: Recording) -> NDArray[np.complex128]:
    """A path in the scene as pixels travelled over what lies behind it, from 0."""
    motion = recording.motion
    on_sensor = motion.to_sensor(places, poses)
    steps = on_sensor[1:] - motion.follow(on_sensor[:-1], poses[:-1], poses[1:])
    turns = motion.turn[poses[1:]]
    return np.r_[0, np.cumsum(steps * abs(turns) / turns)]


@kernel
def _last_clear(ground: NDArray, stops: NDArray, clear: float, speed: float) -> NDArray:
    """For each point, the last exposure before which the path was `clear` pixels away."""
    until = np.empty(len(ground))
    for i in range(len(ground)):
        j = i
        while j > 0 and abs(ground[j] - ground[i]) < clear:
            j -= 1
        until[i] = stops[j] - max(clear - abs(ground[j] - ground[i]), 0) / speed - (j == i)
    return until


def _contexts(
    until: NDArray, since: NDArray, poses: NDArray, length: float, count: int
) -> list[NDArray[np.intp]]:
    """The spans before and after. Near an end of the recording, both lie on the other side."""
    enough = min(length / 4, count / 8)
    has_before, has_after = until >= enough, count - since >= enough
    # A target that never gets clear is furthest away at the ends; the fit allows for the rest.
    stuck = ~has_before & ~has_after
    has_before |= stuck & (poses >= count / 3)
    has_after |= stuck & (poses < 2 * count / 3)
    until, since = np.maximum(until, enough), np.minimum(since, count - enough)
    reach = np.where(has_before & has_after, length, 2 * length)
    before = np.c_[np.maximum(until - reach, 0), until]
    after = np.c_[since, np.minimum(since + reach, count)]
    only = before * has_before[:, None] + after * ~has_before[:, None]
    both, middle = (has_before & has_after)[:, None], only.mean(axis=1)
    halves = np.c_[only[:, 0], middle], np.c_[middle, only[:, 1]]
    return [
        np.where(both, *pair).round().astype(np.intp)
        for pair in zip((before, after), halves, strict=True)
    ]


def _whole_frames(spans: NDArray, t_bins: NDArray, count: int) -> NDArray[np.intp]:
    """The spans, moved to the nearest borders of their levels' frames."""
    start = np.minimum((spans[..., 0] + t_bins // 2) // t_bins, (count - 1) // t_bins) * t_bins
    stop = np.maximum((spans[..., 1] + t_bins // 2) // t_bins * t_bins, start + t_bins)
    return np.stack([start, np.minimum(stop, count)], axis=-1)
