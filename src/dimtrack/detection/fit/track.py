"""A fitted track, and what it leaves in cut-outs: its own, or another track's."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.fit.spot import paint
from dimtrack.detection.propose.proposal import along
from dimtrack.detection.result import Cutout
from dimtrack.detection.scene.cutouts import SIDE, Request
from dimtrack.detection.scene.recording import Recording
from dimtrack.filters.order import median

POINT = np.dtype(
    [
        ("clock", "f8"),
        ("start", "i8"),  # its exposures
        ("stop", "i8"),
        ("place", "c16"),  # in the scene
        ("velocity", "c16"),
        ("variance", "f8"),  # along either axis
        ("velocity_variance", "f8"),
        ("height", "f8"),  # as measured, in the scene model's units; NaN if it was not
        ("model_height", "f8"),  # the same, without what noise can explain
        ("flux", "f8"),  # in one exposure, or in one slice of it
        ("flux_error", "f8"),
        ("peak", "f8"),  # of the image there, with the scene
    ]
)
MOST_SPOTS = 32  # that stand for a target during one span
Spots = list[tuple[NDArray, NDArray]]


@dataclass(frozen=True, eq=False)
class Track:
    """A spot fitted along a path."""

    points: NDArray[np.void]  #: `POINT` records in time order
    width: float
    shutter: float  #: the share of the time between exposures during which it trails
    polarity: int
    z: float  #: of the whole, against the noise and the clutter round it
    #: The log-likelihood that it explains. Clutter counts little, since it may be another track.
    gain: float
    evidence: float  #: its log Bayes factor
    source: str
    whiteness: float  #: 1 if its surroundings are white noise, and 0 amid clutter
    slices: int = 0  #: of a streak: its points in each exposure
    wander: float = 0.0  #: the variance that random steps add to its place in a unit of time
    odds: float = np.inf  #: the verifier's log odds that it is a point target, and not clutter
    probability: float = np.nan
    moat: float = 0.0  #: the depth of the camera's undershoot beside it, as a share of its height
    cutout: Cutout | None = None

    @property
    def strength(self) -> float:
        """The usual size of its height."""
        return float(median(abs(self.points["model_height"][~np.isnan(self.points["height"])])))

    @property
    def is_lone(self) -> bool:
        """Whether it is a streak in one exposure, which shows no direction or speed."""
        return bool(self.points["start"][0] == self.points["start"][-1])

    @property
    def ridge(self) -> NDArray[np.float64]:
        """The share of each point's height that is left once it trails over an exposure."""
        half = np.maximum(abs(self.points["velocity"]) * self.shutter / (8**0.5 * self.width), 1e-9)
        return np.pi**0.5 / 2 * np.vectorize(math.erf)(half) / half

    def at(self, clock: NDArray) -> NDArray[np.complex128]:
        """Its places in the scene."""
        return along(clock, self.points["clock"], self.points["place"])

    def changed(self, **fields: Any) -> Track:
        return replace(self, **fields)

    def spots(self, request: Request, recording: Recording) -> Spots:
        """For each of the three times, the (cut-out, spot) offsets and heights that draw it."""
        if self.slices:
            return self._streak_spots(request, recording)
        motion, points, times = recording.motion, self.points, []
        speed = float(np.abs(points["velocity"]).max())
        for start, stop in request.spans.transpose(1, 2, 0)[..., None]:
            longest = int((stop - start).max())
            count = int(min(1.5 * speed * longest / self.width + 1, MOST_SPOTS))
            count = count if self.shutter else min(count, longest)
            times.append(start + (stop - start) * (np.arange(count) + 0.5) / count)
            if count >= longest:  # several to an exposure, so they keep to its open shutter
                times[-1] -= (times[-1] % 1 - 0.5) * (1 - self.shutter)
        time = np.hstack(times)
        exposures = time.astype(np.intp)
        seen = motion.to_sensor(self.at(recording.clock[exposures] + time % 1 - 0.5), exposures)
        offsets = motion.follow(seen, exposures, request.poses[:, None]) - request.centres[:, None]
        own = np.searchsorted(points["stop"], exposures, "right")
        heights = np.append(points["model_height"], 0)[own] * (exposures >= points["start"][0])
        edges = pairwise(np.cumsum([0, *(part.shape[1] for part in times)]))
        return [(offsets[:, a:b].copy(), heights[:, a:b] / (b - a)) for a, b in edges]

    def _streak_spots(self, request: Request, recording: Recording) -> Spots:
        """Only the part of its trail that passes through each cut-out."""
        motion, points, reach = recording.motion, self.points, 0.75 * SIDE * request.stride
        centres = motion.to_scene(request.centres, request.poses)
        every = 1 + len(points) // MOST_SPOTS
        near = points[::every][abs(centres[:, None] - points["place"][::every]).argmin(axis=1)]
        count = int(min(2 * reach / self.width, 3 * MOST_SPOTS))
        step = 2 * reach / count / abs(near["velocity"][:, None])
        time = (near["clock"] + ((centres - near["place"]) / near["velocity"]).real)[:, None]
        time = time + step * (np.arange(count) - (count - 1) / 2)
        own = points[np.searchsorted((points["clock"][1:] + points["clock"][:-1]) / 2, time)]
        exposures, half = own["start"], self.shutter / 2
        is_open = ((half - abs(time - recording.clock[exposures])) / step + 0.5).clip(0, 1)
        is_open *= abs(time - own["clock"]) < half / self.slices + step
        heights = own["model_height"] * is_open * step / self.shutter
        seen = motion.to_sensor(self.at(time), exposures)
        offsets = motion.follow(seen, exposures, request.poses[:, None]) - request.centres[:, None]
        return [
            (offsets, heights * ((exposures >= start) & (exposures < stop)) / (stop - start))
            for start, stop in request.spans.transpose(1, 2, 0)[..., None]
        ]

    def images(self, request: Request, spots: Spots) -> NDArray[np.float32]:
        """(3, cut-out, row, column): what its `spots` add to each of the three times."""
        images = np.zeros((3, len(request.poses), SIDE, SIDE), np.float32)
        width, lower = request.binned(self.width)
        for image, (offsets, heights) in zip(images, spots, strict=True):
            paint(image, offsets / request.stride, heights * lower, width)
        return images
