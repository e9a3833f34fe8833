"""How a stored picture is turned or mirrored to be shown."""

from typing import NamedTuple

import numpy as np


class Orientation(NamedTuple):
    """Swap rows and columns if `transposed`, and then reverse the rows or columns so marked."""

    transposed: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    def shown(self, stored: np.ndarray) -> np.ndarray:
        """A view of (..., row, column) pixels as they are meant to be seen."""
        return self._flipped(stored.swapaxes(-2, -1) if self.transposed else stored)

    def stored(self, shown: np.ndarray) -> np.ndarray:
        """The inverse of `shown`."""
        pixels = self._flipped(shown)
        return pixels.swapaxes(-2, -1) if self.transposed else pixels

    def _flipped(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[..., :: -1 if self.flip_rows else 1, :: -1 if self.flip_columns else 1]


AS_STORED = Orientation()
_BY_TAG = {
    2: Orientation(flip_columns=True),
    3: Orientation(flip_rows=True, flip_columns=True),
    4: Orientation(flip_rows=True),
    5: Orientation(transposed=True),
    6: Orientation(transposed=True, flip_columns=True),
    7: Orientation(transposed=True, flip_rows=True, flip_columns=True),
    8: Orientation(transposed=True, flip_rows=True),
}


def from_tag(value: object) -> Orientation:
    """What the Orientation tag of TIFF and EXIF asks for."""
    return _BY_TAG.get(value, AS_STORED) if isinstance(value, int) else AS_STORED


def from_matrix(a: float, b: float, c: float, d: float) -> Orientation:
    """The nearest to a display matrix, which shows (x, y) at (ax + cy, bx + dy)."""
    if abs(b) + abs(c) > abs(a) + abs(d):
        return Orientation(True, b < 0, c < 0)
    return Orientation(False, d < 0, a < 0)
