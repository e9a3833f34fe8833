"""A verdict goes only to the tracks that follow its target, in time that is linear."""

import time

import numpy as np
import pytest

from dimtrack.review.assignment import assign_verdicts, find_neighbours
from dimtrack.review.fingerprint import Fingerprint
from dimtrack.review.verdicts import Trajectory, create_verdict

FINGERPRINT = Fingerprint(np.arange(100, dtype=np.uint64))


def make_line(first, last, y=0.0, polarity="bright"):
    return Trajectory.from_points(polarity, np.array([[first, first, y], [last, last, y]]))


def make_verdict(first, last, value):
    return create_verdict(FINGERPRINT, "a.npy", make_line(first, last), value)


def make_random_line(rng, side):
    frames = np.arange(24) + rng.integers(12)
    start, velocity = rng.uniform(0, side, 2), rng.uniform(-1, 1, 2)
    return Trajectory.from_points("bright", np.c_[frames, start + np.c_[:24] * velocity])


@pytest.mark.parametrize(
    ("verdicts", "tracks", "expected"),
    [
        ([(0, 99, "rejected")], [(0, 40), (45, 99)], ["rejected"] * 2),
        ([(0, 99, "rejected")], [(0, 99, 1.2), (0, 99, 0.1)], [None, "rejected"]),
        ([(0, 99, "rejected")], [(0, 99), (0, 99, 1)], ["rejected", None]),
        ([(0, 99, "rejected")], [(0, 99, 1.6)], [None]),
        ([(0, 99_999, "rejected")], [(777, 777), (801, 803)], ["rejected"] * 2),
        ([(0, 40, "accepted"), (50, 99, "rejected")], [(0, 99)], [None]),
        ([(0, 99, "accepted"), (1, 99, "rejected")], [(2, 99)], ["rejected"]),
        ([(0, 99, "accepted"), (1, 99, None)], [(0, 99)], [None]),
        ([(0, 50, "accepted")], [(45, 99)], [None]),
        ([(0, 99, "accepted")], [(0, 98, 0, "dark")], [None]),
    ],
)
def test_verdict_goes_only_to_its_target(verdicts, tracks, expected):
    verdicts, tracks = [make_verdict(*row) for row in verdicts], [make_line(*row) for row in tracks]
    assert assign_verdicts(verdicts, tracks).values == expected


def test_conflicting_verdicts_count_as_a_review_and_withdrawn_ones_do_not():
    conflicting = [make_verdict(0, 40, "accepted"), make_verdict(50, 99, "rejected")]
    assert assign_verdicts(conflicting, [make_line(0, 99)]).has_verdicts
    withdrawn = [make_verdict(0, 99, "accepted"), make_verdict(1, 99, None)]
    assert not assign_verdicts(withdrawn, []).has_verdicts


def test_neighbours_equal_those_of_a_comparison_of_all_pairs():
    rng = np.random.default_rng(0)
    lines, expected = [make_random_line(rng, 3) for _ in range(200)], set()
    for i, j in zip(*np.triu_indices(len(lines), 1), strict=True):
        a, b = lines[i].path, lines[j].path
        _, rows_a, rows_b = np.intersect1d(a[:, 0], b[:, 0], return_indices=True)
        distances = np.linalg.norm(a[rows_a] - b[rows_b], axis=1)
        if len(distances) >= 12 and (distances <= 1.5).mean() >= 0.8:
            expected.add((i, j))
    neighbours = find_neighbours(lines)
    assert len(expected) > 20
    assert {(i, j) for i, indices in enumerate(neighbours) for j in indices if i < j} == expected


def test_time_is_linear_in_orphans_and_tracks():
    def measure_seconds(count):
        rng = np.random.default_rng(0)
        lines = [make_random_line(rng, 200) for _ in range(2 * count)]
        verdicts = [create_verdict(FINGERPRINT, "a", line, "rejected") for line in lines[:count]]
        start = time.process_time()
        assert len(assign_verdicts(verdicts, lines[count:]).orphans) > 0.9 * count
        return time.process_time() - start

    assert measure_seconds(2000) < 24 * measure_seconds(250)  # quadratic time gives 64
