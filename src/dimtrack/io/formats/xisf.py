"""XISF, PixInsight's format: an XML header, and images as attached blocks."""

import math
import struct
import zlib
from contextlib import closing, suppress
from pathlib import Path
from xml.etree import ElementTree

import imagecodecs
import numpy as np
from astropy.io import fits

from dimtrack.errors import InputError
from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.formats.fits_cards import Cards
from dimtrack.io.formats.fits_layout import AUXILIARY
from dimtrack.io.formats.fits_times import images_clock
from dimtrack.io.options import ReadOptions
from dimtrack.io.sequence import Sequence, check_frame_size
from dimtrack.io.stored import Bytes, sliceable

PREAMBLE = struct.Struct("<8sI4x")
SAMPLE_TYPES = {"UInt8": "u1", "UInt16": "u2", "UInt32": "u4", "Float32": "f4", "Float64": "f8"}
MAX_CHANNEL_COUNT = 4
DECODERS = {
    "zlib": lambda data, size: zlib.decompressobj().decompress(data, size),
    "lz4": lambda data, size: imagecodecs.lz4_decode(data, out=size),
    "lz4hc": lambda data, size: imagecodecs.lz4_decode(data, out=size),
    "zstd": lambda data, size: imagecodecs.zstd_decode(data, out=size),
}


def read(path: Path, options: ReadOptions) -> Sequence:
    with closing(Bytes(path)) as file:
        signature, header_length = file.fields(0, PREAMBLE)
        if signature != b"XISF0100":
            raise InputError("its header is not that of an XISF file")
        header = file.read(PREAMBLE.size, header_length).tobytes().rstrip(b"\0")
        image = _choose_image(ElementTree.fromstring(header), options)
        pixels = _read_pixels(file, image)
    cards = _read_keywords(image)
    is_marked = image.find("{*}ColorFilterArray") is not None or len(cards.text("BAYERPAT")) == 4
    is_mosaic = is_marked and pixels.shape[-1] == 1
    sequence = ArrangedSequence(sliceable(pixels[None]), "TYXS", options, is_mosaic)
    sequence.keywords, sequence.clock = cards, images_clock([cards])
    return sequence


def _choose_image(root: ElementTree.Element, options: ReadOptions) -> ElementTree.Element:
    """Return the image that `dataset` names. By default, rejection maps are not candidates."""
    images = {
        image.get("id") or str(index): image for index, image in enumerate(root.findall("{*}Image"))
    }
    names = [name for name in images if options.dataset or not AUXILIARY.match(name.upper())]
    choices = {name: images[name].get("geometry", "") for name in names or images}
    return images[options.choose_dataset(choices)]


def _read_pixels(file: Bytes, image: ElementTree.Element) -> np.ndarray:
    """Return the image as a (row, column, channel) array."""
    width, height, channel_count = map(int, image.attrib["geometry"].split(":"))
    check_frame_size(height, width)
    method, *extent = image.attrib["location"].split(":")
    if method != "attachment":
        raise InputError(f"its pixels have location={method!r}; only attached blocks are read")
    sample_format = image.attrib["sampleFormat"]
    if sample_format not in SAMPLE_TYPES or not 1 <= channel_count <= MAX_CHANNEL_COUNT:
        raise InputError(f"{channel_count} channels of {sample_format} are not a grey or RGB image")
    byte_order = ">" if image.get("byteOrder") == "big" else "<"
    dtype = np.dtype(byte_order + SAMPLE_TYPES[sample_format])
    data = file.read(*map(int, extent))
    if "compression" in image.attrib:
        data = _decompress_block(
            data, image, math.prod((width, height, channel_count, dtype.itemsize))
        )
    samples = data.view(dtype).astype(dtype.newbyteorder("="), copy=False)
    if image.get("pixelStorage", "Planar").lower() == "normal":
        return samples.reshape(height, width, channel_count)
    return np.moveaxis(samples.reshape(channel_count, height, width), 0, -1)


def _decompress_block(data: np.ndarray, image: ElementTree.Element, size: int) -> np.ndarray:
    """Return the block's `size` bytes. `compression` is ``codec[+sh]:size[:item size]``."""
    name, declared_size, *item_size = image.attrib["compression"].split(":")
    codec = name.removesuffix("+sh")
    if codec not in DECODERS or "subblocks" in image.attrib:
        raise InputError(f"its compression {name!r} is unsupported, or is split into subblocks")
    if int(declared_size) != size:
        raise InputError(f"its block declares {declared_size} bytes, but its geometry needs {size}")
    data = np.frombuffer(DECODERS[codec](data.tobytes(), size), np.uint8)
    return data.reshape(int(item_size[0]), -1).T.ravel() if name.endswith("+sh") else data


def _read_keywords(image: ElementTree.Element) -> Cards:
    header = fits.Header({"PROGRAM": "PixInsight"})  # the format's scale and row order are its own
    for keyword in image.findall("{*}FITSKeyword"):
        name, comment = keyword.get("name", "").strip(), keyword.get("comment", "")
        with suppress(ValueError):  # FITS allows only printable ASCII
            if name == "HISTORY":
                header.add_history(comment)
            elif 0 < len(name) <= 8 and name not in ("COMMENT", "PROGRAM"):
                value = keyword.get("value", "").strip().strip("'")
                header[name] = (value, comment.encode("ascii", "ignore").decode())
    return Cards(header)
