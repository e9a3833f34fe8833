"""Photron .mraw: bare frames, described by a .cihx (XML) or .cih (text) file beside them."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.clock import steady_clock
from dimtrack.io.formats.packing import unpack
from dimtrack.io.options import ReadOptions
from dimtrack.io.sequence import Sequence, check_frame_size
from dimtrack.io.stored import Bytes, Stored

MAX_HEADER_BYTES = 2**24
# The text header's keys, and where the XML keeps the same facts.
FIELDS = {
    "Image Width": "imageDataInfo/resolution/width",
    "Image Height": "imageDataInfo/resolution/height",
    "Color Type": "imageDataInfo/colorInfo/type",
    "Color Bit": "imageDataInfo/colorInfo/bit",
    "Total Frame": "frameInfo/totalFrame",
    "Save Step": "frameInfo/skipFrame",
    "Record Rate(fps)": "recordInfo/recordRate",
}


def read(path: Path, options: ReadOptions) -> Sequence:
    header_path = _partner(path, (".cihx", ".cih"))
    pixel_path = _partner(path, (".mraw",))
    header = _read_header(header_path)
    rows, columns, bits, declared = (
        int(_number(header, key))
        for key in ("Image Height", "Image Width", "Color Bit", "Total Frame")
    )
    check_frame_size(rows, columns)
    if bits not in (8, 10, 12, 16, 24, 30, 36, 48):
        raise InputError(f"its header gives {bits} bits a pixel, which Photron cameras don't use")
    frame = (rows, columns, 3) if bits > 16 else (rows, columns)
    file = Bytes(pixel_path)
    present = file.size * 8 // (rows * columns * bits)
    notes = options.check_intact(present, declared)
    stored = _frames(file, (min(present, declared), *frame), bits // 3 if bits > 16 else bits)
    mosaic = "bayer" in header.get("Color Type", "").lower()
    sequence = ArrangedSequence(stored, "TYXS"[: 1 + len(frame)], options, mosaic)
    sequence.notes, sequence.files = notes, (pixel_path, header_path)
    rate = _number(header, "Record Rate(fps)", 0) / max(_number(header, "Save Step", 1), 1)
    sequence.clock = steady_clock(len(sequence), rate, "Photron record rate")
    return sequence


def companions(path: Path) -> list[Path]:
    return [_partner(path, (".mraw",)), _partner(path, (".cihx", ".cih"))]


def _frames(file: Bytes, shape: tuple[int, ...], bits: int) -> Stored:
    if bits % 8 == 0:
        return file.array(0, shape, f"<u{bits // 8}")
    packed = file.array(0, (shape[0], int(np.prod(shape[1:])) * bits // 8), np.uint8)

    def read_frames(start: int, stop: int) -> np.ndarray:
        return unpack(packed.read(start, stop), bits).reshape(-1, *shape[1:])

    return Stored(shape, np.dtype(np.uint16), read_frames, file.close)


def _partner(path: Path, suffixes: tuple[str, ...]) -> Path:
    if path.suffix.lower() in suffixes:
        return path
    for suffix in suffixes:
        for spelling in (suffix, suffix.upper()):
            if path.with_suffix(spelling).is_file():
                return path.with_suffix(spelling)
    raise InputError(f"it needs {path.stem}{' or '.join(suffixes)} beside it")


def _read_header(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        # The keys are ASCII, but comments come in the camera PC's own code page.
        text = file.read(MAX_HEADER_BYTES).decode("ascii", "ignore")
    if path.suffix.lower() == ".cih":
        pairs = (line.partition(":") for line in reversed(text.splitlines()))
        return {" ".join(key.split()): value.strip() for key, _, value in pairs}
    start, stop = text.find("<cih>"), text.rfind("</cih>")  # binary data surrounds the XML
    if not 0 <= start < stop:
        raise InputError(f"{path.name} is truncated, or is not a Photron header")
    root = ElementTree.fromstring(text[start:stop] + "</cih>")
    return {key: value for key, place in FIELDS.items() if (value := root.findtext(place))}


def _number(header: dict[str, str], key: str, default: float | None = None) -> float:
    if key not in header:
        if default is None:
            raise InputError(f"its header lacks {key!r}")
        return default
    try:
        return float(header[key])
    except ValueError:
        raise InputError(f"its header's {key!r} is {header[key]!r}, not a number") from None
