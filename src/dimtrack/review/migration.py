"""Migrates verdicts that were stored without frame hashes, as commit 8869675 stored them.

Such a record names its recording by a digest of the first file, or only by that file's name. It is
read as a verdict on the results that it was given on. When `detect` replaces those results, it is
appended again with the new results' fingerprint, provided that the recording is the same.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from dimtrack.io.tables import read_csv
from dimtrack.review.directories import ResultsDirectory
from dimtrack.review.fingerprint import IDENTITY, Fingerprint, FrameMap, get_stream_options
from dimtrack.review.verdicts import Verdict, parse_verdict

FLUX_COLUMNS = ["track", "frame", "x", "y", "flux", "flux_error"]
FLUX_TOLERANCE = 0.3  # in units of the flux's noise
CHANCE_AGREEMENT = 0.25  # independent noise gives 0.17; the rest allows for its estimate's error
MAX_P_VALUE = 1e-4


def is_legacy_record(record: Any) -> bool:
    return isinstance(record, dict) and "recording" in record


class LegacyIndex:
    """Looks up the results that a legacy record was given on."""

    def __init__(self, results: list[ResultsDirectory]) -> None:
        self._by_directory = {entry.path: entry for entry in results}
        self._by_digest, self._by_name = defaultdict(list), defaultdict(list)
        for entry in results:
            self._by_digest[entry.summary["input"].get("digest")].append(entry)
            self._by_name[entry.file_name].append(entry)

    def parse_record(self, location: str, record: dict[str, Any], directory: Path) -> Verdict:
        """Convert a record in `directory`. Unless it fits one recording, it will match none."""
        digest, name = record["recording"] and str(record["recording"]), str(record.get("file"))
        local = self._by_directory.get(directory)
        # Data sets in one file share a digest, so the verdict file's own directory decides.
        if local and _is_named_by(local, digest or None, name, is_local=True):
            return parse_verdict(location, record, local.fingerprint)
        namesakes = [entry for entry in self._by_name[name] if _is_named_by(entry, digest, name)]
        candidates = namesakes or (self._by_digest[digest] if digest else [])
        if len({entry.fingerprint.file_key for entry in candidates}) == 1:
            return parse_verdict(location, record, candidates[0].fingerprint)
        unknown = Fingerprint(np.empty(0, np.uint64), file_key=f"unknown {digest or name}")
        return parse_verdict(location, record, unknown)


class ReplacedResults:
    """What identifies results without frame hashes, read before `detect` replaces them."""

    def __init__(self, results: ResultsDirectory) -> None:
        self.results, self._fluxes = results, _read_fluxes(results.path)

    def find_successor(
        self, candidates: Iterable[ResultsDirectory]
    ) -> tuple[ResultsDirectory, FrameMap] | None:
        """Return the new results for the same recording, and the map to their frame indices."""
        source = self.results.summary["input"]
        ranked = []
        for candidate in candidates:
            other = candidate.summary["input"]
            similarities = (
                candidate.path == self.results.path,
                bool(source["files"]) and source["files"][-1:] == other["files"][-1:],
                bool(source.get("digest")) and source["digest"] == other.get("digest"),
            )
            if similarities[0] and not candidate.fingerprint.has_hashes:
                return None  # they were not replaced
            if any(similarities) and candidate.fingerprint.has_hashes:
                ranked.append((similarities, candidate))
        for _, candidate in sorted(ranked, key=lambda pair: pair[0], reverse=True):
            frame_map = _map_file_names(source, candidate.summary["input"])
            if self._has_same_file(candidate) or self._has_same_noise(candidate, frame_map):
                return candidate, frame_map
        return None

    def _has_same_file(self, candidate: ResultsDirectory) -> bool:
        source, summary = self.results.summary["input"], candidate.summary
        return get_stream_options(self.results.summary) == get_stream_options(summary) and (
            _is_named_by(candidate, source.get("digest"), self.results.file_name)
        )

    def _has_same_noise(self, candidate: ResultsDirectory, frame_map: FrameMap) -> bool:
        """Return whether both searches measured the same fluxes, as they do after a header edit."""
        before, after = self._fluxes, _read_fluxes(candidate.path)
        # flux_error includes clutter, which two recordings of one scene would share.
        steps = before.groupby("track")["flux"].diff().abs()
        scatter = steps.groupby(before["track"]).transform("median")
        before = before.assign(noise=np.minimum(scatter, before["flux_error"]))
        if frame_map is not IDENTITY:
            indices = pd.Series(frame_map.current, frame_map.stored)
            before = before.assign(frame=before["frame"].map(indices)).dropna()
        before, after = (table.round({"x": 0, "y": 0}).astype(float) for table in (before, after))
        pairs = before.merge(after, on=["frame", "x", "y"], suffixes=("", "_new"))
        differences = abs(pairs["flux"] - pairs["flux_new"])
        count = int((differences <= FLUX_TOLERANCE * pairs["noise"]).sum())
        p_value = bdtrc(count - 1, len(pairs), CHANCE_AGREEMENT)
        return bool(2 * count > len(pairs) and p_value < MAX_P_VALUE)


def _is_named_by(
    results: ResultsDirectory, digest: str | None, name: str, is_local: bool = False
) -> bool:
    source = results.summary["input"]
    if digest and source.get("digest"):
        return bool(digest == source["digest"])
    # Frames in memory were named after their results directory, which may have been renamed.
    return name == results.file_name or (is_local and not digest and not source["files"])


def _map_file_names(before: dict[str, Any], after: dict[str, Any]) -> FrameMap:
    """Map the frames of a series of images by their files' names, if any of those remain."""
    stored, current = (
        [PurePath(file).name for file in source["files"]] for source in (before, after)
    )
    has_file_per_frame = before["origin"]["frame"] + before["shape"][0] <= len(stored)
    indices = {name: index for index, name in enumerate(current)}
    pairs = [(index, indices[name]) for index, name in enumerate(stored) if name in indices]
    if has_file_per_frame and pairs and len(indices) == len(current):
        return FrameMap(*np.transpose(pairs))
    return IDENTITY


def _read_fluxes(directory: Path) -> pd.DataFrame:
    """Return the measured points; none if the table is missing, has no fluxes or was edited."""
    try:
        table = read_csv(directory / "points.csv")
    except ValueError, FileNotFoundError:  # pandas' parser errors
        table = pd.DataFrame()
    return table.reindex(columns=FLUX_COLUMNS).apply(pd.to_numeric, errors="coerce").dropna()
