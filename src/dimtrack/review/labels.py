"""Reviewed results as clips to train on."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dimtrack.errors import InputError
from dimtrack.io import open_sequence
from dimtrack.io.hashing import open_with_hashes
from dimtrack.io.results import SUMMARY, recording_digest
from dimtrack.labelled import Clip
from dimtrack.labelled.truth import truth_table
from dimtrack.review.fingerprint import IDENTITY, Fingerprint, align_frames
from dimtrack.review.night import Night, Searched, print_warnings
from dimtrack.review.verdicts import REJECTED

IS_REJECTED = "is_rejected"  # a column of the truth. Whatever has no row was not judged


def reviewed_clips(directory: Path) -> list[Clip]:
    """Return the recordings with verdicts, read as they were searched, with those as the truth."""
    night = Night(directory)
    clips = [
        _create_clip(searched, night.verdict_files)
        for searched in night.recordings
        if searched.orphans or any(searched.verdicts)
    ]
    if not clips:
        message = f"no track in {directory} has a verdict; give some with dimtrack review."
        raise InputError(" ".join([message, *night.describe_unmatched()]))
    print_warnings(night.describe_unmatched())
    return clips


def _create_clip(searched: Searched, verdict_files: list[Path]) -> Clip:
    source, prefix = searched.summary["input"], f"the verdicts in {searched.folder}"
    if not source["files"]:
        raise InputError(f"{prefix} need their recording, but it was searched in memory")
    files, options = _locate_files(searched.folder, source)
    frame_map, origin, frame_count = None, (0, 0, 0), 0
    if files and searched.fingerprint.has_hashes:
        sequence, get_frame_hashes = open_with_hashes(files, **options)
        with sequence:
            origin, frame_count = sequence.origin, len(sequence)
            current = Fingerprint(get_frame_hashes(), origin[0])
        frame_map = align_frames(searched.fingerprint, current)
    elif len(files) == len(source["files"]):
        origin = source["origin"]["frame"], source["origin"]["y"], source["origin"]["x"]
        frame_count = source["shape"][0]
        frame_map = IDENTITY if source.get("digest") in (None, recording_digest(files[0])) else None
    if frame_map is None:
        raise InputError(
            f"{prefix} need their recording, but {source['files'][0]} has gone or changed; "
            "run dimtrack detect on its current path with the same --out"
        )
    paths = [(frame_map.map_path(path), value) for path, value in _list_judged_paths(searched)]
    return Clip(
        searched.folder.absolute().name,
        partial(open_sequence, files, **options),
        partial(_tabulate_truth, paths, origin, frame_count),
        (*files, searched.folder / SUMMARY, *verdict_files),
    )


def _locate_files(directory: Path, source: dict[str, Any]) -> tuple[list[Path], dict[str, Any]]:
    """Return the recording's files that still exist, and its read options.

    If none is at its stored path, the recording may have moved together with the results
    `directory`, so each tail of that path is tried under each of the directory's ancestors.
    """
    stored = [Path(name) for name in source["files"]]
    if existing := [file for file in stored if file.is_file()]:
        return existing, source["options"]
    for new_root in directory.resolve().parents:
        for old_root in stored[0].parents[::-1]:
            rebase = partial(_rebase_paths, old_root=old_root, new_root=new_root)
            if Path(rebase([source["files"][0]])[0]).is_file():
                files = [file for file in map(Path, rebase(source["files"])) if file.is_file()]
                return files, {name: rebase(value) for name, value in source["options"].items()}
    return [], source["options"]


def _rebase_paths(value: Any, old_root: Path, new_root: Path) -> Any:
    """Return a list with its missing paths moved to `new_root`, and any other `value` as it is."""
    if not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
        return value
    return [
        str(new_root / path.relative_to(old_root))
        if path.is_relative_to(old_root) and not path.exists()
        else str(path)
        for path in map(Path, value)
    ]


def _list_judged_paths(searched: Searched) -> list[tuple[np.ndarray, str | None]]:
    """Return paths with their verdicts. An orphan counts, so that rejected clutter stays so."""
    tracks = zip(searched.tracks["track"], searched.verdicts, strict=True)
    return [
        *((searched.places[searched.rows[track]], value) for track, value in tracks if value),
        *((orphan.trajectory.path, orphan.value) for orphan in searched.orphans),
    ]


def _tabulate_truth(
    paths: list[tuple[np.ndarray, str | None]], origin: tuple[int, int, int], frame_count: int
) -> pd.DataFrame:
    first_frame, top, left = origin
    tables = [truth_table().assign(**{IS_REJECTED: False})]
    for target, (path, value) in enumerate(paths):
        if not len(path):
            continue
        path_frames, x, y = (path - [first_frame, left, top]).T
        frames = np.arange(max(path_frames[0], 0), min(path_frames[-1] + 1, frame_count))
        columns = {"x": np.interp(frames, path_frames, x), "y": np.interp(frames, path_frames, y)}
        columns = {"frame": frames, "target": target, **columns, IS_REJECTED: value == REJECTED}
        tables.append(pd.DataFrame(columns))
    return truth_table(pd.concat(tables))
