"""Finds the results and the verdict files in a directory."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from dimtrack.io.results import printable, read_summary
from dimtrack.review.fingerprint import Fingerprint, read_fingerprint


@dataclass(frozen=True, eq=False)
class ResultsDirectory:
    """A directory that holds the results of `detect` for one recording."""

    path: Path
    summary: dict[str, Any]

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return read_fingerprint(self.path, self.summary)

    @property
    def file_name(self) -> str:
        """The name of the recording's first file, or of this directory if it was in memory."""
        files = self.summary["input"]["files"]
        return PurePath(files[0]).name if files else printable(self.path.absolute().name)


def list_directories(root: Path) -> list[Path]:
    """Return `root` and its visible subdirectories."""
    children = (path for path in root.iterdir() if path.is_dir() and not path.name.startswith("."))
    return [root, *sorted(children)]


def list_related_directories(root: Path) -> list[Path]:
    """Return `list_directories`, and the rest of the batch if `root` is part of one.

    A recording's results may have moved within a batch and left their verdicts behind.
    """
    directories, resolved = list_directories(root), root.resolve()
    if "recordings" in read_summary(resolved.parent):
        directories += [path for path in list_directories(resolved.parent) if path != resolved]
    return directories


def find_results(directories: list[Path]) -> list[ResultsDirectory]:
    summaries = ((path, read_summary(path)) for path in directories)
    return [
        ResultsDirectory(path, summary) for path, summary in summaries if "crossings" in summary
    ]
