"""Where large arrays are kept, and the tiles in which large frames are worked on."""

import tempfile
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dimtrack.filters.motion import Box
from dimtrack.io.sequence import release_pages

TILE_PIXELS = 2**18
HUGE_FRAME = 2**22  # pixels, beyond which the pyramid's frames wait on disk


def scratch(shape: tuple[int, ...], dtype: DTypeLike, in_file: bool) -> NDArray:
    """An empty array, perhaps in a temporary file. `release_pages` frees what has been touched."""
    if not in_file:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as file:
        # A full disk is an error here, but would be a crash if the file were left sparse.
        for _ in range(1 + int(np.prod(shape)) * np.dtype(dtype).itemsize // 2**20):
            file.write(bytes(2**20))
        return np.memmap(file, dtype, "r+", shape=shape)


def on_disk(array: NDArray) -> NDArray:
    """A copy in a temporary file, which goes when the last view of it does."""
    with tempfile.TemporaryFile() as file:
        file.write(np.ascontiguousarray(array).data)
        file.flush()
        return np.memmap(file, array.dtype, "r+", shape=array.shape)


def parked(frames: NDArray) -> NDArray:
    """The frames, moved to disk if they are huge."""
    return (
        frames
        if frames[:1].size <= HUGE_FRAME or isinstance(frames, np.memmap)
        else on_disk(frames)
    )


def crop(images: NDArray, box: Box) -> NDArray:
    """A contiguous box of (..., row, column) images. It may be a view, so never write to it."""
    part = images[..., box[0], box[1]]
    if not isinstance(images, np.memmap):
        return np.ascontiguousarray(part)
    part = np.array(part)
    release_pages(images)
    return part


class Tile(NamedTuple):
    """A `box` of the frame: the tile's `own` pixels, and a margin."""

    box: Box
    own: Box

    @property
    def inner(self) -> Box:
        """The own pixels within the box."""
        rows, columns = (
            slice(own.start - box.start, own.stop - box.start)
            for own, box in zip(self.own, self.box, strict=True)
        )
        return rows, columns


def tiles(shape: tuple[int, ...], margin: int) -> list[Tile]:
    """Tiles that cover frames of this shape, starting at multiples of 4 pixels."""
    height, width = shape[-2:]
    down = int(np.clip(round(height / TILE_PIXELS**0.5), 1, -(-height * width // TILE_PIXELS)))
    across = max(round(height * width / (down * TILE_PIXELS)), 1)
    rows, columns = (
        [
            (slice(max(start - margin, 0), min(stop + margin, side)), slice(start, stop))
            for start, stop in pairwise([*(k * side // count & ~3 for k in range(count)), side])
        ]
        for side, count in ((height, down), (width, across))
    )
    return [Tile((y[0], x[0]), (y[1], x[1])) for y, x in product(rows, columns)]
