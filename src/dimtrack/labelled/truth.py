"""The table of labels that every layout gives: frame, target, x, y, and a box or a mask."""

import numpy as np
import pandas as pd

from dimtrack.labelled.identities import link_positions

FIRST_COLUMNS = ["frame", "target", "x", "y"]
BOX = ("box_w", "box_h")
#: A key of ``truth.attrs``. Its value is text, because pandas deep-copies attrs in each operation.
SCORED_FRAMES = "scored_frames"


def truth_table(rows: pd.DataFrame | None = None) -> pd.DataFrame:
    """Labels in frame order, with targets numbered by their paths if they aren't already."""
    rows = pd.DataFrame(columns=FIRST_COLUMNS) if rows is None else rows
    rows = rows.astype({"frame": int, "x": float, "y": float})
    rows = rows.sort_values("frame", kind="stable", ignore_index=True)
    if "target" not in rows:
        positions = rows["x"].to_numpy() + 1j * rows["y"].to_numpy()
        rows["target"] = link_positions(rows["frame"].to_numpy(), positions)
    rows["target"] = rows["target"].astype(int)
    return rows[[*FIRST_COLUMNS, *rows.columns.drop(FIRST_COLUMNS)]]


def get_labelled_frames(truth: pd.DataFrame) -> np.ndarray | None:
    """Return the frames that `truth` describes completely, or None if it is empty and names none.

    They run from its first label to its last, unless `restrict_truth` has recorded others.
    """
    if SCORED_FRAMES in truth.attrs:
        return np.array(truth.attrs[SCORED_FRAMES].split(), int)
    if truth.empty:
        return None
    return np.arange(int(truth["frame"].min()), int(truth["frame"].max()) + 1)


def restrict_truth(truth: pd.DataFrame, frames: np.ndarray) -> pd.DataFrame:
    """Return the rows in `frames`, and record that the other frames are not described."""
    restricted = truth[truth["frame"].isin(frames)].reset_index(drop=True)
    restricted.attrs[SCORED_FRAMES] = " ".join(map(str, frames))
    return restricted
