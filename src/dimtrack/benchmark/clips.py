"""What a data set must offer, and those of labelled directories and simulated families."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from dimtrack.baselines.checks import whole
from dimtrack.io import open_sequence
from dimtrack.io.files import family_of
from dimtrack.io.folders import source_files
from dimtrack.labelled import Clip, Clips, official_splits, open_labelled
from dimtrack.labelled.layouts import recording_name
from dimtrack.labelled.opening import MissingClipsError, select_default_split
from dimtrack.labelled.truth import truth_table
from dimtrack.simulate.families import family_clip

SEPARATE_SEED = 1_000_003
SEPARATE_SHARE = 4  # a parameter is chosen on every fourth training clip


class DataSet(Protocol):
    """The `_target_` of a data config."""

    @property
    def left_out(self) -> Mapping[str, str]:
        """The reason for each of its files or clips that is not scored."""

    def clips(self) -> Iterator[Clip]:
        """The clips to score, which read nothing until they are used."""

    def separate(self) -> DataSet | None:
        """Similar data that is never scored, on which a method's parameter is chosen."""

    def files(self) -> list[Path]:
        """The files that it reads, whose contents decide whether a run can be reused."""


@dataclass(frozen=True)
class ClipSet:
    """The clips to score, and `others` that a parameter may be chosen on."""

    scored: Clips
    others: Clips = field(default_factory=Clips)

    @property
    def left_out(self) -> dict[str, str]:
        return self.scored.left_out

    def clips(self) -> Iterator[Clip]:
        return iter(self.scored)

    def separate(self) -> ClipSet | None:
        return ClipSet(self.others) if self.others else None

    def files(self) -> list[Path]:
        return clip_files([*self.scored, *self.others])


def labelled(path: str, split: str | None) -> ClipSet:
    """A folder for `open_labelled`: by default its test split, or else its val split or all."""
    splits = official_splits(str(path))
    split = split or select_default_split(splits) or "all"
    scored = open_labelled(str(path), None if split == "all" else split)
    others = Clips()
    if split in ("val", "test") and "train" in splits:
        with suppress(MissingClipsError):  # many keep only the split that they score
            others = Clips(open_labelled(str(path), "train")[::SEPARATE_SHARE])
    return ClipSet(scored, others)


def scenes(family: str, clips: int, seed: int) -> ClipSet:
    """So many clips of one of `dimtrack.simulate.families`, with the seeds from `seed` on."""
    seeds = range(whole("data.seed", seed, least=0), seed + whole("data.clips", clips))
    others = (family_clip(family, SEPARATE_SEED + one) for one in seeds[::SEPARATE_SHARE])
    return ClipSet(Clips(family_clip(family, one) for one in seeds), Clips(others))


def scoreboard(
    row: str, path: str | None, real: dict[str, Any], clips: int, seed: int, quick: bool
) -> ClipSet:
    """One row of the scoreboard: a family of scenes, or one of the `real` folders under `path`."""
    if row not in real:
        return scenes(row, clips, seed)
    about = real[row]
    folder = Path(str(path), about["folder"]).expanduser()
    if path is None or not folder.is_dir():
        return ClipSet(Clips())
    found = _without_targets(folder) if about.get("empty") else open_labelled(folder)
    left_out = found.left_out | about.get("without", {})
    if quick:
        others = (clip.name for clip in found if clip.name not in about["quick"])
        left_out = dict.fromkeys(others, "it is not in the quick subset") | left_out
    return ClipSet(Clips((clip for clip in found if clip.name not in left_out), left_out))


def clip_files(clips: list[Clip]) -> list[Path]:
    """Every file of these clips' frames and labels."""
    sources = [source for clip in clips for source in clip.sources]
    pixels = [source for source in sources if source.is_dir() or family_of(source)]
    return [*source_files(pixels), *sorted(set(sources) - set(pixels))]


def _without_targets(folder: Path) -> Clips:
    def clip(file: Path) -> Clip:
        opened = partial(open_sequence, file)
        return Clip(recording_name(file), opened, truth_table, (file,), is_complete=True)

    return Clips(map(clip, {recording_name(f): f for f in source_files([folder])}.values()))
