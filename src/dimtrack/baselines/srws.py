"""SRWS: patches as combinations of each other, plus a sparse part that is dearer on edges."""

import numpy as np
from scipy.linalg import eigh

from dimtrack.baselines import checks, patches
from dimtrack.baselines.cells import box_means
from dimtrack.baselines.shrinkage import soft
from dimtrack.jit import kernel

GROWTH = 1.5
MAX_ITERATIONS = 100  # the source has no cap; by then its penalty has grown 4e17-fold


def srws(image: np.ndarray, patch: int = 50, stride: int = 10, alpha: float = 2.0) -> np.ndarray:
    """Self-regularised weighted sparse model. `alpha` sets how much dearer edges are."""
    patch, stride = checks.whole("patch", patch, least=2), checks.whole("stride", stride)
    alpha = checks.non_negative("alpha", alpha)
    last = (image.shape[0] - patch - 1, image.shape[1] - patch - 1)
    corners = patches.grid_corners(last, patch, stride, fewest=2)
    image = image / checks.WHITE
    data = patches.cut(image, corners, patch)
    if data.min() == data.max():
        return np.zeros_like(image)
    weight = 1 / np.sqrt(max(image.shape))
    costs = patches.cut(0.09 * weight * np.exp(alpha * _edges(image)), corners, patch)
    sparse = _sparse_part(data, costs, weight)
    return np.maximum(patches.mean_image(sparse, corners, patch, image.shape), 0)


def _edges(image: np.ndarray) -> np.ndarray:
    slopes = np.gradient(image, axis=0) + np.gradient(image, axis=1)
    edges = box_means(np.pad(slopes, (1, 2)), 4, 0)
    return (edges - edges.min()) / (np.ptp(edges) or 1.0)


def _sparse_part(data: np.ndarray, costs: np.ndarray, weight: float) -> np.ndarray:
    """The solver, with a patch per row.

    A 1 appended to each patch makes "coefficients sum to one" one more equation of the fit. In the
    singular basis of that matrix the system for the coefficients is diagonal, whatever μ is. Only
    the fit's small departure from the data is kept, which float32 holds to 1e-7 of itself.
    """
    squares, exact, basis, dual = _singular_basis(np.hstack([data, np.ones((len(data), 1))]))
    mu, data_norm = float(1 / (5 * data.std(ddof=1))), np.linalg.norm(data)
    sparse, multiplier = np.zeros_like(data), np.zeros((len(data), basis.shape[1]))
    departure, support_before = -exact, 0
    for _ in range(MAX_ITERATIONS):
        departure -= 2 / mu * exact
        departure /= 2 / mu + squares + 1
        misfit = departure @ basis
        support, residual = _step(misfit, sparse, multiplier, costs, weight, mu)
        if residual < 1e-7 * data_norm or abs(support - support_before) <= 1:
            break
        departure += misfit @ dual.T
        mu, support_before = GROWTH * mu, support
    return sparse


def _singular_basis(matrix: np.ndarray) -> list[np.ndarray]:
    """S², C, B and B' with matrix = C B and B'ᵀ B = matrixᵀ matrix, by the cheaper way round."""
    wide = len(matrix) <= matrix.shape[1]
    gram = matrix @ matrix.T if wide else matrix.T @ matrix
    squares, vectors = eigh(gram.T, driver="evd", overwrite_a=True, check_finite=False)
    if wide:
        basis = vectors.T @ matrix
        parts = [squares, vectors, basis, basis]
    else:
        parts = [squares, matrix @ vectors, vectors.T, (vectors * squares).T]
    return [np.ascontiguousarray(part, np.float32) for part in parts]


@kernel(fastmath={"reassoc"})
def _step(
    misfit: np.ndarray,
    sparse: np.ndarray,
    multiplier: np.ndarray,
    costs: np.ndarray,
    weight: float,
    mu: float,
) -> tuple[int, float]:
    """Update all but the coefficients, and overwrite `misfit` with the one to aim for next."""
    count, pixels = sparse.shape
    support, residual, step, next_step = 0, 0.0, 1 / mu, 1 / (GROWTH * mu)
    for i in range(count):
        f, t, y, cost = misfit[i], sparse[i], multiplier[i], costs[i]
        power = 0.0
        for j in range(pixels):
            power += (y[j] * step - f[j] - t[j]) ** 2
        kept = 1 - weight * step / max(np.sqrt(power), weight * step)
        for j in range(pixels):
            rest = y[j] * step - f[j]
            error = kept * (rest - t[j])
            t[j] = soft(rest - error, cost[j] * step)
            r = -f[j] - error - t[j]
            y[j] += mu * r
            f[j] = y[j] * next_step - error - t[j]
            support += t[j] != 0
            residual += r * r
        y[pixels] -= mu * f[pixels]
        f[pixels] = y[pixels] * next_step
    return support, np.sqrt(residual)
