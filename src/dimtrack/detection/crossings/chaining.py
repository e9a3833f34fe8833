"""Proposals from crossings, for the paper's method, which has no other evidence."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.propose.chains import ChainFinder, chain_proposals
from dimtrack.detection.propose.proposal import Proposal
from dimtrack.detection.propose.spots import SPOT
from dimtrack.detection.scene.pyramid import t_bins
from dimtrack.detection.scene.recording import Recording

DURATIONS = (1.5, 24)  # in a level's frames, of the crossings that are chained there


def crossing_proposals(crossings: NDArray, recording: Recording) -> list[Proposal]:
    """Chain the crossings as spots are chained, at each time scale that suits their duration."""
    finders = []
    for t_bin in t_bins(len(recording.clock))[1:]:
        stay = crossings["duration"] / t_bin
        chosen = crossings[(stay > DURATIONS[0]) & (stay < DURATIONS[1])]
        slots = np.unique(np.r_[recording.clock, chosen["clock"]].clip(0) // t_bin)
        finders.append(ChainFinder(recording, t_bin, "crossings"))
        finders[-1].add(_as_spots(chosen, t_bin, recording), (slots + 0.5) * t_bin - 0.5)
    return chain_proposals(finders, recording)


def _as_spots(crossings: NDArray, t_bin: int, recording: Recording) -> NDArray:
    """Neighbouring pixels crossed within one frame of the level make one spot."""
    height, width = recording.shape[0] + 2, recording.shape[1] + 2
    slot = crossings["clock"].clip(0) // t_bin
    plane = 2 * slot.astype(np.int64) + (crossings["polarity"] < 0)
    keys, first = np.unique((plane * height + crossings["y"]) * width + crossings["x"], True)
    crossings, slot = crossings[first], slot[first]
    z = 4 + np.log1p(crossings["score"] - crossings["score"].min(initial=np.inf))
    peak, total, shift = np.ones(len(keys), bool), np.zeros(len(keys)), np.zeros(len(keys), complex)
    for dy, dx in np.ndindex(3, 3):
        wanted = keys + (dy - 1) * width + dx - 1
        other = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        weight = np.where(keys[other] == wanted, z[other], 0)
        peak &= (weight < z) | ((weight == z) & (wanted >= keys))
        total += weight
        shift += weight * complex(dx - 1, dy - 1)
    spots = np.zeros(len(keys), SPOT)
    spots["clock"], spots["z"] = (slot + 0.5) * t_bin - 0.5, z * crossings["polarity"]
    spots["x"], spots["y"] = (
        crossings["x"] + shift.real / total,
        crossings["y"] + shift.imag / total,
    )
    spots["pose"] = recording.exposure_at(spots["clock"])
    return spots[peak][np.argsort(slot[peak], kind="stable")]
