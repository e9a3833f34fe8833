from dimtrack.studies.paper2 import trials
from dimtrack.studies.paper2.published import COARSE, NEIGHBOUR_ACCURACY, SCORES


def test_every_target_set_has_an_empty_twin_and_bright_targets_are_hit():
    counts = trials.outcomes(2)
    assert {(hits.sets, hits.hits + hits.misses) for hits in counts.values()} == {(4, 2)}
    assert [counts[trial, 3.0].hits for trial in trials.METHODS.values()] == [2, 2, 2]


def test_the_published_tables_agree_where_they_overlap():
    assert [SCORES[lsnr_db][2] for lsnr_db in COARSE] == list(NEIGHBOUR_ACCURACY[4].values())
