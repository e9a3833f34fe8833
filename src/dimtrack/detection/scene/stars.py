"""Comparison stars, whose light in each exposure shows the weather."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.scene.pyramid import CELL, Run
from dimtrack.detection.scene.recording import Recording
from dimtrack.filters.motion import inside
from dimtrack.filters.spread import pixel_noise
from dimtrack.io.sequence import release_pages

REACH = 8  # pixels from a star to the sky round it
STEPS = np.arange(-REACH, REACH + 1)
IS_SKY = np.maximum(abs(STEPS), abs(STEPS[:, None])) >= REACH - 1
FEWEST, MOST, TRIED = 3, 16, 200
LEAST_PEAK = 8.0  # times the unrest of the sky round it
MOST_MISFIT = 0.35  # of its light, that a round spot may leave
WIDTHS = np.geomspace(0.55, 3.3, 19)
FIELD = 1024  # pixels from the frame's middle within which stars are chosen
MOST_COST = 0.05  # of the recording's samples that are read for them; beyond, a coarser level is


class Stars:
    """Measures each with the one Gaussian, as a target is, so that seeing cancels as cloud does."""

    def __init__(self, recording: Recording, top: int) -> None:
        self._recording = recording
        self._clocks: list[NDArray] = []
        self._fluxes: list[NDArray] = []
        self.places, self.width = _chosen(recording)
        cost, self._t_bin = len(self.places) * IS_SKY.size / np.prod(recording.shape), 1
        while (
            cost > MOST_COST * self._t_bin
            and len(recording.sequence) > 256 * self._t_bin < 256 * top
        ):
            self._t_bin *= CELL

    def add(self, run: Run) -> None:
        """Take the next run of any level."""
        if run.t_bin != self._t_bin or not len(self.places):
            return
        places = self._recording.motion.follow(self.places[None], 0, run.poses[:, None])
        fluxes, _ = _measured(_patches(run.frames, places), places, self.width)
        self._clocks.append(run.clock)
        self._fluxes.append(np.where(inside(places, run.frames.shape, -REACH), fluxes, np.nan))
        release_pages(run.frames)

    def flux(self, starts: NDArray, stops: NDArray) -> NDArray[np.float64]:
        """The reference star's mean during these spans of exposures, in counts; NaN without one."""
        if not self._fluxes:
            return np.full(len(starts), np.nan)
        fluxes, usual = self._masked()
        shares = np.ma.median(fluxes / usual, axis=1).filled(np.nan)
        shares = np.interp(self._recording.clock, np.concatenate(self._clocks), shares)
        means = [shares[start:stop].mean() for start, stop in zip(starts, stops, strict=True)]
        return np.array(means) * np.ma.median(usual) * self._recording.units.unit

    def describe(self) -> list[dict[str, Any]]:
        """For summary.json: each one's place in the first frame, and its usual magnitude."""
        if not self._fluxes:
            return []
        usual, (_, top, left) = self._masked()[1], self._recording.sequence.origin
        magnitudes = (-2.5 * np.ma.log10(usual / np.ma.median(usual))).tolist()
        return [
            {
                "x": round(at.real + left, 2),
                "y": round(at.imag + top, 2),
                "magnitude": round(own, 3),
            }
            for at, own in zip(self.places.tolist(), magnitudes, strict=True)
            if own is not None
        ]

    def _masked(self) -> tuple[np.ma.MaskedArray, np.ma.MaskedArray]:
        fluxes = np.ma.masked_invalid(np.concatenate(self._fluxes))
        return fluxes, np.ma.masked_less_equal(np.ma.median(fluxes, axis=0), 0)


def _chosen(recording: Recording) -> tuple[NDArray[np.complex128], float]:
    """The brightest round spots that stand alone on an even sky, unsaturated, and their width."""
    image, none = recording.background, (np.empty(0, complex), 1.0)
    top, left = (max(side // 2 - FIELD, 0) for side in image.shape)
    field = np.ascontiguousarray(image[top : top + 2 * FIELD, left : left + 2 * FIELD])
    if min(field.shape) < 3 * REACH:
        return none
    smooth = cv2.GaussianBlur(cv2.medianBlur(field, 3), (5, 5), 1)
    contrast = smooth - cv2.blur(smooth, (2 * REACH + 1,) * 2)
    is_peak = (contrast == cv2.dilate(contrast, np.ones((3, 3), np.uint8))) & (
        contrast > pixel_noise(field)
    )
    y, x = np.nonzero(is_peak)
    places = (x + left + 1j * (y + top))[np.argsort(-contrast[y, x])[:TRIED]]
    places = places[inside(places, image.shape, -REACH - 1)]
    if len(places) < FEWEST:
        return none
    patches = _patches(image[None], places[None])[0]
    sky, unit = np.median(patches[:, IS_SKY], axis=1), recording.units.unit
    light, core = (patches - sky[:, None, None]) / unit, slice(REACH - 2, REACH + 3)
    peaks, unrest = light[:, core, core].max(axis=(1, 2)), light[:, IS_SKY].std(axis=1)
    ceiling = recording.sequence.saturation(places.imag.astype(int), places.real.astype(int))
    is_clear = (peaks > LEAST_PEAK * unrest) & ~(peaks > 0.9 * (ceiling - sky) / unit)
    places, light = places[is_clear], light[is_clear]
    if len(places) < FEWEST:
        return none
    weights = light[:, core, core].clip(0) ** 2
    offsets = STEPS[core] + 1j * STEPS[core, None]
    shifts = (weights * offsets).sum(axis=(1, 2)) / weights.sum(axis=(1, 2))
    places = places + shifts.real.clip(-0.49, 0.49) + 1j * shifts.imag.clip(-0.49, 0.49)
    misfits = np.array([_measured(light, places, width)[1] for width in WIDTHS])
    best = int(np.median(misfits.argmin(axis=0)))
    places = places[misfits[best] < MOST_MISFIT][:MOST]
    return (places, float(WIDTHS[best])) if len(places) >= FEWEST else none


def _patches(frames: NDArray, places: NDArray) -> NDArray:
    """(frame, star, row, column), round the pixels nearest to (frame, star) places."""
    y, x = (
        (part.round().astype(np.intp)[..., None] + STEPS).clip(0, side - 1)
        for part, side in zip((places.imag, places.real), frames.shape[1:], strict=True)
    )
    return np.asarray(
        frames[np.arange(len(frames))[:, None, None, None], y[..., None], x[..., None, :]]
    )


def _measured(patches: NDArray, places: NDArray, width: float) -> tuple[NDArray, NDArray]:
    """The flux of a Gaussian in each patch, and the share of the light that it leaves."""
    down, across = (
        np.exp(-0.5 * ((STEPS - (part - part.round())[..., None]) / width) ** 2).astype(np.float32)
        for part in (places.imag, places.real)
    )
    spot = down[..., None] * across[..., None, :]
    light = patches - np.median(patches[..., IS_SKY], axis=-1)[..., None, None]
    product, power = (spot * light).sum(axis=(-2, -1)), np.square(spot).sum(axis=(-2, -1))
    explained = product**2 / power / (np.square(light).sum(axis=(-2, -1)) + 1e-30)
    return product / power * spot.sum(axis=(-2, -1)), np.sqrt(abs(1 - explained))
