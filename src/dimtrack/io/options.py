"""What a user can tell the readers, and the messages that ask for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from numbers import Integral, Real
from typing import Any

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.clock import parse_utc

MASTER_STATES, ROW_ORDERS = ("raw", "bias-subtracted"), ("same", "flipped")
CHOICES = {
    "byte_order": ("little", "big"),
    "dark_state": MASTER_STATES,
    "flat_state": MASTER_STATES,
    "dark_row_order": ROW_ORDERS,
    "flat_row_order": ROW_ORDERS,
}
MASTER_OPTIONS = ("dark_frames", "flat_frames", "bias_frames")  #: each is a source of frames
#: Without these, `open_sequence` returns the uncalibrated pixels.
CALIBRATION_OPTIONS = (
    *MASTER_OPTIONS,
    "bias_level",
    "dark_scale",
    "dark_state",
    "flat_state",
    "dark_row_order",
    "flat_row_order",
)


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `open_sequence`, which describes them."""

    dataset: str | int | None = None
    time_axis: int | None = None
    channel: int | None = None
    bayer: bool = False
    byte_order: str | None = None
    allow_truncated: bool = False
    join: bool = False
    fps: float | None = None
    start_time: str | datetime | None = None
    frame_range: tuple[int | None, int | None] | None = None
    region: tuple[int, int, int, int] | None = None
    dark_frames: Any = None
    flat_frames: Any = None
    bias_frames: Any = None
    bias_level: float | None = None
    dark_scale: float | None = None
    dark_state: str | None = None
    flat_state: str | None = None
    dark_row_order: str | None = None
    flat_row_order: str | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            is_valid = isinstance(value, str) and value in choices
            self._require(name, is_valid, " or ".join(map(repr, choices)))
        for name in ("fps", "dark_scale"):
            self._require(name, _is_between(getattr(self, name), 1e-9, 1e12), "a positive number")
        self._require("bias_level", _is_between(self.bias_level, -1e12, 1e12), "a finite number")
        for name in ("time_axis", "channel"):
            self._require(name, isinstance(getattr(self, name), Integral), "an integer")
        for name in ("bayer", "allow_truncated", "join"):
            self._require(name, isinstance(getattr(self, name), Integral | np.bool_), "a boolean")
        is_range = _is_vector(self.frame_range, 2, Integral | None)
        self._require("frame_range", is_range, "(start, stop), each an integer or None")
        is_region = _is_vector(self.region, 4, Integral)
        self._require("region", is_region, "four integers (x, y, width, height)")
        if self.bias_frames is not None and self.bias_level is not None:
            raise InputError("give --bias-frames (bias_frames=) or --bias-level, not both")
        if self.start_time is not None:
            try:
                parse_utc(self.start_time)
            except ValueError, OverflowError, AttributeError:
                raise InputError(
                    f"the start time {self.start_time!r} is not ISO 8601, like 2024-03-09T21:04:05Z"
                ) from None

    def _require(self, name: str, is_valid: bool, expected: str) -> None:
        if (value := getattr(self, name)) is not None and not is_valid:
            raise InputError(f"{name} must be {expected}, not {value!r}")

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {k: v for k, v in vars(self).items() if v is not None and v is not False}

    def choose_dataset(self, choices: dict[str, str]) -> str:
        """The name that the user picked among `choices` (name: description), or the only one."""
        if not choices:
            raise InputError("it holds no frames")
        if self.dataset is None and len(choices) == 1:
            return next(iter(choices))
        if (name := str(self.dataset).lstrip("/")) in choices and self.dataset is not None:
            return name
        problem = "several data sets" if self.dataset is None else f"no data set {name!r}"
        listing = abridge(f"{name} ({about})" for name, about in choices.items())
        raise InputError(f"it holds {problem}; choose with --dataset (dataset=) from: {listing}")

    def check_intact(self, intact: int, declared: int | None = None) -> tuple[str, ...]:
        """Refuse a file that ends early, unless that is allowed; gives the note to keep."""
        if declared is not None and intact >= declared:
            return ()
        share = f"{intact} of {declared}" if declared is not None else str(intact)
        if intact < 1:
            raise InputError("the file is truncated, and no frame is intact")
        if not self.allow_truncated:
            raise InputError(
                f"the file is truncated: {share} frames are intact; "
                "--allow-truncated (allow_truncated=True) reads those"
            )
        return (f"The end of a truncated file, of which {share} frames were read.",)


def abridge(items: Iterable[str], limit: int = 12) -> str:
    """A comma-separated list that still fits in a one-line message."""
    items = list(items)
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def shape_text(shape: Iterable[int]) -> str:
    """A shape as it appears in messages."""
    return " x ".join(map(str, shape))


def _is_between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low < float(value) < high


def _is_vector(value: Any, length: int, item_type: Any) -> bool:
    items = value.tolist() if isinstance(value, np.ndarray) else value
    is_list = isinstance(items, list | tuple) and len(items) == length
    return is_list and all(isinstance(item, item_type) for item in items)
