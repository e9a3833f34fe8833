"""NumPy's .npy and .npz, read without unpickling and without mapping the whole file."""

import io
import math
import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from dimtrack.errors import InputError
from dimtrack.io import stored as storage
from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.axes import infer_axes
from dimtrack.io.datasets import choose_array, numbered_images, sibling_clock
from dimtrack.io.options import ReadOptions
from dimtrack.io.sequence import Sequence
from dimtrack.io.stored import Bytes, Stored, frame_by_frame, spool

DOUBT = 10  # time comes first so reliably here that only a very odd frame shape raises a question
CHUNK_BYTES = 2**20
MAX_HEADER_BYTES = 10_240


@dataclass(frozen=True)
class Header:
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype
    size: int

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return self.shape[::-1] if self.fortran_order else self.shape

    def stored_axes(self, options: ReadOptions) -> str:
        axes = infer_axes(self.shape, options, usual=0, doubt=DOUBT)
        return axes[::-1] if self.fortran_order else axes


def read(path: Path, options: ReadOptions) -> Sequence:
    file = Bytes(path)
    if file.read(0, 2).tobytes() == b"PK":
        return _read_archive(file, options)
    file.file.seek(0)
    header = _read_header(file.file)
    axes, shape = header.stored_axes(options), header.stored_shape
    whole = file.array(header.size, shape, header.dtype)
    sequence = ArrangedSequence(whole, axes, options)
    intact = (file.size - header.size) * shape[0] // whole.nbytes
    if intact >= shape[0]:
        return sequence
    notes = options.check_intact(intact if axes[0] == "T" else 0, shape[0])
    sequence = ArrangedSequence(replace(whole, shape=(intact, *shape[1:])), axes, options)
    sequence.notes = notes
    return sequence


def _read_header(file: IO[bytes]) -> Header:
    file = io.BytesIO(file.read(MAX_HEADER_BYTES))  # NumPy would allocate any length that it states
    if npy_format.read_magic(file) == (1, 0):
        return Header(*npy_format.read_array_header_1_0(file), file.tell())
    return Header(*npy_format.read_array_header_2_0(file), file.tell())


def _read_archive(file: Bytes, options: ReadOptions) -> Sequence:
    try:
        archive = zipfile.ZipFile(file.file)
    except zipfile.BadZipFile:
        raise InputError("the archive is truncated or damaged: its index is missing") from None
    headers = {}
    for member in archive.namelist():
        if member.endswith(".npy"):
            with archive.open(member) as stream:
                headers[member.removesuffix(".npy")] = _read_header(stream)

    def load(name: str) -> np.ndarray:
        return npy_format.read_array(archive.open(f"{name}.npy"))

    if names := numbered_images(headers, options):
        stored = frame_by_frame(names, load, headers[names[0]].shape, headers[names[0]].dtype)
        sequence = ArrangedSequence(replace(stored, close=file.close), "TYX", options)
    else:
        name = choose_array(headers, options)
        stored = _member(file, archive, archive.getinfo(f"{name}.npy"), headers[name])
        sequence = ArrangedSequence(stored, headers[name].stored_axes(options), options)
    sequence.clock = sibling_clock(headers, len(sequence), load)
    return sequence


def _member(file: Bytes, archive: zipfile.ZipFile, info: zipfile.ZipInfo, header: Header) -> Stored:
    shape, dtype = header.stored_shape, header.dtype
    if header.size + math.prod(shape) * dtype.itemsize > info.file_size:
        raise InputError(f"{info.filename} is truncated inside the archive")
    if info.compress_type == zipfile.ZIP_STORED:
        # The local header is 30 bytes, and ends with the lengths of two fields that follow it.
        start = info.header_offset + 30
        start += sum(struct.unpack("<HH", file.read(start - 4, 4).data))
        return file.array(start + header.size, shape, dtype)

    def chunks() -> Iterator[bytes]:
        with archive.open(info) as stream:
            yield from iter(lambda: stream.read(CHUNK_BYTES), b"")

    @cache
    def unpacked() -> Stored:
        if info.file_size > storage.MEMORY_BYTES:
            return spool(chunks()).array(header.size, shape, dtype)
        with archive.open(info) as stream:
            array = npy_format.read_array(stream)
        return storage.sliceable(array.T if header.fortran_order else array)

    return Stored(shape, dtype, lambda start, stop: unpacked().read(start, stop), file.close)
