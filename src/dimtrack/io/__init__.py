"""Recordings as lazy sequences of frames."""

from dimtrack.io.opening import Source, open_sequence
from dimtrack.io.sequence import ArraySequence, Sequence

__all__ = ["ArraySequence", "Sequence", "Source", "open_sequence"]
