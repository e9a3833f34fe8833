"""Two tracks become one if one path explains them better than two."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.fit.track import Track
from dimtrack.detection.scene.recording import Recording


def link(tracks: list[Track], recording: Recording) -> list[Track]:
    """Make the likeliest joins first, as long as they add to both tracks' evidence."""
    if len(tracks) < 2:
        return tracks
    heads, tails = (np.array([track.points[end] for track in tracks]) for end in (0, -1))
    facts = np.array([(t.polarity, t.strength, t.width, t.evidence, t.wander) for t in tracks]).T
    # The more tracks there are, beyond one target's pieces, the likelier a new one is.
    joins, births = [], np.log(max(np.sum(facts[3] > 0) - recording.config.usual_pieces, 1))
    for a in range(len(tracks)):
        overlap = (
            np.minimum(tails["stop"] - heads["start"], tails["stop"][a] - heads["start"][a]) / 2
        )
        later = (heads["start"] > tails["stop"][a] - overlap) & (facts[0] == facts[0, a])
        b = np.flatnonzero(later)
        odds = _join_odds(
            heads[a], tails[a], heads[b], tails[b], facts[:, a], facts[:, b], recording
        )
        odds -= births
        joins += [
            (-gain, a, other) for gain, other in zip(odds[odds > 0], b[odds > 0], strict=True)
        ]

    joined = dict(enumerate(tracks))  # by the number of the first piece
    first_of, last_of = (
        {k: k for k in joined},
        {k: k for k in joined},
    )  # by the piece at the other end
    for loss, a, b in sorted(joins):
        if a not in first_of or b not in last_of or first_of[a] == b:
            continue
        early, late = joined[first_of[a]], joined[b]
        loss += min(
            _evidence_apart(early, late, recording), _evidence_apart(late, early, recording)
        )
        if loss < 0 and min(early.evidence, late.evidence) - loss > recording.config.join_margin:
            first, last = first_of.pop(a), last_of.pop(b)
            first_of[last], last_of[first] = first, last
            joined[first] = _joined(early, joined.pop(b))
    return list(joined.values())


def _join_odds(
    head: NDArray,
    tail: NDArray,
    heads: NDArray,
    tails: NDArray,
    own: NDArray,
    others: NDArray,
    recording: Recording,
) -> NDArray[np.float64]:
    """The log odds that each of the later tracks continues this one, and is not a new target."""
    config = recording.config
    gap = heads["clock"] - tail["clock"]
    step = np.maximum(tail["stop"] - tail["start"], heads["stop"] - heads["start"])
    seen = tail["clock"] - head["clock"] + tails["clock"] - heads["clock"]
    speed = np.maximum(abs(tail["velocity"]), abs(heads["velocity"]))
    change = abs(heads["velocity"] - tail["velocity"])
    miss = abs(heads["place"] - tail["place"] - gap * (heads["velocity"] + tail["velocity"]) / 2)
    unsure = tail["velocity_variance"] + heads["velocity_variance"]
    place = tail["variance"] + heads["variance"] + unsure * gap**2 / 4
    place += np.maximum(own[2], others[2]) ** 2 / 2 + (speed * step / 2) ** 2

    def density(distance: NDArray, variance: NDArray) -> NDArray:
        return np.exp(-0.5 * distance**2 / variance) / (2 * np.pi * variance)

    # It kept on, though it may have veered; or it turned, and its new velocity is as any other.
    veer = unsure + (config.veer * speed) ** 2 * (1 + abs(gap) / seen) + 1e-12
    any_velocity = 1 / (2 * np.pi * (speed**2 + veer) * config.speed_octaves * np.log(2))
    steady = density(miss, place + veer * gap**2 / 12) * density(change, veer) / any_velocity
    turned = config.turn_chance * density(miss, place + (change**2 + speed**2) * gap**2 / 12)
    # Or it diffuses, and has no velocity to keep.
    wander = np.maximum(own[4], others[4])
    wandered = (wander > 0) * density(
        abs(heads["place"] - tail["place"]), place + wander * abs(gap)
    )
    area, duration = np.prod(recording.shape), np.ptp(recording.clock)
    timing = np.log(config.gap_chance * duration / (step + abs(gap))) - abs(gap) / seen
    unlike = (
        np.log(others[1] * others[2] / (own[1] * own[2])) ** 2 + np.log(others[2] / own[2]) ** 2
    )
    alike = config.alike_odds - unlike / (2 * config.alike_spread**2)
    return np.log(area * (steady + turned + wandered) + 1e-300) + timing + alike


def _evidence_apart(track: Track, other: Track, recording: Recording) -> float:
    """What a track has from times when the other is elsewhere, and one path would give up."""
    points, clock = track.points, other.points["clock"]
    reach = recording.config.join_reach * max(track.width, other.width)
    is_apart = (points["clock"] >= clock[0]) & (points["clock"] <= clock[-1])
    is_apart &= abs(points["place"] - other.at(points["clock"])) > reach
    light = points["model_height"] ** 2
    return max(track.evidence, 0) * light[is_apart].sum() / (light.sum() or 1)


def _joined(early: Track, late: Track) -> Track:
    """It has its best piece's evidence: clutter comes in clusters, whose pieces join too."""
    points = np.concatenate(
        [early.points, late.points[late.points["start"] >= early.points["stop"][-1]]]
    )
    return max(early, late, key=lambda track: track.z).changed(
        points=points,
        odds=max(early.odds, late.odds),
        z=float(np.hypot(early.z, late.z)),
        evidence=max(early.evidence, late.evidence),
        source="+".join(sorted({*early.source.split("+"), *late.source.split("+")})),
    )
