"""Targets that diffuse, come in crowds, or are faint and turn."""

import numpy as np
import pytest

from dimtrack import detect, score_points
from dimtrack.simulate.views import draw, path_truth

from ..rates import usually


def scored(frames, paths):
    result = detect(frames)
    return score_points(result.points, path_truth(paths, frames.shape)), result.tracks


@pytest.mark.parametrize(("count", "step", "least"), [(1, 1, 0.9), (25, 1, 0.9), (25, 2, 0.9)])
def test_diffusing_particles_are_followed(count, step, least):
    def check(seed):
        rng = np.random.default_rng(seed)
        steps = rng.normal(0, step, (80, count, 2))
        paths = (rng.uniform(25, 135, (count, 2)) + steps.cumsum(axis=0)) @ np.array([1, 1j])
        draw(frames := rng.standard_normal((80, 160, 160), np.float32), paths, 6, 1.2)
        scores, tracks = scored(frames, paths)
        assert scores["f1"] >= least
        assert len(tracks) <= 1.6 * count

    usually(check)


def test_a_crowd_does_not_raise_its_members_threshold():
    def check(seed):
        rng = np.random.default_rng(seed)
        steps = np.exp(2j * np.pi * rng.random(80)) * rng.uniform(0.8, 2, 80)
        paths = rng.uniform(20, 236, (80, 2)) @ np.array([1, 1j]) + steps * np.c_[-30:30]
        paths[abs(np.c_[:60] - rng.integers(8, 52, 80)) > 6] = np.nan
        draw(frames := rng.standard_normal((60, 256, 256), np.float32), paths, 3.5, 1)
        assert scored(frames, paths)[0]["f1"] > 0.85

    usually(check)


PATHS = {
    "weaves": lambda t: 20 + 64j + 0.2 * t + 8j * np.sin(2 * np.pi * t / 130),
    "circles": lambda t: 64 + 64j + 14 * np.exp(t / 45 * 1j) + 0.05 * t,
}


@pytest.mark.parametrize("name", PATHS)
def test_a_faint_target_that_turns_is_found_from_its_whole_path(name):
    def check(seed):
        paths = PATHS[name](np.c_[:400])
        frames = np.random.default_rng(seed).standard_normal((400, 128, 128), np.float32)
        draw(frames, paths, 23 / np.sqrt(400 * np.pi), 1)
        scores, tracks = scored(frames, paths)
        assert scores["f1"] > 0.85
        assert len(tracks) == 1
        assert "curve" in tracks.source[0]

    usually(check, seeds=5, at_least=4)


def test_real_colloids_give_a_track_each(shared):
    assert len(detect(shared / "data/scenes/colloids.mp4").tracks) >= 30


def test_a_real_aircraft_whose_pieces_run_together_for_long_is_one_track(shared):
    assert len(detect(shared / "data/thermal_cc0/ir_airplane_017.mp4").tracks) == 1
