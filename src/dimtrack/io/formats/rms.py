"""The FF files of RMS meteor cameras, which sum up a block of video in four images.

Each pixel has its highest value, the frame in which that came, and the mean and deviation of its
other values. A frame is the mean, with the highest values that fell in it.
"""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.clock import Clock, parse_utc, steady_clock
from dimtrack.io.formats.fits_cards import Cards
from dimtrack.io.sequence import Sequence, check_frame_size

PLANES = ("MAXPIXEL", "MAXFRAME", "AVEPIXEL", "STDPIXEL")
BLOCK = 256  # frames, which is all that MAXFRAME's byte can number
HIGHEST = 2.83  # deviations: the mean of the highest of so many normal values
# The first frame's UTC ends in milliseconds or microseconds.
STAMP = re.compile(r"_([0-9]{8}_[0-9]{6}_(?:[0-9]{3}){1,2})(?![0-9])")


def is_summary(hdus: list[Any]) -> bool:
    """Whether these HDUs are an FF file's, though it may have been cut short."""
    return len(hdus) > 1 and hdus[1].name == PLANES[0] and "NFRAMES" in hdus[0].header


class SummarySequence(Sequence):
    """The frames of one FF file, which holds `size` bytes."""

    lossy = True
    notes = ("An FF file keeps one value of each pixel, so dark targets leave no trace in it.",)

    def __init__(self, path: Path, hdus: list[Any], size: int) -> None:
        check_frame_size(*hdus[1].shape[-2:])
        whole = {hdu.name for hdu in hdus if hdu.fileinfo()["datLoc"] + hdu.size <= size}
        if missing := [name for name in PLANES if name not in whole]:
            raise InputError(f"the FF file has no whole {missing[0]}; it may have been cut short")
        planes = {hdu.name: hdu.data for hdu in hdus[1:]}
        highest, frames, self._mean, deviation = np.stack([planes[name] for name in PLANES])
        self._path, self._cards = path, Cards(hdus[0].header)
        count = int(hdus[0].header["NFRAMES"])
        count = count if 0 < count < BLOCK else BLOCK
        super().__init__((count, *highest.shape), highest.dtype)
        self._pixels = np.argsort(frames, axis=None, kind="stable")
        self._starts = np.searchsorted(frames.flat[self._pixels], np.arange(count + 1))
        self._values = highest.flat[self._pixels]
        self.peak_noise = _peak_noise(highest, self._mean, deviation)

    def _read(self, start: int, stop: int) -> np.ndarray:
        block = np.tile(self._mean.ravel(), (stop - start, 1))
        for frame, first, last in zip(
            block, self._starts[start:], self._starts[start + 1 :], strict=False
        ):
            frame[self._pixels[first:last]] = self._values[first:last]
        return block.reshape(-1, *self.shape[1:])

    def _read_clock(self) -> Clock | None:
        start = self._start()
        if start is not None:
            self.dating = lambda clock: clock.starting_at(*start)
        clock = steady_clock(len(self), self._cards.number("FPS") or 0, "FPS")
        return clock.starting_at(*start) if clock and start else clock

    def _start(self) -> tuple[np.datetime64, str] | None:
        with suppress(ValueError):  # only newer files have it
            return parse_utc(self._cards.text("DATE-OBS")), "DATE-OBS"
        if stamp := STAMP.search(self._path.name):
            with suppress(ValueError):
                return parse_utc(datetime.strptime(stamp[1], "%Y%m%d_%H%M%S_%f")), "the file's name"
        return None


def _peak_noise(highest: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """What the pixels round each reach, within the bounds that its own deviation sets.

    RMS rounds the mean down before it takes the variance, which adds up to the mean to that.
    """
    excess = (highest.astype(np.float32) - mean).clip(0, 255).astype(np.uint8)
    usual = cv2.blur(cv2.medianBlur(excess, 15).astype(np.float32), (15, 15))
    deviation = deviation.astype(np.float32)
    least, most = np.sqrt(np.maximum(deviation**2 - mean, 0)), deviation + 1
    return np.maximum(usual.clip(HIGHEST * least, HIGHEST * most), 1)
