"""Calibrate, clean, gather evidence, link; and the two papers' own procedures."""
