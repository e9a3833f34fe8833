"""A recording as the stages see it: exposures on one scale, with the scene's pose in each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.progress import Progress, portion
from dimtrack.detection.scene.exposures import Exposures, read_epochs
from dimtrack.detection.scene.peak_noise import compute_noise_scales
from dimtrack.detection.scene.sensor import sensor_layer
from dimtrack.detection.scene.storage import tiles
from dimtrack.detection.scene.stripes import remove_stripes, striped
from dimtrack.detection.scene.units import Units, measure_units
from dimtrack.filters.motion import Box, Motion
from dimtrack.filters.order import ranked
from dimtrack.filters.registration import register
from dimtrack.filters.spread import frame_levels
from dimtrack.io.sequence import Sequence

MEDIAN_FRAMES = 15
STRIPE_FRAMES = 7
SHORT_SERIES = 16  # exposures
READ, REGISTERED = 0.2, 0.35  # the shares of an epoch's time that are over by then


@dataclass(eq=False)
class Epoch:
    """Consecutive exposures, and what the sensor adds to them."""

    exposures: Exposures
    start: int  #: the number of its first exposure
    units: Units
    ignore: NDArray[np.bool_] | None
    layer: NDArray[np.float32] | None = None  #: fixed to the sensor, if the scene moves
    defects: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    stripes: tuple[bool, bool] = (False, False)
    median: NDArray[np.float32] | None = None  #: of the frames, if they have stripes

    def frames(self, start: int, stop: int) -> NDArray[np.float32]:
        """Some of the epoch's exposures, without the sensor's part; NaN where there is no value."""
        frames = self.units.scaled(self.exposures[start:stop])
        if self.ignore is not None:
            np.copyto(frames, np.nan, where=self.ignore)
        if self.median is not None:
            remove_stripes(frames, self.median, *self.stripes)
        if self.layer is not None:
            frames -= self.layer
            # Defects flicker, and resampling would spread that into something like a spot.
            flat, width = frames.reshape(len(frames), -1), frames.shape[2]
            around = (self.defects[:, None] + [-width, -1, 1, width]).clip(0, flat.shape[1] - 1)
            near = np.median(flat[:, around], axis=2)
            most = 1 + abs(near - frame_levels(frames)[:, None]) / 2  # a star may peak there
            flat[:, self.defects] = flat[:, self.defects].clip(near - most, near + most)
        return frames

    def boxes(self, key: slice, box: Box) -> NDArray[np.float32]:
        """A part of some exposures, with the sensor's part left in."""
        parts = self.units.scaled(self.exposures.box(key, box))
        return parts if self.ignore is None else np.where(self.ignore[box], np.nan, parts)

    def box(self, index: int, box: Box) -> NDArray[np.float32]:
        """The same of one exposure."""
        return self.boxes(slice(index, index + 1), box)[0]

    def median_frame(self) -> NDArray[np.float32]:
        """Each pixel's median over a few exposures; NaN if it has no value in any."""
        count, *shape = self.exposures.shape
        chosen = np.unique(np.linspace(0, count - 1, MEDIAN_FRAMES).astype(int))
        median = np.empty(shape, np.float32)
        for tile in tiles(self.exposures.shape, 0):
            parts = np.array([self.box(index, tile.box) for index in chosen])
            levels = frame_levels(parts)[:, None, None]
            unknown = np.isnan(parts)
            median[tile.own] = ranked(np.where(unknown, levels, parts))
            median[tile.own][unknown.all(axis=0)] = np.nan
        return median


