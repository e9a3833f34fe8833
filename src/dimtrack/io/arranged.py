"""A stored array of any axis order as a sequence of grey frames."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io import stored as storage
from dimtrack.io.grey import demosaic, to_grey
from dimtrack.io.options import ReadOptions
from dimtrack.io.orientation import AS_STORED, Orientation
from dimtrack.io.sequence import BLOCK_BYTES, Sequence
from dimtrack.io.stored import Stored, spool


class ArrangedSequence(Sequence):
    """The frames of `stored`, whose `axes` are named as in `dimtrack.io.axes`."""

    def __init__(
        self,
        stored: Stored,
        axes: str,
        options: ReadOptions,
        mosaic: bool = False,
        orientation: Orientation = AS_STORED,
    ) -> None:
        sizes: dict[str, int] = {}
        for axis, size in zip(axes, stored.shape, strict=True):
            sizes[axis] = sizes.get(axis, 1) * size
        rows, columns = (sizes[axis] for axis in ("XY" if orientation.transposed else "YX"))
        super().__init__((sizes.get("T", 1), rows, columns), stored.dtype)
        self.orientation = orientation
        self._stored, self._axes = stored, axes
        if mosaic or options.bayer:
            self.colour_layout = "mosaic"
        elif sizes.get("S", 1) >= 3:
            self.colour_layout = "rgb"
        self._channel = _check_channel(sizes, options.channel)
        self.is_raw = stored.is_raw and axes == "TYX" and self.colour_layout == "grey"

    def _read(self, start: int, stop: int) -> np.ndarray:
        block = self.read_mosaic(start, stop)
        return demosaic(block) if self.colour_layout == "mosaic" else block

    def read_mosaic(self, start: int, stop: int) -> np.ndarray:
        if "T" not in self._axes:
            block = self._stored.read(0, self._stored.shape[0])[None]
        else:
            block = self._time_first.read(start, stop)
        if self._axes != "TYX":
            block = self._grey(block, self._axes.replace("T", ""))
        return self.orientation.shown(block)

    def _grey(self, block: np.ndarray, frame_axes: str) -> np.ndarray:
        order = sorted(range(len(frame_axes)), key=lambda axis: "YXCS".index(frame_axes[axis]))
        block = block.transpose(0, *(1 + axis for axis in order))
        if "C" in frame_axes:
            channels = block.shape[3 : 3 + frame_axes.count("C")]
            for index in np.unravel_index(self._channel or 0, channels):
                block = block[:, :, :, int(index)]
        if "S" in frame_axes:
            block = to_grey(block, None if "C" in frame_axes else self._channel)
        return block

    @cached_property
    def _time_first(self) -> Stored:
        axis = self._axes.index("T")
        return move_to_front(self._stored, axis) if axis else self._stored

    def close(self) -> None:
        self._stored.close()
        self.__dict__.pop("_time_first", None)


def move_to_front(stored: Stored, axis: int) -> Stored:
    """Reorder an array once, since each frame of it would otherwise cost a pass over the file."""
    if stored.nbytes <= storage.MEMORY_BYTES:
        return storage.sliceable(np.moveaxis(stored.read(0, stored.shape[0]), axis, 0))
    shape = (stored.shape[axis], *stored.shape[:axis], *stored.shape[axis + 1 :])
    dtype = stored.dtype.newbyteorder("=")
    slab_bytes = min(2 * BLOCK_BYTES, storage.MEMORY_BYTES)
    step = max(1, slab_bytes * stored.shape[0] // stored.nbytes)
    slabs = [(top, min(top + step, shape[1])) for top in range(0, shape[1], step)]

    def reordered() -> Iterator[np.ndarray]:
        for top, bottom in slabs:
            yield np.ascontiguousarray(np.moveaxis(stored.read(top, bottom), axis, 0), dtype)

    file = spool(reordered())
    line_bytes = shape[0] * math.prod(shape[2:]) * dtype.itemsize
    parts = [
        file.array(top * line_bytes, (shape[0], bottom - top, *shape[2:]), dtype)
        for top, bottom in slabs
    ]
    return Stored(shape, dtype, lambda a, b: np.concatenate([p.read(a, b) for p in parts], axis=1))


def _check_channel(sizes: dict[str, int], channel: int | None) -> int | None:
    count = sizes.get("C", sizes.get("S", 1))
    if channel is None and sizes.get("C", 1) > 1:
        raise InputError(
            f"each frame has {count} channels or planes; "
            f"choose from 0 to {count - 1} with --channel (channel=)"
        )
    if channel is not None and not 0 <= channel < count:
        raise InputError(f"there is no channel {channel}: each frame has {count}, counted from 0")
    return channel
