"""Measures a scene's drift, shake, rotation and zoom, against a key frame kept while it serves."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.filters.features import Match, Pose, View, match, view_binning
from dimtrack.filters.flow import measure_distortion, measure_flow
from dimtrack.filters.motion import Motion, corners
from dimtrack.filters.spread import as_float32

MIN_SIDE = 24  # pixels
# In time and in space: as they are, for soft cloud, and for stars too faint for one frame.
BINNINGS = ((1, 1), (1, 4), (8, 1), (64, 1))
KEPT_VIEWS = 8
MIN_BINS = 16
LONGEST_STRIDE = 16  # frames from one measurement to the next, while the motion is steady
NOWHERE = np.empty(0, complex)


class Frames(Protocol):
    """An array or a lazy sequence of (frame, row, column)."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: Any, /) -> NDArray: ...


def register(
    frames: Frames,
    config: Config,
    ticks: NDArray | None = None,
    origin: NDArray | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Motion | None:
    """The scene's motion, or None if it is still or shows too little to go on.

    A still scene costs only a look at a few frames.

    Parameters
    ----------
    ticks
        The frames' times, along which the motion is interpolated where it can't be measured.
    origin
        An earlier frame to measure the poses from, in place of the first.
    """
    ticks = np.arange(frames.shape[0]) if ticks is None else ticks
    for views, fixed in _moving_views(frames, origin, config):
        poses = {}
        for index, pose in _follow(views, fixed, config):
            poses[index] = pose
            progress(index / len(views))
        longest_gap = np.diff([-1, *poses, len(views)]).max()
        if len(poses) < 2 or longest_gap > max(len(views) / 2, LONGEST_STRIDE):
            continue
        times = np.array([ticks[views.t_bin * index :][: views.t_bin].mean() for index in poses])
        motion = _interpolated(list(poses.values()), times, ticks)
        if views.origin and (
            found := match(views.origin, views(min(poses)), Pose(), fixed, config)
        ):
            motion = Motion(
                motion.turn * found.pose.turn, motion.turn * found.pose.shift + motion.shift
            )
        flow = measure_flow(views, motion, config) if views.is_finest else None
        distortion = 0.0 if flow else measure_distortion(views, views.t_bin, motion, config)
        return _in_frame_pixels(Motion(motion.turn, motion.shift, flow, distortion), views.binning)
    return None


def scene_moves(frames: Frames, config: Config) -> bool:
    """Whether a look at a few frames shows a moving scene."""
    return any(_moving_views(frames, None, config))


class Views:
    """The views of the frames, each binned by `t_bin` in time and `coarser` than usual in space."""

    def __init__(
        self, frames: Frames, origin: NDArray | None, t_bin: int, coarser: int, config: Config
    ) -> None:
        self._frames, self._config, self.t_bin = frames, config, t_bin
        self.binning, self.is_finest = coarser * view_binning(frames.shape), t_bin == coarser == 1
        self.origin = None if origin is None else View(origin, self.binning, config)
        self._kept: dict[int, View] = {}

    def __len__(self) -> int:
        return self._frames.shape[0] // self.t_bin

    def __call__(self, index: int) -> View:
        view = self._kept.pop(index, None)
        if view is None:
            own = range(index * self.t_bin, (index + 1) * self.t_bin)
            total = sum(as_float32(self._frames[frame : frame + 1])[0] for frame in own)
            view = View(np.asarray(total), self.binning, self._config)
        self._kept = dict([*self._kept.items(), (index, view)][-KEPT_VIEWS:])
        return view


def _moving_views(
    frames: Frames, origin: NDArray | None, config: Config
) -> Iterator[tuple[Views, NDArray]]:
    """The views in which the scene is seen to move, and the features that stay on the sensor."""
    count, side = frames.shape[0], min(frames.shape[1:]) // view_binning(frames.shape)
    is_sharp = False
    for t_bin, coarser in BINNINGS:
        if count < (2 if t_bin == 1 else MIN_BINS * t_bin) or side < MIN_SIDE * coarser:
            continue
        if coarser > 1 and is_sharp:  # the scene is what has fine detail, not a veil before it
            continue
        views = Views(frames, origin, t_bin, coarser, config)
        for found in _probes(views, config):
            is_sharp = True
            # Targets may move roughly alike, but only a scene keeps its pattern.
            least = max(config.least_motion / views.binning, config.rigidity * found.scatter)
            if found.travel > least:
                yield views, found.fixed
                break


def _probes(views: Views, config: Config) -> Iterator[Match]:
    """The matches of some pairs of views, from far apart to adjacent."""
    first = len(views) // 16  # a recording's first frames are often odd
    if len(views(first).features) < config.fewest_features:
        return
    last = len(views) - 1 - first
    lags = sorted({max((last - first) // part, 1) for part in (1, 2, 5, 16, 64, 256)}, reverse=True)
    pairs = [(first, first + lag) for lag in lags] + [(last - lag, last) for lag in lags[2:4]]
    ends = [(views.origin, views(last))] if views.origin else []
    for old, new in chain(ends, ((views(start), views(end)) for start, end in pairs)):
        if found := match(old, new, Pose(), NOWHERE, config):
            yield found


def _follow(views: Views, fixed: NDArray, config: Config) -> Iterator[tuple[int, Pose]]:
    """The poses of as many views as it takes to interpolate the others'."""
    count = len(views)
    usable = (i for i in range(count) if len(views(i).features) >= config.fewest_features)
    last = next(usable)
    key, key_pose, pose = views(last), Pose(), Pose()
    rim = corners(key.image.shape)
    velocity, stride, steady, most, failed = 0j, 1, 0, 0, 0
    yield last, pose
    while last + failed < count - 1:
        index = min(last + failed + stride, count - 1)
        expected = pose._replace(shift=pose.shift + velocity * (index - last))
        found = match(key, views(index), expected.after(key_pose.inverse()), fixed, config)
        if found is None and key is not views(last):
            key, key_pose, most = views(last), pose, 0
            continue
        if found is None:
            failed, stride = failed + (stride == 1), 1
            if failed > LONGEST_STRIDE and len(views(index).features) >= config.fewest_features:
                last, failed = index, 0  # the scene has changed, so start again from here
                yield last, pose
            continue
        new = found.pose.after(key_pose)
        miss = np.abs(new.of(pose.inverse().of(rim)) - expected.of(pose.inverse().of(rim))).mean()
        if miss > config.steady_motion and stride > 1:
            stride = 1
            continue
        steady = steady + 1 if miss < config.steady_motion else 0
        stride = min(2 * stride, LONGEST_STRIDE) if steady > 4 else 1
        smooth = miss < max(abs(velocity), 3)  # a jump says nothing of the next step
        velocity = (new.shift - pose.shift) / (index - last) if smooth else 0j
        last, pose, failed, most = index, new, 0, max(most, len(found.agreeing))
        yield index, pose
        if len(found.agreeing) < 0.7 * most:
            key, key_pose, most = views(index), pose, 0


def _interpolated(poses: list[Pose], times: NDArray, ticks: NDArray) -> Motion:
    """Linear in time between the measured poses and beyond them, relative to the first frame."""
    turns, shifts = np.array(poses, complex).T
    turn = np.exp(_extended(np.log(abs(turns)) + 1j * np.unwrap(np.angle(turns)), times, ticks))
    shift = _extended(shifts, times, ticks)
    turn /= turn[0]
    return Motion(turn, shift - turn * shift[0])


def _extended(values: NDArray, times: NDArray, ticks: NDArray) -> NDArray:
    span = min(8, len(times) - 1)
    before = (values[span] - values[0]) / (times[span] - times[0])
    after = (values[-1] - values[-1 - span]) / (times[-1] - times[-1 - span])
    outside = before * np.minimum(ticks - times[0], 0) + after * np.maximum(ticks - times[-1], 0)
    return np.interp(ticks, times, values) + outside


def _in_frame_pixels(motion: Motion, binning: int) -> Motion:
    first = (binning - 1) / 2 * (1 + 1j)  # where a view's first pixel lies in the frame
    flow = motion.flow and motion.flow._replace(
        travel=motion.flow.travel * binning, spacing=motion.flow.spacing * binning
    )
    shift = binning * motion.shift + first * (1 - motion.turn)
    return Motion(motion.turn, shift, flow, motion.distortion)
