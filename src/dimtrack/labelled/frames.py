"""`FrameIndex`: the names, count and size of a recording's frames, without their pixels."""

import os
from collections.abc import Set
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from dimtrack.io import open_sequence
from dimtrack.io.files import FAMILIES, blaming, family_of
from dimtrack.io.folders import expand
from dimtrack.labelled.names import strip_suffix

STILL_SUFFIXES = (".png", ".bmp", ".jpg", ".jpeg")


@dataclass(frozen=True, eq=False)
class FrameIndex:
    """The frames of one recording.

    Attributes
    ----------
    path
        A file, or a directory with a file for each frame.
    split_names
        The names of the frames in the split that was opened; None for all.
    declared_names, declared_size
        The frames' names and (rows, columns) according to the labels, if `path` doesn't exist.
    """

    path: Path
    split_names: Set[str] | None = None
    declared_names: tuple[str, ...] = ()
    declared_size: tuple[int, int] | None = None

    def list_files(self) -> list[Path]:
        """Return the files in frame order."""
        return [] if self.declared_names else _expand_path(self)

    def list_names(self) -> list[str]:
        """Return each frame's file stem, or its index as "00000" in a multi-frame file."""
        if self.declared_names:
            return list(self.declared_names)
        files = self.list_files()
        if len(files) > 1 or files[0].suffix.lower() in STILL_SUFFIXES or self.shape[0] == 1:
            return [strip_suffix(file.name) for file in files]
        return [f"{index:05}" for index in range(self.shape[0])]

    def list_unordered_names(self) -> list[str]:
        """Return the same names as `list_names`, in any order, and faster."""
        if self.path.is_dir() and len(file_names := list_recording_names(self.path)) > 1:
            return list(map(strip_suffix, file_names))
        return self.list_names()

    def get_split_mask(self) -> np.ndarray:
        """Return whether each frame is in the split."""
        names = self.list_names()
        if self.split_names is None:
            return np.ones(len(names), bool)
        return np.array([name in self.split_names for name in names])

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        """(frames, rows, columns). The size is 0 x 0 if there are no files and none is declared."""
        if self.declared_names:
            return len(self.declared_names), *(self.declared_size or (0, 0))
        files = self.list_files()
        with open_sequence(files[0]) as first:
            return len(files) if len(files) > 1 else len(first), *first.shape[1:]

    def estimate_shape(self) -> tuple[int, int, int]:
        """Return `shape`; for a video, from its header and packets, which needs no decoding."""
        if family_of(self.path) != "video" or self.path.is_dir():
            return self.shape
        from dimtrack.io.formats.video import Video

        with blaming(self.path), closing(Video(self.path, None)) as video:
            return len(video.index().stamps), video.stream.cctx.height, video.stream.cctx.width


def list_recording_names(directory: Path) -> list[str]:
    """Return the names of the images and recordings in `directory`, in any order."""
    with os.scandir(directory) as entries:
        return [entry.name for entry in entries if is_recording(entry)]


def has_frames(directory: Path) -> bool:
    """Return whether `directory` is a directory with an image or recording in it."""
    if not directory.is_dir():
        return False
    with os.scandir(directory) as entries:
        return any(map(is_recording, entries))


def is_recording(file: os.DirEntry[str] | Path) -> bool:
    """Return whether `file` is a visible file with the suffix of a known format."""
    name = file.name.lower()
    suffix = name[name.removesuffix(".gz").rfind(".") :]
    return suffix in FAMILIES and name[0] != "." and not file.is_dir()


@lru_cache(maxsize=4)  # the paths of a whole data set would take memory for each frame
def _expand_path(index: FrameIndex) -> list[Path]:
    return expand(index.path)
