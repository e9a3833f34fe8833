"""What a folder of results holds, and how to tell it from another program's files."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

SUMMARY = "summary.json"  # arrives last, so a folder that has it is complete
DETECTION_TABLES = ("tracks.csv", "points.csv", "crossings.csv")
CUTOUTS, FRAME_HASHES, VIDEO = "cutouts.npz", "frame_hashes.npy", "tracks.mp4"
DETECTION_FILES = (
    *(*DETECTION_TABLES, CUTOUTS, FRAME_HASHES),
    *("mask.png", "overview.png", "report.html", SUMMARY),
)
STACK_FILES = ("targets.csv", "stack.tif", "overview.png", SUMMARY)
SENSITIVITY_FILES = ("limits.csv", "recovery.csv", "trials.csv", "sensitivity.png", SUMMARY)
BATCH_FILES = ("tracks.csv", SUMMARY)
SAMPLE_BYTES = 2**16
#: Each kind of folder, by the entry that only its summary has.
KINDS = {
    "crossings": (*DETECTION_FILES, VIDEO),
    "registration": STACK_FILES,
    "injected": SENSITIVITY_FILES,
    "recordings": BATCH_FILES,
}


def read_summary(folder: Path) -> dict[str, Any]:
    """The summary in a folder of results; empty if there is none that we could have written."""
    match summary := read_json(folder / SUMMARY):
        case {"version": str(), "input": {"files": list()}, "time": dict()}:
            return summary
        case {"version": str(), "recordings": list(entries)} if all(map(_is_entry, entries)):
            return summary
    return {}


def result_names(folder: Path) -> tuple[str, ...]:
    """The files in `folder` that its summary accounts for."""
    summary = read_summary(folder)
    names = next((names for entry, names in KINDS.items() if entry in summary), ())
    return tuple(name for name in names if (folder / name).is_file())


def result_folders(folder: Path) -> list[Path]:
    """`folder`, and the recordings' own folders if it holds a batch."""
    entries = read_summary(folder).get("recordings", [])
    return [folder, *(folder / entry["folder"] for entry in entries)]


def read_json(path: Path) -> dict[str, Any]:
    """The object in a JSON file; empty if the file is absent or holds anything else."""
    try:
        content = json.loads(path.read_bytes())
    except OSError, ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def write_json(content: Mapping[str, Any], path: Path) -> None:
    """Write indented JSON; NumPy values become numbers and lists, anything else text."""
    path.write_text(json.dumps(content, indent=2, default=_plain) + "\n", encoding="utf-8")


def recording_digest(first: Path) -> str:
    """Return a digest of the size and of three samples of a recording's `first` file."""
    with first.open("rb") as stream:
        size = stream.seek(0, os.SEEK_END)
        digest = hashlib.sha256(str(size).encode())
        for place in (0, size // 2, max(size - SAMPLE_BYTES, 0)):
            stream.seek(place)
            digest.update(stream.read(SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def printable(path: str | Path) -> str:
    """A path as text that can be encoded, even if its bytes are not valid UTF-8."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def _is_entry(entry: Any) -> bool:
    match entry:
        case {"folder": str(name), "status": str(), "error": _}:
            return Path(name).name == name and name not in ("", "..")
    return False


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
