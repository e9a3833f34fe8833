"""Bias, dark and flat calibration, from raw frames or from other programs' masters."""

from dimtrack.io.calibration.sequence import CalibratedSequence

__all__ = ["CalibratedSequence"]
