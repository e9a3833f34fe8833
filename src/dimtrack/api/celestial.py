"""Right ascension and declination from a FITS header's WCS."""

from typing import Any

import numpy as np
import pandas as pd

from dimtrack.config import Config
from dimtrack.errors import InputError
from dimtrack.filters.motion import Motion
from dimtrack.filters.registration import scene_moves
from dimtrack.io import Sequence

EMPTY = "ra and dec are left empty"


def sky_positions(
    points: pd.DataFrame, frames: Sequence, motion: Motion | None, counted: int | None = None
) -> tuple[np.ndarray | None, list[str]]:
    """Each point's ICRS right ascension and declination in degrees, and notes on what is missing.

    The positions are (2, points), NaN where unknown, or None if the recording has no WCS. A point
    takes its own frame's solution, if the frames were solved one by one. Otherwise the scene's
    `motion` carries it into the nearest frame that has one. The notes speak of the first `counted`.
    """
    places, times = points["x"].to_numpy() + 1j * points["y"].to_numpy(), points["frame"].to_numpy()
    corner, start = complex(frames.origin[2], frames.origin[1]), -frames.origin[0]
    # Looking in all frames would open every file again.
    likely = {start, 0, len(frames) // 2, len(frames) - 1}
    solved, faults = _solutions(frames, likely | set(times.tolist()))
    if not solved and not faults:
        return None, []
    probes = [np.array(wcs.all_pix2world([0, 999], [0, 0], 0)) for wcs in solved.values()]
    if len(solved) > 1 and all(np.array_equal(probe, probes[0]) for probe in probes):
        solved = {min(solved): solved[min(solved)]}  # copies describe the first frame
    if start < 0 and start in solved and (len(solved) > 1 or _has_moved(frames, motion)):
        del solved[start]
        faults.append("it describes a frame outside the range, and the scene moves")
    sky = np.full((2, len(points)), np.nan)
    if not solved:
        return sky, [f"{EMPTY}, since the WCS can't be used: {faults[0]}."]
    known = np.array(sorted(solved))
    nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, times)]
    for frame in np.unique(nearest):
        own = nearest == frame
        carried = places[own] if motion is None else motion.carry(places[own], times[own], frame)
        sky[:, own] = to_icrs(solved[frame], carried + corner)
    outside = int(np.isnan(sky[0, :counted]).sum())
    notes = [note for wcs in solved.values() for note in getattr(wcs, "notes", ())][:1]
    if outside:
        notes.append(f"{EMPTY} for {outside} points outside the WCS's projection.")
    return sky, notes


def _solutions(frames: Sequence, wanted: set[int]) -> tuple[dict[int, Any], list[str]]:
    solved, faults = {}, []
    for frame in sorted(wanted):
        try:
            if (wcs := frames.wcs(frame)) is not None:
                solved[frame] = wcs
        except InputError as fault:
            faults.append(str(fault))
    return solved, faults


def _has_moved(frames: Sequence, motion: Motion | None) -> bool:
    """Whether the scene moves within the frame range, or did so before it."""
    ends = np.stack([frames.recording_start(), frames[0]])
    return motion is not None or scene_moves(ends, Config())


def to_icrs(wcs: Any, places: np.ndarray) -> np.ndarray:
    """ICRS (2, N) degrees at full-frame pixel positions ``x + iy``."""
    from astropy.coordinates import SkyCoord

    about = wcs.wcs
    world = wcs.all_pix2world(places.real, places.imag, 0)
    # astropy's own choice of frame takes ecliptic axes for equatorial ones.
    name = {"GLON": "galactic", "SLON": "supergalactic", "ELON": "barycentricmeanecliptic"}.get(
        about.lngtyp, about.radesys.replace("-", "").lower()
    )
    frame = {"frame": name}
    if np.isfinite(about.equinox) and about.lngtyp in ("RA", "ELON") and name != "icrs":
        frame["equinox"] = f"{'B' if about.radesys.startswith('FK4') else 'J'}{about.equinox}"
    place = SkyCoord(world[about.lng], world[about.lat], unit="deg", **frame).icrs
    return np.array([place.ra.deg, place.dec.deg])
