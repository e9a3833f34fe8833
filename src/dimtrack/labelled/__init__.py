"""Clips with their truth, from the layouts in which people and data sets keep them."""

from dimtrack.labelled.clip import Clip, Clips
from dimtrack.labelled.opening import official_splits, open_labelled
from dimtrack.labelled.selection import select_clips

__all__ = ["Clip", "Clips", "official_splits", "open_labelled", "select_clips"]
