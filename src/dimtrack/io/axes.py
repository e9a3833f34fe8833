"""Which axis of a stored array is time.

Axes are named by a string with a letter for each: T for time, Y for rows, X for columns, S for
colour samples, which are averaged, and C for channels, among which the user must choose. Only
C may occur more than once.
"""

from dimtrack.errors import InputError
from dimtrack.io.options import ReadOptions, shape_text

COLOURS = (1, 3, 4)


def infer_axes(shape: tuple[int, ...], options: ReadOptions, usual: int, doubt: float) -> str:
    """Name the axes of an array that carries no labels.

    `usual` is the time axis by the format's custom, 0 or -1. The user is asked instead if taking
    the other end for time would give frames that are `doubt` times nearer to square.
    """
    if len(shape) == 2:
        return "YX"
    if len(shape) not in (3, 4):
        raise InputError(f"an array of shape {shape_text(shape)} is not a sequence of frames")
    time = usual if options.time_axis is None else options.time_axis
    if not -len(shape) <= time < len(shape):
        raise InputError(f"an array of shape {shape_text(shape)} has no axis {time}")
    time %= len(shape)
    frame = shape[:time] + shape[time + 1 :]
    if len(shape) == 3:
        other = shape[1:] if time else shape[:2]
        if options.time_axis is None and _elongation(frame) >= doubt * _elongation(other):
            raise unclear_time_axis(shape)
        return _with_time("YX", time)
    if frame[2] in COLOURS and min(frame[:2]) > 2:
        return _with_time("YXS", time)
    if frame[0] in COLOURS and min(frame[1:]) > 2:
        return _with_time("SYX", time)
    if shape[0] == 1 and options.time_axis is None:
        return "C" + infer_axes(shape[1:], options, usual, doubt)
    if options.channel is not None:
        return _with_time("YXC" if frame[2] < frame[0] else "CYX", time)
    raise InputError(
        f"an array of shape {shape_text(shape)} is not a sequence of grey or colour frames; "
        "if it holds several, pick one with --time-axis and --channel (time_axis=, channel=)"
    )


def unclear_time_axis(shape: tuple[int, ...]) -> InputError:
    """The error that asks which end of a three-dimensional array is time."""
    return InputError(
        f"the time axis of this {shape_text(shape)} array is unclear; --time-axis 0 "
        f"(time_axis=0) reads {shape[0]} frames of {shape_text(shape[1:])}, and "
        f"--time-axis 2 reads {shape[2]} frames of {shape_text(shape[:2])}"
    )


def _with_time(frame_axes: str, time: int) -> str:
    return frame_axes[:time] + "T" + frame_axes[time:]


def _elongation(frame: tuple[int, ...]) -> float:
    return max(frame) / max(min(frame), 1)
