"""When each frame was taken."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from dimtrack.io.stamps import LONGEST_PAUSE, repair

# One dropped frame puts some stamp half an interval off the best even grid; less is jitter.
JITTER = 0.35
# Long exposures and short series really are uneven, so only a slight departure is jitter there.
SLIGHT_JITTER, LONGEST_JITTER, FEW_FRAMES = 0.03, 1.0, 16  # intervals, seconds and frames
LARGEST_STEP = 1.0  # seconds; past this, it matters on which side of a step the clock was right
UNITS = {
    1e-9: "ns nsec nanosecond",
    1e-6: "us usec microsec microsecond",
    1e-3: "ms msec millisec millisecond",
    1.0: "s sec second",
    60.0: "min minute",
    3600.0: "h hr hour",
    86400.0: "d day",
}
SECONDS = {name: seconds for seconds, names in UNITS.items() for name in names.split()}


@dataclass(frozen=True)
class Clock:
    """The times of a recording's frames, and where they come from.

    Attributes
    ----------
    elapsed : (frames,) float64
        Strictly increasing time since the recording's first frame.
    source : str or None
        The header field or option that gave the times; None if they had to be dropped.
    dates : (frames,) datetime64[us], optional
        In UTC, unless `is_utc` says otherwise.
    scale : str, optional
        The time scale in which the file states its times, such as "UTC", "TDB" or "LOCAL".
    in_seconds : bool
        False if the unit of `elapsed` is unknown, so that it only shows where the gaps are.
    is_utc : bool
        False if `dates` could not be brought to UTC, so that they only order the frames.
    notes : tuple of str
        What was repaired or dropped, and why.
    """

    elapsed: np.ndarray
    source: str | None
    dates: np.ndarray | None = None
    scale: str | None = None
    in_seconds: bool = True
    is_utc: bool = True
    notes: tuple[str, ...] = ()

    @property
    def utc(self) -> np.ndarray | None:
        """Each frame's UTC as datetime64[us], if known."""
        return self.dates if self.is_utc else None

    def __getitem__(self, frames: slice) -> Clock:
        dates = None if self.dates is None else self.dates[frames]
        return replace(self, elapsed=self.elapsed[frames], dates=dates)

    def ticks(self) -> np.ndarray:
        """Time since the first frame in typical frame intervals: 0, 1, 2, ... if evenly spaced."""
        even = np.arange(len(self.elapsed), dtype=np.float64)
        if len(even) < 3:
            return even
        elapsed = self.elapsed - self.elapsed[0]
        interval, start = np.polyfit(even, elapsed, 1)
        jitter = min(JITTER * interval, LONGEST_JITTER if self.in_seconds else np.inf)
        jitter = max(jitter * (len(even) >= FEW_FRAMES), SLIGHT_JITTER * interval)
        if np.abs(elapsed - start - interval * even).max() < jitter:
            return even
        steps = np.diff(elapsed)
        typical = np.quantile(steps, 0.5, method="lower")
        return elapsed / steps[np.abs(steps - typical) <= typical / 2].mean()

    def starting_at(self, start: np.datetime64, source: str | None) -> Clock:
        """This clock with the UTC of the recording's first frame set."""
        dates, source = start + as_duration(self.elapsed), f"{self.source}; {source}"
        return replace(self, dates=dates, source=source, scale="UTC", is_utc=True)

    def labelled_as(self, other: Clock) -> Clock:
        """This clock, whose dates were taken from `other`'s, in its time scale."""
        is_utc = self.is_utc and other.is_utc
        return replace(self, scale=other.scale, is_utc=is_utc).noting(*other.notes)

    def noting(self, *notes: str) -> Clock:
        """This clock with further notes."""
        return replace(self, notes=tuple(dict.fromkeys(self.notes + notes)))


def no_clock(frames: int, *reasons: str) -> Clock:
    """What stands for times that a file has, but that can't be used."""
    return Clock(np.arange(float(frames)), None, in_seconds=False, notes=reasons)


def first_usable(clock: Clock | None, fallback: Clock | None) -> Clock | None:
    """`clock` if it has times, else `fallback` with the reason."""
    if fallback is None or (clock is not None and clock.source):
        return clock
    return fallback if clock is None else fallback.noting(*clock.notes)


