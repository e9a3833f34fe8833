"""The Minor Planet Center's ADES format, as pipe-separated values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dimtrack import __version__
from dimtrack.errors import InputError
from dimtrack.report import mpc_codes

UNKNOWN = "UNK"  # the standard's own word for a mode or a catalogue that is not known
TEXT = r"[^|\s][^|\x00-\x1f\x7f-\x9f\u2028\u2029]{0,%d}"
PATTERNS = {
    "station": "[A-Za-z0-9]{3,4}",
    **dict.fromkeys(("submitter", "measurer", "observer"), TEXT % 99),
    "telescope": TEXT % 34,
    "detector": TEXT % 24,
}
NEEDED = ("submitter", "measurer", "telescope", "aperture", "detector")  # by a submission's header
#: For each option, the MPC's current codes and its deprecated ones.
CODES = {
    "mode": (mpc_codes.MODES, mpc_codes.DEPRECATED_MODES),
    "catalog": (mpc_codes.CATALOGS, mpc_codes.DEPRECATED_CATALOGS),
}
EARTH = 399  # the SPICE code of the body that a WGS84 location is on
MIN_SINGLE_FRAME_SNR = 3.0
MIN_BINNED_DURATION = 10  # frames; the fit bins no shorter track


@dataclass(frozen=True)
class Observer:
    """What only the user knows.

    `aperture` is in metres, and `solution_error` in arcseconds. `location` is a roving station's
    east longitude and latitude in degrees, and its height in metres, on the WGS84 ellipsoid.
    """

    station: str
    mode: str | None = None
    catalog: str | None = None
    submitter: str | None = None
    measurer: Sequence[str] = ()
    observer: Sequence[str] = ()
    telescope: str | None = None
    aperture: float | None = None
    detector: str | None = None
    solution_error: float | None = None
    location: Sequence[float] | None = None

    def __post_init__(self) -> None:
        for name, pattern in PATTERNS.items():
            value = getattr(self, name)
            for one in value if isinstance(value, list | tuple) else [value]:
                if one is not None and not re.fullmatch(pattern, one):
                    raise InputError(
                        f"--{name} {one!r} has a length or characters that ADES forbids"
                    )
        for name in ("aperture", "solution_error"):
            if (value := getattr(self, name)) is not None and not 0.001 <= value < 100:
                raise InputError(
                    f"--{name.replace('_', '-')} must be from 0.001 to 100, not {value}"
                )
        for name, (current, deprecated) in CODES.items():
            if (code := getattr(self, name)) not in (None, *current, *deprecated):
                raise InputError(_describe_unlisted_code(name, code))
        if self.location is not None:
            _check_location(self.station, *self.location)

    @property
    def has_header(self) -> bool:
        return all(getattr(self, name) for name in NEEDED)

    @property
    def lacking(self) -> list[str]:
        """The options that a submission still needs."""
        return [f"--{name}" for name in (*NEEDED, "catalog", "mode") if not getattr(self, name)]

    def list_warnings(self) -> list[str]:
        """Return the reasons, other than `lacking`, for which the MPC may reject a submission."""
        warnings = [
            f"the MPC deprecates --{name} {getattr(self, name)} for new submissions."
            for name, (_, deprecated) in CODES.items()
            if getattr(self, name) in deprecated
        ]
        if self.station in mpc_codes.ROVING_STATIONS and self.location is None:
            warnings.append(
                f"--station {self.station} is a roving observer, and a submission lacks its "
                "position; give --location LONGITUDE LATITUDE METRES."
            )
        if self.station.upper() in mpc_codes.SPACE_STATIONS:
            warnings.append(
                f"--station {self.station} is a spacecraft, and a submission lacks its position; "
                "add the columns sys, ctr, pos1, pos2 and pos3 for each obsTime."
            )
        return warnings


def _describe_unlisted_code(name: str, code: str) -> str:
    current, deprecated = CODES[name]
    codes = {listed.upper(): listed for listed in (*current, *deprecated)}
    matches = get_close_matches(code.upper(), codes, n=1)
    suggestion = f" (the nearest is {codes[matches[0]]})" if matches else ""
    return (
        f"--{name} {code!r} is not among the MPC's codes{suggestion}, so the MPC would reject the "
        f"submission; its current codes are {', '.join(current)}"
    )


def _check_location(station: str, longitude: float, latitude: float, height: float) -> None:
    if station not in mpc_codes.ROVING_STATIONS:
        codes = ", ".join(mpc_codes.ROVING_STATIONS)
        raise InputError(f"--location is only for a roving --station ({codes}), got {station}")
    if not (-180 <= longitude <= 360 and abs(latitude) <= 90 and -1000 <= height < 100_000):
        raise InputError(
            "--location must be an east longitude in [-180, 360], a latitude in [-90, 90] and "
            f"metres in [-1000, 100000), got {longitude:g} {latitude:g} {height:g}"
        )


def is_stacked(points: pd.DataFrame) -> bool:
    """Return whether a track's measured `points` needed several frames each.

    They did if the fit binned the frames, so that no two points are in consecutive ones, or if the
    target is too faint to measure in one.
    """
    steps = np.diff(points["frame"])
    is_binned = steps.min() > 1 and steps.sum() >= MIN_BINNED_DURATION
    snr = (points["flux"].abs() / points["flux_error"]).median()
    return bool(is_binned or snr < MIN_SINGLE_FRAME_SNR)


def spaced(times: NDArray[np.datetime64], most: int) -> list[int]:
    """Which of a track's times lie nearest to evenly spaced ones."""
    seconds = (times - times[0]) / np.timedelta64(1, "s")
    chosen: list[int] = []
    for wanted in np.linspace(0, seconds[-1], min(most, len(times))):
        apart = abs(seconds - wanted)
        apart[chosen] = np.inf
        chosen.append(int(apart.argmin()))
    return sorted(chosen)


