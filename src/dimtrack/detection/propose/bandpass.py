"""The spot filter for streams of frames: one small kernel, on an image halved twice.

`stack.bank` is about 0.5 dB deeper, which a single image needs, but costs four times as much. In
a stream the fit makes that up. Images here are flat arrays with `PAD` pixels round them,
so a filter is one long loop.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from dimtrack.jit import kernel

SCALES = 3
MIN_SIDE = 8  # pixels that a halved image must keep
PAD = 8
STRIP = 1024  # pixels that stay in the fastest cache
GAIN = 1 / (6 * 1.125**0.5)  # gives the filter unit noise


def scale_sides(shape: tuple[int, ...]) -> NDArray[np.int64]:
    """(scale, 2): the rows and columns at each scale that fits frames of this shape."""
    scales = [s for s in range(SCALES) if s == 0 or min(shape) >= MIN_SIDE << s]
    return np.array([[-(-side // 2**s) for side in shape] for s in scales])


@kernel(fastmath=True, inline="always")
def filter_scales(
    frame: NDArray,
    gain: NDArray,
    scale: np.float32,
    sides: NDArray,
    images: NDArray,
    smooth: NDArray,
    maps: NDArray,
) -> None:
    """Fill `images` with ``frame * gain * scale`` at each size, and `maps` with their scores."""
    line = np.empty(STRIP + 2 * PAD, np.float32)
    for s in range(len(sides)):
        image, (height, width) = images[s], sides[s]
        if s == 0:
            for y in range(height):
                row = uint64((PAD + y) * (width + PAD))
                for x in range(uint64(width)):
                    image[row + x] = frame[y, x] * gain[y, x] * scale
        else:
            _halve(images[s - 1], sides[s - 1, 1] + PAD, image, height, width)
        _mirror(image, height, width, np.intp(1))
        _blur(image, height, width + PAD, line, smooth)
        _mirror(smooth, height, width, np.intp(4))
        _less_surround(smooth, height, width, maps[s])


@kernel(fastmath=True)
def _halve(fine: NDArray, stride: int, image: NDArray, height: int, width: int) -> None:
    one, two = uint64(1), uint64(2)
    for y in range(height):
        top, row = uint64((PAD + 2 * y) * stride), uint64((PAD + y) * (width + PAD))
        for x in range(uint64(width)):
            i, j = top + two * x, top + uint64(stride) + two * x
            image[row + x] = (fine[i] + fine[i + one] + fine[j] + fine[j + one]) * np.float32(0.5)


@kernel(fastmath=True)
def _mirror(image: NDArray, height: int, width: int, reach: int) -> None:
    stride = width + PAD
    for left in range(PAD * stride, (PAD + height) * stride, stride):
        right = left + width - 1
        for k in range(1, reach + 1):
            inward = min(k, width - 1)
            image[uint64(left - k)] = image[uint64(left + inward)]
            image[uint64(right + k)] = image[uint64(right - inward)]
    top, bottom = PAD * stride - PAD // 2, (PAD + height - 1) * stride - PAD // 2
    for k in range(1, reach + 1):
        for edge, step in ((top, stride), (bottom, -stride)):
            outer, inner = uint64(edge - k * step), uint64(edge + min(k, height - 1) * step)
            for x in range(uint64(stride)):
                image[outer + x] = image[inner + x]


@kernel(fastmath=True)
def _blur(image: NDArray, height: int, stride: int, line: NDArray, smooth: NDArray) -> None:
    """By (1, 2, 1) down the columns into `line`, a strip at a time, and then along the rows."""
    two, down, end = np.float32(2), uint64(stride), (PAD + height) * stride
    for start in range(PAD * stride, end, STRIP):
        size, first = min(STRIP, end - start), uint64(start - PAD)
        for i in range(uint64(size + 2 * PAD)):
            line[i] = image[first - down + i] + two * image[first + i] + image[first + down + i]
        for i in range(uint64(PAD), uint64(size + PAD)):
            smooth[first + i] = line[i - uint64(1)] + two * line[i] + line[i + uint64(1)]


@kernel(fastmath=True)
def _less_surround(smooth: NDArray, height: int, width: int, scores: NDArray) -> None:
    """Subtract the mean of eight points about four pixels away. The padding is left at 0."""
    stride = width + PAD
    first = PAD * stride
    n, s, w, e = (
        uint64(first - 4 * stride),
        uint64(first + 4 * stride),
        uint64(first - 4),
        uint64(first + 4),
    )
    nw, ne = uint64(first - 3 * stride - 3), uint64(first - 3 * stride + 3)
    sw, se = uint64(first + 3 * stride - 3), uint64(first + 3 * stride + 3)
    for i in range(uint64(height * stride)):
        around = smooth[n + i] + smooth[s + i] + smooth[w + i] + smooth[e + i]
        around += smooth[nw + i] + smooth[ne + i] + smooth[sw + i] + smooth[se + i]
        middle = smooth[uint64(first) + i]
        scores[uint64(first) + i] = (middle - np.float32(0.125) * around) * np.float32(GAIN)
    for end in range(first + width, first + height * stride, stride):
        for x in range(uint64(PAD)):
            scores[uint64(end) + x] = 0
