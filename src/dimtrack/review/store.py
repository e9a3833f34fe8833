"""The verdicts that a directory stores, matched to the recordings whose results it holds."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from dimtrack.review.assignment import assign_verdicts
from dimtrack.review.directories import (
    ResultsDirectory,
    find_results,
    list_directories,
    list_related_directories,
)
from dimtrack.review.fingerprint import Fingerprint, FrameMap, match_fingerprints
from dimtrack.review.migration import LegacyIndex, ReplacedResults, is_legacy_record
from dimtrack.review.verdicts import (
    VERDICTS,
    Trajectory,
    Verdict,
    append_verdicts,
    parse_records,
    read_records,
)


class VerdictStore:
    """The verdicts on the results in `root` and in its subdirectories.

    Attributes
    ----------
    results
        The directories with one recording's results.
    files
        The verdict files that were read.
    """

    def __init__(self, root: Path) -> None:
        related = list_related_directories(root)
        self._directories = set(list_directories(root))
        self.files = [path / VERDICTS for path in related if (path / VERDICTS).is_file()]
        related_results = find_results(related)
        self.results = [entry for entry in related_results if entry.path in self._directories]
        self._saved: dict[Path, dict[str, Verdict]] = {}  # the records in the current format
        self._verdicts_by_file: dict[Path, list[Verdict]] = {}
        verdicts = self._read_verdicts(LegacyIndex(related_results))

        groups = defaultdict(list)
        for verdict in verdicts:
            groups[verdict.fingerprint.id].append(verdict)
        stored = list(groups.values())
        current = [entry.fingerprint for entry in self.results] if stored else []
        frame_maps = match_fingerprints([group[0].fingerprint for group in stored], current)
        self._matches: dict[Path, list[tuple[Verdict, FrameMap]]] = defaultdict(list)
        for (i, j), frame_map in frame_maps.items():
            self._matches[self.results[j].path] += [(verdict, frame_map) for verdict in stored[i]]
        for matches in self._matches.values():
            matches.sort(key=lambda match: match[0].time)
        self._groups = stored

    def get_verdicts(self, results: ResultsDirectory) -> list[Verdict]:
        """Return a recording's verdicts, oldest first, with its current frame indices."""
        mapped = (_map_verdict(*match) for match in self._matches[results.path])
        return [verdict for verdict in mapped if len(verdict.trajectory.path)]

    def count_unmatched(self) -> dict[Path, int]:
        """Return how many verdicts in force, in each file, are on frames that no results have."""
        matched = {verdict.id for entry in self.results for verdict in self.get_verdicts(entry)}
        unmatched = set()
        for group in self._groups:
            remaining = [verdict for verdict in group if verdict.id not in matched]
            unmatched |= {verdict.id for verdict in assign_verdicts(remaining, []).orphans}
        counts = {}
        for file in self.files:
            ids = unmatched & {verdict.id for verdict in self._verdicts_by_file[file]}
            if ids and file.parent in self._directories:
                counts[file] = len(ids)
                unmatched -= ids
        return counts

    def consolidate_files(self) -> None:
        """Append to each recording's own file the verdicts on it that are only stored elsewhere.

        Its directory can then be moved alone. Verdicts without frame hashes get the recording's.
        """
        for results in self.results:
            saved, missing = self._saved.get(results.path, {}), []
            for verdict, _ in self._matches[results.path]:
                if not verdict.fingerprint.has_hashes:
                    verdict = replace(verdict, fingerprint=results.fingerprint)
                copy = saved.get(verdict.id)
                if not copy or copy.fingerprint.has_hashes < verdict.fingerprint.has_hashes:
                    missing.append(verdict)
            append_verdicts(missing, results.path / VERDICTS)

    def _read_verdicts(self, legacy_index: LegacyIndex) -> list[Verdict]:
        """Return each verdict once, oldest first, from its most complete record."""
        best: dict[str, tuple[int, Verdict]] = {}
        for file in self.files:
            records = list(read_records(file))
            current = list(parse_records(pair for pair in records if not is_legacy_record(pair[1])))
            legacy = [
                legacy_index.parse_record(location, record, file.parent)
                for location, record in records
                if is_legacy_record(record)
            ]
            self._saved[file.parent] = {verdict.id: verdict for verdict in current}
            self._verdicts_by_file[file] = legacy + current
            ranked = [(0, verdict) for verdict in legacy]
            ranked += [(1 + verdict.fingerprint.has_hashes, verdict) for verdict in current]
            for rank, verdict in ranked:
                if verdict.id not in best or best[verdict.id][0] < rank:
                    best[verdict.id] = rank, verdict
        return sorted((verdict for _, verdict in best.values()), key=lambda verdict: verdict.time)


def has_verdict_files(root: Path) -> bool:
    directories = list_related_directories(root) if root.is_dir() else []
    return any((path / VERDICTS).is_file() for path in directories)


@contextmanager
def preserve_verdicts(root: Path) -> Iterator[None]:
    """Keep the verdicts in `root` with their recordings while the block replaces their results."""
    if not has_verdict_files(root):
        yield
        return
    store = VerdictStore(root)
    store.consolidate_files()
    replaced = [
        (ReplacedResults(results), verdicts)
        for results in store.results
        if not results.fingerprint.has_hashes and (verdicts := store.get_verdicts(results))
    ]
    try:
        yield
    finally:
        candidates = find_results(list_directories(root)) if replaced else []
        for previous, verdicts in replaced:
            if match := previous.find_successor(candidates):
                successor, frame_map = match
                migrated = _migrate_verdicts(verdicts, frame_map, successor.fingerprint)
                append_verdicts(migrated, successor.path / VERDICTS)
        VerdictStore(root).consolidate_files()


def _map_verdict(verdict: Verdict, frame_map: FrameMap) -> Verdict:
    path = frame_map.map_path(verdict.trajectory.path)
    if path is verdict.trajectory.path:
        return verdict
    return replace(verdict, trajectory=replace(verdict.trajectory, path=path))


def _migrate_verdicts(
    verdicts: list[Verdict], frame_map: FrameMap, fingerprint: Fingerprint
) -> Iterator[Verdict]:
    for verdict in verdicts:
        if len(path := frame_map.map_path(verdict.trajectory.path)):
            trajectory = Trajectory.from_points(verdict.trajectory.polarity, path)
            yield replace(verdict, fingerprint=fingerprint, trajectory=trajectory)
