"""The temporal reconstructions against their formulas, written out sample by sample."""

import numpy as np
import pytest

from dimtrack.baselines import score, temporal


def around(x, t, first, last):
    return np.pad(x, len(x), "symmetric")[len(x) + t + first : len(x) + t + last + 1]


def noise(x):
    return np.sqrt(np.mean(np.diff(x) ** 2) / 2)


def iclsp(x, w, h):
    g = np.exp(-(np.arange(-h, h + 1) ** 2) / (2 * (w / 6) ** 2))
    g /= g.sum()
    y = np.array([g @ around(x, t, -h, h) for t in range(len(x))])
    points = [0, *(t for t in range(1, len(x) - 1) if y[t - 1] > y[t] <= y[t + 1]), len(x) - 1]
    return (y - np.interp(range(len(x)), points, y[points])) / (noise(x) * np.linalg.norm(g))


def naf(x, w, h):
    r = x - [np.median(around(x, t, -2 * w, 2 * w)) for t in range(len(x))]
    level = max(1e-24, np.median([r[i * w : i * w + w].var(ddof=1) for i in range(len(x) // w)]))
    power = [np.mean(around(r, t, -h, h) ** 2) for t in range(len(x))]
    return (1 - level / np.maximum(power, level)) * r / np.sqrt(level)


def kernel(x, w, h):
    def k(u, v):
        return np.exp(-(np.subtract.outer(u, v) ** 2) / (4 * noise(x) ** 2)).mean()

    def at(t):
        test = around(x, t, -h, h)
        flanks = np.r_[around(x, t, -w - h, -w - 1), around(x, t, w + 1, w + h)]
        return k(test, test) + k(flanks, flanks) - 2 * k(test, flanks)

    return [at(t) for t in range(len(x))]


def trlcm(x, w, h):
    def top(t, count):
        return np.sort(around(x, t, -h, h))[-int(np.ceil(count * w / 81)) :].mean()

    def contrast(t, a, b):
        return top(t, a) ** 2 / max(top(t - w, b), top(t + w, b)) - top(t, a)

    scales = (2, 4), (5, 9), (9, 16)
    return [max(0, *(contrast(t, *scale) for scale in scales)) for t in range(len(x))]


@pytest.mark.parametrize(("window", "length"), [(3, 7), (21, 105), (31, 70)])
@pytest.mark.parametrize("formula", [iclsp, naf, kernel, trlcm])
def test_reconstructions_follow_their_formulas(formula, window, length, monkeypatch):
    monkeypatch.setattr(temporal, "BLOCK_SAMPLES", 2 * length)
    profiles = np.random.default_rng(window).normal(1000, 3, (3, length))
    profiles[1] += 100 * np.arange(length)  # spans many deviations of the noise
    profiles[2, length // 2] += 5000
    expected = [formula(x, window, window // 2) for x in profiles]
    scores = score(formula.__name__, profiles, window=window)
    np.testing.assert_allclose(scores, expected, rtol=1e-9, atol=1e-9)
