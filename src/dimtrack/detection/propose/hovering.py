"""A target that stops becomes part of the background, unless that is taken from before it came."""

import numpy as np

from dimtrack.detection.propose.proposal import Proposal
from dimtrack.detection.scene.recording import Recording

PLACES = 24  # of a proposal


def hovering_proposals(proposals: list[Proposal], recording: Recording) -> list[Proposal]:
    """For the rarest proposals, that their targets stay on at either end."""
    config, hovering = recording.config, []
    rarity = -np.log(config.most_hovering)  # it counts only as a part of the track that it joins
    proposals = [one for one in proposals if one.shutter is None]
    rarest = sorted(proposals, key=lambda one: -one.rarity)[: int(config.most_hovering)]
    for one in rarest:
        longest = config.hover_duration * (np.ptp(one.clock) + one.t_bin)
        for end, inward, limit in ((0, 1, recording.clock[0]), (-1, -1, recording.clock[-1])):
            duration = min(abs(limit - one.clock[end]), longest)
            if one.rarity < config.hover_rarity or duration < 6 * one.t_bin:
                continue
            # The background is from when the target was clear of this place.
            away = abs(one.places - one.places[end]) > config.clearance * one.width + 1
            clear = one.clock[::inward][np.argmax(away[::inward]) if away.any() else -1]
            clock = np.sort(one.clock[end] - inward * np.linspace(0, duration, PLACES))
            places, t_bin = np.full(PLACES, one.places[end]), max(int(duration / PLACES), 1)
            rest = Proposal(clock, places, t_bin, one.width, one.polarity, "hover", rarity, clear)
            hovering.append(rest)
    return hovering
