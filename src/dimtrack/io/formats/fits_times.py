"""When FITS frames were taken, at the middle of each exposure."""

import numpy as np

from dimtrack.io.clock import (
    Clock,
    as_duration,
    dated_clock,
    no_clock,
    seconds_in,
    stamped_clock,
    steady_clock,
)
from dimtrack.io.formats.fits_cards import Cards
from dimtrack.io.formats.fits_dates import (
    AHEAD_OF_TAI,
    MJD_ZERO,
    UTC_SCALES,
    Instant,
    from_mjd,
    in_utc,
    instants,
    reference,
    why_undated,
)

SCALES = (*UTC_SCALES, *AHEAD_OF_TAI, "UT1", "TCG", "TCB", "LOCAL")


def time_axis(cards: Cards, axes: int) -> int | None:
    """The FITS axis, counted from 1, that the header calls time."""
    kinds = ("TIME", "MJD", *SCALES)
    return next((i for i in range(1, axes + 1) if _kind(cards, i) in kinds), None)


def images_clock(headers: list[Cards]) -> Clock | None:
    """The clock of frames that each have a header."""
    middles = [_first_middle(cards) for cards in headers]
    if len(headers) > 1:  # an inherited instant is not this frame's
        middles = [middle if middle and middle.is_own else None for middle in middles]
    stated = [(middle, cards) for middle, cards in zip(middles, headers, strict=True) if middle]
    if not stated:
        reasons = [] if instants(headers[0]) else why_undated(headers[0])
        return no_clock(len(headers), *reasons) if reasons else None
    usual, cards = min(stated, key=lambda pair: pair[0].is_local)
    dates = [m.moment if m and m.is_local == usual.is_local else "NaT" for m in middles]
    clock = dated_clock(np.array(dates, "datetime64[us]"), f"FITS {usual.source}")
    return in_utc(clock, cards, "LOCAL" if usual.is_local else "")


def cube_clock(cards: Cards, frames: int, axis: int) -> Clock | None:
    """The clock of a cube whose header gives a cadence. The exposure time alone does not.

    `axis` is the FITS axis along which the frames lie.
    """
    if axis == time_axis(cards, axis) and (clock := _axis_clock(cards, frames, axis)):
        return clock
    intervals = {
        "TIMEDEL": cards.seconds("TIMEDEL", cards.time_unit),
        "KCT": cards.seconds("KCT"),  # Andor's kinetic cycle time
    }
    rates = {key: 1 / interval for key, interval in intervals.items() if interval}
    rates |= {key: cards.number(key) or 0 for key in ("FPS", "FRAMERAT")}
    clocks = (steady_clock(frames, rate, f"FITS {key}") for key, rate in rates.items())
    clock = next(filter(None, clocks), None)
    return clock and dated(clock, cards)


def dated(clock: Clock, cards: Cards, scale: str = "") -> Clock:
    """`clock` with the dates that a header for all its frames implies."""
    first = _first_middle(cards, clock.elapsed)
    if first is None:
        return clock.noting(*why_undated(cards))
    clock = clock.starting_at(first.moment, f"start from FITS {first.source}")
    return in_utc(clock, cards, "LOCAL" if first.is_local else scale)


def mission_clock(cards: Cards, days: np.ndarray, correction: np.ndarray | None) -> Clock:
    """The clock of a Kepler or TESS table, undoing its `correction` to the barycentre."""
    source = "FITS TIME column" + ("" if correction is None else ", less TIMECORR")
    seconds = np.where(days == 0, np.nan, days) * 86400  # 0 marks a lost cadence
    if correction is not None:
        seconds -= correction.astype(float) * 86400
    if (place := cards.number("TIMEPIXR")) is not None:  # of the stamp within the exposure
        seconds += (0.5 - place) * (cards.seconds("TIMEDEL", "d") or 0)
    clock = stamped_clock(seconds, source, epoch=reference(cards))
    return in_utc(clock, cards, is_at_observer=correction is not None)


def _kind(cards: Cards, axis: int) -> str:
    return cards.text(f"CTYPE{axis}").upper().partition("(")[0]


def _axis_clock(cards: Cards, frames: int, axis: int) -> Clock | None:
    """A time axis gives each frame's middle, counted from the reference instant if there is one."""
    matrix = f"{axis}_{axis}"
    step, source = cards.number(f"CD{matrix}"), f"FITS CD{matrix}"
    if step is None:
        factors = [
            cards.number(key) for key in (f"CDELT{axis}", f"PC{matrix}", f"PC{axis:03}{axis:03}")
        ]
        if factors == [None] * 3:
            return None
        step, source = float(np.prod([f for f in factors if f is not None])), f"FITS CDELT{axis}"
    kind = _kind(cards, axis)
    unit = cards.text(f"CUNIT{axis}") or ("d" if kind == "MJD" else cards.time_unit)
    seconds = seconds_in(unit) or 0
    clock = steady_clock(frames, 1 / (step * seconds), source) if step * seconds else None
    if clock is None:
        return no_clock(frames, f"The FITS time axis was dropped: its step is {step:g} {unit}.")
    pixel, value = (cards.number(f"{key}{axis}") or 0 for key in ("CRPIX", "CRVAL"))
    first = (value + (1 - pixel) * step) * seconds
    origin = None if kind == "MJD" else reference(cards)
    if origin is None and seconds == 86400 and from_mjd(first / 86400):
        origin = MJD_ZERO  # the standard's default
    scale = kind if kind in SCALES else ""
    if origin is None or abs(first) > 1e11:
        return dated(clock, cards, scale)
    return in_utc(clock.starting_at(origin + as_duration(first), "FITS time axis"), cards, scale)


def _first_middle(cards: Cards, elapsed: np.ndarray | None = None) -> Instant | None:
    """The middle of the first exposure, among frames at `elapsed` that the header covers."""
    stated = instants(cards)
    start, middle, end = (stated.get(name) for name in ("start", "middle", "end"))
    span, exposure = 0.0, _exposure(cards)
    if elapsed is not None and len(elapsed) > 1:
        span, longest = elapsed[-1], 1.001 * np.diff(elapsed).min()
        if exposure and exposure > longest:  # it is the total
            exposure = min(exposure / len(elapsed), longest / 1.001)
    if middle and not (span and start and exposure):
        return middle.later(-span / 2, "less half the cube") if span else middle
    if start and end:
        rest = (end.moment - start.moment) / np.timedelta64(1, "s") - span
        is_plausible = rest > 0 and (not span or rest <= longest)
        # Cameras' DATE-END often comes after the readout, but the standard's pair leaves no doubt.
        if is_plausible and (not exposure or (start.source == "DATE-BEG" and not span)):
            return start.later(rest / 2, f"and {end.source}")
    if start:
        return start.later(exposure / 2, "+ half the exposure") if exposure else start
    return end and end.later(-span - (exposure or 0) / 2, "less the time before it")


def _exposure(cards: Cards) -> float | None:
    units = {
        "EXPTIME": "s",
        "XPOSURE": cards.time_unit,
        "EXPOSURE": "s",
        "TELAPSE": cards.time_unit,
    }
    keys = sorted(units, key=lambda key: not cards.is_own(key))
    durations = (cards.seconds(key, units[key]) for key in keys)
    return next((seconds for seconds in durations if seconds and 0 < seconds < 1e7), None)
