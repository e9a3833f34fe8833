"""Phantom .cine: uncompressed grey, Bayer and colour frames, plain or packed."""

import struct
from pathlib import Path

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.clock import Clock, first_usable, stamped_clock, steady_clock
from dimtrack.io.formats.packing import unpack
from dimtrack.io.options import ReadOptions
from dimtrack.io.orientation import Orientation
from dimtrack.io.sequence import Sequence, check_frame_size
from dimtrack.io.stored import Bytes, Stored

HEADER = struct.Struct("<2s2xHH12x4I8x")
BITMAP = struct.Struct("<4xii2xHI")
JPEG, MOSAIC = 1, 2
PACKED_BITS = {256: 10, 1024: 12}
SETUP_LENGTH_AT, FLIP_H_AT, FLIP_V_AT, FRAME_RATE_AT, ROTATE_AT = 142, 756, 760, 768, 884
TIME_TAG, EXPOSURE_TAG = 1002, 1003


def read(path: Path, options: ReadOptions) -> Sequence:
    file = Bytes(path)
    magic, kind, version, declared, bitmap, setup, table = file.fields(0, HEADER)
    if magic != b"CI":
        raise InputError("its header is not that of a Phantom .cine file")
    columns, rows, bits, packing = file.fields(bitmap, BITMAP)
    if kind == JPEG or packing not in (0, *PACKED_BITS) or bits not in (8, 16, 24, 48):
        raise InputError("its frames are compressed; save it again as Cine RAW")
    check_frame_size(rows, columns)
    frame = (rows, columns, 3) if bits in (24, 48) else (rows, columns)
    frame_bytes = rows * columns * PACKED_BITS.get(packing, bits) // 8
    pointer = np.dtype("<i8" if version else "<u4")
    starts = file.read(table, declared * pointer.itemsize).view(pointer).astype(np.int64)
    # Each frame follows an annotation of at least 8 bytes.
    whole = (starts > 0) & (starts <= file.size - 8 - frame_bytes)
    count = declared if whole.all() else int(np.argmin(whole))
    notes = options.check_intact(count, declared)
    dtype = np.dtype("u1" if bits in (8, 24) and not packing else "<u2")

    def read_frames(start: int, stop: int) -> np.ndarray:
        data = np.empty((stop - start, frame_bytes), np.uint8)
        for at, pixels in zip(starts[start:stop].tolist(), data, strict=True):
            file.read_into(at + _integer(file, at, 4), pixels)
        if packing:
            return unpack(data, PACKED_BITS[packing]).reshape(-1, *frame)
        bottom_up = data.view(dtype).reshape(-1, *frame)  # and BGR, as in a Windows bitmap
        return bottom_up[:, ::-1, :, ::-1] if len(frame) == 3 else bottom_up[:, ::-1]

    stored = Stored((count, *frame), dtype, read_frames, file.close)
    axes = "TYXS"[: 1 + len(frame)]
    sequence = ArrangedSequence(stored, axes, options, kind == MOSAIC, _orientation(file, setup))
    sequence.notes = notes
    rate = _integer(file, setup + FRAME_RATE_AT, 4)
    stamps = _stamps(_tagged_blocks(file, setup, table), count)
    sequence.clock = first_usable(stamps, steady_clock(count, rate, "cine rate"))
    return sequence


def _orientation(file: Bytes, setup: int) -> Orientation:
    """The set-up's flips, and then its quarter turn: +90 is anticlockwise."""
    length = _integer(file, setup + SETUP_LENGTH_AT, 2)
    columns, rows, degrees = (
        _integer(file, setup + at, 4) if at + 4 <= length else 0
        for at in (FLIP_H_AT, FLIP_V_AT, ROTATE_AT)
    )
    if degrees not in (90, 2**32 - 90):
        return Orientation(False, bool(rows), bool(columns))
    return Orientation(True, bool(columns) != (degrees == 90), bool(rows) != (degrees != 90))


def _tagged_blocks(file: Bytes, setup: int, table: int) -> dict[int, np.ndarray]:
    """The times and exposures among the blocks between the set-up and the table of frames."""
    at, blocks = setup + _integer(file, setup + SETUP_LENGTH_AT, 2), {}
    while at + 8 <= table and 8 <= (size := _integer(file, at, 4)) <= table - at:
        if (tag := _integer(file, at + 4, 2)) in (TIME_TAG, EXPOSURE_TAG):
            blocks[tag] = file.read(at + 8, (size - 8) // 4 * 4).view("<u4")
        at += size
    return blocks


def _stamps(blocks: dict[int, np.ndarray], count: int) -> Clock | None:
    """The camera stamps each exposure's end."""
    if len(blocks.get(TIME_TAG, ())) < 2 * count:
        return None
    fractions, seconds = blocks[TIME_TAG][: 2 * count].reshape(-1, 2).T
    middle = int(np.median(seconds))
    stamps = (seconds - np.float64(middle)) + (fractions >> 2) / 2**30  # the lowest bits are flags
    if len(exposures := blocks.get(EXPOSURE_TAG, np.empty(0))) >= count:
        stamps -= exposures[:count] / 2**33
    # A camera whose clock was never set counts from 1970.
    epoch = np.datetime64(middle, "s") if middle > 365 * 86400 else None
    return stamped_clock(stamps, "cine time stamps", epoch=epoch)


def _integer(file: Bytes, offset: int, size: int) -> int:
    return int.from_bytes(file.read(offset, size).data, "little")
