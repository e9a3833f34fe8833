"""Labels in text files: truth CSVs, and the formats of DAUB and MOTChallenge."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dimtrack.errors import InputError
from dimtrack.labelled import checks
from dimtrack.labelled.frames import FrameIndex
from dimtrack.labelled.names import fold_name
from dimtrack.labelled.sheets import read_sheet, read_text
from dimtrack.labelled.truth import (
    BOX,
    FIRST_COLUMNS,
    get_labelled_frames,
    restrict_truth,
    truth_table,
)

TARGET_NAMES = ("target", "track", "id")
MAX_FRAME = 2**53
DAUB_OBJECT = re.compile(r"object:\s*(\d+)\s+(-?\d+\.?\d*)\s+(-?\d+\.?\d*)(?!\S)")


@dataclass(frozen=True)
class TableLabels:
    """A text file of labels, and the function that parses it.

    `first_number` is the number of the format's first image, or None if it has frame indices.
    """

    path: Path
    parse: Callable[[Path], pd.DataFrame]
    first_number: int | None = None

    def read_truth(self, frames: FrameIndex) -> pd.DataFrame:
        rows = self.parse(self.path)
        if self.first_number is not None:
            rows = checks.align_numbers(rows, frames, self.path, self.first_number)
        if checks.can_read(frames):
            if self.first_number is None:
                rows = checks.align_indices(rows, frames, self.path)
            rows = checks.check_positions(rows, frames, self.path)
        truth = checks.restrict_to_keyframes(truth_table(rows), "target" in rows, self.path)
        if frames.split_names is None:
            return truth
        scored_frames = np.flatnonzero(frames.get_split_mask())
        if (labelled_frames := get_labelled_frames(truth)) is not None:
            scored_frames = np.intersect1d(scored_frames, labelled_frames)
        return restrict_truth(truth, scored_frames)


def parse_truth_csv(path: Path) -> pd.DataFrame:
    """Parse a table with frame, x and y, and perhaps target, box_w and box_h."""
    rows = read_sheet(path, ("frame", "x", "y"), BOX, TARGET_NAMES)
    rows = rows.dropna(subset=["x", "y"], how="all")
    frames = rows["frame"]
    faults = {
        "x or y is missing": rows[["x", "y"]].isna().any(axis=1),
        "the frame must be a whole number from 0": ~frames.between(0, MAX_FRAME) | (frames % 1 > 0),
    }
    names = next((rows[name] for name in TARGET_NAMES if name in rows), None)
    rows = rows.drop(columns=list(TARGET_NAMES), errors="ignore")
    if names is not None and (names != "").any():
        faults["the target is missing"] = names == ""
        rows["target"] = _number_targets(names, frames)
        faults["its target already has a row in that frame"] = rows.duplicated(["frame", "target"])
    for fault, lines in faults.items():
        if lines.any():
            raise InputError(f"{path}, line {lines.idxmax()}: {fault}")
    return rows


def parse_daub_labels(path: Path) -> pd.DataFrame:
    """Parse lines like ``frame:0 2 object:1 127 131 object:2 173 125``."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (start := re.match(r"\s*frame:\s*(\d{1,9})\s+(\d+)", line)):
            continue
        objects = DAUB_OBJECT.findall(line)
        if len(objects) != int(start[2]):
            raise InputError(
                f"{path}, line {number}: it lists {len(objects)} of {start[2]} objects"
            )
        rows += [(int(start[1]), int(target) - 1, float(x), float(y)) for target, x, y in objects]
    if not rows:
        raise InputError(f"{path} has no line like 'frame:0 1 object:1 178 152'")
    return pd.DataFrame(rows, columns=FIRST_COLUMNS)


def parse_mot_labels(path: Path) -> pd.DataFrame:
    """Parse MOTChallenge's gt.txt, whose pixels count from 1. Rows flagged 0 aren't labels."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = re.sub('[,;"]', " ", line).split()
        if not cells or line.lstrip().startswith("#") or cells[0].lower().startswith("frame"):
            continue
        try:
            frame, target, left, top, width, height, flag = values = [
                *map(float, [*cells, "1"][:7])
            ]
            is_valid = all(map(math.isfinite, values)) and frame >= 0 and frame.is_integer()
        except ValueError:
            is_valid = False
        if not is_valid:
            raise InputError(
                f"{path}, line {number}: it is not frame, id, left, top, width, height"
            )
        if flag:
            centre = left - 1 + (width - 1) / 2, top - 1 + (height - 1) / 2
            rows.append((frame, target, *centre, width, height))
    table = pd.DataFrame(rows, columns=[*FIRST_COLUMNS, *BOX])
    if (table["target"] < 0).any():  # MOT's value for no identity
        del table["target"]
    return table


def _number_targets(names: pd.Series, frames: pd.Series) -> np.ndarray:
    """Return a number for each name. Spellings are one target unless they share a frame."""
    folded = names.map(lambda name: " ".join(fold_name(name).split()))
    if folded.str.fullmatch(r"-?[0-9]{1,15}([.,]0*)?").all():
        return folded.str.replace(",", ".").to_numpy(float)
    is_repeated = pd.DataFrame({"frame": frames, "name": folded}).duplicated()
    return names.where(folded.isin(folded[is_repeated]), folded).factorize()[0]
