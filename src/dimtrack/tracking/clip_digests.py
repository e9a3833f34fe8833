"""Digests of clips that depend on their content, and not on where they are stored."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from natsort import natsorted

from dimtrack.labelled import Clip
from dimtrack.tracking.fingerprint import digest

SAMPLE_BYTES = 2**20  # of a recording's file


def digest_recording(clip: Clip) -> str:
    """Digest the sizes of a clip's frame files, and the start of the first, middle and last."""
    files = _list_files(clip.sources[0])
    sampled = dict.fromkeys([files[0], files[len(files) // 2], files[-1]])
    sizes = [file.stat().st_size for file in files]
    return digest([sizes, [digest_file(file, SAMPLE_BYTES) for file in sampled]])


def digest_scored_frames(clip: Clip) -> str:
    return digest(clip.get_scored_frames().tolist())


def digest_clips(clips: Iterable[Clip]) -> str:
    """Digest the clips' recordings, their scored frames, and the whole of their label files."""
    digest_label_file = cache(digest_file)  # many clips may share one label file
    return digest(
        [
            [
                digest_recording(clip),
                digest_scored_frames(clip),
                [
                    digest_label_file(file)
                    for path in clip.sources[1:]
                    for file in _list_files(path)
                ],
            ]
            for clip in clips
        ]
    )


def find_seen_clips(card: Mapping[str, Any], clips: Iterable[Clip]) -> list[Clip]:
    """Return the `clips` that trained the model with this `card`, or chose its checkpoint."""
    training = card.get("training", {})
    parts = training.get("recordings", {})
    seen = {key for part in ("train", "validation") for key in parts.get(part, {}).values()}
    # Under a frame-level split, one recording has both training and test frames.
    tested = {(key, training["test_frames"][name]) for name, key in parts.get("test", {}).items()}
    return [
        clip
        for clip in clips
        if clip.sources
        and (key := digest_recording(clip)) in seen
        and (key, digest_scored_frames(clip)) not in tested
    ]


def _list_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in path.iterdir() if file.is_file() and file.name[0] != ".")
    return natsorted(files, key=lambda file: file.name)


def digest_file(path: Path, byte_count: int = -1) -> str:
    """Digest the first `byte_count` bytes of a file, by default all."""
    with path.open("rb") as stream:
        return hashlib.sha256(stream.read(byte_count)).hexdigest()
