"""`open_sequence`: any recording as a lazy sequence of frames."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.axes import infer_axes
from dimtrack.io.folders import open_paths
from dimtrack.io.options import CALIBRATION_OPTIONS, MASTER_OPTIONS, ReadOptions
from dimtrack.io.selection import Selection
from dimtrack.io.sequence import Sequence, given_clock
from dimtrack.io.stored import sliceable

type Source = str | os.PathLike[str] | np.ndarray | Sequence | list[Any] | tuple[Any, ...]

SELECTING = ("fps", "start_time", "frame_range", "region", *CALIBRATION_OPTIONS)


def open_sequence(source: Source, *, times: np.ndarray | None = None, **options: Any) -> Sequence:
    """Open a recording without reading its frames.

    Parameters
    ----------
    source
        A file, a folder or pattern of images, a list of consecutive files, a
        (frame, row, column) array, or a sequence that is already open.
    times : (frames,) array, optional
        Seconds at each frame of the whole recording, in place of the file's own.
    dataset
        The array, variable, HDU or series to read from a file that holds several.
    time_axis
        Which axis of the array is time, counted from 0 as NumPy or MATLAB shows the shape.
    channel
        The channel to read. By default, colour becomes the mean of red, green and blue.
    bayer
        The frames are a colour mosaic, though the file doesn't say so.
    byte_order
        "little" or "big", for a SER file whose pixels don't show which it is.
    allow_truncated
        Read the intact frames of a file that ends early, instead of refusing it.
    join
        Read a folder or pattern of multi-frame files as one recording.
    fps, start_time
        Frames per second, and the ISO 8601 time of the first frame (UTC unless it has an offset).
    frame_range : (start, stop), optional
        As in a slice: `stop` is left out.
    region : (x, y, width, height), optional
    dark_frames, flat_frames, bias_frames
        Raw frames or a master, as anything that `source` may be, with the same frame size.
    bias_level
        A constant in counts, in place of `bias_frames`.
    dark_scale
        The factor that converts the dark's and the bias's values to the recording's counts.
    dark_state, flat_state
        "raw" or "bias-subtracted", for a master whose state is ambiguous.
    dark_row_order, flat_row_order
        "same" or "flipped", relative to the recording. The bias follows `dark_row_order`.

    Returns
    -------
    Sequence
        With ``len()``, ``.shape``, ``.dtype``, ``.times``, ``[i]`` and ``[a:b]``.
    """
    chosen = ReadOptions(**options)
    if isinstance(source, Sequence) and not chosen.given() and times is None:
        return source
    whole = _open_whole(source, chosen)
    if times is not None:
        whole = Selection(whole, ReadOptions())  # a caller's own sequence keeps its clock
        whole.clock = given_clock(times, len(whole))
    return select_frames(whole, chosen)


def select_frames(whole: Sequence, options: ReadOptions) -> Sequence:
    """Apply the `SELECTING` options to a whole recording, calibration included."""
    if options.bias_level is None and not options.given().keys() & set(MASTER_OPTIONS):
        return Selection(whole, options)
    from dimtrack.io.calibration import CalibratedSequence

    return CalibratedSequence(whole, options, open_sequence)


def _open_whole(source: Any, options: ReadOptions) -> Sequence:
    if isinstance(source, Sequence):
        if too_late := sorted(set(options.given()) - set(SELECTING)):
            raise InputError(
                f"{too_late[0]} applies when a file is opened, not to an open sequence"
            )
        return source
    paths = source if isinstance(source, list | tuple) else [source]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return open_paths([Path(path).expanduser() for path in paths], options)
    is_lazy = isinstance(getattr(source, "dtype", None), np.dtype) and hasattr(source, "shape")
    try:
        array = source if is_lazy else np.asarray(source)
    except ValueError as error:
        raise InputError(f"the source is neither paths nor frames of one shape: {error}") from None
    if not array.shape:
        raise InputError(f"the source must be a path or an array of frames, not {source!r}")
    axes = infer_axes(array.shape, options, usual=0, doubt=np.inf)
    return ArrangedSequence(sliceable(array), axes, options)
