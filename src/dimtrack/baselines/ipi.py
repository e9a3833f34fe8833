"""IPI: robust PCA of the patch image, by accelerated proximal gradient."""

from dataclasses import dataclass

import numpy as np

from dimtrack.baselines import checks, patches
from dimtrack.baselines.shrinkage import shrink, soft
from dimtrack.baselines.subspace import LeadingPairs
from dimtrack.jit import kernel

MAX_ITERATIONS = 1000
TIE = 1 + 1e-9  # the first threshold equals a singular value; rounding must not decide its side


def ipi(image: np.ndarray, patch: int = 50, stride: int = 10) -> np.ndarray:
    """Infrared patch-image model: the sparse part, as a share of the image's range."""
    patch, stride = checks.whole("patch", patch, least=2), checks.whole("stride", stride)
    last = (image.shape[0] - patch, image.shape[1] - patch)
    corners = patches.grid_corners(last, patch, stride, fewest=4)
    data = patches.cut(image, corners, patch)
    data -= data.min()
    if not data.any():
        return np.zeros_like(image)
    data /= data.max()
    weight = 1 / np.sqrt(max(image.shape))
    if len(data) <= patch**2:
        sparse = _sparse_part(data, weight)
    else:
        sparse = _sparse_part(np.ascontiguousarray(data.T), weight).T
    return patches.median_image(sparse, corners, patch, image.shape)


@dataclass
class _Plateau:
    """The authors' early stop: the rank has stood still and the support has hardly changed."""

    rank: int = 0
    repeats: int = 0
    support: int = 0

    def reached(self, rank: int, support: int) -> bool:
        if rank != self.rank:
            self.rank, self.repeats, self.support = rank, 0, support
            return False
        self.repeats += 1
        return self.repeats > 10 and abs(support - self.support) < 20


def _sparse_part(data: np.ndarray, weight: float) -> np.ndarray:
    leading, plateau = LeadingPairs(len(data)), _Plateau()
    values = leading.largest_values(data, 4)
    if values[1] <= 1e-6 * values[0]:  # rank one, to rounding: all of it is background
        return np.zeros_like(data)
    mu, least_mu = values[1], 0.005 * values[3]
    low, low_before, sparse, sparse_before = (np.zeros_like(data) for _ in range(4))
    target = np.empty_like(data)
    t = t_before = 1.0
    for _ in range(MAX_ITERATIONS):
        momentum = (t_before - 1) / t
        _extrapolate(data, low, low_before, sparse, sparse_before, momentum, target)
        pairs = leading.above(target, TIE * mu / 2)
        rank = len(pairs[0])
        low_ahead, low_before, low = low_before, low, shrink(target, pairs, mu / 2)
        support, change, size = _step(low, low_ahead, sparse_before, target, weight * mu / 2)
        sparse, sparse_before = sparse_before, sparse
        converged = change <= 2e-6 * max(1.0, size)
        if converged or plateau.reached(rank, support) or rank > 0.3 * len(data):
            break
        mu = max(0.9 * mu, least_mu)
        t_before, t = t, (1 + np.sqrt(1 + 4 * t * t)) / 2
    return sparse


@kernel
def _extrapolate(
    data: np.ndarray,
    low: np.ndarray,
    low_before: np.ndarray,
    sparse: np.ndarray,
    sparse_before: np.ndarray,
    momentum: float,
    target: np.ndarray,
) -> None:
    """Overwrite the older iterates with the extrapolated ones, and `target` with Ã − R."""
    for i in range(data.shape[0]):
        for j in range(data.shape[1]):
            a = low[i, j] + momentum * (low[i, j] - low_before[i, j])
            e = sparse[i, j] + momentum * (sparse[i, j] - sparse_before[i, j])
            low_before[i, j], sparse_before[i, j] = a, e
            target[i, j] = (a - e + data[i, j]) / 2


@kernel(fastmath={"reassoc"})
def _step(
    low: np.ndarray, low_ahead: np.ndarray, sparse: np.ndarray, target: np.ndarray, threshold: float
) -> tuple[int, float, float]:
    """Turn Ẽ into the new sparse part; return its support and both norms of the stopping rule."""
    support, change, size = 0, 0.0, 0.0
    for i in range(low.shape[0]):
        for j in range(low.shape[1]):
            e = soft(sparse[i, j] - low_ahead[i, j] + target[i, j], threshold)
            change += 2 * ((low_ahead[i, j] - low[i, j]) - (sparse[i, j] - e)) ** 2
            size += low[i, j] ** 2 + e**2
            support += e != 0
            sparse[i, j] = e
    return support, np.sqrt(change), np.sqrt(size)
