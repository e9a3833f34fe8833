"""What a TIFF file says, or shows, about how its pages are arranged."""

import math
import struct
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import tifffile

from dimtrack.errors import InputError
from dimtrack.io.options import ReadOptions, shape_text
from dimtrack.io.stored import Bytes

DAMAGE = (tifffile.TiffFileError, struct.error)
ALIGNMENT = 16


def declared_axes(tiff: Any) -> tuple[tuple[int, ...], str]:
    """The sizes and letters of the axes that come before a page's own, as the file states them."""
    first = tiff.pages.first
    if first.is_imagej:
        counts = tiff.imagej_metadata
        lead = tuple(int(counts.get(key, 1)) for key in ("frames", "slices", "channels"))
        images = int(counts.get("images", 1))
        return (lead, "TZC") if math.prod(lead) == images else ((images,), "T")
    if tiff.is_ome and first.samplesperpixel == 1:
        pixels = ElementTree.fromstring(tiff.ome_metadata).find("{*}Image/{*}Pixels")
        about = {} if pixels is None else pixels.attrib
        letters = about.get("DimensionOrder", "")[:1:-1]
        return tuple(int(about[f"Size{letter}"]) for letter in letters), letters
    if first.is_shaped:
        about = tifffile.tifffile.shaped_description_metadata(first.shaped_description)
        shape = tuple(map(int, about["shape"]))
        for depth in range(len(shape) + 1):
            if math.prod(shape[depth:]) == first.size:
                return shape[:depth], about.get("axes", "Q" * depth)[:depth]
    return (), ""


def time_and_channels(
    lead: tuple[int, ...], letters: str, options: ReadOptions
) -> tuple[tuple[int, ...], str]:
    """Reduce the axes over pages to time and channels. Writers call time T, Z or nothing."""
    sizes = [size for size in lead if size > 1]
    letters = "".join(letter for size, letter in zip(lead, letters, strict=True) if size > 1)
    if len(sizes) < 2:
        return (math.prod(sizes),), "T"
    time = options.time_axis
    if time is None:
        time = next((letters.index(letter) for letter in "TZ" if letter in letters), 0)
    if time == 0:
        return (sizes[0], math.prod(sizes[1:])), "TC"
    if time == len(sizes) - 1:
        return (math.prod(sizes[:-1]), sizes[-1]), "CT"
    raise InputError(f"time must be the first or last of the axes {letters} ({shape_text(sizes)})")


def dangling_pointer(tiff: Any, file: Bytes) -> int:
    """Where the last readable page says that the next one is: 0 unless the file was cut short."""
    position, size = tiff.pages.next_page_offset, tiff.tiff.offsetsize
    if position is None or position + size > file.size:
        return file.size
    return int(struct.unpack(tiff.tiff.offsetformat, file.read(position, size).data)[0])


def pages_in_one_block(tiff: Any, declared: int, pointer: int) -> int:
    """How many pages follow the first without a gap, if the whole file is laid out so; else 0.

    Such a file keeps its other directory entries after all the pixels, or has none.
    """
    first, chained = tiff.pages.first, len(tiff.pages)
    if not first.is_final:
        return 0
    if chained == 1 and not pointer:
        return declared if first.is_imagej or first.is_shaped else 0
    second_entry = pointer
    if chained > 1:
        with suppress(*DAMAGE):
            second = tiff.pages[1]
            if second.dataoffsets[:1] != (first.dataoffsets[0] + first.nbytes,):
                return 0
            second_entry = second.offset
    count, slack = divmod(second_entry - first.dataoffsets[0], first.nbytes)
    is_block = (
        count > 1 and slack < ALIGNMENT and (count == chained or (pointer and count > chained))
    )
    return count if is_block else 0


def is_imagej_block(tiff: Any) -> bool:
    """Whether this is a stack as ImageJ itself writes it: bare pixels, end to end."""
    first = tiff.pages.first
    if tiff.is_ome or not (first.is_imagej and first.is_final):
        return False
    try:
        return bool(tiff.pages[1].dataoffsets[0] == first.dataoffsets[0] + first.nbytes)
    except (IndexError, *DAMAGE):
        return False


def ome_series(tiff: Any, options: ReadOptions) -> Any:
    """One OME image, whose pages may lie in further files."""
    choices = {str(i): f"{s.name}, {shape_text(s.shape)}" for i, s in enumerate(tiff.series)}
    return tiff.series[int(options.choose_dataset(choices))]


def matching_pages(tiff: Any, options: ReadOptions) -> list[Any]:
    """The pages of one size and type, leaving out thumbnails."""
    # Where sampled pages agree, tifffile parses only what differs from page to page.
    with suppress(*DAMAGE, RuntimeError):
        if len(tiff.pages) > 1 and tiff.is_uniform:
            tiff.pages.useframes = True
            return list(tiff.pages[:])
    tiff.pages.useframes = False
    groups: dict[tuple[Any, ...], list[Any]] = {}
    with suppress(*DAMAGE):
        for page in tiff.pages:
            if not page.keyframe.is_reduced and page.size:
                groups.setdefault((page.shape, page.dtype), []).append(page)
    stacks = [pages for pages in groups.values() if len(pages) > 1] or list(groups.values())
    choices = {str(i): shape_text((len(s), *s[0].shape)) for i, s in enumerate(stacks)}
    return stacks[int(options.choose_dataset(choices))]
