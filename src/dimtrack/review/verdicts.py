"""Verdicts on tracks, and the append-only file of JSON lines that stores them.

A verdict refers to a recording's fingerprint and to a path, since each search renumbers its tracks.
A fingerprint has a line of its own, before the first verdict that refers to it.
"""

import base64
import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dimtrack.errors import InputError
from dimtrack.review.fingerprint import Fingerprint, hash_json

VERDICTS = "verdicts.jsonl"
ACCEPTED, REJECTED = "accepted", "rejected"
MAX_PATH_POINTS = 64


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A target's polarity, and its path as rows of frame, x and y.

    `duration` is in frames. It still includes the frames that were removed from the path.
    """

    polarity: str
    path: NDArray[np.float64]
    duration: float

    @classmethod
    def from_points(cls, polarity: str, points: NDArray) -> Trajectory:
        """Subsample and round rows of frame, x and y, as a verdict stores them."""
        rows = np.linspace(0, len(points) - 1, min(len(points), MAX_PATH_POINTS)).round()
        path = points[rows.astype(int)].astype(float).round(2)
        return cls(polarity, path, path[-1, 0] - path[0, 0] + 1)

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps([self.polarity, self.path.tolist()]).encode()).hexdigest()


@dataclass(frozen=True, eq=False)
class Verdict:
    """A `value` of "accepted", "rejected", or None, which withdraws earlier verdicts.

    All copies of a verdict have the same `id`. `file` is only for people who read the record.
    """

    id: str
    fingerprint: Fingerprint
    file: str
    trajectory: Trajectory
    value: str | None
    time: str


def create_verdict(
    fingerprint: Fingerprint,
    file: str,
    trajectory: Trajectory,
    value: str | None,
    time: str | None = None,
) -> Verdict:
    """Return a verdict with its id. `time` is in ISO 8601, and defaults to now."""
    time = datetime.now(UTC).isoformat("T", "microseconds") if time is None else time
    verdict_id = hash_json([trajectory.key, value, time])
    return Verdict(verdict_id, fingerprint, file, trajectory, value, time)


def read_records(file: Path) -> Iterator[tuple[str, Any]]:
    """Yield each line's location and content.

    A line that a crash truncated was never confirmed to the user, and is skipped.
    """
    for number, line in enumerate(file.read_bytes().splitlines(), 1):
        try:
            yield f"{file}, line {number}", json.loads(line)
        except json.JSONDecodeError, UnicodeDecodeError:
            continue


def parse_verdict(location: str, record: Any, fingerprint: Fingerprint) -> Verdict:
    """Validate a verdict's record. `location` is for the error message."""
    try:
        path, value = np.array(record["path"], float), record["verdict"]
        polarity, file, time = (str(record[name]) for name in ("polarity", "file", "time"))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{location} is not a verdict: {error!r}") from error
    if value not in (ACCEPTED, REJECTED, None):
        raise InputError(f"{location}: verdict must be {ACCEPTED}, {REJECTED} or null")
    if path.shape[1:] != (3,) or not np.isfinite(path).all() or (np.diff(path[:, 0]) < 0).any():
        raise InputError(f"{location}: path must be rows of frame, x and y, in frame order")
    trajectory = Trajectory.from_points(polarity, path)
    if "id" in record:
        return Verdict(str(record["id"]), fingerprint, file, trajectory, value, time)
    return create_verdict(fingerprint, file, trajectory, value, time)


def parse_records(records: Iterable[tuple[str, Any]]) -> Iterator[Verdict]:
    """Yield the verdicts among one file's records."""
    fingerprints: dict[str, Fingerprint] = {}
    for location, record in records:
        match record:
            case {"fingerprint": str(name), "frame_hashes": _}:
                fingerprints[name] = _parse_fingerprint(location, record)
            case {"fingerprint": str(name)} if name in fingerprints:
                yield parse_verdict(location, record, fingerprints[name])
            case _:
                raise InputError(f"{location} is not a verdict on a fingerprint that precedes it")


def append_verdicts(verdicts: Iterable[Verdict], file: Path) -> None:
    """Append verdicts, and the fingerprints that `file` lacks. They are on disk on return."""
    verdicts = list(verdicts)
    if not verdicts:
        return
    fingerprints = {verdict.fingerprint.id: verdict.fingerprint for verdict in verdicts}
    with file.open("a+b") as stream:
        stream.seek(0)
        content = stream.read()
        lines = list(map(_format_fingerprint, fingerprints.values()))
        lines = [line for line in lines if line not in content]
        lines += map(_format_verdict, verdicts)
        is_truncated = content[-1:] not in (b"", b"\n")
        stream.write(b"\n" * is_truncated + b"\n".join(lines) + b"\n")
        stream.flush()
        os.fsync(stream.fileno())


def _parse_fingerprint(location: str, record: dict[str, Any]) -> Fingerprint:
    try:
        hashes = np.frombuffer(base64.b64decode(record["frame_hashes"], validate=True), "<u8")
        first_frame = int(record["first_frame"])
        return Fingerprint(hashes, first_frame, str(record["file_key"]))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{location} is not a fingerprint: {error!r}") from error


def _format_fingerprint(fingerprint: Fingerprint) -> bytes:
    record = {
        "fingerprint": fingerprint.id,
        "file_key": fingerprint.file_key,
        "first_frame": fingerprint.first_frame,
        "frame_hashes": base64.b64encode(fingerprint.frame_hashes.astype("<u8").tobytes()).decode(),
    }
    return json.dumps(record).encode()


def _format_verdict(verdict: Verdict) -> bytes:
    record = {
        "id": verdict.id,
        "fingerprint": verdict.fingerprint.id,
        "file": verdict.file,
        "verdict": verdict.value,
        "time": verdict.time,
        "polarity": verdict.trajectory.polarity,
        "path": verdict.trajectory.path.tolist(),
    }
    return json.dumps(record).encode()
