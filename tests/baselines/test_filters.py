"""The single-frame filters against their formulas, written out pixel by pixel."""

import numpy as np
import pytest

from dimtrack.baselines import score

AROUND = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]
IMAGE = np.random.default_rng(0).uniform(20, 120, (13, 17)).round()
IMAGE[6, 8] = IMAGE[0, 16] = 250


def cell(y, x, size, step=(0, 0), mode="edge"):
    y, x, reach = y + size * step[0] + 20, x + size * step[1] + 20, size // 2
    return np.pad(IMAGE, 20, mode)[y - reach : y + reach + 1, x - reach : x + reach + 1]


def brightest(y, x, size, step):
    return np.sort(cell(y, x, size, step, "constant"), axis=None)[-9:].mean()


def lcm(y, x, size):
    return cell(y, x, size).max() ** 2 / max(cell(y, x, size, d).mean() for d in AROUND)


def mpcm(y, x, size):
    steps = [cell(y, x, size).mean() - cell(y, x, size, d).mean() for d in AROUND]
    return min(np.multiply(steps, steps[::-1]))


def admd(y, x, size):
    inside = [d for d in AROUND if 0 <= y + size * d[0] < 13 and 0 <= x + size * d[1] < 17]
    return max(cell(y, x, size).mean() - max(cell(y, x, size, d).mean() for d in inside), 0) ** 2


def aagd(y, x, size):
    ring = (cell(y, x, 19).sum() - cell(y, x, size).sum()) / (19**2 - size**2)
    return (cell(y, x, size).mean() - ring) ** 2


def tllcm(y, x, size):
    core = [1, 2, 1] @ cell(y, x, 3) @ [1, 2, 1] / 16
    return max(core**2 / max(brightest(y, x, size, d) for d in AROUND) - core, 0)


def wslcm(y, x, size):
    if not tllcm(y, x, size):
        return 0
    own, *outer = (brightest(y, x, size, d) - cell(y, x, size, d).mean() for d in [(0, 0), *AROUND])
    return tllcm(y, x, size) * own * max(own - max(outer), 0) / max(5, np.std(outer, ddof=1))


def maxmean(y, x, size):
    square, middle = cell(y, x, size, mode="symmetric"), size // 2
    lines = square[middle], square[:, middle], square.diagonal(), square[::-1].diagonal()
    return IMAGE[y, x] - np.mean(lines, axis=1).max()


def lig(y, x, size):
    reach = size // 2
    if not (reach <= y <= 13 - reach - 2 and reach <= x <= 17 - reach - 2):
        return 0
    quadrants = []
    for dy, dx in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        places = [(y - i * dy, x - j * dx) for i in range(reach + 1) for j in range(reach + 1)]
        rises = np.array([cell(v + dy, u + dx, 1).item() - IMAGE[v, u] for v, u in places])
        quadrants.append(np.sum(rises[rises > 0] ** 2) / (np.sum(rises > 0) + 0.001))
    converges = min(quadrants) >= 0.2 * max(quadrants)
    return converges * sum(quadrants) * (IMAGE[y, x] - cell(y, x, size).mean()) ** 2


def by_pixel(formula, sizes):
    values = [max(formula(y, x, size) for size in sizes) for y, x in np.ndindex(IMAGE.shape)]
    assert max(values) > 0
    return np.reshape(values, IMAGE.shape)


@pytest.mark.parametrize("formula", [lcm, mpcm, admd, aagd, tllcm, wslcm])
def test_cell_methods_follow_their_formulas(formula):
    scores = score(formula.__name__, IMAGE, scales=[5, 3])
    np.testing.assert_allclose(scores, by_pixel(formula, (3, 5)), atol=1e-8)


@pytest.mark.parametrize(("formula", "size"), [(maxmean, 3), (maxmean, 7), (lig, 5)])
def test_directional_methods_follow_their_formulas(formula, size):
    scores = score(formula.__name__, IMAGE, size=size)
    np.testing.assert_allclose(scores, by_pixel(formula, [size]), atol=1e-8)


def test_a_wide_image_scores_like_its_transpose():
    image = np.random.default_rng(1).uniform(0, 255, (12, 600))
    np.testing.assert_allclose(score("tllcm", image), score("tllcm", image.T).T, atol=1e-9)
