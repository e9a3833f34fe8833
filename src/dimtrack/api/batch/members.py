"""Recognises a rerun of some of the recordings that a batch directory already holds."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from dimtrack.api.batch.recordings import Recording, label_of
from dimtrack.errors import InputError
from dimtrack.io.folders import expand
from dimtrack.io.results import printable, read_summary, recording_digest

type Key = tuple[str, str]


def find_member_directories(
    batch_directory: Path, recordings: list[Recording], arguments: list[Path]
) -> list[Path] | None:
    """Return the subdirectory of each recording, if they are only some of the batch's members.

    Returns None if the recordings are to replace the batch's list: if one is new, or if a member's
    file has left a directory that is among the command's path `arguments`.
    """
    entries = read_summary(batch_directory).get("recordings", [])
    if len(recordings) >= len(entries):
        return None
    named_directories = {path.resolve() for path in arguments if path.is_dir()}
    names_by_key: dict[Key, set[str]] = {}
    removed_names = set()
    for entry in entries:
        source = read_summary(batch_directory / entry["folder"]).get("input", {})
        files = [Path(name) for name in source.get("files", [])]
        for key in _list_member_keys(entry, files, source.get("digest")):
            names_by_key.setdefault(key, set()).add(entry["folder"])
        if files and not files[0].exists() and files[0].parent.resolve() in named_directories:
            removed_names.add(entry["folder"])
    names: list[str] = []
    for recording in recordings:
        matches = (names_by_key.get(key, ()) for key in _list_recording_keys(recording))
        names += next((match for match in matches if len(match) == 1), ())
    if len(set(names)) < len(recordings) or removed_names - set(names):
        return None
    return [batch_directory / name for name in names]


def is_member_directory(directory: Path) -> bool:
    """Return whether the batch in the parent directory lists `directory`."""
    resolved = directory.resolve()
    entries = read_summary(resolved.parent).get("recordings", [])
    return any(entry["folder"] == resolved.name for entry in entries)


def _list_member_keys(entry: dict[str, Any], files: list[Path], digest: str | None) -> list[Key]:
    """Return what identifies a member. Its name counts only if it has moved or has no results."""
    if not files:
        label = str(entry.get("file"))
        return [("label", label), ("name", Path(label).name)]
    keys = [("path", str(file.resolve())) for file in files]
    if not files[0].exists():
        keys += [("digest", str(digest)), ("name", _get_name(files))]
    return keys


def _list_recording_keys(recording: Recording) -> list[Key]:
    """Return the keys that a member may share with `recording`, the most reliable first."""
    keys = []
    with suppress(InputError, OSError):  # its job reports the cause
        files = [file.resolve() for path in recording for file in expand(path)]
        keys += [("path", printable(files[0])), ("digest", recording_digest(files[0]))]
        keys.append(("name", _get_name(files)))
    return [*keys, ("label", label_of(recording)), ("name", printable(recording[0].name))]


def _get_name(files: list[Path]) -> str:
    """Return a file's name, or a series' directory's: different series often share file names."""
    return printable(files[0].parent.name if len(files) > 1 else files[0].name)
