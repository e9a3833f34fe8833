"""A dark's hot pixels, which measure the dark current in any other image of the sensor."""

from typing import NamedTuple

import numpy as np

from dimtrack.io.calibration.statistics import MAD_TO_SIGMA, estimate_sigma, extract_fine_structure

MIN_SIGNIFICANCE, MIN_COUNT, MAX_COUNT = 8.0, 10, 4096
# (row, column) offsets of the eight nearest pixels in the same Bayer phase
NEIGHBOURS = 2 * (np.delete(np.array(list(np.ndindex(3, 3))), 4, axis=0) - 1)


class Ratio(NamedTuple):
    """The hot pixels' amplitude in an image over that in the dark."""

    value: float
    error: float

    def differs_from(self, expected: float) -> bool:
        return abs(self.value - expected) > 3 * self.error


class HotPixels:
    """The hot pixels of `dark`, and its pixel-scale `pattern`."""

    def __init__(self, dark: np.ndarray) -> None:
        self.pattern = extract_fine_structure(dark)
        is_hot = self.pattern > MIN_SIGNIFICANCE * 1.25 * np.abs(self.pattern).mean()
        positions = np.argwhere(is_hot[2:-2, 2:-2]) + 2
        self.positions = positions[:: len(positions) // MAX_COUNT + 1]
        self._amplitudes = _measure_amplitudes(dark, self.positions)

    def measure_ratio(self, image: np.ndarray, selected: np.ndarray | None = None) -> Ratio | None:
        """Return the median ratio in `image`, or None if too few hot pixels are `selected`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = _measure_amplitudes(image, self.positions) / self._amplitudes
        ratios = ratios[np.isfinite(ratios) & (True if selected is None else selected)]
        if len(ratios) < (MIN_COUNT if selected is None else 1):
            return None
        median = float(np.median(ratios))
        sigma = MAD_TO_SIGMA * float(np.median(np.abs(ratios - median)))
        return Ratio(max(median, 0.0), 1.25 * sigma / len(ratios) ** 0.5)

    def measure_spread(self, image: np.ndarray) -> float | None:
        """Return the adjacent pixels' amplitude over the hot pixels', which demosaicing raises.

        It is None if `image` doesn't show the hot pixels.
        """
        positions = self.positions[self.positions[:, 1] > 2]
        amplitudes = _measure_amplitudes(image, positions)
        is_visible = amplitudes > MIN_SIGNIFICANCE * estimate_sigma(extract_fine_structure(image))
        if is_visible.sum() < max(len(positions) / 8, 3):  # one channel shows a quarter of them
            return None
        adjacent = np.nan_to_num(_measure_amplitudes(image, positions[is_visible] - (0, 1)))
        return float(np.median(adjacent / amplitudes[is_visible]))


def _measure_amplitudes(image: np.ndarray, positions: np.ndarray) -> np.ndarray:
    neighbours = image[tuple((positions[:, None] + NEIGHBOURS).T)]
    return image[tuple(positions.T)] - np.median(neighbours, axis=0)
