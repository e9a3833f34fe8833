"""Sums along every straight line through a block of frames, with the partial sums shared.

A line of 2n frames is two lines of n frames with half its displacement, so the displacements form
a tree in which each node costs one addition per pixel (the fast discrete Radon transform, with two
slopes). The tree is walked depth first, so its sums stay in the cache. Frames are flattened and
wrap round, which makes every shift one contiguous loop over 16-bit integers.

A displacement d ≥ 0 means d pixels from a line's first frame to its last, and d < 0 means d + 1.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.propose.search.condition import Cube
from dimtrack.jit import kernel

STRIP = 256  # line midpoints that compete for one seed
TILE = 192  # pixels a side, for the cache's sake

#: Whether (vy, vx) are negative. Noise looks the same backwards, so two can stand for all four.
QUADRANTS = ((0, 0), (1, 0), (0, 1), (1, 1))


def pieces(shape: tuple[int, ...], length: int) -> list[tuple[slice, ...]]:
    """Blocks of `length` frames, cut into tiles that overlap by half a line."""
    blocks = _cover(shape[0], length, 0, exact=True)
    return list(product(blocks, *(_cover(size, TILE, length // 2, False) for size in shape[1:])))


def overlap_factor(shape: tuple[int, ...], length: int) -> float:
    """How many tiles cover the average pixel."""
    covers = [_cover(size, TILE, length // 2, exact=False) for size in shape[1:]]
    return math.prod(len(cover) * cover[0].stop for cover in covers) / math.prod(shape[1:])


def _cover(total: int, most: int, overlap: int, exact: bool) -> list[slice]:
    """Evenly spaced slices of at most `most` items, or of exactly that many."""
    count = max(1, math.ceil((total - overlap) / (most - overlap)))
    size = most if exact else math.ceil((total + (count - 1) * overlap) / count)
    starts = (round(k * (total - size) / max(count - 1, 1)) for k in range(count))
    return [slice(start, start + size) for start in starts]


def best_lines(
    cube: Cube, piece: tuple[slice, ...], quadrants: Sequence[tuple[int, int]]
) -> NDArray:
    """The brightest and the darkest line of each quadrant through each strip of a piece.

    Only lines that move 0.5 to 1 pixel a frame along their faster axis are summed.

    Returns
    -------
    (lines, 6)
        The first frame, x and y in it, vx, vy, and the signed sum.
    """
    block = cube[piece]
    length, height, width = block.shape
    size = -(-height * width // STRIP) * STRIP
    sums = np.zeros((2 * length - 2, size + STRIP + width + 1), np.int16)
    sums[:length, : height * width] = block.reshape(length, -1)
    records = [_walk(sums, size, width, -up, -left) for up, left in quadrants]
    total, middle, dy, dx = np.reshape(records, (-1, 4)).T
    y, x = np.divmod(middle, width)
    first, top, left = (part.start for part in piece)
    x, y = left + x - (dx >> 1), top + y - (dy >> 1)
    vx, vy = ((d + (d < 0)) / (length - 1) for d in (dx, dy))
    return np.column_stack([np.full(len(x), first), x, y, vx, vy, total])


@kernel
def _walk(sums: NDArray[np.int16], size: int, width: int, root_y: int, root_x: int) -> NDArray:
    """Visit each displacement of half a line in Z-order, recomputing only the stages that changed.

    `sums` holds the frames, then the sums over 2, 4, ... frames for the current branch.
    """
    length = len(sums) // 2 + 1
    stages = int(np.log2(length)) - 1
    best = np.zeros((size // STRIP, 2, 4), np.int64)
    done_y = done_x = -1
    for code in range(4**stages):
        low_y = low_x = 0
        for bit in range(stages):
            low_y |= (code >> (2 * bit + 1) & 1) << bit
            low_x |= (code >> (2 * bit) & 1) << bit
        dy, dx = (root_y << stages) + low_y, (root_x << stages) + low_x
        if max(dy, -1 - dy, dx, -1 - dx) < length // 4:
            continue  # slow enough for the next coarser level
        source = 0
        for stage in range(1, stages + 1):
            drop, count = stages - stage, length >> stage
            if low_y >> drop != done_y >> drop or low_x >> drop != done_x >> drop:
                shift = (((dy >> drop) + 1) >> 1) * width + (((dx >> drop) + 1) >> 1)
                for j in range(count):
                    pair = source + 2 * j
                    _add(sums[pair], sums[pair + 1], sums[source + 2 * count + j], shift, size)
            source += 2 * count
        done_y, done_x = low_y, low_x
        _join_halves(sums[-2], sums[-1], size, width, dy, dx, best)
    return best


@kernel(inline="always")
def _add(early: NDArray, late: NDArray, out: NDArray, shift: int, size: int) -> None:
    shift %= size
    ahead = late[shift:]
    for i in range(size - shift):
        out[i] = early[i] + ahead[i]
    rest, out_rest = early[size - shift :], out[size - shift :]
    for i in range(shift):
        out_rest[i] = rest[i] + late[i]


@kernel(inline="always")
def _join_halves(
    early: NDArray, late: NDArray, size: int, width: int, dy: int, dx: int, best: NDArray
) -> None:
    """Update each strip's records with the four whole lines that these two halves make."""
    for i in range(len(early) - size):
        early[np.uintp(size + i)], late[np.uintp(size + i)] = early[i], late[i]
    behind, one, row = -(dy * width + dx) % size, np.uintp(1), np.uintp(width)
    for strip in range(len(best)):
        # Unsigned indices spare the check for negative ones, which would prevent SIMD.
        at, before = np.uintp(strip * STRIP), np.uintp((strip * STRIP + behind) % size)
        high, low = np.int16(0), np.int16(0)
        for i in range(np.uintp(STRIP)):
            a, b = late[at + i], late[at + i + one]
            c, d = late[at + i + row], late[at + i + row + one]
            high = max(high, np.int16(early[before + i] + max(max(a, b), max(c, d))))
            low = min(low, np.int16(early[before + i] + min(min(a, b), min(c, d))))
        if high <= best[strip, 0, 0] and low >= best[strip, 1, 0]:
            continue
        for side, record in enumerate((high, low)):
            if abs(record) > abs(best[strip, side, 0]):
                middle, step_y, step_x = _locate(early[before:], late[at:], width, record)
                best[strip, side, 0], best[strip, side, 1] = record, strip * STRIP + middle
                best[strip, side, 2], best[strip, side, 3] = 2 * dy + step_y, 2 * dx + step_x


@kernel
def _locate(early: NDArray, late: NDArray, width: int, total: int) -> tuple[int, int, int]:
    for step in range(4):
        shifted = late[step // 2 * width + step % 2 :]
        found = np.int16(0)
        for i in range(STRIP):
            found = max(found, np.int16((np.int16(early[i] + shifted[i]) == total) * (i + 1)))
        if found:
            return int(found) - 1, step // 2, step % 2
    return 0, 0, 0
