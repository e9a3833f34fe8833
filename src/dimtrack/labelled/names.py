"""Comparison and pairing of the names of frames, masks, sequences and targets."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from dimtrack.io.files import FAMILIES

#: What data sets and toolboxes append to an image's name for its mask or prediction.
MASK_TAG = re.compile(r"[_.-](pixels0|masks?|gt|labels?|pred|prediction|prob)$")
LAST_NUMBER = re.compile(r"([0-9]+)[^0-9]*$")


class Pairing(NamedTuple):
    """For each name, the index of its frame or None, and what was added to the names' numbers."""

    indices: list[int | None]
    offset: int = 0


def fold_name(name: str) -> str:
    """Return a key that is equal for names that differ only in letter case or Unicode form."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def strip_suffix(file_name: str) -> str:
    """Return `file_name` without a recording's suffix, which may be .fits.gz or .ome.tif."""
    stem, dot, suffix = file_name.rpartition(".")
    if suffix.lower() in ("gz", "fz") and stem:
        return strip_suffix(stem)
    return stem.removesuffix(".ome") if stem and dot + suffix.lower() in FAMILIES else file_name


def strip_tag(stem: str) -> str:
    """Return the folded `stem` without a tag such as "_mask"."""
    return MASK_TAG.sub("", fold_name(stem))


def get_number(stem: str) -> int | None:
    """Return the last number in `stem`: 814 for "1(814)"."""
    match = LAST_NUMBER.search(strip_tag(stem))
    return int(match[1]) if match else None


def pair_names(names: Sequence[str], frame_names: Sequence[str], is_series: bool = True) -> Pairing:
    """Pair each of `names` with one of `frame_names`, by the first rule that pairs them all.

    The rules are equal names, equal names apart from case and tag and, if `is_series`, equal
    numbers, or the same run of numbers counted from 0 on one side and from 1 on the other.
    If none pairs all the names, the one that pairs most is used.
    """
    keys: list[Callable[[str], Hashable]] = [str, strip_tag, *[get_number] * is_series]
    best: list[int | None] = [None] * len(names)
    for get_key in keys:
        index_by_key = {get_key(name): index for index, name in enumerate(frame_names)}
        if len(index_by_key) < len(frame_names) or None in index_by_key:
            continue
        indices = [index_by_key.get(get_key(name)) for name in names]
        if None not in indices:
            return Pairing(indices)
        best = min(best, indices, key=lambda candidate: candidate.count(None))
    if is_series and len(names) == len(frame_names):
        return _pair_shifted_numbers(names, frame_names) or Pairing(best)
    return Pairing(best)


def _pair_shifted_numbers(names: Sequence[str], frame_names: Sequence[str]) -> Pairing | None:
    numbers, frame_numbers = (list(map(get_number, side)) for side in (names, frame_names))
    index_by_number = {number: index for index, number in enumerate(frame_numbers)}
    from_zero, from_one = set(range(len(names))), set(range(1, len(names) + 1))
    for offset, expected in ((1, (from_zero, from_one)), (-1, (from_one, from_zero))):
        if (set(numbers), set(frame_numbers)) == expected:
            return Pairing([index_by_number[(number or 0) + offset] for number in numbers], offset)
    return None
