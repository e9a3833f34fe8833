"""`NameTree`: finding each clip's entries among nested names that mirror a data set."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dimtrack.errors import InputError
from dimtrack.io.options import abridge
from dimtrack.labelled import Clip, Clips
from dimtrack.labelled.names import fold_name, strip_suffix, strip_tag
from dimtrack.labelled.recording import CENTRE_DIRECTORY, FRAME_DIRECTORIES, MASK_DIRECTORIES

#: Directories that say what their files are, not which sequence they are of.
GENERIC_NAMES = {*FRAME_DIRECTORIES, *MASK_DIRECTORIES, "pred", "preds", "predictions", "mix"}

type Directory = tuple[str, ...]


class Location(NamedTuple):
    """A directory of frames or, if `name` is given, one entry in it for a whole clip."""

    directory: Directory
    name: str | None = None

    def __str__(self) -> str:
        return "/".join(filter(None, (*self.directory, self.name))) or "."


class NameTree:
    """The entry names in each directory, by its path from a root that is named `root_name`."""

    def __init__(self, entries: dict[Directory, list[str]], root_name: str = "") -> None:
        self.entries, self._root_name = entries, root_name

    def locate_clips(self, clips: Clips, split: str | None) -> dict[Clip, Location]:
        """Return the directory, or else the single entry, that is named after each clip."""
        directories = defaultdict(list)
        for directory in self.entries:
            names = [name for name in directory if fold_name(name) not in GENERIC_NAMES]
            directories[_get_key(names[-1] if names else self._root_name)].append(
                Location(directory)
            )
        locations = _choose_locations(clips, directories, split)
        remaining_clips = [clip for clip in clips if clip not in locations]
        keys = {_get_key(clip.name) for clip in remaining_clips}
        files = defaultdict(list)
        for location in self._list_unused(locations) if keys else ():
            if (key := _get_key(strip_suffix(location.name or ""))) in keys:
                files[key].append(location)
        locations |= _choose_locations(remaining_clips, files, split)
        if len(clips) == 1 and not locations and (unnamed := self._find_unnamed(clips)) is not None:
            return {clips[0]: Location(unnamed)}
        return locations

    def list_unused_names(self, locations: dict[Clip, Location]) -> list[str]:
        """Return the paths of the entries that are in none of `locations`."""
        return list(map(str, self._list_unused(locations)))

    def _find_unnamed(self, clips: Clips) -> Directory | None:
        """Return the only directory, if nothing in it or its path names another sequence."""
        directory, names = next(iter(self.entries.items()), ((), []))
        labels = [self._root_name, *map(strip_suffix, names if len(names) == 1 else ())]
        if len(self.entries) != 1 or not GENERIC_NAMES.issuperset(map(fold_name, directory)):
            return None
        return None if {*map(_get_key, labels)} & {*map(_get_key, clips.left_out)} else directory

    def _list_unused(self, locations: dict[Clip, Location]) -> Iterator[Location]:
        used = set(locations.values())
        for directory, names in self.entries.items():
            if Location(directory) not in used:
                entries = (Location(directory, name) for name in names)
                yield from (entry for entry in entries if entry not in used)


def _choose_locations(
    clips: list[Clip], candidates: dict[str, list[Location]], split: str | None
) -> dict[Clip, Location]:
    locations = {}
    for clip in clips:
        # Splits may reuse a name, and then the parent directory tells them apart.
        parent = clip.name.rpartition("/")[0].rpartition("/")[2]
        options = candidates.get(_get_key(clip.name), [])
        in_parent = [option for option in options if (parent or split) in option.directory]
        options = in_parent if parent or in_parent else options
        for name in (CENTRE_DIRECTORY, *FRAME_DIRECTORIES):  # a copy of the data set's layout
            options = [option for option in options if name not in option.directory] or options
        if len(options) > 1:
            raise InputError(
                f"the predictions for {clip.name} could be in any of {abridge(map(str, options))}; "
                "name the directory of one method"
            )
        if options:
            locations[clip] = options[0]
    return locations


def _get_key(name: str) -> str:
    return strip_tag(name.rpartition("/")[2])
