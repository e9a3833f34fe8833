"""The keywords that apply to one FITS HDU, read as cameras really write them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from astropy.io.fits import VerifyError

from dimtrack.io.clock import seconds_in


class Cards:
    """An HDU's keywords, and then those that it inherits from the primary header."""

    def __init__(self, header: Any, primary: Any = None) -> None:
        self.headers = [header]
        if primary is not None and primary is not header and self.get("INHERIT") is not False:
            self.headers.append(primary)

    def __contains__(self, key: str) -> bool:
        return any(key in header for header in self.headers)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(key for header in self.headers for key in header))

    def is_own(self, key: str) -> bool:
        return key in self.headers[0]

    def get(self, key: str) -> Any:
        """A keyword's value; None if it is absent or malformed, as a decimal comma makes it."""
        with suppress(StopIteration, VerifyError):
            return next(header[key] for header in self.headers if key in header)
        return None

    def text(self, key: str) -> str:
        value = self.get(key)
        return "" if value is None else str(value).strip()

    def comment(self, key: str) -> str:
        with suppress(StopIteration, VerifyError):
            return str(next(header.comments[key] for header in self.headers if key in header))
        return ""

    def number(self, key: str) -> float | None:
        """A keyword's finite value, which some programs quote."""
        with suppress(ValueError):
            value = float(self.text(key).upper().replace("D", "E"))
            return value if abs(value) < float("inf") else None
        return None

    def seconds(self, key: str, unit: str = "s") -> float | None:
        """A duration in seconds, from the unit in its comment's brackets or else from `unit`."""
        stated = re.match(r"\s*\[(\w+)\]", self.comment(key))
        value, factor = self.number(key), (stated and seconds_in(stated[1])) or seconds_in(unit)
        return value * factor if value is not None and factor else None

    @property
    def time_unit(self) -> str:
        """The unit of the time standard's own durations."""
        return self.text("TIMEUNIT") or "s"
