"""The scene model's and the fit's kernels, each beside a plain version."""

from itertools import groupby, product

import numpy as np
import pytest

from dimtrack.detection.fit.path import smooth_path
from dimtrack.detection.fit.presence import shining
from dimtrack.detection.fit.spot import SPOT, paint, project
from dimtrack.detection.scene.cutouts import SIDE, _add_squares
from dimtrack.detection.scene.pyramid import _average
from dimtrack.detection.scene.residuals import _high_pass

Y, X = np.indices((SIDE, SIDE)) - SIDE // 2


def gaussian(place, width):
    return np.exp(-0.5 * np.abs(X + 1j * Y - place) ** 2 / width**2)


@pytest.mark.parametrize("seed", range(5))
def test_a_straight_path_is_the_weighted_line_and_a_curve_is_followed(seed):
    rng = np.random.default_rng(seed)
    clock, errors = np.cumsum(rng.uniform(0.5, 2, 60)), rng.uniform(0.1, 0.4, 60)
    noise = errors * (rng.standard_normal((60, 2)) @ [1, 1j])
    measured = 5 + (0.3 + 0.2j) * clock + noise / 2
    line = np.polyval(np.polyfit(clock, measured, 1, w=1 / errors), clock)
    path = smooth_path(clock, measured, errors**2)
    np.testing.assert_allclose(path.places, line, atol=1e-3)
    assert path.freedom == pytest.approx(4, abs=0.01)
    curve = 20 * np.exp(0.06j * clock)
    path = smooth_path(clock, curve + noise, errors**2)
    assert 0.4 < np.mean(np.abs(path.places - curve) ** 2 / (2 * path.variances)) < 2


@pytest.mark.parametrize("seed", range(10))
def test_shining_is_the_best_of_all_patterns(seed):
    gains = np.random.default_rng(seed).normal(0, 4, 9)

    def worth(on):
        runs = sum(lit for lit, _ in groupby(on))
        return gains @ on - 2 * (2 - on[0] - on[-1]) - 5 * (runs - 1)

    best = max((on for on in product((0, 1), repeat=9) if any(on)), key=worth)
    assert shining(gains, 2.0, 5.0)[0].tolist() == list(map(bool, best))


@pytest.mark.parametrize("blur", [0.0, 2.0])
def test_the_templates_are_the_spot_and_its_derivatives(blur):
    def spot(place, width):
        wide = np.hypot(width, blur)
        return gaussian(place, width) - bool(blur) * (width / wide) ** 2 * gaussian(place, wide)

    image, weight = np.random.default_rng(0).random((2, 1, SIDE, SIDE), np.float32)
    place, width, step = 0.7 - 1.2j, 1.1, 1e-5
    moved = [
        spot(place + step, width),
        spot(place + 1j * step, width),
        spot(place, width * (1 + step)),
    ]
    templates = np.array([spot(place, width), *((moved - spot(place, width)) / step)]).reshape(
        4, -1
    )
    gram, products = project(image, weight, np.array([place]), np.zeros(1, complex), width, blur)
    np.testing.assert_allclose(gram[0], templates * weight.ravel() @ templates.T, atol=0.01)
    np.testing.assert_allclose(
        products[0, SPOT], templates[0] @ (image * weight).ravel(), atol=0.02
    )


def test_paint_adds_gaussians_even_from_outside():
    images, places = np.zeros((1, SIDE, SIDE), np.float32), np.array([[0.3 + 2j, 13.5, 1e9]])
    paint(images, places, np.array([[2.0, -1.0, 5.0]]), 1.5)
    np.testing.assert_allclose(
        images[0], 2 * gaussian(0.3 + 2j, 1.5) - gaussian(13.5, 1.5), atol=1e-3
    )


@pytest.mark.parametrize("stride", [1, 2, 4])
@pytest.mark.parametrize("corner", [-7 - 3j, 20 + 30j, -500, 61j])
def test_a_cut_out_is_binned_and_unknown_outside_the_frame(stride, corner):
    image = np.random.default_rng(0).random((1, 60, 70), np.float32)
    padded, side = np.pad(image[0], 600, constant_values=np.nan), stride * SIDE
    square = padded[600 + int(corner.imag) :, 600 + int(corner.real) :][:side, :side]
    sums, zero = np.zeros((1, SIDE, SIDE), np.float32), np.zeros(1, np.intp)
    _add_squares(
        image, zero, np.array([corner + (side - 1) / 2 * (1 + 1j)]), zero + stride, zero, sums
    )
    np.testing.assert_allclose(
        sums[0], square.reshape(SIDE, stride, SIDE, -1).mean((1, 3)), rtol=1e-5
    )


def test_a_cell_is_the_mean_of_what_is_known_without_a_cosmic_ray():
    frames = np.random.default_rng(0).standard_normal((10, 500), np.float32)
    frames[1, 7] = frames[4:8, 9] = np.nan
    expected = np.array(
        [np.ma.masked_invalid(frames[k : k + 4]).mean(0).filled(np.nan) for k in (0, 4, 8)]
    )
    frames[2, 3] += 1e4
    cells = np.empty((3, 500), np.float32)
    _average(frames, np.float32(12), cells)
    assert abs(cells[0, 3]) < 8
    cells[0, 3] = expected[0, 3]
    np.testing.assert_allclose(cells, expected, atol=1e-6)


def test_a_residual_is_a_pixel_less_the_median_of_before_itself_and_after():
    rng = np.random.default_rng(0)
    frames, cells = (
        rng.standard_normal((4, 3000), np.float32),
        rng.standard_normal((7, 3000), np.float32),
    )
    three = np.broadcast_arrays(frames, cells[:2].mean(axis=0), cells[5:].mean(axis=0))
    expected = frames - np.median(three, axis=0)
    _high_pass(frames, cells[:4], np.zeros((4, 5), np.float32), cells, 3)
    np.testing.assert_allclose(frames, expected, atol=1e-6)
