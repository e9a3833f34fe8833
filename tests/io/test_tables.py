import csv

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from dimtrack.io.tables import read_csv, write_csv


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1.tif", "-2.tif", " @x", "a\rb", 'c,"d"\ne', "-3"]
    write_csv(pd.DataFrame({"file": names, "x": -1.5}), tmp_path / "a.csv")
    guarded = ("'=1+1.tif", "'-2.tif", "' @x", *names[3:])
    assert rows(tmp_path / "a.csv")[1:] == [[name, "-1.5"] for name in guarded]


def test_headers_categories_and_mixed_columns_are_guarded_too(tmp_path):
    table = pd.DataFrame({"=A1": [-3, "+x", None], "kind": pd.Categorical(["@a", "b", "b"])})
    write_csv(table, tmp_path / "a.csv")
    assert rows(tmp_path / "a.csv") == [["'=A1", "kind"], ["-3", "'@a"], ["'+x", "b"], ["", "b"]]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text("=+-@' \t\n,\"1.aNé", max_size=5), min_size=1, max_size=4))
def test_any_text_is_read_back_as_it_was(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_csv(pd.DataFrame({"label": texts, "x": 1}), path)
    assert read_csv(path, ("label",))["label"].tolist() == texts
