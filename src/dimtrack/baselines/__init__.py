"""The two papers' 16 comparison methods behind one call."""

from dimtrack.baselines.catalogue import METHODS, score
from dimtrack.baselines.checks import to_grey_levels

__all__ = ["METHODS", "score", "to_grey_levels"]
