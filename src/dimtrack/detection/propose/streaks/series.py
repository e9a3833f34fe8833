"""From the frames' segments to proposals: each lies beyond the last, on the same line."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.propose.proposal import Proposal
from dimtrack.detection.propose.streaks.artefacts import without_sensor_lines, without_stars
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.thresholds import streak_rarity

LONE_SHUTTER = 0.2  # any will do for a streak in one exposure, whose speed is unknown
MOST_SKIPPED = 1  # exposures in which a streak may be missed


def streak_proposals(segments: NDArray, recording: Recording) -> list[Proposal]:
    """From all a recording's `SEGMENT` records."""
    config, segments = recording.config, segments[np.argsort(segments["exposure"], kind="stable")]
    frames = np.split(segments, np.flatnonzero(np.diff(segments["exposure"])) + 1)
    frames = [without_sensor_lines(_merged(frame, config), recording) for frame in frames]
    if len(recording.sequence) == 1:
        frames = [without_stars(frames[0], recording.background, config)]
    samples = len(recording.clock) * np.prod(recording.shape, dtype=float)
    signed = np.concatenate(frames)["z"]
    # Moving edges make ridges of both signs alike, and real streaks seldom do.
    nulls = {sign: -sign * signed for sign in (1, -1)}
    proposals = []
    for chain in _chains(frames, recording.clock, config):
        sign, z = int(np.sign(chain["z"][0])), float(np.linalg.norm(chain["z"]))
        rarity = streak_rarity(z, len(chain), nulls[sign], samples, config)
        clock, places, shutter = _path(chain["ends"], recording.clock[chain["exposure"]])
        spot = float(np.median(chain["width"])), sign
        proposals.append(Proposal(clock, places, 1, *spot, "streak", rarity, shutter=shutter))
    return proposals


def _along(segment: np.void, others: NDArray, config: Config) -> NDArray[np.float64]:
    """(other, 2): how far from its first end theirs lie; NaN unless both are parts of one line."""
    (start, end), theirs = segment["ends"], others["ends"]
    heading = (end - start) / abs(end - start)
    ends = np.c_[np.tile([start, end], (len(others), 1)), theirs]
    steps = ((ends - start) / heading).real
    first, last = (ends[range(len(ends)), f(steps, axis=1), None] for f in (np.argmin, np.argmax))
    aside = ((ends - first) * (last - first).conj()).imag / abs(last - first)
    longer = np.maximum(abs(end - start), _length(theirs))[:, None]
    slack = 0.7 * segment["width"] + config.streak_bend * longer
    is_alike = (abs(aside) < slack).all(axis=1) & (others["z"] * segment["z"] > 0)
    return np.where(is_alike[:, None], np.sort(steps[:, 2:]), np.nan)


def _part(segment: np.void, first: float, last: float) -> NDArray[np.complex128]:
    start, end = segment["ends"]
    return start + (end - start) / abs(end - start) * np.array([first, last])


def _length(ends: NDArray) -> NDArray[np.float64]:
    return abs(ends[..., 1] - ends[..., 0])


def _merged(segments: NDArray, config: Config) -> NDArray:
    """One frame's, made whole where tiles, stars or flicker have parted them."""
    segments, k = segments[np.argsort(-_length(segments["ends"]))], 0
    while k < len(segments) - 1:
        own, length = segments[k], _length(segments["ends"][k])
        steps = _along(own, segments[k + 1 :], config)
        gaps = np.maximum(steps[:, 0] - length, -steps[:, 1])
        joined = np.flatnonzero(gaps < config.streak_gap * length + config.least_streak)
        if not len(joined):
            k += 1
            continue
        ends = np.r_[own["ends"], segments["ends"][k + 1 + joined].ravel()]
        order = np.argsort(((ends - ends[0]) / (ends[1] - ends[0])).real)
        own["ends"] = ends[order[[0, -1]]]
        segments = np.delete(segments, k + 1 + joined)
    return segments


def _chains(frames: list[NDArray], clock: NDArray, config: Config) -> list[NDArray]:
    """What stays where it was is an edge, a long body or a train, so only new ground counts."""
    chains: list[list[np.void]] = []
    recent, owners = frames[0][:0], np.empty(0, np.intp)  # as they were found, and their chains
    lasting = set()
    for frame in filter(len, frames):
        kept = recent["exposure"] >= frame["exposure"][0] - 1 - MOST_SKIPPED
        recent, owners, own = recent[kept], owners[kept], []
        for segment in frame.copy():
            steps, length = _along(segment, recent, config), _length(segment["ends"])
            overlap = np.minimum(steps[:, 1], length) - np.maximum(steps[:, 0], 0)
            if (old := overlap > np.minimum(config.streak_gap * length, config.least_streak)).any():
                lasting |= set(owners[old].tolist())
                low, high = float(steps[old].min()), float(steps[old].max())
                new = (0, low) if low > length - high else (high, float(length))
                if new[1] - new[0] < config.least_advance:
                    own.append(-1)
                    continue
                segment["ends"] = _part(segment, *new)
            open_ = np.unique(owners[~np.isnan(overlap) & (owners >= 0)]).tolist()
            leading = [k for k in open_ if _continues(chains[k], segment, clock, config)]
            if not leading:
                chains.append([])
            own.append(max(leading, key=lambda k: len(chains[k]), default=len(chains) - 1))
            chains[own[-1]].append(segment)
        recent, owners = np.r_[recent, frame], np.r_[owners, own]
    return [np.array(c) for k, c in enumerate(chains) if len(c) > 1 or k not in lasting]


def _continues(chain: list[np.void], segment: np.void, clock: NDArray, config: Config) -> bool:
    parts = np.array([*chain[-2:], segment])
    if parts["exposure"][-2] == segment["exposure"]:
        return False
    velocities = np.diff(parts["ends"].mean(axis=1)) / np.diff(clock[parts["exposure"]])
    shutter = _length(parts["ends"]).max() / abs(velocities[-1])
    # A streak that starts or ends within an exposure has its middle up to half a step off.
    change = velocities[-1] / velocities[0]
    return bool(config.least_shutter < shutter < 2.1 and abs(np.log(change)) < 0.7)


def _path(ends: NDArray, clock: NDArray) -> tuple[NDArray, NDArray, float]:
    """The times, the places then, and the share of the time during which it trails."""
    if len(ends) == 1:
        return clock + np.array([-0.5, 0.5]) * LONE_SHUTTER, ends[0], LONE_SHUTTER
    places, lengths = ends.mean(axis=1), _length(ends)
    whole = float(np.median(lengths[1:-1])) if len(ends) > 2 else lengths.max()
    for end, inner in ((0, 1), (-1, -2)):
        if lengths[end] < 0.9 * whole - 1:  # it lit up, died or crossed the border meanwhile
            outward = places[end] - places[inner]
            places[end] += outward / abs(outward) * (whole - lengths[end]) / 2
    return clock, places, min(whole * np.ptp(clock) / abs(np.diff(places)).sum(), 1.0)
