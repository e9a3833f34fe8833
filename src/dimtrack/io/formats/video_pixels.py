"""Decoded video frames as counts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from dimtrack.io.grey import to_grey
from dimtrack.io.orientation import AS_STORED, Orientation, from_matrix

# Calling both sides full range keeps FFmpeg from stretching luma 16 to 235 and clipping the rest.
UNSTRETCHED = {"src_color_range": ColorRange.JPEG, "dst_color_range": ColorRange.JPEG}


class GreyConverter:
    """Gives the (row, column) counts of each `av.VideoFrame`, turned as a player would show it."""

    def __init__(self, channel: int | None) -> None:
        self._channel = channel
        self._reformatter = VideoReformatter()  # setting one up costs more than a small frame
        self._format = ""
        self._orientation: Orientation | None = None

    def __call__(self, frame: Any) -> np.ndarray:
        if frame.format.name != self._format:
            self._format, self._convert = frame.format.name, self._converter(frame.format)
        if self._orientation is None:
            self._orientation = _orientation(frame)
        return self._orientation.shown(self._convert(frame))

    def _converter(self, form: Any) -> Callable[[Any], np.ndarray]:
        order = ">" if form.is_big_endian else "<"
        if form.is_bayer:
            return lambda frame: _first_plane(frame, f"{order}u2" if "16" in form.name else "u1")
        bits = form.components[0].bits
        if form.is_rgb or form.has_palette or self._channel is not None:
            # Planar RGB exists at every depth, so asking for it never rescales the counts.
            rgb = f"gbrp{bits}le" if bits > 8 else "rgb24"
            return lambda frame: to_grey(self._as(frame, rgb), self._channel)
        if form.name.startswith(("gray", "yuv", "nv12", "nv21")):
            dtype = f"{order}{'f' if 'grayf' in form.name else 'u'}{-(-bits // 8)}"
            return lambda frame: _first_plane(frame, dtype)
        return lambda frame: self._as(frame, f"gray{bits}le" if bits > 8 else "gray")

    def _as(self, frame: Any, layout: str) -> np.ndarray:
        return self._reformatter.reformat(frame, format=layout, **UNSTRETCHED).to_ndarray()


def _orientation(frame: Any) -> Orientation:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return AS_STORED
    return from_matrix(*np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]].tolist())


def _first_plane(frame: Any, dtype: str) -> np.ndarray:
    plane = frame.planes[0]
    rows = np.frombuffer(plane, dtype).reshape(frame.height, -1)[:, : frame.width]
    return rows[:: 1 if plane.line_size > 0 else -1].astype(dtype.lstrip("<>"), copy=False)