def steady_clock(frames: int, fps: float, source: str) -> Clock | None:
    """Evenly spaced times, or None if a header's rate is not a positive number."""
    return Clock(np.arange(frames) / fps, source) if 1e-9 < fps < 1e12 else None


def stamped_clock(
    stamps: np.ndarray,
    source: str,
    in_seconds: bool = True,
    epoch: np.datetime64 | None = None,
    longest_pause: float = LONGEST_PAUSE,
) -> Clock:
    """A clock from one number per frame: seconds since the UTC `epoch`, if that is given.

    Stamps that are missing (NaN) or wrong, or that repeat because they are coarser than the frame
    interval, are filled in linearly. See `dimtrack.io.stamps.repair` for `longest_pause`.
    """
    stamps, steps = np.asarray(stamps, np.float64), np.empty(0)
    if len(stamps) > 1 and (repaired := repair(stamps, longest_pause)):
        stamps, steps = repaired
        elapsed = _filled_in(stamps)
    elif len(stamps) == 1 and np.isfinite(stamps[0]):
        elapsed = np.zeros(1)
    else:
        reason = "are missing, don't advance or run backwards"
        return no_clock(len(stamps), f"The stamps in {source} were dropped: they {reason}.")
    clock = Clock(elapsed, source, in_seconds=in_seconds)
    if len(bad := np.flatnonzero(np.isnan(stamps))):
        which = f"{len(bad)} of {len(stamps)}, first in frame {bad[0]}"
        clock = clock.noting(f"Missing or wrong time stamps were filled in: {which}.")
    if len(steps):
        size = f" by {steps.sum():.6g} s" if in_seconds else ""
        clock = clock.noting(f"The clock stepped back{size}; the times were joined across that.")
    if epoch is None:
        return clock
    # Coarse stamps are truncated, so the one that runs furthest ahead is the truest.
    dates = epoch + as_duration(elapsed + np.nanmax(stamps - elapsed))
    clock = replace(clock, dates=dates, scale="UTC")
    if steps.sum() > LARGEST_STEP:
        reason = "UTC is left empty, since either side of the step may be right; see --start-time."
        return replace(clock, is_utc=False).noting(reason)
    return clock


def _filled_in(stamps: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(np.isfinite(stamps))
    steps = np.diff(stamps[known])
    changes = known[1:][steps > 0]
    # A repeated first stamp was already running when the recording began.
    anchors = changes if steps[0] == 0 and len(changes) > 1 else np.r_[known[0], changes]
    values = stamps[anchors] - stamps[anchors[0]]
    frames = np.arange(len(stamps))
    beyond = frames - np.clip(frames, anchors[0], anchors[-1])
    interval = np.median(np.diff(values) / np.diff(anchors))
    elapsed = np.interp(frames, anchors, values) + beyond * interval
    return elapsed - elapsed[0]


def dated_clock(utc: np.ndarray, source: str, longest_pause: float = LONGEST_PAUSE) -> Clock:
    """A clock from one UTC datetime64 per frame (NaT where missing), as in `stamped_clock`."""
    stamps, epoch = seconds_from_median(utc)
    return stamped_clock(stamps, source, epoch=epoch, longest_pause=longest_pause)


def seconds_from_median(dates: np.ndarray) -> tuple[np.ndarray, np.datetime64]:
    """Dates as seconds since their median, which a wild one can't rob of precision, and that."""
    known = np.sort(dates[~np.isnat(dates)])
    epoch = (known[len(known) // 2] if len(known) else dates[0]).astype("datetime64[us]")
    return (dates - epoch) / np.timedelta64(1, "s"), epoch


def seconds_in(unit: object) -> float | None:
    """The seconds in a unit of time, however it is spelt; None if it isn't one."""
    name = re.sub(r"µ|μ|\\u00b5|\\u03bc", "u", str(unit).strip().lower())
    return SECONDS.get(name) or SECONDS.get(name.removesuffix("s"))


def as_duration(seconds: np.ndarray | float) -> np.ndarray:
    """Seconds as timedelta64[us]; NaN becomes NaT."""
    return np.rint(np.asarray(seconds) * 1e6).astype("timedelta64[us]")


def parse_utc(moment: str | datetime) -> np.datetime64:
    """An ISO 8601 time as UTC. One without an offset is taken to be UTC already."""
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment.strip())
    if moment.tzinfo is not None:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return np.datetime64(moment, "us")
