"""What every kind of saved prediction provides."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from dimtrack.labelled import Clip, Clips


class Boxes(NamedTuple):
    """One frame's detections: (N, 4) left, top, right and bottom edges, and (N,) scores."""

    edges: np.ndarray
    scores: np.ndarray


NO_BOXES = Boxes(np.empty((0, 4)), np.empty(0))
type Prediction = np.ndarray | Boxes


@dataclass(frozen=True)
class ClipPredictions:
    """The predictions for one clip.

    Attributes
    ----------
    frames
        The indices of the frames that have a prediction.
    read
        Yields the predictions for some of `frames`, in the given ascending order.
    unknown_names
        The predictions for frames that the clip doesn't have.
    note
        What had to be assumed to match them.
    """

    frames: Collection[int]
    read: Callable[[Sequence[int]], Iterator[Prediction]]
    unknown_names: Sequence[str] = ()
    note: str = ""


class Assignment(NamedTuple):
    """The predictions of each clip that has any, and the names of those that belong to no clip."""

    by_clip: dict[Clip, ClipPredictions]
    unassigned_names: list[str]


class PredictionSource(Protocol):
    """A file or directory of predictions.

    If `is_sparse`, it lists only detections, so a frame that it doesn't mention has none.
    """

    kind: str
    is_sparse: bool

    def list_files(self) -> Iterable[Path]: ...

    def assign_to_clips(self, clips: Clips, split: str | None) -> Assignment: ...
