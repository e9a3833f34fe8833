"""The instants that a FITS header states, and their time scale.

Dates stay in the header's own scale until `in_utc` converts a finished clock.
"""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dimtrack.io.clock import Clock, as_duration, parse_utc
from dimtrack.io.formats.fits_cards import Cards

MJD_ZERO, JD_AT_MJD_ZERO = np.datetime64("1858-11-17", "us"), 2_400_000.5
# Seconds ahead of TAI. TDB stays within 2 ms of TT.
AHEAD_OF_TAI = {"TAI": 0.0, "IAT": 0.0, "GPS": -19.0} | dict.fromkeys(
    ("TT", "TDT", "ET", "TDB"), 32.184
)
UTC_SCALES = ("UTC", "UT", "GMT")
#: The keywords for each instant of an observation, best first.
KEYWORDS = {
    "start": ("DATE-BEG", "DATE-OBS", "MJD-BEG", "MJD-OBS", "JD", "TSTART", "DATE-LOC"),
    "middle": ("DATE-AVG", "MJD-AVG"),
    "end": ("DATE-END", "MJD-END", "TSTOP"),
}
STARTS = ("TIME-OBS", "TIME-BEG", "UT-START", "UTSTART", "UTCSTART", "UTC-OBS", "UT-OBS", "UT-TIME")
#: Where the time of day may be, if a date comes without it.
TIMES_OF_DAY = {
    **dict.fromkeys(("DATE-BEG", "DATE-OBS"), (*STARTS, "UTTIME", "UT", "UTC")),
    "DATE-END": ("TIME-END", "UT-END", "UTEND", "UTCEND", "UT-STOP", "UTSTOP", "UTCSTOP"),
}
DATE = re.compile(r"(?:(\d{4})[-/](\d\d)[-/](\d\d)|(\d\d)/(\d\d)/([4-9]\d))(?:[T ]+(.*))?")
TIME = re.compile(r"(?:\S+T)?(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*(Z|[+-]\d\d:?\d\d)?(?:UTC?)?")


class Instant(NamedTuple):
    """A moment, the keywords that gave it, and whether the HDU states it itself."""

    moment: np.datetime64
    source: str
    is_own: bool
    is_local: bool = False

    def later(self, seconds: float, why: str) -> Instant:
        moment = self.moment + as_duration(seconds)
        return self._replace(moment=moment, source=f"{self.source} {why}")


def instants(cards: Cards) -> dict[str, Instant]:
    """The "start", "middle" and "end", as far as they are stated.

    An HDU's own beat the inherited ones, which may span all HDUs, and any other beats local time.
    """
    found = [
        (name, instant)
        for name, keys in KEYWORDS.items()
        for key in keys
        if key in cards and (instant := _instant(cards, key))
    ]
    best = max(((instant.is_own, not instant.is_local) for _, instant in found), default=None)
    return {name: i for name, i in reversed(found) if (i.is_own, not i.is_local) == best}


def why_undated(cards: Cards) -> list[str]:
    """A note for a header that has keywords for instants, none of which can be read."""
    keys = [key for keys in KEYWORDS.values() for key in keys if key in cards]
    return [f"FITS {key} was dropped: it gives no date with a time of day." for key in keys[:1]]


def reference(cards: Cards) -> np.datetime64 | None:
    """The instant from which time axes and columns count, with any offset of the clock."""
    offset = as_duration(
        cards.seconds("TIMEOFFS", cards.time_unit)
        or cards.seconds("TIMEZERO", cards.time_unit)
        or 0
    )
    for key, origin in (("MJDREF", 0), ("JDREF", JD_AT_MJD_ZERO), ("BJDREF", JD_AT_MJD_ZERO)):
        whole = cards.number(f"{key}I") or cards.number(key)
        if whole and (moment := from_mjd(whole - origin)):
            fraction = (cards.number(f"{key}I") and cards.number(f"{key}F")) or 0
            return moment + as_duration(fraction * 86400) + offset
    if date := DATE.fullmatch(cards.text("DATEREF")):
        with suppress(ValueError):
            moment = parse_utc(f"{_day(date)}T{date[7] or '00:00'}")
            return moment + offset if moment != MJD_ZERO else None
    return None


