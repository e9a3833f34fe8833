"""Which proposals are worth fitting."""

from collections.abc import Iterable

import numpy as np
import scipy
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection import thresholds
from dimtrack.detection.propose.proposal import Proposal
from dimtrack.detection.propose.spots import WIDTHS

NEAREST = 8  # places of other proposals that are looked at
SUMMED = ("search", "curve")


class Shortlist:
    """The rare proposals, each path once, with their rarity among this recording's own."""

    def __init__(self, proposals: Iterable[Proposal], false_alarms: float, config: Config) -> None:
        self._config, self._least = config, thresholds.least_rarity(false_alarms, config)
        rare = (one for one in proposals if one.rarity > self._least)
        self._ranked = sorted(_distinct(rare, config), key=lambda one: -one.rarity)
        self._kinds = np.array([_kind(one, config) for one in self._ranked])
        clear = sum(one.rarity > self._least + config.clear_rarity for one in self._ranked)
        # What lies on a rarer, clear one is another view of its target, and no sign of noise.
        self._is_stray = self._owners(np.arange(clear)) >= np.arange(len(self._ranked))
        rarities = self._rarities(self._is_stray)
        fewest = min(self._least, -np.log(config.most_chance_proposals))
        self._chosen = np.flatnonzero(rarities > fewest)
        self.proposals = [self._ranked[k]._replace(rarity=rarities[k]) for k in self._chosen]

    def rarities_beside(self, is_real: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The proposals' rarities, now that the fit has shown some of them to be no noise."""
        is_stray = self._is_stray & np.isinf(self._owners(self._chosen[is_real]))
        return np.maximum(
            *(self._rarities(one)[self._chosen] for one in (is_stray, self._is_stray))
        )

    def _rarities(self, is_stray: NDArray) -> NDArray[np.float64]:
        rarities = np.array([one.rarity for one in self._ranked])
        for kind in set(self._kinds):
            own = self._kinds == kind
            rarities[own] = thresholds.local_rarities(
                rarities[own], is_stray[own], self._least, self._config
            )
        return rarities

    def _owners(self, known: NDArray) -> NDArray[np.float64]:
        """For each, the first of the `known` ones on which most of it lies, or infinity."""
        if not len(known):
            return np.full(len(self._ranked), np.inf)
        reach, scale = self._config.same_place, self._config.same_place / self._config.same_time
        points = [np.c_[p.clock * scale, p.places.real, p.places.imag] for p in self._ranked]
        tree = scipy.spatial.KDTree(np.concatenate([points[k] for k in known]))
        numbers = np.append(known.repeat([len(points[k]) for k in known]), np.inf)
        nearest = tree.query(np.concatenate(points), NEAREST, distance_upper_bound=reach)[1]
        owners = np.split(
            numbers[nearest].min(axis=1), np.cumsum([len(p) for p in points[:-1]], dtype=int)
        )
        return np.array([np.sort(own)[len(own) // 2] for own in owners])


def _distinct(proposals: Iterable[Proposal], config: Config) -> list[Proposal]:
    def merit(one: Proposal) -> float:
        """A curve is the roughest start for a fit, so it gives way to whatever else is sure."""
        return min(one.rarity, config.sure_rarity) if one.source == "curve" else one.rarity

    ranked = sorted(proposals, key=lambda one: (-merit(one), -one.rarity))
    kept: list[Proposal] = []
    boxes = np.empty((len(ranked), 2, 3))
    for one in ranked:
        columns = np.array([one.clock, one.places.real, one.places.imag])
        box, others = np.array([columns.min(axis=1), columns.max(axis=1)]), boxes[: len(kept)]
        slack = np.array([2 * one.t_bin, 2 * config.same_path, 2 * config.same_path])
        holding = ((others[:, 0] <= box[0] + slack) & (others[:, 1] >= box[1] - slack)).all(axis=1)
        if not any(_repeats(one, kept[k], config) for k in np.flatnonzero(holding)):
            boxes[len(kept)] = box
            kept.append(one)
    return kept


def _kind(one: Proposal, config: Config) -> str:
    """Stars that twinkle and leaves that sway make many chains, but no brisk ones."""
    step = abs(one.places[-1] - one.places[0]) / np.ptp(one.clock) * one.t_bin
    width = min(one.width, WIDTHS[1])  # a wider one may only be smeared
    is_brisk = one.source == "spots" and step > config.brisk_step * width
    return "brisk" if is_brisk else "search" if one.source == "curve" else one.source


def _repeats(one: Proposal, rarer: Proposal, config: Config) -> bool:
    """Whether a fit that starts from the rarer one would find all that this one's would."""
    # A spot's width was measured, unless its motion smeared it. The search tries both on anything.
    smear = abs(one.places[-1] - one.places[0]) / np.ptp(one.clock) * one.t_bin
    is_wider = one.width > max(rarer.width, smear / 1.5) and one.source not in SUMMED
    # A faint target's places are rough, and a line may be the better start.
    is_steadier = one.source == "search" != rarer.source and rarer.rarity < config.sure_rarity
    if (
        one.polarity != rarer.polarity
        or rarer.source == "ends"
        or (one.shutter is None) != (rarer.shutter is None)
        or is_wider
        or is_steadier
        or one.width < rarer.width
    ):
        return False
    apart = abs(np.interp(one.clock, rarer.clock, rarer.places) - one.places)
    return bool(np.mean(apart < config.same_path * max(one.width, 1)) > 0.9)
