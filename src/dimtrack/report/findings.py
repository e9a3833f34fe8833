"""What the overview and the HTML report show."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimtrack.detection.result import at_ends
from dimtrack.report.tones import usual_limits

SCENE_GREY = 0.35
WHITE = 2.5  # the asinh of the z-value above the floor that is white, unless much is higher


@dataclass(frozen=True, eq=False)
class Findings:
    """One recording's results. Tables are in full-frame coordinates; images cover the region."""

    title: str
    tracks: pd.DataFrame
    points: pd.DataFrame
    background: np.ndarray
    moved: np.ndarray
    mask: np.ndarray
    score_map: np.ndarray
    origin: tuple[int, int]  #: (row, column) of the region
    summary: dict[str, Any]

    @cached_property
    def picture(self) -> np.ndarray:
        """Everything that moved, from grey to 1, over the scene in darker greys."""
        black, white = usual_limits(self.background)
        scene = np.nan_to_num((self.background - black) / ((white - black) or 1)).clip(0, 1)
        # In a long recording, noise alone leaves its mark on most pixels.
        floor = usual_limits(self.moved, 90)[1] or np.min(
            self.moved, where=self.moved > 0, initial=9
        )
        light = np.arcsinh(np.maximum(self.moved - np.float32(floor), 0))
        light /= max(WHITE, usual_limits(light, 99.95)[1])
        return np.maximum(SCENE_GREY * scene, light.clip(0, 1))

    def paths(self, most: int) -> dict[int, pd.DataFrame]:
        """The points of the best tracks, by track number. A lone streak's are at its ends."""
        tracks = self.tracks.head(most)
        best = at_ends(self.points[self.points["track"].isin(tracks["track"])], tracks)
        return {int(points["track"].iloc[0]): points for _, points in best.groupby("track")}


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 track", "2,048 frames"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
