"""`select_clips`: a named subset of a data set's clips."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from dimtrack.errors import InputError
from dimtrack.io.options import abridge
from dimtrack.labelled.clip import Clip, Clips
from dimtrack.labelled.split_lists import read_entries

type Pattern = str | int | os.PathLike[str]


def select_clips(clips: Iterable[Clip], patterns: Pattern | Iterable[Pattern]) -> Clips:
    """Return the clips that match any of `patterns`, in their order in `clips`.

    A pattern is a clip's name, a glob pattern, or the path of a text file with one on each line.
    One that matches nothing raises `InputError`. The other clips are added to ``left_out``.
    """
    left_out = dict(getattr(clips, "left_out", {}))
    clips = list(clips)
    names = dict.fromkeys(clip.name for clip in clips)
    selected, unmatched = set(), []
    for pattern in _expand_patterns(patterns, names):
        matches = [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
        selected.update(matches)
        if not matches:
            reason = f" ({left_out[pattern]})" if pattern in left_out else ""
            unmatched.append(f"{pattern!r}{reason}")
    if unmatched:
        raise InputError(f"no sequence matches {abridge(unmatched)}; there are {abridge(names)}")
    if not selected:
        raise InputError("the list of sequences to select is empty")
    left_out |= {name: "it is not in the selected subset" for name in names if name not in selected}
    return Clips((clip for clip in clips if clip.name in selected), left_out)


def _expand_patterns(patterns: Pattern | Iterable[Pattern], names: dict[str, None]) -> list[str]:
    expanded: list[str] = []
    for pattern in [patterns] if isinstance(patterns, str | int | os.PathLike) else patterns:
        text = os.fspath(pattern) if isinstance(pattern, os.PathLike) else str(pattern)
        if text not in names and (path := Path(text).expanduser()).is_file():
            expanded += read_entries(path)
        else:
            expanded.append(text)
    return expanded