def from_mjd(days: float) -> np.datetime64 | None:
    """The instant of a modified Julian date, unless it is too early or late to be one."""
    return MJD_ZERO + as_duration(days * 86400) if 1e4 < days < 1e6 else None


def in_utc(clock: Clock, cards: Cards, scale: str = "", is_at_observer: bool = False) -> Clock:
    """`clock` with its dates brought from `scale`, or else the header's, to UTC if that can be."""
    if clock.dates is None:
        return clock
    scale = scale or cards.text("TIMESYS").upper().partition("(")[0].strip() or "UTC"
    place = (cards.text("TREFPOS") or cards.text("TIMEREF")).upper()
    if scale not in (*UTC_SCALES, *AHEAD_OF_TAI):
        reason = f"the FITS times are in the scale {scale}"
    elif place.startswith(("BAR", "HEL", "SOL")) and not is_at_observer:
        reason = f"the FITS times are corrected to {place}"
    else:
        return replace(clock, scale=scale, dates=_to_utc(clock.dates, scale))
    return replace(clock, scale=scale, is_utc=False).noting(f"UTC is left empty, since {reason}.")


def _instant(cards: Cards, key: str) -> Instant | None:
    if key.startswith("DATE"):
        return _dated(cards, key)
    if key in ("TSTART", "TSTOP"):
        origin, seconds = reference(cards), cards.seconds(key, cards.time_unit)
        if origin is None or seconds is None or abs(seconds) > 1e11:
            return None
        moment: np.datetime64 | None = origin + as_duration(seconds)
    else:
        moment = from_mjd((cards.number(key) or 0) - (JD_AT_MJD_ZERO if key == "JD" else 0))
    return None if moment is None else Instant(moment, key, cards.is_own(key))


def _dated(cards: Cards, key: str) -> Instant | None:
    if not (date := DATE.fullmatch(cards.text(key))):
        return None
    times = [(key, date[7] or "")]
    if not times[0][1].strip("0:.Z"):  # some programs pad a bare date with midnight
        times[:0] = [(other, cards.text(other)) for other in TIMES_OF_DAY.get(key, ())]
    found = []
    for source, text in times:
        if time := TIME.fullmatch(text):
            with suppress(ValueError):
                moment = parse_utc(f"{_day(date)}T{time[1]:0>2}{time[2]}{time[3] or ''}")
                is_local = not time[3] and (key == "DATE-LOC" or _says_local(cards, source))
                name = key if source == key else f"{key} and {source}"
                found.append(Instant(moment, name, cards.is_own(source), is_local))
    if len(found) > 1 and found[-1].source == key:  # the padding
        found.pop()
    return min(found, key=lambda instant: (not instant.is_own, instant.is_local), default=None)


def _day(date: re.Match[str]) -> str:
    """The standard's form before 1999 was DD/MM/YY; from cameras that kept it, it is ambiguous."""
    return f"{date[1]}-{date[2]}-{date[3]}" if date[1] else f"19{date[6]}-{date[5]}-{date[4]}"


def _says_local(cards: Cards, key: str) -> bool:
    words = set(re.findall(r"[A-Z]+", cards.comment(key).upper()))
    return "LOCAL" in words and not words & set(UTC_SCALES)


def _to_utc(moments: np.ndarray, scale: str) -> np.ndarray:
    if scale in UTC_SCALES:
        return moments
    import erfa  # its leap seconds are built in, whereas astropy.time may go online for them

    tai = moments - as_duration(AHEAD_OF_TAI[scale])
    days = (tai - MJD_ZERO) / np.timedelta64(1, "D")
    with warnings.catch_warnings(action="ignore", category=erfa.ErfaWarning):
        return tai - as_duration(erfa.dat(*erfa.jd2cal(JD_AT_MJD_ZERO, days)))
