"""SER, the raw video of astronomy cameras: a header, the frames, and optional time stamps."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.clock import Clock, as_duration, dated_clock
from dimtrack.io.options import ReadOptions
from dimtrack.io.sequence import Sequence, check_frame_size
from dimtrack.io.stored import Bytes, Stored

HEADER = struct.Struct("<14s4x6i120xqq")
MONO, BAYER, RGB, BGR = 0, range(8, 20), 100, 101
TICKS_AT_1970 = 621_355_968_000_000_000  # SER counts 100 ns from the year 1
SAMPLE_PIXELS = 2**11
ZONE_STEP = 900  # seconds; every time zone is a multiple of it from UTC


def read(path: Path, options: ReadOptions) -> Sequence:
    file = Bytes(path)
    _, colour, flag, columns, rows, bits, declared, *starts = file.fields(0, HEADER)
    if colour not in (MONO, *BAYER, RGB, BGR) or not 1 <= bits <= 16 or declared < 0:
        raise InputError("its header is not that of a SER file")
    check_frame_size(rows, columns)
    frame = (rows, columns, 3) if colour in (RGB, BGR) else (rows, columns)
    width = 1 if bits <= 8 else 2
    frame_bytes = int(np.prod(frame)) * width
    present = (file.size - HEADER.size) // frame_bytes
    # Capture programs fill in the count last, so a crash leaves it at zero.
    notes = options.check_intact(present, declared or None)
    count = min(present, declared or present)
    order = _byte_order(file, count * frame_bytes, flag, options) if width == 2 else "|"
    raw = file.array(HEADER.size, (count, *frame), f"{order}u{width}")
    if colour == BGR:
        stored = Stored(raw.shape, raw.dtype, lambda a, b: raw.read(a, b)[..., ::-1], raw.close)
    else:
        stored = raw
    sequence = ArrangedSequence(stored, "TYXS"[: 1 + len(frame)], options, colour in BAYER)
    sequence.notes = notes
    trailer = HEADER.size + count * frame_bytes
    local, start = _dates(np.array(starts))
    if not notes and file.size >= trailer + 8 * count:
        sequence.clock = _clock(file.read(trailer, 8 * count).view("<i8"), local, start)
    if not (np.isnat(start) or (sequence.clock and sequence.clock.source)):
        sequence.dating = lambda clock: clock.starting_at(start, "start from SER start time")
    return sequence


def _clock(ticks: np.ndarray, local: np.datetime64, start: np.datetime64) -> Clock:
    """The stamps should be UTC, but the header's two start times show when they are local."""
    clock = dated_clock(_dates(ticks), "SER time stamps")
    if clock.dates is None:
        return clock
    is_marked_local = np.median(ticks < 0) > 0.5  # by the top bit, in .NET
    from_local, zone = (
        (moment - local) / np.timedelta64(1, "s") for moment in (clock.dates[0], start)
    )
    zone = np.round(zone / ZONE_STEP) * ZONE_STEP
    if np.isnan(zone) and (is_marked_local or abs(from_local) < ZONE_STEP / 2):
        reason = "The SER stamps are in local time of an unknown zone; --start-time gives UTC."
        return replace(clock, scale="LOCAL", is_utc=False).noting(reason)
    if is_marked_local or abs(from_local) < abs(zone) / 4:
        source = f"{clock.source}, less their zone's {-zone / 3600:g} h"
        return replace(clock, dates=clock.dates + as_duration(zone), source=source, scale="LOCAL")
    return clock


def _dates(ticks: np.ndarray) -> np.ndarray:
    ticks = ticks & (2**62 - 1)  # .NET keeps the kind of time zone in the top two bits
    dates = ((ticks - TICKS_AT_1970) // 10).astype("datetime64[us]")
    return np.where(
        (ticks > TICKS_AT_1970) & (ticks < 2 * TICKS_AT_1970), dates, np.datetime64("NaT", "us")
    )


def _byte_order(file: Bytes, data_bytes: int, flag: int, options: ReadOptions) -> str:
    """Writers disagree on the header's flag, so go by the pixels: swapped ones are far rougher."""
    if options.byte_order:
        return "<" if options.byte_order == "little" else ">"
    size = min(2 * SAMPLE_PIXELS, data_bytes)
    starts = np.linspace(0, (data_bytes - size) // 2, 5).astype(int) * 2
    data = np.stack([file.read(HEADER.size + int(start), size) for start in starts])
    if not data[:, 1::2].any():
        return "<"
    if not data[:, ::2].any():  # 8 bits at one end of the word: only the scale is in doubt
        return ">" if flag else "<"
    little, big = (np.abs(np.diff(data.view(f"{end}u2").astype(int))).sum() for end in "<>")
    if big * 1.25 < little:
        return ">"
    if little * 1.25 <= big or not flag:
        return "<"
    raise InputError("its byte order is unclear; give --byte-order (byte_order=) little or big")
