"""What a user can choose about a detection."""

import math
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.errors import InputError

METHODS = ("auto", "paper")
SEARCHES = ("off", "default", "deep")
DEFAULT_MODELS = {"auto": "compact-clutter", "paper": "resnet16"}
NO_VERIFIER = "none"
DEFAULT_VERIFIERS = {"auto": "clipnet", "paper": NO_VERIFIER}


@dataclass(frozen=True, eq=False)
class Settings:
    """The options of one detection, checked at once.

    Parameters
    ----------
    method
        ``"auto"``, or ``"paper"`` for paper 1's own procedure.
    false_alarms
        The expected number of false tracks in the whole recording.
    search
        The effort spent on summing along paths: ``"off"``, ``"default"`` or ``"deep"``.
    speed_range
        The slowest and fastest speeds wanted, in pixels a frame. Others are not reported.
    ignore
        (row, column), true or non-zero on pixels to leave out.
    config
        The detector's tuned numbers.
    """

    method: str = "auto"
    false_alarms: float = 0.05
    search: str = "default"
    speed_range: tuple[float, float] | None = None
    ignore: NDArray[np.bool_] | None = field(default=None, repr=False)
    config: Config = field(default=Config(), repr=False)

    def __post_init__(self) -> None:
        for name, choices in (("method", METHODS), ("search", SEARCHES)):
            if getattr(self, name) not in choices:
                raise InputError(
                    f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}"
                )
        if not (isinstance(self.false_alarms, Real) and 0 < self.false_alarms < math.inf):
            raise InputError(f"false_alarms must be a positive number, not {self.false_alarms!r}")
        object.__setattr__(self, "false_alarms", float(self.false_alarms))
        if self.speed_range is not None:
            object.__setattr__(self, "speed_range", _checked_speeds(self.speed_range))
        if self.ignore is not None:
            object.__setattr__(self, "ignore", _checked_mask(self.ignore))

    def as_dict(self) -> dict[str, object]:
        """The settings as JSON types, with a count in place of the mask."""
        return {
            "method": self.method,
            "false_alarms": self.false_alarms,
            "search": self.search,
            "speed_range": list(self.speed_range) if self.speed_range else None,
            "ignored_pixels": 0 if self.ignore is None else int(self.ignore.sum()),
            "config": self.config._asdict(),
        }


def _checked_speeds(speeds: tuple[float, float]) -> tuple[float, float]:
    values = np.asarray(speeds, object)
    is_pair = values.shape == (2,) and all(isinstance(value, Real) for value in values)
    if not is_pair or not 0 <= values[0] < values[1] < math.inf:
        raise InputError(
            f"speed_range must be two finite speeds, 0 <= slowest < fastest, not {speeds!r}"
        )
    return float(values[0]), float(values[1])


def _checked_mask(ignore: NDArray) -> NDArray[np.bool_]:
    mask = np.asarray(ignore)
    if mask.ndim != 2 or mask.dtype.kind not in "biuf":
        raise InputError(
            f"the ignore mask must be a (row, column) array of numbers, "
            f"not {mask.dtype} of shape {mask.shape}"
        )
    if mask.all():
        raise InputError("the ignore mask covers every pixel; non-zero means ignored")
    return mask != 0
