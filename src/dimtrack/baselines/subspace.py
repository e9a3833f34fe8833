"""The leading singular pairs of a matrix that changes a little from one call to the next."""

import numpy as np

from dimtrack.baselines.shrinkage import SMALL, Pairs, singular_pairs

GUARD = 8  # vectors followed beyond those that are wanted
ENTRY_ERROR = 5e-9  # allowed root-mean-square error, for matrices with entries within 0–1
LARGEST_BASIS = 0.3  # as a share of the rows; past it the whole decomposition is cheaper


class LeadingPairs:
    """A block Davidson iteration that starts each search from the last one's vectors.

    Once a search outgrows its budget, this and all later ones decompose the whole matrix.
    """

    def __init__(self, rows: int) -> None:
        self._random = np.random.default_rng(0)
        self._start: np.ndarray | None = np.empty((rows, 0)) if rows > SMALL else None

    def largest_values(self, matrix: np.ndarray, count: int) -> np.ndarray:
        """The `count` largest singular values of a wide matrix."""
        if found := self._search(matrix, 0.0, count):
            return found[0]
        return np.sqrt(np.maximum(np.linalg.eigvalsh(matrix @ matrix.T)[::-1][:count], 0))

    def above(self, matrix: np.ndarray, threshold: float) -> Pairs:
        """The pairs of a wide matrix whose values exceed `threshold`."""
        if found := self._search(matrix, threshold):
            return found
        self._start = None
        return singular_pairs(matrix, threshold)

    def _search(self, matrix: np.ndarray, threshold: float, count: int = 0) -> Pairs | None:
        if self._start is None:
            return None
        rows, tolerance = len(matrix), ENTRY_ERROR * np.sqrt(matrix.size)
        basis = mapped = np.empty((rows, 0))
        fresh = np.hstack([self._start, self._random.standard_normal((rows, GUARD))])
        while basis.shape[1] + fresh.shape[1] <= LARGEST_BASIS * rows:
            first_round = not basis.size
            fresh = _orthonormal(fresh, basis)
            basis = np.hstack([basis, fresh])
            mapped = np.hstack([mapped, matrix @ (fresh.T @ matrix).T])
            squares, mixes = np.linalg.eigh(basis.T @ mapped)
            values = np.sqrt(np.maximum(squares[::-1], 1e-24))
            wanted = count or int(np.sum(values > threshold))
            values = values[: wanted + wanted // 4 + GUARD]
            mixes = mixes[:, ::-1][:, : len(values)].copy()
            vectors = basis @ mixes
            residuals = mapped @ mixes - vectors * values**2
            errors = np.linalg.norm(residuals, axis=0) / values
            # A pair matters as far as it outlasts shrinking; a guard, if it might yet be wanted.
            open_ = errors * np.maximum(1 - threshold / values, 0.02) > tolerance
            open_[wanted:] &= (values + errors)[wanted:] > (threshold or values[wanted - 1])
            if first_round or wanted == len(values):
                open_[:] = True
            if not open_.any():
                self._start = vectors
                return values[:wanted], vectors[:, :wanted]
            fresh = residuals[:, open_]
        return None


def _orthonormal(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Orthonormal columns for what `block` adds to `basis`. Rounding calls for a second pass."""
    for _ in range(2 if basis.size else 1):
        block = np.linalg.qr(block - basis @ (basis.T @ block)).Q
    return block
