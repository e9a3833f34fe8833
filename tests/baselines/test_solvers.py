"""The low-rank solvers against direct, slow forms of the same iterations."""

import numpy as np
import pytest
from scipy import ndimage

from dimtrack.baselines import score
from dimtrack.baselines.shrinkage import shrink, singular_pairs
from dimtrack.baselines.subspace import LeadingPairs


def scene(height, width, noise=1.5):
    rng = np.random.default_rng(height)
    y, x = np.mgrid[:height, :width]
    clouds = 100 + 300 * ndimage.gaussian_filter(rng.normal(size=(height, width)), 8)
    target = 70 * np.exp(-((y - 21) ** 2 + (x - 30) ** 2) / 2)
    return np.round(clouds + target + rng.normal(0, noise, y.shape))


def soft(x, threshold):
    return np.sign(x) * np.maximum(abs(x) - threshold, 0)


def shrunk(matrix, threshold):
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    return (u * soft(s, threshold)) @ vt, np.sum(s > threshold * (1 + 1e-9))


def windows(shape, patch, stride, past):
    starts = [range(0, length - patch + past, stride) for length in shape]
    return [np.s_[y : y + patch, x : x + patch] for y in starts[0] for x in starts[1]]


def columns(image, places):
    return np.array([image[place].ravel() for place in places]).T


def put_back(matrix, places, shape, combine):
    layers = np.ma.masked_all((len(places), *shape))
    for layer, place, column in zip(layers, places, matrix.T, strict=True):
        layer[place] = column.reshape(layer[place].shape)
    return combine(layers, axis=0).filled(0)


def ipi(image, patch, stride):
    places = windows(image.shape, patch, stride, past=1)
    d = columns(image, places)
    d = (d - d.min()) / np.ptp(d)
    _, mu, _, fourth, *_ = np.linalg.svd(d, compute_uv=False)
    a = a_old = e = e_old = np.zeros_like(d)
    t = t_old = 1
    repeats = stored = rank_old = 0
    while True:
        a_ahead, e_ahead = a + (t_old - 1) / t * (a - a_old), e + (t_old - 1) / t * (e - e_old)
        r = (a_ahead + e_ahead - d) / 2
        a_old, e_old, (a, rank) = a, e, shrunk(a_ahead - r, mu / 2)
        e = soft(e_ahead - r, mu / 2 / np.sqrt(max(image.shape)))
        mu, t_old, t = max(0.9 * mu, 0.005 * fourth), t, (1 + np.sqrt(1 + 4 * t * t)) / 2
        support = np.count_nonzero(e)
        repeats, stored = (repeats + 1, stored) if rank == rank_old else (0, support)
        if (repeats > 10 and abs(support - stored) < 20) or rank > 0.3 * min(d.shape):
            return put_back(e, places, image.shape, np.ma.median)
        rank_old = rank


def srws(image, patch, stride):
    places = windows(image.shape, patch, stride, past=0)
    edges = ndimage.correlate(sum(np.gradient(image)), np.ones((4, 4)), mode="constant", origin=-1)
    weights = columns(np.exp(2 * (edges - edges.min()) / np.ptp(edges)), places)
    d, lam, n = columns(image / 255, places), 1 / np.sqrt(max(image.shape)), len(places)
    mu, support = 1 / (5 * d.std(ddof=1)), 0
    z, y, e, t, big_y = np.zeros((n, n)), np.zeros(n), 0 * d, 0 * d, 0 * d
    while True:
        right = d.T @ (mu * (d - e - t) + big_y) + (mu - y) + mu * z
        z = np.linalg.solve((2 + mu) * np.eye(n) + mu * (d.T @ d + 1), right)
        e = d - d @ z - t + big_y / mu
        e *= np.maximum(1 - lam / mu / np.linalg.norm(e, axis=0), 0)
        t = soft(d - d @ z - e + big_y / mu, 0.09 * lam * weights / mu)
        r = d - d @ z - e - t
        big_y, y, mu = big_y + mu * r, y + mu * (z.sum(axis=0) - 1), 1.5 * mu
        change, support = abs(np.count_nonzero(t) - support), np.count_nonzero(t)
        if change <= 1 or np.linalg.norm(r) < 1e-7 * np.linalg.norm(d):
            return np.maximum(put_back(t, places, image.shape, np.ma.mean), 0)


def ntla(d, eta, b):
    lam, mu = eta / np.sqrt(len(d) * max(d.shape[1:])), 0.005
    t, n, y, v, u = 0, 0, 0, [0 * d] * 3, [0 * d] * 3
    operator = 2 + sum(2 - 2 * np.cos(2 * np.pi * f) for f in np.ix_(*map(np.fft.fftfreq, d.shape)))
    for _ in range(100):
        pulls = [v[a] + u[a] / mu for a in range(3)]
        right = d - t - n + b + y / mu + sum(np.roll(p, 1, a) - p for a, p in enumerate(pulls))
        b = np.fft.ifftn(np.fft.fftn(right) / operator).real
        t = soft(d - b - n + y / mu, lam / mu)
        for a, weight in enumerate((0.0125, 0.01, 0.01)):
            slope = np.roll(b, -1, a) - b
            v[a] = soft(slope - u[a] / mu, weight / mu)
            u[a] = u[a] + mu * (v[a] - slope)
        n = (mu * (d - b - t) + y) / (mu + 200)
        y, mu = y + mu * (d - b - t - n), min(1.2 * mu, 1e6)
        if np.linalg.norm(d - b - t - n) < 1e-6 * np.linalg.norm(d):
            break
    return t


def assert_matches(scores, expected):
    assert abs(expected).max() > 0
    np.testing.assert_allclose(scores, expected, atol=1e-6 * abs(expected).max(), rtol=0)


@pytest.mark.parametrize(("patch", "stride"), [(20, 7), (8, 3)])  # fewer patches than pixels; more
@pytest.mark.parametrize("solver", [ipi, srws])
def test_patch_solvers(solver, patch, stride):
    image = scene(48, 61)
    scores = score(solver.__name__, image, patch=patch, stride=stride)
    assert_matches(scores, solver(image, patch, stride))


def test_ipi_by_subspace_iteration():
    image = scene(80, 84)
    assert_matches(score("ipi", image, patch=18, stride=4), ipi(image, 18, 4))


def test_ntla_solves_leftover_frames_with_the_last_group():
    frames = np.array([np.roll(scene(25, 41), step, axis=1) for step in range(5)])
    start = np.random.default_rng(0).random((3, 25, 41))
    expected = np.concatenate([ntla(frames[:3], 0.5, start), ntla(frames[2:], 0.5, start)[1:]])
    assert_matches(score("ntla", frames, eta=0.5, init=start), expected)


def test_anlpt_lifts_a_target_out_of_cloud():
    scores = score("anlpt", scene(70, 90))
    assert scores[21, 30] == scores.max() > 40
    scores[17:26, 26:35] = 0
    assert scores.max() < 15


def test_leading_pairs_follow_a_falling_threshold_into_the_noise():
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=(300, 300)) * 0.8 ** np.arange(300)) @ rng.normal(size=(300, 400))
    matrix = matrix / 100 + rng.normal(0, 1e-3, matrix.shape)
    leading = LeadingPairs(300)
    for threshold in (10, 2, 0.3, 0.02):
        expected, rank = shrunk(matrix, threshold)
        for pairs in (leading.above(matrix, threshold), singular_pairs(matrix, threshold)):
            assert len(pairs[0]) == rank
            np.testing.assert_allclose(shrink(matrix, pairs, threshold), expected, atol=2e-7)
