"""Rows over seeds, and the significance test behind bold cells."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dimtrack.report.comparison import Comparison, Entry
from dimtrack.report.ranking import find_best_cells
from dimtrack.report.tables import format_page


def compare_scores(column, **scores_by_name):
    return Comparison(
        Entry({"method": name}, name, {column: score}, f"{name}{seed}", str(seed))
        for name, scores in scores_by_name.items()
        for seed, score in enumerate(scores)
    )


def find_bold_rows(compared):
    return [row for row, _ in find_best_cells(compared.table, compared.best)]


def test_bold_agrees_with_scipy_welch_test():
    generator, outcomes = np.random.default_rng(0), []
    for _ in range(60):
        first, second = generator.normal(0.5, 0.02, 3), generator.normal(0.55, 0.01, 4)
        is_significant = stats.ttest_ind(first, second, equal_var=False).pvalue < 0.05
        expected = [int(second.mean() > first.mean())] if is_significant else []
        assert find_bold_rows(compare_scores("iou", a=first, b=second)) == expected
        outcomes.append(is_significant)
    assert 10 < sum(outcomes) < 50


@pytest.mark.parametrize(
    ("column", "scores", "expected"),
    [
        ("iou", {"a": [0.9], "b": [0.1]}, []),
        ("iou", {"a": [0.9], "b": [0.1, 0.11]}, []),
        ("iou", {"a": [0.9, 0.91, 0.92], "b": [0.1]}, [0]),
        ("iou", {"a": [0.9, 0.91, 0.92], "b": [0.1], "c": [0.9]}, []),
        ("iou", {"a": [0.9, 0.91]}, []),
        ("pd", {"a": [1.0, 1.0], "b": [1.0, 1.0]}, []),
        ("pd", {"a": [0.5, 0.5], "b": [1.0, 1.0]}, [1]),
        ("fa", {"a": [9e-5, 9.1e-5], "b": [1e-6, 2e-6]}, [1]),
        ("loss", {"a": [0.1, 0.101], "b": [0.5, 0.501]}, [0]),
    ],
)
def test_bold_needs_seeds_and_separation_from_every_row(column, scores, expected):
    assert find_bold_rows(compare_scores(column, **scores)) == expected


def test_false_alarm_rates_share_an_exponent_with_their_deviation():
    compared = compare_scores("fa", a=[2.4e-5, 2.7e-5, 3e-5], b=[0.5], c=[0.0])
    page = format_page(compared.table, "", compared.best)
    assert "(2.70 ± 0.30)e-05" in page and "5.00e-01" in page and "| 0 " in page


def test_repeated_seed_counts_once_and_unseeded_runs_keep_their_rows():
    entries = [
        Entry({"method": "a"}, "a", {"f1": score, "f1_low": 0.0}, f"run{number}", seed)
        for number, (score, seed) in enumerate([(0.1, "1"), (0.2, "1"), (0.4, "2"), (0.9, None)])
    ]
    table = Comparison([*entries, Entry({"method": "a"}, "a", {"f1": 0.8}, "run4")]).table
    assert table["f1"].tolist() == pytest.approx([0.3, 0.9, 0.8])
    assert table["runs"].tolist() == ["run1 run2", "run3", "run4"]
    assert table["f1_low"].isna().tolist() == [True, False, True]


def test_curves_are_averaged_as_step_functions():
    def average_curves(column, *curves):
        entries = (
            Entry({}, "a", {}, "", str(seed), [("", pd.DataFrame(curve))])
            for seed, curve in enumerate(curves)
        )
        return Comparison(entries).average_curves(column)[""]["a"].to_numpy().tolist()

    first = {"false_alarm": [0, 1e-3], "detection": [0.5, 1]}
    second = {"false_alarm": [1e-5, 1e-2], "detection": [0.5, 1]}
    expected = [[0, 0.25], [1e-5, 0.5], [1e-3, 0.75], [1e-2, 1]]
    assert average_curves("detection", first, second) == expected
    first = {"recall": [0.5, 1], "precision": [1, 0.5]}
    second = {"recall": [0.25, 0.5], "precision": [0.25, 0.5]}
    assert average_curves("precision", first, second) == [[1, 0.25], [0.5, 0.75], [0.25, 0.75]]
