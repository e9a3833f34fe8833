"""`Recording`: what a layout finds, before a split selects its frames."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Protocol

import pandas as pd

from dimtrack.io import open_sequence
from dimtrack.labelled.clip import Clip
from dimtrack.labelled.frames import FrameIndex

SPLITS = ("train", "val", "test")
FRAME_DIRECTORIES, MASK_DIRECTORIES = ("images", "img", "img1"), ("masks", "mask")
CENTRE_DIRECTORY = "masks_centroid"


class Labels(Protocol):
    """One recording's labels. If they also have ``get_scored_frames(frames)``, its clip uses it."""

    def read_truth(self, frames: FrameIndex) -> pd.DataFrame: ...


@dataclass(frozen=True, eq=False)
class Recording:
    """A recording in a data set.

    Attributes
    ----------
    key
        Its name, after that of its split's directory if it is in one: "val/000001".
    labels
        None if it has none.
    label_paths
        The files and directories that `labels` reads.
    """

    key: str
    frames: FrameIndex
    labels: Labels | None = None
    label_paths: tuple[Path, ...] = ()
    fps: float | None = None
    image_ids: Mapping[str, int | str] = field(default_factory=dict)

    def create_clip(self, name: str, split_names: Set[str] | None = None) -> Clip:
        """Return the clip, with only the labels of the frames in `split_names` if that is given."""
        assert self.labels is not None
        frames = replace(self.frames, split_names=split_names)
        get_scored_frames: Callable | None = getattr(self.labels, "get_scored_frames", None)
        return Clip(
            name,
            partial(open_sequence, frames.path, fps=self.fps),
            partial(self.labels.read_truth, frames),
            (frames.path, *self.label_paths),
            read_scored_frames=get_scored_frames and partial(get_scored_frames, frames),
            frame_index=frames,
            image_ids=self.image_ids,
        )
