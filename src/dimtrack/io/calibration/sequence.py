"""A recording that is calibrated as it is read."""

from dataclasses import replace
from typing import Any

import numpy as np

from dimtrack.io.calibration.correction import compute_correction
from dimtrack.io.calibration.masters import SourceOpener, open_masters, sample_lights
from dimtrack.io.clock import Clock
from dimtrack.io.grey import demosaic
from dimtrack.io.options import ReadOptions
from dimtrack.io.selection import Selection
from dimtrack.io.sequence import Sequence


class CalibratedSequence(Sequence):
    """The part of `whole` that `options` select, as float32 ``(frame - offset) * gain``."""

    def __init__(self, whole: Sequence, options: ReadOptions, open_source: SourceOpener) -> None:
        self._whole, self._raw = whole, (raw := Selection(whole, options))
        super().__init__(raw.shape, np.float32)
        self.origin, self.full_frame, self.ceiling = raw.origin, raw.full_frame, raw.ceiling
        self.files, self.file_starts, self.lossy = raw.files, raw.file_starts, raw.lossy
        # The masters are matched to uncropped frames, so that a region doesn't change the counts.
        uncropped = Selection(whole, replace(options, region=None))
        with open_masters(options, uncropped, open_source) as masters:
            self.masters = tuple(file for master in masters for file in master.frames.files)
            correction = compute_correction(sample_lights(uncropped), masters, options)
        self.notes, self._is_mosaic = raw.notes + correction.notes, correction.is_mosaic

        # Demosaicing reads one pixel beyond the region.
        margin, size = int(self._is_mosaic), np.array(raw.shape[1:])
        corner = np.subtract(raw.origin[1:], whole.origin[1:])
        top, left = start = np.maximum(corner - margin, 0)
        height, width = np.minimum(corner + size + margin, whole.shape[1:]) - start
        self._region: Any = (..., *map(slice, corner - start, corner - start + size, strict=True))
        self._padded = Selection(whole, replace(options, region=(left, top, width, height)))
        self._window = np.s_[top : top + height, left : left + width]
        self._offset = correction.offset[self._window].copy()
        self._gain = correction.gain[self._window].copy()
        self._grey_gain = self._convert_to_grey(self._gain[None])[0]
        self._grey_zero = self._calibrate_frames(np.zeros_like(self._gain)[None])[0]
        self.peak_noise = self.get_peak_noise(0)

    def _read(self, start: int, stop: int) -> np.ndarray:
        padded = self._padded
        raw = padded.read_mosaic(start, stop) if self._is_mosaic else padded[start:stop]
        self._raw.watch(raw)
        return self._calibrate_frames(raw)

    def _calibrate_frames(self, raw: np.ndarray) -> np.ndarray:
        frames = np.subtract(raw, self._offset, dtype=np.float32)
        return self._convert_to_grey(np.multiply(frames, self._gain, out=frames))

    def _convert_to_grey(self, frames: np.ndarray) -> np.ndarray:
        return demosaic(frames)[self._region] if self._is_mosaic else frames

    @property
    def omission_notes(self) -> tuple[str, ...]:
        return self._raw.notes

    def watch(self, frames: np.ndarray) -> None:
        """Do nothing: saturation applies to the raw counts, which `_read` watches."""

    def saturation(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.ceiling.count * self._grey_gain[rows, columns] + self._grey_zero[rows, columns]

    def get_peak_noise(self, frame_index: int) -> np.ndarray | None:
        noise = self._raw.get_peak_noise(frame_index)
        return None if noise is None else noise * np.nan_to_num(self._grey_gain, nan=1)

    def _read_clock(self) -> Clock | None:
        clock, self.dating = self._raw.clock, self._raw.dating
        return clock

    def wcs(self, frame: int) -> Any:
        return self._raw.wcs(frame)

    def recording_start(self) -> np.ndarray:
        whole = self._whole
        raw = whole.read_mosaic(0, 1)[0] if self._is_mosaic else whole.recording_start()
        return self._calibrate_frames(raw[self._window][None])[0]

    def close(self) -> None:
        self._raw.close()
