"""Finds every still spot in one image, whatever its size and the background."""

import numpy as np
import scipy
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.stack import bank
from dimtrack.detection.stack.background import evened, without_stripes, without_trend
from dimtrack.detection.stack.peaks import PEAK, find_peaks
from dimtrack.filters.spikes import without_spikes
from dimtrack.filters.spread import pixel_noise
from dimtrack.filters.starlet import smooth_levels
from dimtrack.jit import kernel

REPAIRS = 3


def find_still_spots(
    image: NDArray, false_alarms: float, config: Config, coverage: NDArray | None = None
) -> NDArray[np.void]:
    """The bright spots of a (row, column) image as `PEAK` records, strongest first.

    Pixels that aren't finite are left out. `coverage` is the share of the frames behind each pixel.
    """
    known = np.isfinite(image)
    usable = None if known.all() else known
    if not known.any():
        return np.empty(0, PEAK)
    image = (image - image.flat[known.argmax()]).astype(np.float32, copy=False)
    extent = float(np.ptp(image if usable is None else image[known]))
    if extent == 0:
        return np.empty(0, PEAK)
    noise = max(pixel_noise(image), 1e-6 * extent)  # below this, float32 rounding is the noise
    if usable is not None or coverage is not None:
        image = evened(image, known.astype(np.float32) if coverage is None else coverage)
    flat = without_stripes(without_trend(image), config)
    image = without_trend(_repaired(image if flat is None else flat, noise))
    spots, busy = _search(image, usable, noise, false_alarms, config)
    if busy and (spots["score"] > config.glare_z).any():
        spots = np.r_[spots, _in_the_glare(image, known, noise, false_alarms, spots, config)]
    return spots[np.argsort(-spots["score"], kind="stable")]


def _search(
    image: NDArray, usable: NDArray | None, noise: float, false_alarms: float, config: Config
) -> tuple[NDArray[np.void], bool]:
    """The spots, and whether the image is busy with edges or bright spots."""
    levels = smooth_levels(image, bank.LEVELS)
    filters = bank.design_filters(levels, usable, noise, false_alarms, config)
    peaks = np.concatenate([find_peaks(levels, usable, noise, one, config) for one in filters])
    bright = peaks["brightness"] > 0
    spots = _above_tail(_merged(peaks[bright]), _merged(peaks[~bright]), false_alarms, config)
    return spots, len(filters) > len(bank.SPOT_SIGMAS)


def _in_the_glare(
    image: NDArray,
    known: NDArray,
    noise: float,
    false_alarms: float,
    spots: NDArray,
    config: Config,
) -> NDArray[np.void]:
    """Further spots near the bright ones, which are masked so that they dig no moat."""
    glaring = spots[spots["score"] > config.glare_z]
    radii = glaring["width"] * np.sqrt(2 * np.log(2 + 2 * glaring["brightness"] / noise))
    usable = known.copy()
    for x, y, radius in zip(glaring["x"], glaring["y"], radii, strict=True):
        rows, columns = (slice(max(int(at - radius), 0), int(at + radius) + 2) for at in (y, x))
        down, across = np.indices(usable[rows, columns].shape)
        usable[rows, columns] &= (
            np.hypot(down + rows.start - y, across + columns.start - x) > radius
        )
    if not usable.any():
        return spots[:0]
    masked = evened(image, usable.astype(np.float32))
    more, _ = _search(masked, usable, noise, false_alarms, config)
    distance, index = scipy.spatial.KDTree(_places(glaring)).query(_places(more))
    beside = (distance > radii[index] + more["width"]) & (distance < 6 * radii[index])
    distance, index = scipy.spatial.KDTree(_places(spots)).query(_places(more))
    return more[beside & (distance > np.maximum(more["reach"], spots["reach"][index]))]


def _places(peaks: NDArray[np.void]) -> NDArray[np.float64]:
    return np.column_stack([peaks["x"], peaks["y"]])


def _repaired(image: NDArray[np.float32], noise: float) -> NDArray[np.float32]:
    """A cosmic ray's track shields its own pixels, so it is worn away from the outside in."""
    for _ in range(REPAIRS):
        before, image = image, without_spikes(image, noise)
        if np.array_equal(before, image):
            break
    return image


def _merged(peaks: NDArray[np.void]) -> NDArray[np.void]:
    """Each spot once: at the size that fits it best, with the best score of any size."""
    if len(peaks) < 2:
        return peaks
    peaks = peaks[np.argsort(peaks["x"])]
    owners = _owners(peaks["x"], peaks["y"], peaks["reach"], np.argsort(-peaks["fit"]))
    centred = np.hypot(peaks["x"] - peaks["x"][owners], peaks["y"] - peaks["y"][owners]) < 2
    for name in ("score", "margin"):
        np.maximum.at(peaks[name], owners[centred], peaks[name][centred])
    return peaks[owners == np.arange(len(peaks))]


@kernel
def _owners(x: NDArray, y: NDArray, reach: NDArray, best_first: NDArray) -> NDArray[np.intp]:
    """For peaks sorted by `x`, the best peak near each that is not itself part of a better one."""
    owners = np.full(len(x), -1)
    furthest = reach.max()
    for i in best_first:
        if owners[i] >= 0:
            continue
        for direction in (-1, 1):
            j = i
            while 0 <= j < len(x) and abs(x[j] - x[i]) <= furthest:
                apart = np.hypot(x[j] - x[i], y[j] - y[i])
                if owners[j] < 0 and apart < max(reach[i], reach[j]):
                    owners[j] = i
                j += direction
    return owners


def _above_tail(
    bright: NDArray, dark: NDArray, false_alarms: float, config: Config
) -> NDArray[np.void]:
    """Raise the threshold where dark peaks show that the noise has heavier tails than normal.

    Targets are bright, so the dark peaks are a sample of the false ones. Their excess over the
    threshold is taken to fall off exponentially.
    """
    dark = _tail(dark, config.tail_gap)
    if len(dark) < 2 + false_alarms + 2 * false_alarms**0.5:
        return bright
    decay = (np.median(dark["margin"]) - 1) / np.log(2)
    needed = min(
        1 + decay * np.log(len(dark) / false_alarms),
        config.tail_gap * dark["margin"][-1],
        _tail(bright, config.tail_gap)["margin"].max(initial=1),
    )
    distance, _ = scipy.spatial.KDTree(_places(dark)).query(_places(bright))
    return bright[(bright["margin"] > needed) | (distance > config.tail_reach)]


def _tail(peaks: NDArray[np.void], gap: float) -> NDArray[np.void]:
    """The peaks that run on from the threshold without a gap, weakest first."""
    peaks = peaks[np.argsort(peaks["margin"])]
    gaps = peaks["margin"] > gap * np.concatenate([[1], peaks["margin"][:-1]])
    return peaks[np.cumsum(gaps) == 0]
