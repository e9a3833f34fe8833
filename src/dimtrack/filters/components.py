"""Connected components of sparse masks, in time proportional to the marked pixels."""

import numpy as np

from dimtrack.jit import kernel


def label_components(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, column and 8-connected component of each marked pixel, in row-major order.

    Components count from 0, in the order of their first pixel.
    """
    return _label_offsets(np.flatnonzero(mask), mask.shape[1])


@kernel
def _label_offsets(offsets: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Union-find in which a parent always precedes its child, so a root is a first pixel."""
    rows, columns, labels = np.empty_like(offsets), np.empty_like(offsets), np.empty_like(offsets)
    above = 0  # the first pixel that can still touch one in the current row
    for index in range(len(offsets)):
        offset = offsets[index]
        rows[index], columns[index] = divmod(offset, width)
        root = index
        if index > 0 and columns[index] > 0 and offsets[index - 1] == offset - 1:
            root = labels[index - 1]
        labels[index] = root
        while offsets[above] < offset - width - 1:
            above += 1
        for other in range(above, min(above + 3, index)):
            if rows[other] == rows[index] - 1 and abs(columns[other] - columns[index]) <= 1:
                other_root = labels[other]
                while labels[other_root] != other_root:
                    labels[other_root] = labels[labels[other_root]]
                    other_root = labels[other_root]
                labels[max(root, other_root)] = min(root, other_root)
                labels[index] = root = min(root, other_root)
    count = 0
    for index in range(len(offsets)):
        if labels[index] == index:
            labels[index] = count
            count += 1
        else:
            labels[index] = labels[labels[index]]
    return rows, columns, labels
