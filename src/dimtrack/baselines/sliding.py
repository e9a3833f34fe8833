"""Sliding-window kernels of the temporal methods. Each takes (N, T) profiles, already extended."""

import numpy as np

from dimtrack.baselines.cells import larger, smaller
from dimtrack.jit import kernel

# exp(−(a − b)²/4) is, up to a constant, the integral of two unit bells centred on a and b. Sampling
# the bells at these nodes gives it to about 1e-11, as a plain dot product.
NODE_STEP, NODES = 0.6, 24
NODE_FALLOFF = np.exp(-0.5 * (NODE_STEP * (np.arange(NODES) - NODES // 2 + 1)) ** 2)
NODE_FALLOFF *= np.sqrt(NODE_STEP / np.sqrt(np.pi))


@kernel
def above_minima(extended: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Smooth with `weights`, then subtract the straight lines between minima and both ends."""
    length = extended.shape[1] - weights.size + 1
    heights = np.zeros((len(extended), length))
    for row in range(len(extended)):
        y = heights[row]
        for first in range(0, length, 1024):  # pieces that stay in the first-level cache
            piece = y[first : first + 1024]
            for j in range(weights.size):
                shifted, weight = extended[row][first + j :], weights[j]
                for t in range(piece.size):
                    piece[t] += weight * shifted[t]
        start = 0
        for end in range(1, length):
            if end == length - 1 or (y[end] < y[end - 1] and y[end] <= y[end + 1]):
                level, slope = y[start], (y[end] - y[start]) / (end - start)
                for t in range(start, end):
                    y[t] -= level + slope * (t - start)
                start = end
        y[-1] = 0.0
    return heights


@kernel(fastmath={"reassoc", "contract"})
def discrepancy(extended: np.ndarray, window: int) -> np.ndarray:
    """The squared maximum mean discrepancy between each window and its two flanks.

    `extended` is in units of the noise, from 0 up. Samples are turned into explicit features, so a
    step changes six terms of one vector, however long the window is.
    """
    half = window // 2
    span, inner, outer = 2 * (window + half) + 1, 1 / window, 1 / (2 * half)
    # A sample's weight changes when it is this many steps old.
    ages = (0, half, window, 2 * window, span - half, span)
    changes = (-outer, outer, inner, -inner, -outer, outer)
    scores = np.empty((len(extended), extended.shape[1] - span + 1))
    ring = 1 << int(np.log2(span) + 1)
    features, firsts = np.empty((ring, NODES)), np.empty(ring, np.int64)
    for row in range(len(extended)):
        samples, top = extended[row], 0.0
        for value in samples:
            top = max(top, value)
        difference, power = np.zeros(int(top / NODE_STEP) + NODES + 1), 0.0
        for t in range(samples.size):
            firsts[t & (ring - 1)] = _fill_bell(samples[t], features[t & (ring - 1)])
            for event in range(6):
                if t >= ages[event]:
                    slot, change = (t - ages[event]) & (ring - 1), changes[event]
                    first, growth = np.uint64(firsts[slot]), 0.0
                    for node in range(NODES):
                        old = difference[first + np.uint64(node)]
                        added = change * features[slot, node]
                        difference[first + np.uint64(node)] = old + added
                        growth += added * (2 * old + added)
                    power += growth
            if t >= span - 1:
                scores[row, t - span + 1] = max(power, 0.0) if top else 0.0
    return scores


@kernel(inline="always")
def _fill_bell(value: float, bell: np.ndarray) -> int:
    """Sample a unit bell round `value` at the nearest nodes; return the first one's number."""
    first = int(value / NODE_STEP)
    offset = value - first * NODE_STEP
    ratio = np.exp(offset * NODE_STEP)
    term = np.exp(-offset * (0.5 * offset + NODE_STEP * (NODES // 2 - 1)))
    for node in range(NODES):
        bell[node] = term * NODE_FALLOFF[node]
        term *= ratio
    return first


@kernel
def largest_means(extended: np.ndarray, window: int, counts: np.ndarray) -> np.ndarray:
    """For each k in ascending `counts`, the mean of every window's k largest samples.

    A window is the tail of one block of `window` samples and the head of the next. With both in
    descending order, the k largest of their union are max(tail[i], head[k − 1 − i]) for i < k.
    """
    length, depth = extended.shape[1] - window + 1, counts[-1]
    means = np.zeros((counts.size, len(extended), length))
    tails, heads = np.empty((depth + 1, window + 1)), np.empty((depth + 1, window + 1))
    for row in range(len(extended)):
        samples = extended[row]
        for first in range(0, length, window):
            _rank_prefixes(samples[first : first + window][::-1], tails)
            _rank_prefixes(samples[first + window : first + 2 * window], heads)
            for which in range(counts.size):
                k, out = counts[which], means[which, row][first : first + window]
                for i in range(k):
                    tail, head = tails[1 + i], heads[k - i]
                    for t in range(out.size):
                        out[t] += larger(tail[np.uint64(window - t)], head[t])
                for t in range(out.size):
                    out[t] /= k
    return means


@kernel(inline="always")
def _rank_prefixes(samples: np.ndarray, ranked: np.ndarray) -> None:
    """Put the r-th largest of the first n samples in ranked[r, n], counting r from 1."""
    ranked[0].fill(np.inf)
    for rank in range(1, len(ranked)):
        above, row, held = ranked[rank - 1], ranked[rank], -np.inf
        row[0] = held
        for n in range(samples.size):
            held = larger(held, smaller(samples[n], above[n]))
            row[n + 1] = held
