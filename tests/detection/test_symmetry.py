"""Turning, mirroring, reversing or re-encoding a clip moves its tracks as it should."""

import numpy as np
import pandas as pd
import pytest

from dimtrack import detect
from dimtrack.metrics.tracks import match_tracks
from dimtrack.simulate import make_clip, random_target

SHAPE = (256, 48, 64)
RARE = 0.001  # false alarms: these tests count the tracks of some forty clips


@pytest.fixture(scope="module", params=range(3))
def case(request):
    """Frames with a slow bright target and a fast dark one, and the result for them."""
    rng = np.random.default_rng(request.param)
    targets = [
        random_target(SHAPE, rng, rng.uniform(4, 12), psf=rng.uniform(0.5, 1.5)),
        random_target(SHAPE, rng, 14, psf=1, speed=rng.uniform(1, 3), dark=True),
    ]
    frames = make_clip(SHAPE, targets, scene="asphalt", seed=request.param)[:]
    result = detect(frames, false_alarms=RARE)
    assert len(result.tracks) == 2
    return frames, result


def assert_same_tracks(points, expected, rms=0.3):
    truth = expected[expected.measured].rename(columns={"track": "target"})
    matching = match_tracks(points, truth)
    assert points.track.nunique() == expected.track.nunique()
    assert matching.targets.coverage.min() > 0.9
    assert matching.targets.rms.max() < rms


MOVES = {
    "transposed": (lambda f: f.transpose(0, 2, 1), lambda p: p.assign(x=p.y, y=p.x)),
    "left to right": (lambda f: f[:, :, ::-1], lambda p: p.assign(x=SHAPE[2] - 1 - p.x)),
    "upside down": (lambda f: f[:, ::-1], lambda p: p.assign(y=SHAPE[1] - 1 - p.y)),
    "backwards": (lambda f: f[::-1], lambda p: p.assign(frame=SHAPE[0] - 1 - p.frame)),
    "negative": (lambda f: 60_000 - f, lambda p: p),
}


@pytest.mark.parametrize("name", MOVES)
def test_tracks_move_with_the_frames(case, name):
    (frames, result), (move, move_back) = case, MOVES[name]
    assert_same_tracks(move_back(detect(move(frames), false_alarms=RARE).points), result.points)


ENCODINGS = {
    "big-endian": lambda f: f.astype(">u2"),
    "float32": lambda f: f.astype(np.float32),
    "column-major": np.asfortranarray,
    "signed": lambda f: (f.astype(np.int32) - 20_000).astype(np.int16),
    "tiny": lambda f: f * 1e-25,
    "huge": lambda f: f * 3e30,
    "far from zero": lambda f: f + 1e12,
    "wide integers": lambda f: f.astype(np.int64) * 7 + 2**40,
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_the_counts_scale_offset_and_layout_change_nothing(case, name):
    frames, expected = case
    given = ENCODINGS[name](frames)
    untouched = given.copy()
    result = detect(given, false_alarms=RARE)
    np.testing.assert_array_equal(given, untouched)
    columns = ["track", "frame", "x", "y"]
    pd.testing.assert_frame_equal(result.points[columns], expected.points[columns], atol=0.01)
    np.testing.assert_array_equal(result.mask, expected.mask)
