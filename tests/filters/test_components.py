import numpy as np
import pytest
from scipy import ndimage

from dimtrack.filters.components import label_components


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (30, 2), (30, 3), (41, 37)])
def test_components_match_scipys_at_any_density(shape):
    generator = np.random.default_rng(0)
    for density in np.linspace(0, 1, 101):
        mask = generator.random(shape) < density
        expected = np.zeros(shape, int)
        ndimage.label(mask, np.ones((3, 3)), expected)
        rows, columns, labels = label_components(mask)
        np.testing.assert_array_equal(np.c_[rows, columns], np.argwhere(mask))
        np.testing.assert_array_equal(labels, expected[mask] - 1)
