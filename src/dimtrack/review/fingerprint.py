"""Identifies a recording by its frames' hashes, and aligns two versions of one recording."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dimtrack.errors import InputError
from dimtrack.io.destination import file_digest
from dimtrack.io.results import FRAME_HASHES

STREAM_OPTIONS = ("dataset", "channel", "time_axis")  # these select different data in a file
MIN_SHARED_FRAMES = 3


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """The identity of the frames that one search read.

    Attributes
    ----------
    frame_hashes
        One for each frame from index `first_frame` on. It is empty if the results have none.
    file_key
        A digest of the files and `STREAM_OPTIONS`, which counts only where hashes are missing.
    """

    frame_hashes: NDArray[np.uint64]
    first_frame: int = 0
    file_key: str = ""

    @property
    def has_hashes(self) -> bool:
        return len(self.frame_hashes) > 0

    @cached_property
    def content_id(self) -> str:
        """A digest of the frames and their indices, or `file_key` if there are no hashes."""
        pixels = hashlib.sha256(self.frame_hashes.astype("<u8").tobytes()).hexdigest()
        return hash_json([pixels, self.first_frame]) if self.has_hashes else self.file_key

    @cached_property
    def id(self) -> str:
        return hash_json([self.content_id, self.file_key])

    @cached_property
    def distinct_frames(self) -> pd.DataFrame:
        """The hash, first index and length of each run of equal frames.

        A hash that recurs in separate runs, as a blank frame's does, can't align anything.
        """
        hashes = self.frame_hashes
        starts = np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1]][: len(hashes)])
        runs = pd.DataFrame({"hash": hashes[starts], "start": starts + self.first_frame})
        runs["length"] = np.diff(starts, append=len(hashes))
        return runs.drop_duplicates("hash", keep=False, ignore_index=True)


class FrameMap(NamedTuple):
    """The indices that the same frames have in a stored and in a current version of a recording.

    `stored` is increasing. If the two are equal, no frame has moved, whether it is listed or not.
    """

    stored: NDArray[np.intp]
    current: NDArray[np.intp]

    def map_path(self, path: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return rows of frame, x and y with current indices, for the frames that remain."""
        if np.array_equal(self.stored, self.current):
            return path
        start, stop = np.searchsorted(self.stored, [path[0, 0], path[-1, 0] + 1])
        x, y = (np.interp(self.stored[start:stop], path[:, 0], path[:, axis]) for axis in (1, 2))
        frames = self.current[start:stop]
        return np.column_stack([frames, x, y])[np.argsort(frames)]


IDENTITY = FrameMap(np.empty(0, np.intp), np.empty(0, np.intp))


def hash_json(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def get_stream_options(summary: dict[str, Any]) -> list[str]:
    options = summary["input"]["options"]
    return [str(options.get(name, "")).lstrip("/") for name in STREAM_OPTIONS]


def read_fingerprint(directory: Path, summary: dict[str, Any]) -> Fingerprint:
    """Return the fingerprint of the recording whose results are in `directory`."""
    source, path = summary["input"], directory / FRAME_HASHES
    try:
        hashes = np.load(path) if path.is_file() else np.empty(0, np.uint64)
    except ValueError, EOFError:
        raise InputError(f"{path} is damaged; delete it and run dimtrack detect again") from None
    # The digest covers only the first file, which several series may share.
    is_identified = source.get("digest") and len(source["files"]) == 1
    names = [] if is_identified else source["files"] or [file_digest(directory / "points.csv")]
    return Fingerprint(
        hashes,
        source["origin"]["frame"],
        hash_json([source.get("digest"), names, get_stream_options(summary)]),
    )


def align_frames(stored: Fingerprint, current: Fingerprint) -> FrameMap | None:
    """Return the map between two versions of one recording, or None for different recordings.

    Frames may have been removed from either. Frames that both have at the same position in the
    alignment, but with different pixels, conflict; the shared frames must outnumber those.
    """
    is_comparable = stored.has_hashes and current.has_hashes
    has_same_files = stored.file_key == current.file_key
    if stored.content_id == current.content_id or (has_same_files and not is_comparable):
        return IDENTITY
    before, after = stored.distinct_frames, current.distinct_frames
    rows = pd.Index(after["hash"]).get_indexer(pd.Index(before["hash"]))
    rows_before = np.flatnonzero(rows >= 0)
    rows_after = rows[rows_before]
    gaps_before = np.diff(rows_before, prepend=-1, append=len(before)) - 1
    gaps_after = np.diff(rows_after, prepend=-1, append=len(after)) - 1
    conflict_count = np.minimum(gaps_before, gaps_after).clip(0).sum()
    if len(rows_before) < max(conflict_count + 1, _get_min_shared_count(stored, current)):
        return None
    before, after = before.iloc[rows_before], after.iloc[rows_after]
    lengths = np.minimum(before["length"].to_numpy(), after["length"].to_numpy())
    offsets = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
    return FrameMap(
        *(np.repeat(runs["start"].to_numpy(), lengths) + offsets for runs in (before, after))
    )


def match_fingerprints(
    stored: Sequence[Fingerprint], current: Sequence[Fingerprint]
) -> dict[tuple[int, int], FrameMap]:
    """Return `align_frames` for each pair of indices that matches, without trying every pair."""
    if not stored or not current:
        return {}
    indices_by_key = defaultdict(list)
    for index, fingerprint in enumerate(current):
        indices_by_key[fingerprint.file_key].append(index)
        indices_by_key[fingerprint.content_id].append(index)
    pairs = {
        (i, j)
        for i, fingerprint in enumerate(stored)
        for j in indices_by_key[fingerprint.file_key] + indices_by_key[fingerprint.content_id]
    }
    shared = _tabulate_hashes(stored, "stored").merge(_tabulate_hashes(current, "current"))
    counts = shared.value_counts(["stored", "current"])
    # Without this bound, a title frame that all the recordings share would pair them all.
    pairs |= {
        (i, j)
        for i, j, count in counts.reset_index().to_numpy().tolist()
        if count >= _get_min_shared_count(stored[i], current[j])
    }
    frame_maps = {(i, j): align_frames(stored[i], current[j]) for i, j in sorted(pairs)}
    return {pair: frame_map for pair, frame_map in frame_maps.items() if frame_map is not None}


def _get_min_shared_count(stored: Fingerprint, current: Fingerprint) -> int:
    return min(MIN_SHARED_FRAMES, max(len(stored.frame_hashes), len(current.frame_hashes)))


def _tabulate_hashes(fingerprints: Sequence[Fingerprint], index_column: str) -> pd.DataFrame:
    hashes = [fingerprint.distinct_frames["hash"].to_numpy() for fingerprint in fingerprints]
    indices = np.repeat(np.arange(len(hashes)), [len(part) for part in hashes])
    return pd.DataFrame({"hash": np.concatenate(hashes), index_column: indices})
