"""Finding the frames, and their times, among the named arrays of an archive."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from natsort import natsorted

from dimtrack.errors import InputError
from dimtrack.io.clock import Clock, dated_clock, stamped_clock
from dimtrack.io.options import ReadOptions, abridge, shape_text

SECONDS_NAMES = ("seconds", "time_s", "times_s")
TIME_NAMES = (*SECONDS_NAMES, "utc", "time", "times", "timestamps", "timestamp", "t")


def choose_array(arrays: Mapping[str, Any], options: ReadOptions) -> str:
    """The name of the frames among things with a ``shape``: the one movie, else the one image."""
    shapes = {name: array.shape or () for name, array in arrays.items()}
    movies = [name for name, shape in shapes.items() if len(shape) > 2]
    images = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    names = movies + images if options.dataset is not None else movies or images
    if shapes and not names:
        listing = abridge(f"{name} ({shape_text(s) or 'scalar'})" for name, s in shapes.items())
        raise InputError(f"it holds no frames, only {listing}")
    return options.choose_dataset({name: shape_text(shapes[name]) for name in names})


def numbered_images(arrays: Mapping[str, Any], options: ReadOptions) -> list[str]:
    """The names, in order, in an archive that keeps each frame as an array of its own."""
    shapes = {name: array.shape or () for name, array in arrays.items()}
    kinds = {
        name: (re.sub(r"[0-9]+", "", name), shape, arrays[name].dtype)
        for name, shape in shapes.items()
        if len(shape) == 2 and min(shape) > 1
    }
    series = [kind for kind, count in Counter(kinds.values()).items() if count > 2]
    if len(series) != 1 or options.dataset is not None or any(len(s) > 2 for s in shapes.values()):
        return []
    return natsorted(name for name, kind in kinds.items() if kind == series[0])


def sibling_clock(
    arrays: Mapping[str, Any],
    frames: int,
    load: Callable[[str], np.ndarray],
    unit: Callable[[str], float | None] = lambda _: None,
) -> Clock | None:
    """The clock in an array named like a time that has one value per frame, if there is one.

    `unit` gives the seconds in one step of a named array, where the file states that.
    """
    names = {name.lower(): name for name in arrays}
    for name in (names[wanted] for wanted in TIME_NAMES if wanted in names):
        array, source = arrays[name], f"array {name!r}"
        if array.shape not in [(frames,), (1, frames), (frames, 1)]:
            continue
        if array.dtype.kind == "M":
            return dated_clock(load(name).ravel(), source)
        if array.dtype.kind in "uif":
            seconds = unit(name) or (1.0 if name.lower() in SECONDS_NAMES else None)
            stamps = load(name).ravel().astype(np.float64) * (seconds or 1)
            return stamped_clock(stamps, source, in_seconds=seconds is not None)
    return None
