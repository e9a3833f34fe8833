"""The offset that remains between dark-subtracted lights and a flat, if the sky is planar."""

from typing import NamedTuple

import numpy as np

from dimtrack.io.calibration.statistics import MAD_TO_SIGMA, compute_block_means
from dimtrack.io.grey import demosaic

MIN_BLOCK_COUNT = 25
# A real sky's residuals are correlated, so the blocks count as this many independent samples.
INDEPENDENT_SAMPLE_COUNT = 9


class SkyFit(NamedTuple):
    """The fit of ``lights = slope * (flat - flat_offset)``, with the error of `flat_offset`."""

    slope: float
    flat_offset: float
    error: float


def fit_sky(lights: np.ndarray, flat: np.ndarray) -> SkyFit | None:
    """Return the fit, allowing for a linear sky gradient; None if it is undetermined."""
    sky, response = (compute_block_means(image) for image in demosaic(np.stack([lights, flat])))
    y, x = (np.indices(sky.shape).T / sky.shape - 0.5).T
    is_inlier, offset = np.isfinite(sky + response), 0.0
    for _ in range(3):
        if is_inlier.sum() < MIN_BLOCK_COUNT or not response[is_inlier].any():
            return None
        unit = np.abs(response[is_inlier]).max()
        gradients = [axis * (response - offset) / unit for axis in (x, y)]
        design = np.stack([np.ones_like(sky), response / unit, *gradients], axis=-1)
        rows = design[is_inlier]
        coefficients, _, rank, _ = np.linalg.lstsq(rows, sky[is_inlier], rcond=1e-6)
        if rank < 4 or coefficients[1] <= 0:
            return None
        slope = coefficients[1] / unit
        offset, residuals = -coefficients[0] / slope, np.abs(sky - design @ coefficients)
        variance = np.mean(residuals[is_inlier] ** 2)
        is_inlier &= residuals <= 5 * MAD_TO_SIGMA * np.median(residuals[is_inlier])
    variance *= np.linalg.inv(rows.T @ rows)[0, 0] * len(rows) / INDEPENDENT_SAMPLE_COUNT
    return SkyFit(float(slope), float(offset), float(variance**0.5 / slope))
