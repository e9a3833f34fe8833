"""What summary.json says about a recording, for every command that searches one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dimtrack import __version__
from dimtrack.io.folders import source_files
from dimtrack.io.options import MASTER_OPTIONS, ReadOptions
from dimtrack.io.results import printable, recording_digest
from dimtrack.io.sequence import Sequence


def describe(frames: Sequence, options: dict[str, Any]) -> dict[str, Any]:
    """The "version", "input" and "time" entries, given the keywords passed to `open_sequence`."""
    files = [printable(file.absolute()) for file in frames.files]
    given = ReadOptions(**{key: value for key, value in options.items() if key != "times"}).given()
    given |= {key: _named(given[key]) for key in MASTER_OPTIONS if key in given}
    return {
        "version": __version__,
        "input": {
            "files": files,
            "digest": recording_digest(frames.files[0]) if frames.files else None,
            "shape": list(frames.shape),
            "dtype": frames.dtype.name,
            "origin": dict(zip(("frame", "y", "x"), frames.origin, strict=True)),
            "options": given,
            "notes": [*frames.notes, *_time_notes(frames)],
        },
        "time": _describe_time(frames),
    }


def files_among(*sources: object) -> tuple[Path, ...]:
    """The absolute paths of those arguments that name a file: not arrays, None or other names."""
    paths = (Path(s).expanduser().absolute() for s in sources if isinstance(s, str | os.PathLike))
    return tuple(path for path in paths if path.is_file())


def master_files(options: Mapping[str, Any]) -> list[Path]:
    """The files of the dark, flat and bias frames among a command's options."""
    return source_files([options[key].expanduser() for key in MASTER_OPTIONS if options.get(key)])


def title_of(frames: Sequence) -> str:
    """A short name for a recording."""
    files = frames.files
    if not files:
        return "Frames in memory"
    if len({file.stem for file in files}) == 1:
        return printable(files[0].name)
    return printable(f"{files[0].name} to {files[-1].name}")


def _named(source: Any) -> list[str] | None:
    """The paths of calibration frames; None for those in memory."""
    paths = source if isinstance(source, list | tuple) else getattr(source, "files", [source])
    if not (paths and all(isinstance(path, str | os.PathLike) for path in paths)):
        return None
    return [printable(Path(path).expanduser().absolute()) for path in paths]


def _time_notes(frames: Sequence) -> tuple[str, ...]:
    notes = () if frames.clock is None else frames.clock.notes
    if frames.times is None and frames.dating is not None:
        return (*notes, "The file gives a date but no frame rate; --fps (fps=) gives times.")
    if frames.times is None and frames.clock is not None and frames.clock.source:
        return (*notes, f"The stamps in {frames.clock.source} have no unit, and only mark gaps.")
    return notes


def _describe_time(frames: Sequence) -> dict[str, Any]:
    clock, times = frames.clock, frames.times
    utc = None if clock is None else clock.utc
    return {
        "source": clock and clock.source,
        "scale": clock and clock.scale,
        "start_utc": None if utc is None else f"{np.datetime_as_string(utc[0], 'us')}Z",
        "frame_seconds": None if times is None or len(times) < 2 else np.median(np.diff(times)),
        "gaps": int((np.diff(frames.ticks) > 1.5).sum()),
    }
