"""What `detect` returns, and how it is saved."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dimtrack.detection.result import Cutout
from dimtrack.errors import InputError
from dimtrack.io import Sequence, Source, open_sequence
from dimtrack.io.destination import Destination
from dimtrack.io.results import (
    CUTOUTS,
    DETECTION_FILES,
    DETECTION_TABLES,
    FRAME_HASHES,
    SUMMARY,
    VIDEO,
    write_json,
)
from dimtrack.io.tables import write_csv
from dimtrack.report.findings import Findings, counted
from dimtrack.review.store import preserve_verdicts

IMAGES = ("background", "moved", "mask", "score_map")


@dataclass(eq=False, repr=False)
class Result:
    """The tracks in one recording, in the whole recording's pixels and frame numbers.

    Attributes
    ----------
    tracks : DataFrame
        A row per track, most probable first: track, first_frame, last_frame, x0, y0, score...
    points : DataFrame
        Positions along each track: track, frame, x, y, their errors, brightness, seconds, utc...
    crossings : DataFrame
        The transients in single pixels: x, y, frame, duration, score, polarity.
    mask : (row, column) bool
        The pixels with a crossing.
    score_map : (row, column) float32
        Each pixel's best score; minus infinity outside the region searched.
    background : (row, column) float32
        The still scene in counts; NaN outside the region searched.
    moved : (row, column) float32
        The highest z-value that anything which came or went reached there; 0 if that is low.
    summary : dict
        Input, time, settings, model, version and what was left unsearched, as in summary.json.
    title : str
        The heading of the overview and the report.
    """

    tracks: pd.DataFrame
    points: pd.DataFrame
    crossings: pd.DataFrame
    mask: np.ndarray
    score_map: np.ndarray
    background: np.ndarray
    moved: np.ndarray
    summary: dict[str, Any]
    title: str
    _cutouts: dict[int, Cutout]
    _frame_hashes: np.ndarray
    _inputs: tuple[Path, ...] = ()

    def save(
        self,
        folder: str | os.PathLike[str],
        overwrite: bool = False,
        video: bool | Source = False,
    ) -> Path:
        """Write the tables, the pictures, report.html and summary.json: all or none.

        With `video`, the frames are read again and written as tracks.mp4, with the tracks drawn in.
        It is True, or the recording itself if that is not a file.

        Raises `FileExistsError` if `folder` already holds such files, unless `overwrite` is set,
        and `InputError` if one of them would replace an input or land among a recording's frames.
        """
        destination = Destination(Path(folder), self._inputs, overwrite)
        destination.check((*DETECTION_FILES, *[VIDEO] * (video is not False)))
        with preserve_verdicts(destination.folder), destination.staging() as staging:
            self._write(staging, video)
        return destination.folder

    def _write(self, folder: Path, video: bool | Source = False) -> None:
        from PIL import Image

        from dimtrack.report import cutouts, overview, page

        for name in DETECTION_TABLES:
            write_csv(getattr(self, Path(name).stem), folder / name)
        findings = self._findings()
        Image.fromarray(self.mask.astype(np.uint8) * 255).save(folder / "mask.png")
        overview.save_overview(findings, folder / "overview.png")
        page.save_page(findings, self._cutouts, folder / "report.html")
        cutouts.save_cutouts(findings.picture, self._cutouts, folder / CUTOUTS)
        np.save(folder / FRAME_HASHES, self._frame_hashes)
        if video is not False:
            from dimtrack.report.video import save_video

            save_video(findings, self._frames(video), folder / VIDEO)
        write_json(self.summary, folder / SUMMARY)

    def _frames(self, given: bool | Source) -> Sequence:
        about = self.summary["input"]
        if isinstance(given, bool) and not about["files"]:
            raise InputError("these frames were in memory, so give them again: video=frames")
        source = list(self._inputs[: len(about["files"])]) if isinstance(given, bool) else given
        return open_sequence(source, **about["options"])

    def _findings(self) -> Findings:
        about = self.summary["input"]
        top, left, (_, rows, columns) = about["origin"]["y"], about["origin"]["x"], about["shape"]
        region = np.s_[top : top + rows, left : left + columns]
        images = {name: getattr(self, name)[region] for name in IMAGES}
        tables = self.title, self.tracks, self.points
        return Findings(*tables, origin=(top, left), summary=self.summary, **images)

    def __repr__(self) -> str:
        tracks, crossings = counted(len(self.tracks), "track"), len(self.crossings)
        return f"<Result: {tracks}, {counted(crossings, 'crossing')}>"
