"""The tracks in a folder of results, for one recording or a whole night, with their verdicts."""

import hashlib
import sys
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from dimtrack.errors import InputError
from dimtrack.io.results import CUTOUTS, FRAME_HASHES, SUMMARY, printable, read_summary
from dimtrack.io.tables import read_csv
from dimtrack.report.findings import counted
from dimtrack.review.assignment import assign_verdicts
from dimtrack.review.directories import ResultsDirectory
from dimtrack.review.store import VerdictStore
from dimtrack.review.verdicts import (
    ACCEPTED,
    VERDICTS,
    Trajectory,
    Verdict,
    append_verdicts,
    create_verdict,
)

LABELS = ["file", "folder", "verdict"]
NEEDED = {
    "tracks.csv": ("track", "polarity", "x0", "y0", "x1", "y1", "speed"),
    "points.csv": ("track", "frame", "x", "y"),
}


class Searched:
    """One recording's results. `verdicts` and `ids` have an entry for each row of `tracks`.

    `rows` has those of `points` for each track's number, and `places` is their frame, x and y.
    """

    def __init__(self, results: ResultsDirectory, verdicts: list[Verdict]) -> None:
        self.folder, self.summary, self.file = results.path, results.summary, results.file_name
        self.fingerprint, self.stamp = results.fingerprint, _stamp(self.folder)
        files = self.summary["input"]["files"]
        self.label = str(PurePath(*PurePath(files[0]).parts[-2:])) if files[1:] else self.file
        self.tracks, self.points = (
            _read_table(self.folder / name, columns) for name, columns in NEEDED.items()
        )
        self.rows = self.points.groupby("track").indices
        if missing := set(self.tracks["track"]) - set(self.rows):
            raise InputError(f"{self.folder / 'points.csv'} has no points of track {min(missing)}")
        self.places = np.column_stack([self.points[name] for name in ("frame", "x", "y")])
        self._trajectories = [
            Trajectory.from_points(polarity, self.places[self.rows[track]])
            for track, polarity in zip(self.tracks["track"], self.tracks["polarity"], strict=True)
        ]
        self.verdicts, self.orphans, self.has_verdicts = assign_verdicts(
            verdicts, self._trajectories
        )
        recording_id = self.summary["input"].get("digest") or self.file
        if self.fingerprint.has_hashes:
            recording_id = self.fingerprint.content_id
        self.ids = [_id(recording_id, trajectory.key) for trajectory in self._trajectories]

    def judge(self, row: int, verdict: str | None) -> None:
        """Save a verdict on one of the tracks."""
        record = create_verdict(self.fingerprint, self.file, self._trajectories[row], verdict)
        append_verdicts([record], self.folder / VERDICTS)
        self.verdicts[row] = verdict

    def picture(self, name: str) -> np.ndarray | None:
        """One of `report.cutouts.save_cutouts`'s, unless the folder lacks it or has changed."""
        if self.stamp != _stamp(self.folder) or not (self.folder / CUTOUTS).is_file():
            return None
        with np.load(self.folder / CUTOUTS) as arrays:
            return arrays.get(name)


class Night:
    """The results in a directory and in its subdirectories.

    `unmatched_counts` has, for each verdict file, the number of verdicts on other frames.
    """

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise NotADirectoryError(f"{folder} is no folder")
        store = VerdictStore(folder)
        self.folder, self.verdict_files = folder, store.files
        self.recordings = [Searched(entry, store.get_verdicts(entry)) for entry in store.results]
        if not self.recordings:
            raise InputError(f"{folder} holds no results of dimtrack detect")
        self.unmatched_counts = store.count_unmatched()

    def describe_unmatched(self) -> list[str]:
        """Return a warning for each file with verdicts that match no recording."""
        return [
            f"{printable(file)} has {counted(count, 'verdict')} that no recording's frames match, "
            "and that no command uses. A verdict applies again if its recording is searched into "
            "this directory."
            for file, count in self.unmatched_counts.items()
        ]

    def describe_unused(self) -> list[str]:
        """Return `describe_unmatched`, and a warning for each recording with orphaned verdicts."""
        return self.describe_unmatched() + [
            f"{recording.label} has {counted(len(recording.orphans), 'verdict')} that no current "
            "track matches. A verdict applies again if its track returns, and is used in training."
            for recording in self.recordings
            if recording.orphans
        ]

    def table(self) -> pd.DataFrame:
        """Every track, most probable first, after the columns file, folder and verdict.

        Its index is each one's recording and its row there.
        """
        tables = {k: one.tracks for k, one in enumerate(self.recordings) if len(one.tracks)}
        table = pd.concat(tables or {0: self.recordings[0].tracks})
        labels = [
            (one.label, printable(one.folder.relative_to(self.folder)), verdict)
            for one in self.recordings
            for verdict in one.verdicts
        ]
        table = pd.concat([pd.DataFrame(labels, table.index, LABELS, object), table], axis=1)
        ranks = [name for name in ("probability", "score") if name in table]
        return table.sort_values(ranks, ascending=False, kind="stable")

    def accepted(self) -> pd.DataFrame:
        table = self.table()
        return table[table["verdict"] == ACCEPTED]

    @property
    def is_reviewed(self) -> bool:
        """Whether any verdict is in force, even one that applies to no track."""
        return bool(self.unmatched_counts) or any(entry.has_verdicts for entry in self.recordings)

    @property
    def files(self) -> tuple[Path, ...]:
        """Those that it is read from."""
        names = (*NEEDED, SUMMARY, CUTOUTS, FRAME_HASHES)
        results = (recording.folder / name for recording in self.recordings for name in names)
        return (*results, self.folder / "tracks.csv", self.folder / SUMMARY, *self.verdict_files)


def print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def holds_detections(folder: Path) -> bool:
    """Whether this is the `--out` of a detection, and not a folder that has one within it."""
    return bool({"crossings", "recordings"} & set(read_summary(folder)))


def _read_table(path: Path, columns: tuple[str, ...]) -> pd.DataFrame:
    try:
        table = read_csv(path)
    except (pd.errors.EmptyDataError, pd.errors.ParserError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a CSV table: {error}") from error
    if missing := [name for name in columns if name not in table]:
        raise InputError(f"{path} has no column {missing[0]}")
    for name in columns if len(table) else ():
        if name != "polarity" and not pd.api.types.is_numeric_dtype(table[name]):
            raise InputError(f"{path}: column {name} must hold numbers")
    return table.drop(columns=LABELS, errors="ignore")


def _stamp(folder: Path) -> int | None:
    return (folder / SUMMARY).stat().st_mtime_ns if (folder / SUMMARY).exists() else None


def _id(recording: str, key: str) -> str:
    return hashlib.sha256(f"{recording}{key}".encode()).hexdigest()[:16]
