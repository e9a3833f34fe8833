"""Targets that trail during an exposure.

`segments` grows a frame's spots into straight ridges, `artefacts` leaves out those of stars and of
the sensor, and `series` joins them from frame to frame.
"""
