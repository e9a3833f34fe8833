"""Frame times in ImageJ and OME metadata."""

from typing import Any
from xml.etree import ElementTree

import numpy as np

from dimtrack.io.clock import Clock, first_usable, no_clock, seconds_in, stamped_clock, steady_clock


def tiff_clock(tiff: Any, frames: int) -> Clock | None:
    """The times that a `tifffile.TiffFile` states. ImageJ's "fps" is only a playback speed."""
    if tiff.is_ome:
        return _ome_clock(tiff.ome_metadata, frames)
    about = tiff.imagej_metadata or {}
    interval, unit = float(about.get("finterval", 0)), about.get("tunit", "s")
    if not interval:
        return None
    if (seconds := seconds_in(unit)) is None:
        return no_clock(frames, f"ImageJ's frame interval was dropped: {unit!r} is no known unit.")
    return steady_clock(frames, 1 / (interval * seconds), "ImageJ frame interval")


def _ome_clock(xml: str, frames: int) -> Clock | None:
    images = ElementTree.fromstring(xml).findall("{*}Image/{*}Pixels")
    if len(images) != 1 or int(images[0].get("SizeT", 1)) < frames:
        return None
    pixels = images[0]
    stamps = np.full(frames, np.nan)
    for plane in reversed(pixels.findall("{*}Plane")):
        if (frame := int(plane.get("TheT", 0))) < frames:
            stamps[frame] = _seconds(plane, "DeltaT")
            stamps[frame] += np.nan_to_num(_seconds(plane, "ExposureTime")) / 2
    interval = _seconds(pixels, "TimeIncrement")
    steady = steady_clock(frames, 1 / interval, "OME TimeIncrement") if interval else None
    stamped = None if np.isnan(stamps).all() else stamped_clock(stamps, "OME DeltaT")
    return first_usable(stamped, steady)


def _seconds(element: ElementTree.Element, name: str) -> float:
    return float(element.get(name, "nan")) * (seconds_in(element.get(f"{name}Unit", "s")) or np.nan)
