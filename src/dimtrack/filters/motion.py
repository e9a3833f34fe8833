"""A scene's motion over the frames, and resampling along it. Places are complex, x + iy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

Box = tuple[slice, slice]  #: rows and columns, with their starts and stops given
LOBES = 3  # of the Lanczos kernel
SAME_SHIFT = 0.03  # pixels by which a box's shifts may differ and still count as one
MESH = 8  # pixels between the places at which a flow is evaluated


class Flow(NamedTuple):
    """How far parts of the scene have moved beyond its rigid motion: parallax, or distortion."""

    frames: NDArray[np.intp]  #: at which it was measured
    travel: NDArray[np.complex64]  #: (frame, row, column): summed since the start, at each node
    spacing: float  #: pixels between the nodes; the first lies half as far from the corner

    def at(self, places: NDArray, frames: ArrayLike) -> NDArray[np.complex128]:
        """The travel at these places of these frames."""
        time = np.interp(frames, self.frames, np.arange(len(self.frames)))  # type: ignore[arg-type]
        nodes = (places + 0.5 + 0.5j) / self.spacing - (0.5 + 0.5j)
        where = np.array(np.broadcast_arrays(time, nodes.imag, nodes.real))
        travel = scipy.ndimage.map_coordinates(
            self.travel, where.reshape(3, -1), order=1, mode="nearest"
        )
        return travel.reshape(where.shape[1:])


@dataclass(frozen=True, eq=False)
class Motion:
    """What lies at ``z`` in the first frame lies at ``turn[t] * z + shift[t]`` in frame ``t``.

    The size of a `turn` is the zoom.
    """

    turn: NDArray[np.complex128]
    shift: NDArray[np.complex128]
    flow: Flow | None = None
    distortion: float = 0.0  #: the share of its way by which a feature may leave this motion

    @classmethod
    def still(cls, frames: int) -> Motion:
        """No motion."""
        return cls(np.ones(frames, complex), np.zeros(frames, complex))

    def then(self, later: Motion) -> Motion:
        """These frames followed by `later`'s, whose poses are relative to the last of these."""
        if not len(self.turn):
            return later
        flow = self.flow
        if later.flow is not None:
            frames, travel, spacing = later.flow
            frames = frames + len(self.turn)
            if flow is not None:
                frames = np.r_[flow.frames, frames]
                travel = np.concatenate([flow.travel, flow.travel[-1] + travel])
            flow = Flow(frames, travel, spacing)
        shift = later.turn * self.shift[-1] + later.shift
        turn, distortion = later.turn * self.turn[-1], max(self.distortion, later.distortion)
        return Motion(np.r_[self.turn, turn], np.r_[self.shift, shift], flow, distortion)

    def part(self, start: int, stop: int) -> Motion:
        """Some of the frames, numbered from 0."""
        flow = self.flow and self.flow._replace(frames=self.flow.frames - start)
        return Motion(self.turn[start:stop], self.shift[start:stop], flow)

    def to_scene(self, places: ArrayLike, frames: NDArray | int) -> NDArray[np.complex128]:
        """Where these places of these frames lie in the first frame."""
        return (np.asarray(places) - self.shift[frames]) / self.turn[frames]

    def to_sensor(self, places: ArrayLike, frames: NDArray | int) -> NDArray[np.complex128]:
        """The inverse of `to_scene`."""
        return self.turn[frames] * np.asarray(places) + self.shift[frames]

    def carry(
        self, places: ArrayLike, start: NDArray | int, end: NDArray | int
    ) -> NDArray[np.complex128]:
        """Where the rigid motion takes these places of frames `start` in frames `end`."""
        return self.to_sensor(self.to_scene(places, start), end)

    def follow(
        self, places: NDArray, start: NDArray | int, end: NDArray | int
    ) -> NDArray[np.complex128]:
        """Like `carry`, with the flow."""
        carried = self.carry(places, start, end)
        if self.flow is None:
            return carried
        midway = (places + carried) / 2
        return carried + self.flow.at(midway, end) - self.flow.at(midway, start)

    def rests(self, start: NDArray | int, end: NDArray | int) -> NDArray[np.bool_]:
        """Whether the scene lies on the same pixels in frames `start` and `end`."""
        same = (self.turn[start] == self.turn[end]) & (self.shift[start] == self.shift[end])
        return same if self.flow is None else np.equal(start, end)

    def resample(
        self, read: Callable[[Box], NDArray], shape: tuple[int, ...], start: int, end: int, box: Box
    ) -> NDArray[np.float32]:
        """A `box` of frame `end`, as frame `start` saw it; NaN where that saw nothing.

        `read` gives any box of the image, which has this `shape` and frame `start`'s pose.
        """
        if self.rests(start, end):
            return read(box)
        size = box[0].stop - box[0].start, box[1].stop - box[1].start
        nodes = [2 if self.flow is None else 2 + side // MESH for side in size]
        y, x = (np.linspace(s.start, s.stop - 1, n) for s, n in zip(box, nodes, strict=True))
        mesh = x + 1j * y[:, None]
        seen = self.follow(mesh, end, start)
        shift = (seen - mesh).mean()
        if np.abs(seen - mesh - shift).max() < SAME_SHIFT:
            return _shifted(read, shape, mesh[0, 0] + shift, size)
        rows, columns = (
            slice(*np.clip([int(part.min()) - 2, int(part.max()) + 4], [0, 1], [side - 1, side]))
            for part, side in zip((seen.imag, seen.real), shape[-2:], strict=True)
        )
        return sample(read((rows, columns)), seen - complex(columns.start, rows.start), size)

    def describe(self, shape: tuple[int, ...]) -> dict[str, float]:
        """The motion from the first frame to the last, and the largest on the way."""
        drift = complex(self.drift(shape)[-1])
        return {
            "drift_x": round(drift.real, 2),
            "drift_y": round(drift.imag, 2),
            "rotation_degrees": round(float(np.degrees(np.unwrap(np.angle(self.turn))[-1])), 3),
            "zoom": round(float(abs(self.turn[-1] / self.turn[0])), 4),
            "largest_shift": round(float(self.excursion(shape).max()), 2),
        }

    def drift(self, shape: tuple[int, ...]) -> NDArray[np.complex128]:
        """How far the scene at the first frame's centre has moved in each frame."""
        centre = corners(shape).mean()
        return self.turn * centre + self.shift - centre

    def excursion(self, shape: tuple[int, ...], start: int = 0) -> NDArray[np.float64]:
        """How far any part of frame `start` has moved in that and each later frame, in pixels."""
        places = corners(shape)
        moved = self.carry(places, start, np.arange(start, len(self.turn))[:, None])
        return np.abs(moved - places).max(axis=1)


def corners(shape: tuple[int, ...]) -> NDArray[np.complex128]:
    """The corner pixels of frames of this shape."""
    right, bottom = shape[-1] - 1, 1j * (shape[-2] - 1)
    return np.array([0, right, bottom, right + bottom])


def inside(places: NDArray, shape: tuple[int, ...], margin: float = 0.0) -> NDArray[np.bool_]:
    """Which places lie on frames of this shape, or within `margin` pixels of them."""
    offsets = places - corners(shape).mean()
    return (abs(offsets.real) < shape[-1] / 2 + margin) & (
        abs(offsets.imag) < shape[-2] / 2 + margin
    )


def matrix(turn: complex, shift: complex) -> NDArray[np.float64]:
    """``turn * z + shift`` in OpenCV's form."""
    return np.array(
        [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]], float
    )