def psv(points: pd.DataFrame, observer: Observer) -> str:
    """Format rows of name, utc, ra, dec, ra_error, dec_error and is_stacked.

    The header is complete or absent.
    """
    columns = {
        "trkSub": points["name"],
        "mode": observer.mode or UNKNOWN,
        "stn": observer.station,
        **_format_location(observer.location),
        "obsTime": points["utc"].dt.round("ms").dt.strftime("%Y-%m-%dT%H:%M:%S.%f").str[:-3] + "Z",
        "ra": (points["ra"].round(7) % 360).map("{:.7f}".format),
        "dec": points["dec"].map("{:+.7f}".format),
    }
    if observer.solution_error:  # the fit's own errors would claim far too much
        for name, column in (("rmsRA", "ra_error"), ("rmsDec", "dec_error")):
            errors = np.hypot(points[column].fillna(0), observer.solution_error)
            columns[name] = [f"{error:.3f}"[:7] for error in errors]
    table = pd.DataFrame(columns | {"astCat": observer.catalog or UNKNOWN})
    if points["is_stacked"].any():
        table["notes"] = np.where(points["is_stacked"], "K", "")
    rows = np.vstack([table.columns, table.to_numpy()]).astype(str)
    lines = map("|".join, np.char.ljust(rows, np.char.str_len(rows).max(axis=0)))
    return "".join(f"{line.rstrip()}\n" for line in ["# version=2022", *_header(observer), *lines])


def _format_location(location: Sequence[float] | None) -> dict[str, str]:
    if location is None:
        return {}
    longitude, latitude, height = location
    return {
        "sys": "WGS84",
        "ctr": str(EARTH),
        "pos1": f"{round(longitude, 6) % 360:.6f}",
        "pos2": f"{latitude:+.6f}",
        "pos3": f"{height:.0f}",
    }


def _header(observer: Observer) -> list[str]:
    if not observer.has_header:
        return []
    groups = {
        "observatory": [f"mpcCode {observer.station}"],
        "submitter": [f"name {observer.submitter}"],
        "observers": [f"name {name}" for name in observer.observer],
        "measurers": [f"name {name}" for name in observer.measurer],
        "telescope": [
            f"design {observer.telescope}",
            f"aperture {observer.aperture:.3f}",
            f"detector {observer.detector}",
        ],
        "software": [f"objectDetection dimtrack {__version__}"],
    }
    return [
        line
        for name, own in groups.items()
        if own
        for line in (f"# {name}", *(f"! {one}" for one in own))
    ]
