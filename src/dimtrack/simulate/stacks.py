"""Paper 2's data: stacks of noisy frames with one still, jittered target."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.errors import InputError

READINGS = ("stacked", "frame")
TARGET_RADIUS = 2  # LSNR takes the target from 5 × 5 pixels
SURROUND_RADIUS = 7  # and the background from the rest of the 15 × 15 around it


@dataclass(frozen=True)
class StackSpec:
    """What a simulated stack looks like; the defaults are our reading of paper 2.

    Attributes
    ----------
    frames, height, width
        The stack's shape.
    background, noise
        The level, and the deviation of one frame's white Gaussian noise, in counts.
    spot, jitter
        The deviations of the Gaussian spot and of its position along each axis, in pixels.
    reading
        Where LSNR is measured: on the mean of the frames ("stacked") or on each ("frame").
    """

    frames: int = 10
    height: int = 501
    width: int = 501
    background: float = 50.0
    noise: float = 1.0
    spot: float = 1.0
    jitter: float = 0.5
    reading: str = "stacked"

    def __post_init__(self) -> None:
        if self.reading not in READINGS:
            raise InputError(f"reading must be one of {READINGS}, not {self.reading!r}")
        if min(self.height, self.width) <= 2 * SURROUND_RADIUS + 1:
            raise InputError("height and width must exceed the 15 pixels that LSNR is taken over")
        if not (self.frames >= 1 and self.noise > 0 and self.spot > 0 and self.jitter >= 0):
            raise InputError("frames, noise and spot must be positive, and jitter not negative")

    @property
    def stacked_noise(self) -> float:
        """The deviation of the noise in the mean of the frames."""
        return self.noise / self.frames**0.5


PAPER = StackSpec()


class Stack(NamedTuple):
    """Float32 (frame, row, column) counts, and the target's place before jitter (NaN if none)."""

    frames: NDArray[np.float32]
    x: float
    y: float


class Target(NamedTuple):
    """A target's light in each frame, within the `window` of (rows, columns) that it falls on."""

    light: NDArray[np.float64]
    window: tuple[slice, slice]
    x: float
    y: float


def jittered_stack(
    rng: np.random.Generator,
    lsnr_db: float | None,
    spec: StackSpec = PAPER,
    *,
    superposed: bool = False,
) -> Stack:
    """Simulate one set of frames.

    Parameters
    ----------
    rng
        The source of the target's place, its jitter and the noise.
    lsnr_db
        10·log10((μt − μb)/σb), an amplitude ratio; None for a set without a target.
    spec
        The shape, noise, spot, jitter and reading of LSNR.
    superposed
        Return one frame, distributed exactly as the mean of all of them, at one frame's cost.
    """
    frames = rng.standard_normal(
        (1 if superposed else spec.frames, spec.height, spec.width), np.float32
    )
    frames *= spec.stacked_noise if superposed else spec.noise
    frames += spec.background
    if lsnr_db is None:
        return Stack(frames, np.nan, np.nan)
    light, (rows, columns), x, y = jittered_target(rng, lsnr_db, spec)
    frames[:, rows, columns] += light.mean(axis=0) if superposed else light
    return Stack(frames, x, y)


def jittered_target(rng: np.random.Generator, lsnr_db: float, spec: StackSpec = PAPER) -> Target:
    """Draw a target at a random sub-pixel place, as bright as gives `lsnr_db` on average."""
    if not np.isfinite(lsnr_db):
        raise InputError(f"lsnr_db must be finite, not {lsnr_db}")
    shape = np.array([spec.height, spec.width])
    centre = rng.uniform(SURROUND_RADIUS, shape - 1 - SURROUND_RADIUS)
    places = centre + rng.normal(0, spec.jitter, (spec.frames, 2))
    radius = max(SURROUND_RADIUS, int(5 * (spec.spot + spec.jitter)))
    nearest = np.rint(centre).astype(int)
    first, last = np.maximum(nearest - radius, 0), np.minimum(nearest + radius + 1, shape)
    light = _spots(places, first, last, spec.spot)
    if spec.reading == "stacked":
        contrast = _contrast(places, nearest, spec.spot) / spec.stacked_noise
    else:
        own = [_contrast(place[None], np.rint(place), spec.spot) for place in places]
        contrast = float(np.mean(own)) / spec.noise
    if contrast <= 0:
        raise InputError(f"a jitter of {spec.jitter} pixels takes the target out of its 5 × 5 box")
    window = slice(first[0], last[0]), slice(first[1], last[1])
    return Target(light * 10 ** (lsnr_db / 10) / contrast, window, centre[1], centre[0])


def _spots(places: NDArray, first: NDArray, last: NDArray, sigma: float) -> NDArray[np.float64]:
    """A spot of height 1 at each (y, x), over the pixels from `first` up to `last`."""
    down, across = (
        np.exp(-0.5 * ((np.arange(first[axis], last[axis]) - places[:, axis, None]) / sigma) ** 2)
        for axis in (0, 1)
    )
    return down[:, :, None] * across[:, None, :]


def _contrast(places: NDArray, centre: NDArray, sigma: float) -> float:
    """μt − μb round the pixel `centre`, for the mean of spots of height 1."""
    image = _spots(places, centre - SURROUND_RADIUS, centre + SURROUND_RADIUS + 1, sigma).mean(0)
    margin = SURROUND_RADIUS - TARGET_RADIUS
    target = image[margin:-margin, margin:-margin]
    return float(target.mean() - (image.sum() - target.sum()) / (image.size - target.size))