def sample(image: NDArray, mesh: NDArray, size: tuple[int, int]) -> NDArray[np.float32]:
    """Patches of `size` from an image, NaN outside it, by cubic interpolation.

    `mesh` is (..., row, column): the places of evenly spaced pixels, from corner to corner.
    """
    down, across = (
        np.maximum(1 - abs(np.linspace(0, n - 1, side)[:, None] - range(n)), 0).astype(np.float32)
        for n, side in zip(mesh.shape[-2:], size, strict=True)
    )
    x, y = (
        (down @ part.astype(np.float32) @ across.T).reshape(-1, size[1])
        for part in (mesh.real, mesh.imag)
    )
    patches = cv2.remap(image, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if not inside(mesh, image.shape, -0.5).all():
        patches[(x < -0.1) | (x > image.shape[1] - 0.9)] = np.nan
        patches[(y < -0.1) | (y > image.shape[0] - 0.9)] = np.nan
    return patches.reshape(*mesh.shape[:-2], *size)


def _shifted(
    read: Callable[[Box], NDArray], shape: tuple[int, ...], corner: complex, size: tuple[int, int]
) -> NDArray[np.float32]:
    """A pure shift is separable: three times as fast as a warp, and more exact."""
    out = np.full(size, np.nan, np.float32)
    source, kept, target, taps = [], [], [], []
    for start, length, side in zip((corner.imag, corner.real), size, shape[-2:], strict=True):
        whole = round(start)
        first = max(int(np.ceil(-0.1 - start)), 0)
        last = min(int(np.floor(side - 0.9 - start)) + 1, length)
        if first >= last:
            return out
        low = max(whole + first - LOBES, 0)
        source.append(slice(low, min(whole + last + LOBES, side)))
        kept.append(slice(whole + first - low, whole + last - low))
        target.append(slice(first, last))
        offsets = np.arange(-LOBES, LOBES + 1) - (start - whole)
        weights = np.sinc(offsets) * np.sinc(offsets / (LOBES + 0.5))
        taps.append(weights / weights.sum())
    image = read((source[0], source[1]))
    moved = cv2.sepFilter2D(image, -1, taps[1], taps[0], borderType=cv2.BORDER_REPLICATE)
    out[tuple(target)] = moved[tuple(kept)]
    return out
