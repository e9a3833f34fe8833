"""Binary PGM and PPM. Pillow and FFmpeg would both stretch 12-bit counts to 16 bits."""

import re
from pathlib import Path

from dimtrack.errors import InputError
from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.options import ReadOptions
from dimtrack.io.sequence import Sequence
from dimtrack.io.stored import Bytes

FIELD = rb"(?:\s|#[^\n]*\n)+(\d{1,10})"
HEADER = re.compile(rb"P([56])" + FIELD * 3 + rb"\s")
MAX_HEADER_BYTES = 4096


def read(path: Path, options: ReadOptions) -> Sequence:
    file = Bytes(path)
    header = HEADER.match(file.read(0, min(file.size, MAX_HEADER_BYTES)).tobytes())
    if header is None:
        raise InputError("it is not a binary PGM or PPM image")
    kind, columns, rows, largest = map(int, header.groups())
    shape = (1, rows, columns, 3 if kind == 6 else 1)
    stored = file.array(header.end(), shape, ">u2" if largest > 255 else "u1")
    sequence = ArrangedSequence(stored, "TYXS", options)
    options.check_intact(int(header.end() + stored.nbytes <= file.size), 1)
    return sequence