class Recording:
    """Learns the exposures' times and poses as it reads them for the first time.

    With `still`, the scene is taken not to move.

    Attributes
    ----------
    clock
        The middle of each exposure, in units of `interval`, which is their usual spacing in ticks.
    noise_scales
        Each exposure's noise over that of `units`. It differs from 1 only in joined FF files.
    motion
        The scene's pose in each exposure.
    is_short
        Whether it has too few exposures for cells of them to serve as the background.
    """

    def __init__(
        self,
        sequence: Sequence,
        ignore: NDArray[np.bool_] | None,
        config: Config,
        still: bool = False,
    ) -> None:
        self.sequence, self.shape = sequence, sequence.shape[1:]
        self.ignore, self.config, self._still = ignore, config, still
        self._still |= sequence.peak_noise is not None  # every frame shows the same mean
        self.first_frames = self.last_frames = np.empty(0, np.intp)
        self.clock, self.interval = np.empty(0), 1.0
        self.motion, self.is_moving = Motion.still(0), False
        self.units = Units(0.0, 1.0, 1.0, 0.0)
        self.noise_scales = np.empty(0)
        self.background = np.zeros(self.shape, np.float32)
        self.unusable_pixels, self.is_short = 0, False
        self._origin: NDArray | None = None
        self._epochs: list[tuple[int, int, bool]] = []  # exposures, and whether the scene moves
        self._latest: Epoch | None = None

    def survey(self, progress: Progress) -> Iterator[Epoch]:
        """The first reading. `progress` gets the share of the recording that has been reached."""

        def report(start: int, stop: int, share: float) -> None:
            progress((start + share * (stop - start)) / len(self.sequence))

        for exposures in read_epochs(self.sequence, lambda a, b, share: report(a, b, READ * share)):
            start, span = len(self.clock), partial(report, *exposures.first_frames[[0, -1]])
            self._add_times(exposures)
            self._add_poses(exposures, portion(span, READ, REGISTERED))
            self._epochs.append((start, len(self.clock), self.is_moving))
            self._latest = epoch = self._modelled(exposures, start, self.is_moving)
            if not start:
                self._keep_background(epoch)
            yield epoch

    def skim(self) -> None:
        """The first reading, for a caller that has no use for its frames."""
        for _ in self.survey(lambda share: None):
            pass

    def revisit(self, is_wanted: Callable[[int, int], object]) -> Iterator[Epoch]:
        """The epochs again, if their exposures are wanted. The last one is not decoded again."""
        for start, stop, is_moving in self._epochs:
            if not is_wanted(start, stop):
                continue
            if self._latest and self._latest.start == start:
                yield self._latest
            else:
                again = read_epochs(self.sequence, lambda *_: None, self.first_frames[start])
                yield self._modelled(next(again), start, is_moving)

    def share_done(self, epoch: Epoch, index: int) -> float:
        """The progress of the first reading, once it has used this exposure of the epoch."""
        start, stop = epoch.exposures.first_frames[0], epoch.exposures.last_frames[-1]
        share = REGISTERED + (1 - REGISTERED) * index / len(epoch.exposures)
        return (start + share * (stop - start)) / len(self.sequence)

    def exposure_at(self, clock: NDArray) -> NDArray[np.intp]:
        """The exposures nearest to these times."""
        return np.interp(clock, self.clock, np.arange(len(self.clock))).round().astype(np.intp)

    def get_units(self, frame_index: int) -> Units:
        """Return `units`, with the noise of the file that holds `frame_index` as their unit."""
        exposure = max(int(self.first_frames.searchsorted(frame_index, "right")) - 1, 0)
        return self.units._replace(unit=self.units.unit * float(self.noise_scales[exposure]))

    def clock_of(self, frames: NDArray) -> NDArray[np.float64]:
        """The times of the sequence's frames on the exposures' clock."""
        return (self.sequence.ticks[frames] + 0.5) / self.interval - 0.5

    def frames_at(self, clock: NDArray) -> NDArray[np.float64]:
        """The inverse of `clock_of`, in fractions of frames."""
        frames = np.arange(len(self.sequence))
        return np.interp(clock, self.clock_of(frames), frames)

    def frame_motion(self) -> Motion:
        """The rigid motion in each frame of the sequence, blank and repeated ones included."""
        frames = np.arange(len(self.sequence))
        own = (np.searchsorted(self.first_frames, frames, "right") - 1).clip(0)
        return Motion(self.motion.turn[own], self.motion.shift[own])

    def _keep_background(self, epoch: Epoch) -> None:
        scene = epoch.median_frame()
        self.unusable_pixels = int(np.isnan(scene).sum())
        if self.is_moving:
            scene = epoch.box(0, (slice(None), slice(None)))
        scene = np.where(np.isnan(scene), frame_levels(scene[None])[0], scene)
        self.background = (scene * np.float64(self.units.unit) + self.units.origin).astype(
            np.float32
        )

    def _add_times(self, exposures: Exposures) -> None:
        ticks = self.sequence.ticks
        middles = (ticks[exposures.first_frames] + ticks[exposures.last_frames]) / 2
        if not len(self.clock):
            self.units = measure_units(exposures, self.config, self.sequence.peak_noise)
            self.is_short = len(exposures) < SHORT_SERIES
            if len(steps := np.diff(middles)):
                self.interval = float(steps[steps < 3.5 * np.median(steps)].mean())
        self.clock = np.r_[self.clock, (middles + 0.5) / self.interval - 0.5]
        scales = compute_noise_scales(self.sequence, exposures.first_frames)
        self.noise_scales = np.r_[self.noise_scales, scales]
        self.first_frames = np.r_[self.first_frames, exposures.first_frames]
        self.last_frames = np.r_[self.last_frames, exposures.last_frames]

    def _add_poses(self, exposures: Exposures, progress: Progress) -> None:
        count = len(exposures)
        frames = _Scaled(Epoch(exposures, 0, self.units, self.ignore))
        clock = self.clock[-count:]
        motion = (
            None if self._still else register(frames, self.config, clock, self._origin, progress)
        )
        self.motion = self.motion.then(motion or Motion.still(count))
        self.is_moving |= motion is not None
        # A drift too slow to show in one epoch is measured once it has added up.
        if motion or self._origin is None:
            self._origin = frames[count - 1 : count][0]

    def _modelled(self, exposures: Exposures, start: int, is_moving: bool) -> Epoch:
        epoch, count = Epoch(exposures, start, self.units, self.ignore), len(exposures)
        if count > 1:
            middle = tiles(self.shape, 0)[len(tiles(self.shape, 0)) // 2].box
            chosen = np.unique(np.linspace(0, count - 1, STRIPE_FRAMES).astype(int))
            changes = np.diff([epoch.box(i, middle) for i in chosen], axis=0)
            stripes = striped(np.nan_to_num(changes), is_moving, self.config)
            if any(stripes):
                epoch = replace(epoch, stripes=stripes, median=np.nan_to_num(epoch.median_frame()))
        if not is_moving:
            return epoch
        own = self.motion.part(start, start + count)
        layer, defects = sensor_layer(epoch.boxes, exposures.shape, own, self.config)
        return replace(epoch, layer=layer, defects=np.flatnonzero(defects))


class _Scaled:
    """An epoch's frames, as `register` takes them."""

    def __init__(self, epoch: Epoch) -> None:
        self._epoch, self.shape = epoch, epoch.exposures.shape

    def __getitem__(self, key: slice) -> NDArray[np.float32]:
        return self._epoch.frames(key.start, key.stop)
