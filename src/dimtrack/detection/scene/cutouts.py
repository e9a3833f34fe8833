"""Cut-outs along paths, gathered from the pyramid as it passes.

Each is a square of the scene at three times: its own, and a stretch before and after in which its
path is elsewhere. What is kept of those is the residual, what is needed to weigh its pixels,
and the contrasts that a network sees.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.scene.pyramid import Step
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.scene.storage import scratch
from dimtrack.detection.scene.views import LARGEST, contrasts, either_side
from dimtrack.filters.motion import sample
from dimtrack.io.sequence import release_pages, slice_array
from dimtrack.jit import kernel

OWN, BEFORE, AFTER = range(3)
SIDE = 25  # pixels
HELD_BYTES = 2**26  # more cut-outs than this wait on disk
BATCH_PIXELS = 2**16
SPOT_PIXELS = 10
MIDDLE = slice(SIDE // 2 - 2, SIDE // 2 + 3)
MESH = 5  # places a side at which a cut-out's motion is evaluated


class Request(NamedTuple):
    """The cut-outs along one path. The arrays have an entry for each."""

    stride: int  #: the sensor's pixels in each of theirs, along either axis
    core: float  #: how far from its path the target's light may reach
    poses: NDArray[np.intp]  #: the exposure on whose pixels it lies
    centres: NDArray[np.complex128]  #: there
    headings: NDArray[np.complex128]  #: of the path there, with a size of 1
    spans: NDArray[np.intp]  #: (cut-out, 3, 2): the exposures of its three times, start and stop
    t_bins: NDArray[np.intp]  #: (cut-out, 3): the level that each span is read from

    def binned(self, width: float) -> tuple[float, float]:
        """A spot's width in these cut-outs' pixels, and the share of its height that it keeps."""
        square = width**2 + (self.stride**2 - 1) / 12
        return square**0.5 / self.stride, width**2 / square

    def unbinned(self, width: float) -> tuple[float, float]:
        """The inverse of `binned`."""
        square = (width * self.stride) ** 2
        own = max(square - (self.stride**2 - 1) / 12, square / 4)
        return own**0.5, square / own


class Cutouts(NamedTuple):
    """(cut-out, row, column) images, NaN where nothing is known."""

    residual: NDArray[np.float32]  #: its own time less the mean of before and after
    change: NDArray[np.float32]  #: half of before less after
    error: NDArray[np.float32]  #: what the background's model may leave, as a deviation


class CutoutStore:
    """Gathers the requests' cut-outs."""

    def __init__(self, requests: list[Request], recording: Recording) -> None:
        self._recording = recording
        counts = [len(request.poses) for request in requests]
        self._starts = np.cumsum([0, *counts])
        self._cores = np.repeat([request.core for request in requests], counts)
        self._strides = np.repeat([request.stride for request in requests], counts)
        _, _, *columns = zip(*requests, strict=True)
        self._poses, self._centres, self._headings, spans, t_bins = map(np.concatenate, columns)
        first = spans[..., 0] // t_bins
        self._lengths = -(-np.minimum(spans[..., 1], len(recording.clock)) // t_bins) - first
        shortest = np.diff(spans[:, 1:]).min(axis=(1, 2))
        self._noise = np.maximum(recording.units.least_noise(shortest), shortest**-0.5)
        self._noise = self._noise * recording.noise_scales[self._poses]
        self._waiting = self._lengths.sum(axis=1)
        self._reads = {}  # for each level: frames in order, and three times the cut-out plus role
        for t_bin in np.unique(t_bins).tolist():
            which = np.flatnonzero(t_bins == t_bin)
            lengths = self._lengths.flat[which]
            frames = np.repeat(first.flat[which] - np.cumsum(lengths) + lengths, lengths)
            frames += np.arange(len(frames))
            order = np.argsort(frames, kind="stable")
            self._reads[t_bin] = frames[order], np.repeat(which, lengths)[order]
        shape = (len(self._poses), 2, 3, SIDE, SIDE)
        self._kept = scratch(shape, np.float16, 2 * math.prod(shape) > HELD_BYTES)
        self._peaks = np.zeros(shape[0], np.float32)
        self._sums = np.zeros((0, 3, *shape[3:]), np.float32)
        self._slots, self._free = np.full(shape[0], -1), np.empty(0, np.intp)
        self._complete = np.empty(0, np.intp)

    def wants(self) -> dict[int, NDArray]:
        """For each level's time bin, the frames that are needed."""
        return {t_bin: frames for t_bin, (frames, _) in self._reads.items()}

    def add(self, step: Step) -> None:
        """Take what is wanted of the next run of any level."""
        run = step.run
        frames, wanted = self._reads.get(run.t_bin, np.empty((2, 0), np.intp))
        own = slice(*np.searchsorted(frames, [run.first, run.first + len(run.clock)]))
        frames, (cutouts, roles) = frames[own] - run.first, np.divmod(wanted[own], 3)
        if not len(frames):
            return
        self._make_room(np.unique(cutouts[self._slots[cutouts] < 0]))
        sums, into = (
            self._sums.reshape(-1, SIDE, SIDE),
            3 * self._slots[cutouts] + roles,
        )
        motion, centres = self._recording.motion, self._centres[cutouts]
        rests = motion.rests(self._poses[cutouts], run.poses[frames])
        strides, images = self._strides[cutouts], np.asarray(run.frames)
        _add_squares(images, frames[rests], centres[rests], strides[rests], into[rests], sums)
        for frame, stride in set(zip(frames[~rests], strides[~rests], strict=True)):
            steps = np.linspace(-0.5, 0.5, MESH) * (stride * SIDE - 1)
            moved = np.flatnonzero(~rests & (frames == frame) & (strides == stride))
            for batch in self._batches(moved, stride):
                mesh = centres[batch, None, None] + steps + 1j * steps[:, None]
                mesh = motion.follow(
                    mesh, self._poses[cutouts[batch], None, None], run.poses[frame]
                )
                fine = sample(images[frame], mesh, (stride * SIDE,) * 2).reshape(-1, stride * SIDE)
                binned = cv2.resize(fine, (SIDE, SIDE * len(batch)), interpolation=cv2.INTER_AREA)
                sums[into[batch]] += binned.reshape(-1, SIDE, SIDE)
        release_pages(run.frames)
        touched, counts = np.unique(cutouts, return_counts=True)
        self._waiting[touched] -= counts
        self._complete = np.r_[self._complete, touched[self._waiting[touched] == 0]]
        if len(self._complete) * SIDE**2 > BATCH_PIXELS:
            self.finish()

    def finish(self) -> None:
        """Reduce the cut-outs whose three times are in, and free their sums."""
        for batch in self._batches(self._complete):
            slots = self._slots[batch]
            lengths = np.maximum(self._lengths[batch, :, None, None], 1, dtype=np.float32)
            means = self._sums[slots] / lengths
            y, x = np.indices(means.shape[2:], np.float32).reshape(2, -1) - SIDE // 2
            across = self._headings[batch, None].astype(np.complex64)
            beside = abs(x * across.imag - y * across.real) > self._cores[batch, None]
            self._peaks[batch] = np.fmax.reduce(means[:, OWN, MIDDLE, MIDDLE], axis=(1, 2))
            times = means[:, OWN], *either_side(means[:, BEFORE], means[:, AFTER])
            reduced = _reduced(times, beside, self._noise[batch, None])
            self._kept[batch] = np.stack([reduced, contrasts(*times)], 1).clip(-LARGEST, LARGEST)
            self._sums[slots], self._free = 0, np.r_[self._free, slots]
            release_pages(self._kept)
        self._complete = self._complete[:0]

    def cutouts(self, request: int) -> Cutouts:
        """Those of one request."""
        kept = self._part(request, 0)
        return Cutouts(*np.ascontiguousarray(kept.transpose(1, 0, 2, 3), np.float32))

    def contrasts(self, request: int) -> NDArray[np.float32]:
        """The same cut-outs' residual and `views.contrasts`, as (cut-out, 4, row, column)."""
        return np.hstack([self._part(request, 0)[:, :1], self._part(request, 1)], dtype=np.float32)

    def peaks(self, request: int) -> NDArray[np.float32]:
        """The highest value near each one's middle at its own time, with the scene left in."""
        return self._peaks[slice(*self._starts[request : request + 2])]

    def _part(self, request: int, kind: int) -> NDArray[np.float16]:
        return slice_array(self._kept, (slice(*self._starts[request : request + 2]), kind))

    def _batches(self, items: NDArray, stride: int = 1) -> list[NDArray]:
        size = BATCH_PIXELS // (stride * SIDE) ** 2
        return [items[start : start + size] for start in range(0, len(items), size)]

    def _make_room(self, new: NDArray) -> None:
        if len(new) > len(self._free):
            held = len(self._sums)
            more = max(len(new), held // 8)
            self._sums.resize((held + more, *self._sums.shape[1:]), refcheck=False)
            self._free = np.r_[self._free, held : held + more]
        self._slots[new], self._free = self._free[: len(new)], self._free[len(new) :]


@kernel
def _add_squares(
    images: NDArray,
    frames: NDArray,
    centres: NDArray,
    strides: NDArray,
    into: NDArray,
    sums: NDArray,
) -> None:
    _, height, width = images.shape
    for k in range(len(frames)):
        stride, share = strides[k], np.float32(1 / strides[k] ** 2)
        corner = centres[k] - (stride * SIDE - 1) / 2 * (1 + 1j)
        top, left = round(corner.imag), round(corner.real)
        first = min(max(-(left // stride), 0), SIDE)
        last = max(min((width - left) // stride, SIDE), first)
        for v in range(SIDE):
            out, y = sums[into[k], v], top + v * stride
            seen = 0 <= y <= height - stride
            for step in range(stride**2 * seen):
                row = images[frames[k], y + step // stride, left + first * stride + step % stride :]
                for u in range(np.uint64(last - first)):
                    out[np.uint64(first) + u] += share * row[np.uint64(stride) * u]
            for u in range(first if seen else SIDE):
                out[u] = np.nan
            for u in range(last, SIDE):
                out[u] = np.nan


def _reduced(times: tuple[NDArray, ...], beside: NDArray, noise: NDArray) -> NDArray[np.float32]:
    """(cut-out, 3, row, column): the fields of `Cutouts`, from the means at the three times.

    Both differences lose a plane, and the scene's gain, shift and blur `beside` the path.
    `noise` is that of before and after, which must not be fitted as if it were the scene.
    """
    own, before, after = times
    count, side, _ = own.shape
    differences = np.stack([own - (before + after) / 2, (before - after) / 2], 1).reshape(
        count, 2, -1
    )
    y, x = np.indices((side, side), np.float32) - side // 2
    known = ~np.isnan(differences[:, 0])
    used = known & beside
    used[used.sum(axis=1) < 24] = known[used.sum(axis=1) < 24]
    sizes = np.maximum(used.sum(axis=1, keepdims=True), 1).astype(np.float32)

    def centred(images: NDArray) -> NDArray:
        flat = np.where(known, images.reshape(count, -1), 0)
        return (flat - (flat * used).sum(axis=1, keepdims=True) / sizes) * known

    # Only what both times show is scene: a target's own trail is in just one of them.
    one, other = centred(before), centred(after)
    scene = np.minimum(np.maximum(np.minimum(one, other), 0), np.maximum(one, other))
    padded = np.where(known, scene, np.nan).reshape(count, side, side)
    padded = np.pad(padded, ((0, 0), (1, 1), (1, 1)), "edge")
    left, right = padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]
    up, down = padded[:, :-2, 1:-1], padded[:, 2:, 1:-1]
    slopes = [right - left, down - up, left + right + up + down - 4 * padded[:, 1:-1, 1:-1]]
    slopes = [np.where(slope == slope, slope, 0).reshape(count, -1) for slope in slopes]
    planes = [np.broadcast_to(p.ravel(), scene.shape) for p in (np.ones_like(x), x, y)]
    patterns = np.stack([*planes, scene, *slopes], axis=1)

    masked = patterns * used[:, None]
    ridge = np.array([0, 0, 0, 8, 2, 2, 20]) * sizes * noise**2 + 1e-3
    gram = (masked @ patterns.transpose(0, 2, 1)).astype(float)
    gram += (ridge + 1e-5 * gram.diagonal(0, 1, 2))[:, None] * np.eye(7)
    inverse = np.linalg.inv(gram).astype(np.float32)
    rest, limit = np.where(known[:, None], differences, 0), np.full((count, 2, 1), np.inf, "f4")
    responses = inverse @ patterns
    for _ in range(4):
        rest -= rest.clip(-limit, limit) @ masked.transpose(0, 2, 1) @ responses
        limit = 3 * (np.minimum(abs(rest), limit) @ used[..., None]) / sizes[..., None]
    # The fit is extrapolated to the path, and its error there is the same in all a spot's pixels.
    variance = SPOT_PIXELS * (patterns * responses).sum(axis=1) * (limit[:, 0] / 2.4) ** 2
    images = np.hstack([rest, np.sqrt(abs(variance))[:, None]])
    return np.where(known[:, None], images, np.nan).reshape(count, 3, side, side)
