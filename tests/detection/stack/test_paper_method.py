import numpy as np
import pytest

from dimtrack import detect_stack
from dimtrack.simulate.stacks import jittered_stack


def marked(*pixels):
    image = np.random.default_rng(0).uniform(-1, 1, (60, 80))
    for x, y in pixels:
        image[y, x] = 5
    return image


def centre(image, **options):
    return detect_stack(image, method="paper", **options)[["x", "y"]].to_numpy().tolist()


def test_the_target_is_the_mean_of_all_points_that_have_a_neighbour():
    assert centre(marked((10, 10), (11, 10), (50, 40), (50, 41), (70, 5))) == [[30.25, 25.25]]


def test_diagonal_points_are_neighbours_only_among_eight():
    image = marked((10, 10), (11, 11))
    assert (centre(image), centre(image, neighbours=8)) == ([], [[10.5, 10.5]])


def test_points_on_opposite_borders_are_no_neighbours():
    assert centre(marked((79, 10), (0, 11), (0, 10), (5, 0), (5, 59))) == [[0, 10.5]]


def test_the_score_is_the_highest_threshold_that_finds_anything():
    image = marked((10, 10), (11, 10))
    score = detect_stack(image, method="paper")["score"][0]
    assert [len(centre(image, threshold=score + step)) for step in (-0.01, 0.01)] == [1, 0]


def test_the_papers_own_set_with_a_missing_frame():
    frames, x, y = jittered_stack(np.random.default_rng(0), 3)
    frames[4] = np.nan
    assert centre(frames)[0] == pytest.approx([x, y], abs=1)
