"""Moving point targets: their paths, and the table of where they were."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dimtrack.errors import InputError
from dimtrack.simulate.profiles import amplitude

Shape = tuple[int, int, int]


@dataclass(frozen=True)
class Target:
    """A Gaussian spot that moves at a constant speed, along a line or an arc.

    Where a recording has dropped frames, they count here too, so the motion stays steady in time.

    Parameters
    ----------
    x, y
        Column and row at `first_frame`. They may lie outside the frame.
    vx, vy
        Velocity at `first_frame`, in pixels per frame.
    snr_db
        Paper 1's SNR: the peak is 1.84 σ at 0 dB.
    psf
        The spot's standard deviation in pixels.
    first_frame, last_frame
        The frames in which it shines, both included; by default to the clip's end.
    turn
        Change of heading in radians per frame, from +x towards +y.
    dark
        Whether it takes counts away instead of adding them.
    """

    x: float
    y: float
    vx: float
    vy: float
    snr_db: float = 0.0
    psf: float = 0.5
    first_frame: int = 0
    last_frame: int | None = None
    turn: float = 0.0
    dark: bool = False

    def __post_init__(self) -> None:
        for name in ("x", "y", "vx", "vy", "snr_db", "psf", "turn"):
            if not math.isfinite(getattr(self, name)):
                raise InputError(f"a target's {name} must be finite, got {getattr(self, name)}")
        if self.psf <= 0:
            raise InputError(f"a target's psf must be above 0, got {self.psf}")
        if abs(self.snr_db) > 200:
            raise InputError(f"a target's snr_db must be within ±200, got {self.snr_db}")
        if self.last_frame is not None and self.last_frame < self.first_frame:
            raise InputError(
                f"a target's last frame, {self.last_frame}, is before frame {self.first_frame}"
            )

    @property
    def speed(self) -> float:
        """Pixels per frame."""
        return math.hypot(self.vx, self.vy)

    @property
    def peak(self) -> float:
        """The spot's height in units of σ; negative if it is dark."""
        return -amplitude(self.snr_db) if self.dark else amplitude(self.snr_db)

    def position(self, frames: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """`x` and `y` at the given frames."""
        age = np.asarray(frames, float) - self.first_frame
        angle = self.turn * age
        # An arc's chord, written so that it stays exact as the turn goes to zero.
        chord = age * np.sinc(angle / (2 * np.pi)) * np.exp(0.5j * angle)
        place = complex(self.x, self.y) + complex(self.vx, self.vy) * chord
        return place.real, place.imag

    def shining(self, ticks: np.ndarray) -> np.ndarray:
        """The indices of the times, in frame intervals, at which it shines."""
        last = math.inf if self.last_frame is None else self.last_frame
        return np.flatnonzero((ticks >= self.first_frame) & (ticks <= last))


def truth_table(
    targets: Iterable[Target], shape: Shape, ticks: np.ndarray | None = None
) -> pd.DataFrame:
    """A row for each target in each frame that holds its centre: frame, target, x, y.

    `ticks` gives each frame's time in frame intervals, if some were dropped.
    """
    count, height, width = shape
    ticks = np.arange(count) if ticks is None else ticks
    rows = [np.empty((0, 4))]
    for number, target in enumerate(targets):
        frames = target.shining(ticks)
        x, y = target.position(ticks[frames])
        inside = (x >= -0.5) & (x < width - 0.5) & (y >= -0.5) & (y < height - 0.5)
        rows.append(np.column_stack([frames, np.full(len(frames), number), x, y])[inside])
    table = pd.DataFrame(np.concatenate(rows), columns=["frame", "target", "x", "y"])
    return table.astype({"frame": int, "target": int})


def random_target(
    shape: Shape,
    rng: np.random.Generator,
    snr_db: float = 0.0,
    *,
    psf: float = 0.5,
    speed: float | None = None,
    length: float | None = None,
    dark: bool = False,
) -> Target:
    """A straight target with a random direction, offset and start, wholly inside the clip.

    Parameters
    ----------
    shape
        The clip's (frames, rows, columns).
    speed
        Pixels per frame. By default the path takes the whole clip.
    length
        The path's length in pixels; by default 95% of the frame's shorter side. It is cut to
        what `speed` covers during the clip.
    """
    count, height, width = shape
    extent = np.array([width - 1, height - 1], float)
    if length is not None and not 0 < length < math.inf:
        raise InputError(f"length must be above 0 pixels, got {length}")
    length = 0.95 * extent.min() if length is None else length
    if speed is not None and not 0 < speed < math.inf:
        raise InputError(f"speed must be above 0 pixels per frame, got {speed}")
    if speed is None:
        speed, duration = length / max(count - 1, 1), count - 1
    else:
        duration = int(min(count - 1, length / speed))
    angles = rng.uniform(0, 2 * np.pi, 4096)
    headings = np.column_stack([np.cos(angles), np.sin(angles)])
    fitting = headings[(np.abs(headings) * speed * duration <= extent).all(axis=1)]
    if not len(fitting):
        raise InputError(f"a path of {length:g} pixels does not fit in {height} × {width} frames")
    velocity = fitting[0] * speed
    travel = velocity * duration
    x, y = np.maximum(-travel, 0) + rng.random(2) * (extent - np.abs(travel))
    first = int(rng.integers(count - duration))
    vx, vy = velocity.tolist()
    return Target(float(x), float(y), vx, vy, snr_db, psf, first, first + duration, dark=dark)
