import math
from itertools import pairwise

import pytest

from dimtrack.config import Config
from dimtrack.detection.propose.search import plan
from dimtrack.detection.settings import Settings

SEQUENCE_1 = (10_240, 128, 128)


def narrow(shape, **settings):
    return [
        level for level in plan.plan_levels(shape, Settings(**settings)) if level.space_bin == 1
    ]


@pytest.mark.parametrize("shape", [SEQUENCE_1, (128, 128, 128), (4096, 384, 384)])
def test_deep_covers_long_paths_at_every_speed_up_to_one(shape):
    levels = narrow(shape, search="deep")
    assert levels[0].speeds[0] * shape[0] <= 16
    assert levels[-1].speeds[1] == 1
    assert all(slow.speeds[1] == fast.speeds[0] for slow, fast in pairwise(levels))
    for level in levels:
        assert plan.describe(level)["longest_path_px"] >= min(128, shape[0] // level.time_bin)


def test_a_small_clip_is_searched_fully_by_default():
    assert narrow((256, 96, 96)) == narrow((256, 96, 96), search="deep")


@pytest.mark.parametrize("shape", [SEQUENCE_1, (10**6, 100, 100), (20_000, 256, 2048)])
def test_default_effort_and_memory_are_bounded(shape):
    levels = plan.plan_levels(shape, Settings())
    allowed = max(Config().least_effort, Config().effort_per_sample * math.prod(shape))
    assert 0.5 * allowed < sum(level.effort for level in levels) < 1.35 * allowed
    assert sum(level.window_bytes for level in levels) < plan.WINDOW_BYTES["default"]


def test_a_speed_range_moves_the_effort_there():
    assert all(level.speeds[1] < 0.1 for level in narrow(SEQUENCE_1))
    assert [level.time_bin for level in narrow(SEQUENCE_1, speed_range=(0.095, 0.12))] == [8]
