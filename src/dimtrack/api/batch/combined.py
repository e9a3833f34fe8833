"""The one table, and the list of outcomes, for a whole batch."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from dimtrack import __version__
from dimtrack.api.batch.job import Job, Outcome
from dimtrack.api.batch.recordings import label_of
from dimtrack.api.coordinates import TRACK_COLUMNS
from dimtrack.errors import InputError
from dimtrack.io.destination import Destination, move
from dimtrack.io.folders import expand
from dimtrack.io.results import (
    BATCH_FILES,
    DETECTION_FILES,
    SUMMARY,
    printable,
    read_summary,
    result_folders,
    result_names,
    write_json,
)
from dimtrack.io.tables import read_csv, write_csv


def begin_batch(out: Destination, jobs: list[Job]) -> None:
    """Make room for a batch, keeping what an earlier run found in the same recordings.

    That run may have had a single recording, or have named its folders differently.
    """
    own = {job.folder for job in jobs}
    is_batch = "recordings" in read_summary(out.folder)
    earlier = [folder for folder in result_folders(out.folder)[is_batch:] if result_names(folder)]
    moves = _new_homes([folder for folder in earlier if folder not in own], jobs, out)
    others = [folder for folder in earlier if folder not in own and folder not in moves]
    if out.folder not in moves:
        replace(out, renews=not others).check(BATCH_FILES)
    if others and not out.overwrite:  # only the summary is left of the earlier table
        raise FileExistsError(f"{out.folder} already holds other results; add --overwrite")
    out.set_aside(others)
    for folder, home in moves.items():
        for name in result_names(folder):
            move(folder / name, home / name)
    if is_batch and (moves or out.overwrite):  # or an interruption would leave a wrong table
        for name in BATCH_FILES:
            (out.folder / name).unlink(missing_ok=True)


def begin_renewal(out: Destination) -> None:
    """Prepare to search some of a batch's recordings again."""
    replace(out, renews=True).check(BATCH_FILES)
    if out.overwrite:  # or an interruption would leave a stale table
        (out.folder / "tracks.csv").unlink(missing_ok=True)


def save_batch(
    out: Destination, jobs: list[Job], outcomes: list[Outcome], is_renewal: bool = False
) -> bool:
    """Write tracks.csv with every recording's tracks, and summary.json with every outcome.

    With `is_renewal`, the batch's other recordings keep their entries. An earlier table stays, and
    False is returned, if a job was refused so as to keep its results.
    """
    if any(outcome.status == "refused" for outcome in outcomes) and read_summary(out.folder):
        return False
    entries = [
        {"file": label_of(job.recording), "folder": job.folder.name, **vars(outcome)}
        for job, outcome in zip(jobs, outcomes, strict=True)
    ]
    if out.overwrite:
        out.set_aside(out.folder / entry["folder"] for entry in entries if entry["error"])
    if is_renewal:
        entries = _merge_entries(out.folder, entries)
    tables = [
        read_csv(out.folder / entry["folder"] / "tracks.csv").assign(
            file=entry["file"], folder=entry["folder"]
        )
        for entry in entries
        if entry["tracks"]
    ]
    columns = ["file", "folder", *TRACK_COLUMNS]
    table = pd.concat(tables).reindex(columns=columns) if tables else pd.DataFrame(columns=columns)
    with replace(out, renews=True).staging() as staging:
        write_csv(table, staging / "tracks.csv")
        write_json({"version": __version__, "recordings": entries}, staging / SUMMARY)
        if is_renewal and out.overwrite:  # or the members that it lists would be set aside
            (out.folder / SUMMARY).unlink()
    return True


def _merge_entries(directory: Path, renewed: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the batch's entries in order, with those `renewed`, and without deleted results."""
    renewed_by_name, entries = {entry["folder"]: entry for entry in renewed}, []
    for entry in read_summary(directory)["recordings"]:
        member = directory / entry["folder"]
        if entry["folder"] in renewed_by_name or entry["error"]:
            entries.append(renewed_by_name.get(entry["folder"], entry))
        elif "tracks.csv" in result_names(member):
            entries.append(entry | {"tracks": read_summary(member).get("tracks")})
    return entries


def _new_homes(folders: list[Path], jobs: list[Job], out: Destination) -> dict[Path, Path]:
    """For each of `folders` with results for one of the jobs, that job's still empty folder.

    Recordings are matched by name, since they may have moved; the job compares their contents.
    """
    vacant: dict[str, list[tuple[Path, Path]]] = {}
    for job in jobs if folders else ():
        if not any((job.folder / name).exists() for name in DETECTION_FILES):
            with suppress(InputError, OSError):
                first = Path(printable(expand(job.recording[0])[0].absolute()))
                vacant.setdefault(first.name, []).append((first, job.folder))
    homes = {}
    for folder in folders:
        summary = read_summary(folder)
        if "fingerprint" in summary and not out.inputs_among([folder / "mask.png"]):
            first = Path(summary["input"]["files"][0])
            if namesakes := vacant.get(first.name):
                namesakes.sort(key=lambda namesake: namesake[0] == first)
                homes[folder] = namesakes.pop()[1]
    return homes
