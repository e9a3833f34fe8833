"""A recording with its truth, both read only when they are asked for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from dimtrack.io import Sequence
from dimtrack.labelled.frames import FrameIndex
from dimtrack.labelled.truth import get_labelled_frames


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """One labelled recording.

    Attributes
    ----------
    name : str
    frames : Sequence
    truth : DataFrame
        A row per target per frame: frame (from 0), target, x, y. Boxes add box_w and box_h. Masks
        add pixels, the (row, column) of each. If the data set marks centres, there is a row per
        marked centre with its centre_pixels; they are empty, and centre_given is false, for a mask
        region without one.
    open : callable
        Opens the frames afresh, for a caller that will close them.
    sources : tuple of Path
        The files and directories that it is read from; the frames come first.
    is_complete : bool
        Whether frames before the first label and after the last are known to be empty.
    read_scored_frames : callable, optional
        Overrides the default of `get_scored_frames`.
    frame_index : FrameIndex, optional
        The names and size of the frames, for a clip from `open_labelled`.
    image_ids : mapping
        The COCO image id of each frame name, for a clip with COCO labels.
    """

    name: str
    open: Callable[[], Sequence]
    read_truth: Callable[[], pd.DataFrame]
    sources: tuple[Path, ...] = ()
    is_complete: bool = False
    read_scored_frames: Callable[[], np.ndarray] | None = None
    frame_index: FrameIndex | None = None
    image_ids: Mapping[str, int | str] = field(default_factory=dict)

    @property
    def frames(self) -> Sequence:
        return _open_cached(self)

    @cached_property
    def truth(self) -> pd.DataFrame:
        return self.read_truth()

    def get_scored_frames(self) -> np.ndarray:
        """Return the sorted indices of the frames that are in the split and completely labelled.

        Anything without a label in these frames is background. The other frames are only context.
        """
        if self.read_scored_frames is not None:
            return self.read_scored_frames()
        if not self.is_complete and (frames := get_labelled_frames(self.truth)) is not None:
            return frames
        return np.arange(len(self.frames))

    def get_split_frames(self) -> np.ndarray | None:
        """Return the sorted indices of the frames in the split, or None if it has them all."""
        if self.frame_index is None or self.frame_index.split_names is None:
            return None
        return np.flatnonzero(self.frame_index.get_split_mask())

    def list_frame_names(self) -> list[str]:
        """Return each frame's file stem, or its index as "00000" if it has no file of its own."""
        if self.frame_index is None:
            return [f"{index:05}" for index in range(len(self.frames))]
        return self.frame_index.list_names()

    def __repr__(self) -> str:
        return f"<Clip {self.name}>"


class Clips(list[Clip]):
    """A list of clips. `left_out` gives the reason for each recording that is not among them."""

    def __init__(
        self, clips: Iterable[Clip] = (), left_out: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(clips)
        self.left_out = dict(left_out or {})


@lru_cache(maxsize=4)  # an open video may hold its frames, so a whole data set can't stay open
def _open_cached(clip: Clip) -> Sequence:
    return clip.open()
