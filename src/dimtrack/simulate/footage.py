"""Empty profiles cut from a real recording, in parts that share no pixel."""

from dataclasses import dataclass

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io import Sequence
from dimtrack.simulate.profiles import LENGTH

HELD_OUT = 0.2  # of the frame and of the time, for validation and again for testing
GUARD = 0.03  # of the frame between parts, because neighbouring pixels share their noise
# What is read of one part, however large the recording is.
MOST_PIXELS, MOST_SPANS, LONGEST_SPAN = 4096, 4, 8 * LENGTH
READ_SAMPLES = 2**24


@dataclass(frozen=True)
class Region:
    """Part of a recording."""

    frames: range
    rows: range
    columns: range


def split(shape: tuple[int, ...], in_time: bool = True) -> list[Region]:
    """Regions for training, validation and testing: strips across the frame's longer side.

    With `in_time` they also take separate frames, if there are enough to give each part 512.
    """
    length, height, width = shape
    side = max(height, width)
    if length < LENGTH or side < 3:
        raise InputError(f"at least {LENGTH} frames, 3 pixels wide, are needed; it has {shape}")
    strips = _three_parts(side, max(1, round(HELD_OUT * side)), round(GUARD * side))
    spans = [range(length)] * 3
    if in_time and length >= 3 * LENGTH:
        spans = _three_parts(length, max(LENGTH, round(HELD_OUT * length)), 0)
    return [
        Region(span, range(height), strip) if width >= height else Region(span, strip, range(width))
        for span, strip in zip(spans, strips, strict=True)
    ]


def draw_profiles(
    frames: Sequence, region: Region, count: int, rng: np.random.Generator
) -> np.ndarray:
    """`count` profiles (count, 512) in float32, from random pixels and starts in `region`."""
    area = len(region.rows) * len(region.columns)
    row, column = np.divmod(
        rng.choice(area, min(area, MOST_PIXELS), replace=False), len(region.columns)
    )
    pixels = row + region.rows.start, column + region.columns.start
    pools = [_usable(_read(frames, span, pixels)) for span in _spans(region.frames)]
    pools = [pool for pool in pools if len(pool) and pool.shape[1] >= LENGTH]
    if not pools:
        raise InputError(f"no pixel has {LENGTH} finite, changing values in {region}")
    parts = []
    for pool, share in zip(pools, np.array_split(np.arange(count), len(pools)), strict=True):
        windows = np.lib.stride_tricks.sliding_window_view(pool, LENGTH, axis=1)
        parts.append(windows[tuple(rng.integers(n, size=len(share)) for n in windows.shape[:2])])
    return np.concatenate(parts)


def _three_parts(total: int, held_out: int, guard: int) -> list[range]:
    first, second = total - 2 * held_out, total - held_out
    return [range(first - guard), range(first, second - guard), range(second, total)]


def _spans(frames: range) -> list[range]:
    count = min(MOST_SPANS, -(-len(frames) // LONGEST_SPAN))
    step = len(frames) // count
    return [frames[i * step :][: min(step, LONGEST_SPAN)] for i in range(count)]


def _read(frames: Sequence, span: range, pixels: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    step = max(1, READ_SAMPLES // (frames.shape[1] * frames.shape[2]))
    blocks = (frames[first : min(first + step, span.stop)] for first in span[::step])
    return np.concatenate([block[:, *pixels] for block in blocks]).T.astype(np.float64)


def _usable(profiles: np.ndarray) -> np.ndarray:
    """Without blank frames, and then without pixels that are ever missing or never change."""
    profiles = profiles[:, np.isfinite(profiles).any(axis=0)]
    profiles = profiles[np.isfinite(profiles).all(axis=1)]
    profiles = profiles[(profiles != profiles[:, :1]).any(axis=1)]
    return profiles.astype(np.float32)
