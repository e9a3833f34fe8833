"""Finding the faults in a run of time stamps: wrong ones, and steps of the clock."""

from typing import NamedTuple

import numpy as np

LONGEST_BURST = 16  # wrong stamps in a row; more are a step of the clock
LONGEST_PAUSE = 10.0  # times the rest's duration; a first or last stamp further off is wrong


class Repaired(NamedTuple):
    """Stamps that never run backwards."""

    stamps: np.ndarray  #: NaN where one was missing or wrong
    steps: np.ndarray  #: how far the clock was set back, each time that it was


def repair(stamps: np.ndarray, longest_pause: float = LONGEST_PAUSE) -> Repaired | None:
    """Drop the wrong stamps and close the clock's steps; None if the stamps have no order.

    The longest stretch between steps keeps its values.
    """
    frames = np.flatnonzero(np.isfinite(stamps))
    values = stamps[frames]
    rises = np.diff(values)
    if not rises.any() or np.count_nonzero(rises < 0) > max(1, len(rises) // 3):
        return None
    rates = rises / np.diff(frames)
    interval = float(np.quantile(rates[rates >= 0], 0.5, method="lower")) if rises.max() >= 0 else 0
    # A stamp's offset from the steady cadence, which a dropped frame raises and nothing lowers.
    offsets = values - interval * frames
    steps = np.zeros(len(values))
    for after in (1 + np.flatnonzero(rises <= 0 if interval else rises < 0)).tolist():
        if np.isnan(values[after - 1 : after + 1]).any():
            continue
        if wrong := _wrong_run(values, offsets, after):
            values[wrong] = offsets[wrong] = np.nan
        elif rises[after - 1] < 0:
            steps[after] = offsets[after - 1] - offsets[after]
    shifts = np.cumsum(steps)
    levels, lengths = np.unique(shifts, return_counts=True)
    repaired = np.full(len(stamps), np.nan)
    repaired[frames] = values + shifts - levels[lengths.argmax()]
    _drop_far_ends(repaired, longest_pause)
    left = np.diff(repaired[np.isfinite(repaired)])
    return Repaired(repaired, steps[steps > 0]) if left.any() and left.min() >= 0 else None


def _wrong_run(values: np.ndarray, offsets: np.ndarray, after: int) -> range:
    """The fewest stamps beside a fall, without which the cadence goes on; none for a step."""
    fall, count = offsets[after - 1] - offsets[after], len(values)
    is_repeat = values[after - 1] == values[after]
    longest = 1 if is_repeat else min(LONGEST_BURST, (count - 1) // 2)
    for length in range(1, longest + 1):
        fitting, at_an_end = [], []
        for run in (range(after - length, after), range(after, after + length)):
            if run.start > 0 and run.stop < count:
                jump = offsets[run.stop] - offsets[run.start - 1]
                if jump > -fall / 2 and values[run.stop] >= values[run.start - 1]:
                    fitting.append((abs(jump), run.start, run))
            elif run.start >= 0 and run.stop <= count and length <= max(1, count // 10):
                at_an_end.append(run)
        if fitting and not (at_an_end and min(fitting)[0] > fall / 2):
            return min(fitting)[2]
        if at_an_end:
            return at_an_end[0]
    return range(0)


def _drop_far_ends(stamps: np.ndarray, longest_pause: float) -> None:
    """A first stamp may be far too early, or a last one too late, and still be in order."""
    frames = np.flatnonzero(np.isfinite(stamps))
    if len(frames) < 3:
        return
    first, *_, last = rises = np.diff(stamps[frames])
    limit = longest_pause if len(frames) >= 8 else 1e5  # a few frames may well span nights
    duration = max(rises[1:-1].sum(), min(first, last))
    if duration:
        stamps[frames[[0, -1]][np.array([first, last]) > limit * duration]] = np.nan
