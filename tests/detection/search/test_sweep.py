import numpy as np
import pytest

from dimtrack.detection.propose.search.sweep import QUADRANTS, best_lines, pieces


@pytest.mark.parametrize("length", [16, 64])
def test_a_line_in_any_direction_is_summed_whole(length):
    t = np.arange(length)
    for angle in np.linspace(0, 2 * np.pi, 24, endpoint=False):
        velocity = np.array([np.cos(angle), np.sin(angle)])
        x, y = np.rint(40 + velocity[:, None] * (t - length / 2)).astype(int)
        cube = np.zeros((length, 80, 90), np.int8)
        for dy, dx in np.ndindex(3, 3):  # wide enough for the tree's lines, which stray by a pixel
            cube[t, y + dy - 1, x + dx - 1] = -2
        cube[t, y, x] = -3
        (piece,) = pieces(cube.shape, length)
        lines = best_lines(cube, piece, QUADRANTS)
        _, x0, y0, vx, vy, total = lines[lines[:, 5].argmin()]
        assert -3 * length <= total < -2.3 * length
        assert np.hypot(x0 + vx * t - x, y0 + vy * t - y).max() < 2.5


def test_pieces_cover_every_sample_and_are_bounded():
    covered = np.zeros((100, 200, 500), bool)
    for piece in pieces(covered.shape, 64):
        covered[piece] = True
        assert covered[piece].shape[0] == 64
        assert max(covered[piece].shape) <= 192
    assert covered.all()
