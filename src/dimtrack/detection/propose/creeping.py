"""Targets too slow for a chain: early against late frames shows where one was, and where it is."""

import numpy as np
import scipy

from dimtrack.detection.propose.proposal import Proposal
from dimtrack.detection.propose.spots import WIDTHS, find_spots
from dimtrack.detection.scene.pyramid import CELL, Run
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.scene.residuals import Window, residuals
from dimtrack.detection.scene.storage import Tile
from dimtrack.detection.thresholds import pair_rarity

PLACES = 16  # of a proposal


def creeping_proposals(
    first: Run, last: Run, parts: list[Tile], recording: Recording
) -> list[Proposal]:
    """Straight paths between spots of opposite sign in the difference of two frames."""
    config = recording.config._replace(ring_ratio=1e9)  # here, such a pair is what is sought
    early, late = ((run.frames[0], run.poses[0]) for run in (first, last))
    window = Window(last, [early, early, late], 2)
    found = [
        find_spots(residuals(window, tile.box, recording), last, tile, 0.0, config)[0]
        for tile in parts
    ]
    spots = np.concatenate(found)
    spots = spots[abs(spots["z"]) > config.pair_z]
    gained, lost = spots[spots["z"] > 0], spots[spots["z"] < 0]
    if not len(gained) or not len(lost):
        return []
    gained_at, lost_at = (np.column_stack([s["x"], s["y"]]) for s in (gained, lost))
    distance, nearest = scipy.spatial.KDTree(lost_at).query(
        gained_at, distance_upper_bound=config.pair_reach
    )
    paired = np.flatnonzero(np.isfinite(distance))
    z = np.minimum(gained["z"][paired], -lost["z"][nearest[paired]])
    clock = np.linspace(recording.clock[0], recording.clock[-1], PLACES)
    share = (clock - first.clock[0]) / (last.clock[0] - first.clock[0])
    t_bin, proposals = max(last.t_bin // CELL, 1), []
    for k, rarity in zip(paired, pair_rarity(z, config), strict=True):
        ends = np.array([lost_at[nearest[k]], gained_at[k]]) @ [1, 1j]
        start, end = recording.motion.to_scene(ends, last.poses[0])
        width = WIDTHS[gained["scale"][k]]
        # A dark target that went the other way looks the same in these two frames.
        for polarity, a, b in ((1, start, end), (-1, end, start)):
            path = clock, a + (b - a) * share, t_bin
            proposals.append(Proposal(*path, width, polarity, "ends", rarity))
    return proposals
