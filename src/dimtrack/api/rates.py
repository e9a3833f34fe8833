"""Errors and motion on the sky, from positions there."""

import numpy as np
from numpy.typing import NDArray

ARCSEC = 3600


def offsets(start: NDArray, end: NDArray) -> NDArray[np.complex128]:
    """Arcseconds along the great circles between (2, N) degrees, as north + i east at the start."""
    (ra0, dec0), (ra1, dec1) = np.radians(start), np.radians(end)
    east = np.cos(dec1) * np.sin(ra1 - ra0)
    north = np.cos(dec0) * np.sin(dec1) - np.sin(dec0) * np.cos(dec1) * np.cos(ra1 - ra0)
    ahead = np.sin(dec0) * np.sin(dec1) + np.cos(dec0) * np.cos(dec1) * np.cos(ra1 - ra0)
    angle = np.arctan2(np.hypot(east, north), ahead)
    return np.degrees(angle) * ARCSEC * np.exp(1j * np.arctan2(east, north))


def sky_errors(sky: NDArray, beside: NDArray, below: NDArray) -> dict[str, NDArray]:
    """In arcseconds, from the positions one deviation away along x and along y."""
    steps = np.array([offsets(sky, beside), offsets(sky, below)])
    return {"ra_error": np.hypot(*steps.imag), "dec_error": np.hypot(*steps.real)}


def sky_rates(start: NDArray, end: NDArray, seconds: NDArray, is_directed: NDArray) -> dict:
    """From end to end. The position angle is in degrees from north through east."""
    way = np.where(is_directed, offsets(start, end), np.nan)
    return {
        "arcsec_per_minute": 60 * abs(way) / np.where(is_directed, seconds, np.nan),
        "position_angle": np.degrees(np.angle(way)) % 360,
    }
