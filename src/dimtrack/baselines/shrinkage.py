"""Soft thresholds of entries and of singular values.

Singular values come from the eigenvalues of a Gram matrix, at a fraction of an SVD's cost. That
blurs those below 1e-8 of the largest, far under any threshold that the methods use.
"""

import numpy as np
from scipy.linalg import eigh, eigh_tridiagonal, lapack

from dimtrack.jit import kernel

Pairs = tuple[np.ndarray, np.ndarray]  # singular values, largest first; left vectors as columns

SMALL = 200  # rows up to which a plain, whole decomposition is the quickest


@kernel
def soft(value: float, threshold: float) -> float:
    """Move a number towards zero by `threshold`, stopping there."""
    above, below = value - threshold, value + threshold
    return (above if above > 0 else 0.0) + (below if below < 0 else 0.0)


def soft_array(values: np.ndarray, threshold: float) -> np.ndarray:
    """`soft` for every entry."""
    return values - np.clip(values, -threshold, threshold)


def singular_pairs(matrix: np.ndarray, above: float) -> Pairs:
    """The singular values over `above`, with their left vectors."""
    if len(matrix) > SMALL and np.isrealobj(matrix):
        squares, vectors = _eigenpairs_above(matrix @ matrix.T, above**2)
    elif np.linalg.norm(matrix) > above:
        gram = matrix @ matrix.conj().T
        squares, vectors = eigh(gram, subset_by_value=(above**2, np.inf), check_finite=False)
    else:
        return np.empty(0), np.empty((len(matrix), 0))
    return np.sqrt(squares[::-1]), vectors[:, ::-1].copy()


def shrink(matrix: np.ndarray, pairs: Pairs, threshold: float) -> np.ndarray:
    """The part of `matrix` along its given singular pairs, each value lowered by `threshold`."""
    values, vectors = pairs
    return (vectors * (1 - threshold / values)) @ (vectors.conj().T @ matrix)


def _eigenpairs_above(symmetric: np.ndarray, least: float) -> Pairs:
    """`eigh` in its three steps: asked for a subset, it picks a far slower middle one."""
    work = 64 * len(symmetric)
    packed, diagonal, beside, scales, _ = lapack.dsytrd(
        symmetric.T, lower=True, lwork=work, overwrite_a=True
    )
    values, vectors = eigh_tridiagonal(diagonal, beside, lapack_driver="stevd")
    values, vectors = values[values > least], vectors[:, values > least]
    if values.size:
        vectors[1:] = lapack.dormqr("L", "N", packed[1:, :-1], scales, vectors[1:], work)[0]
    return values, vectors
