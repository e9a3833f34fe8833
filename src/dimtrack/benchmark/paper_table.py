"""A comparison's per-frame scores as a paper prints them: methods against data sets."""

import pandas as pd

from dimtrack.report.names import GROUP_SEPARATOR

#: By the comparison's column, the name that the field gives it.
SCORES = {
    "iou": "iou",
    "niou": "niou",
    "map_pd": "pd",
    "fa": "fa",
    "map_auc": "auc",
    "ap50": "ap50",
    "f1": "f1",
}


def build_paper_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Pivot a comparison's rows, whose column data is a data set's or subset's short name."""
    rows = rows.drop_duplicates(["data", "method"], keep="last").set_index("method")
    rows = rows.assign(fps=1000 / rows["wall_ms"])
    scores, costs = {}, {}
    for data, data_rows in rows.groupby("data", sort=False):
        data_rows = data_rows.dropna(axis=1, how="all")
        for column, name in SCORES.items():
            for suffix in ("", "_std"):
                if column + suffix in data_rows:
                    scores[f"{data}{GROUP_SEPARATOR}{name}{suffix}"] = data_rows[column + suffix]
        for column in ("flops", "fps") if not data_rows["is_subset"].any() else ():
            if column in data_rows:
                costs[f"Cost on {data}{GROUP_SEPARATOR}{column}"] = data_rows[column]
    by_method = rows.groupby("method", sort=False)
    parameters = {"parameters": by_method["parameters"].max()} if "parameters" in rows else {}
    seed_counts = by_method["seeds"].min()
    table = pd.DataFrame(scores | parameters | costs | {"seeds": seed_counts}, seed_counts.index)
    return table.reset_index()


def find_partial_rows(rows: pd.DataFrame) -> pd.Series:
    """Return which rows were scored on fewer labels than another row of their data set."""
    return rows["labels"] < rows.groupby("data")["labels"].transform("max")


def build_caption(rows: pd.DataFrame, rules: list[str], is_normalised: bool) -> str:
    """State the protocol, and each way in which a row is not comparable with the others."""
    sentences = [f"Scores by the {' or '.join(rules)} rule; F1 matches points one to one."]
    if (rows["seeds"] > 1).any():
        sentences.append("± is the standard deviation over training seeds.")
    sentences.append("Cost is per frame; frames a second count only the method's own time.")
    if is_normalised:
        sentences.append("Maps without their own threshold are scaled to 0–1 and cut at 0.5.")
    caveats = {
        "Threshold chosen on the scored data": rows.reindex(columns=["best_threshold"])
        .notna()
        .any(axis=1),
        "Rejected clips count as missed": rows["refused"] > 0,
        "Scored on a part of the data": find_partial_rows(rows),
    }
    for caveat, is_affected in caveats.items():
        if is_affected.any():
            sentences.append(f"{caveat}: {', '.join(rows['method'][is_affected].unique())}.")
    return " ".join(sentences)
