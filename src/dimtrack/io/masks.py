"""Images whose set pixels mark something: what to ignore, or where the targets are."""

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.opening import Source, open_sequence


def read_mask(source: Source) -> np.ndarray:
    """The non-zero pixels of one image, as (row, column) booleans."""
    with open_sequence(source) as image:
        if len(image) > 1:
            raise InputError(f"{source}: a mask is one image, not {len(image)} frames")
        values = np.nan_to_num(image[0])
    # Lossy compression leaves small values round every painted shape.
    return values > values.max() / 2 if image.lossy else values != 0


def regions(mask: np.ndarray) -> list[np.ndarray]:
    """The (row, column) of each 8-connected region's pixels, as (pixels, 2), from the top."""
    from dimtrack.filters.components import label_components  # numba is slow to import

    rows, columns, labels = label_components(mask)
    pixels = np.column_stack([rows, columns])[labels.argsort(kind="stable")]
    return np.split(pixels, np.bincount(labels).cumsum())[:-1]
