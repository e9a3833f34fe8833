"""Statistics of square cells, which the local-contrast methods share.

The kernels work a row at a time: the compiler vectorises those loops, and a fresh image-sized
temporary costs more in page faults than the arithmetic on it.
"""

import numpy as np

from dimtrack.jit import kernel

BRIGHTEST = 9  # how many of a cell's pixels TLLCM and WSLCM average
RUN = 264  # windows sorted together: their ranks fit the first-level cache


def cell_means(image: np.ndarray, size: int, margin: int = 0) -> np.ndarray:
    """Means of the size × size cells centred up to `margin` pixels outside, edges replicated."""
    return box_means(image, size, margin + size // 2)


def brightest_means(image: np.ndarray, size: int) -> np.ndarray:
    """Means of each cell's nine largest pixels, with a margin of `size` and zeros outside."""
    extended = np.pad(image, size + size // 2)
    if size * size == BRIGHTEST:
        return box_means(extended, size, 0)
    return _brightest_means(extended, size)


@kernel
def box_means(image: np.ndarray, size: int, pad: int) -> np.ndarray:
    """Means of all size × size windows after replicating the edges by `pad`.

    The sums are plain, not running, so that equal windows give equal means.
    """
    height, width = image.shape
    means = np.zeros((height + 2 * pad - size + 1, width + 2 * pad - size + 1))
    extended = np.empty(width + 2 * pad)
    columns = extended[pad : pad + width]
    for y in range(len(means)):
        columns.fill(0.0)
        for i in range(size):
            add_row(columns, image[min(max(y + i - pad, 0), height - 1)])
        replicate_ends(extended, pad)
        row = means[y]
        for j in range(size):
            add_row(row, extended[j:])
        for x in range(row.size):
            row[x] /= size * size
    return means


@kernel
def larger(a: float, b: float) -> float:
    """`max` for vectorised loops.

    Without the addition, ``x[i] = larger(x[i], y)`` compiles to a masked store, which is several
    times slower on AMD processors.
    """
    return (a if a > b else b) + 0.0


@kernel
def smaller(a: float, b: float) -> float:
    """The counterpart of `larger`."""
    return a if a < b else b


@kernel
def add_row(row: np.ndarray, line: np.ndarray) -> None:
    """Add the start of `line` to `row`."""
    for x in range(row.size):
        row[x] += line[x]


@kernel
def raise_row(row: np.ndarray, line: np.ndarray) -> None:
    """Raise `row` to the start of `line`, wherever that is larger."""
    for x in range(row.size):
        row[x] = larger(row[x], line[x])


@kernel
def replicate_ends(row: np.ndarray, pad: int) -> None:
    """Fill `pad` entries at each end of `row` with the nearest entry inside."""
    for x in range(pad):
        row[x], row[-1 - x] = row[pad], row[-1 - pad]


@kernel
def ring_max(cells: np.ndarray, size: int, y: int, row: np.ndarray) -> None:
    """Fill `row` with the largest of the eight outer cells; `cells` has a margin of `size`."""
    row.fill(-np.inf)
    for cell in (0, 1, 2, 3, 5, 6, 7, 8):
        raise_row(row, cells[y + cell // 3 * size][cell % 3 * size :])


@kernel
def _brightest_means(extended: np.ndarray, size: int) -> np.ndarray:
    # An insertion sort without branches, for a run of windows at once.
    height, width = extended.shape[0] - size + 1, extended.shape[1] - size + 1
    means, ranked = np.zeros((height, width)), np.empty(BRIGHTEST * RUN)
    for y in range(height):
        for first in range(0, width, RUN):
            row = means[y][first : first + RUN]
            ranked.fill(-np.inf)
            for member in range(size * size):
                line = extended[y + member // size][first + member % size :]
                for x in range(row.size):
                    carried = line[x]
                    for rank in range(BRIGHTEST):
                        held = ranked[rank * RUN + x]
                        ranked[rank * RUN + x] = larger(held, carried)
                        carried = smaller(held, carried)
            for rank in range(BRIGHTEST):
                add_row(row, ranked[rank * RUN :])
            for x in range(row.size):
                row[x] /= BRIGHTEST
    return means
