"""From counts to float32 in units of the noise, and the least noise that counts can have."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.scene.exposures import Exposures
from dimtrack.filters.spread import deviation, pixel_noise, sample_step
from dimtrack.jit import kernel

PAIRS = 15  # of consecutive exposures, on which the noise is measured
SUMMED_FRAMES = 256  # that share one peak, in a recording with `peak_noise`
HUGE = 1e7  # deviations; keeps squares and sums finite
KEEP_NAN = {"reassoc", "contract", "nsz"}  # the fast maths that leaves NaN alone


class Units(NamedTuple):
    """A value of the scene model stands for ``origin + unit * value`` counts."""

    origin: float
    unit: float
    rounding: float  #: the least deviation of a frame, which averaging lowers
    stuck: float  #: the error of a pixel that a codec has frozen, which averaging does not
    spike: float = 0.0  #: the deviation that a pixel's one kept peak is worth in a frame

    def scaled(self, counts: NDArray) -> NDArray[np.float32]:
        """New float32 values, with NaN for counts that are not finite."""
        narrow = np.can_cast(counts.dtype, np.float32) and 1e-20 < self.unit < 1e20
        kind = np.float32 if narrow else np.float64
        native = counts.dtype in (np.uint8, np.uint16) and narrow
        flat = np.ascontiguousarray(counts, None if native else kind).reshape(-1).view()
        flat.flags.writeable = False  # one compiled version then serves all inputs
        out = np.empty(counts.shape, np.float32)
        _scale(flat, kind(self.origin), kind(1 / self.unit), out.reshape(-1))
        return out

    def least_noise(self, frames: NDArray | int) -> NDArray:
        """The least deviation of a mean of so many frames."""
        return np.maximum(self.rounding / np.sqrt(frames), self.stuck) + self.spike / frames


def measure_units(exposures: Exposures, config: Config, peak_noise: NDArray | None = None) -> Units:
    """From a few pixels of pairs of exposures, spread over the epoch."""
    step = sample_step(exposures.shape, 8000)
    starts = np.unique(np.linspace(0, max(len(exposures) - 2, 0), PAIRS).astype(int))
    pairs = np.array([exposures[i : i + 2][[0, -1], ::step, ::step].astype(float) for i in starts])
    pairs[~np.isfinite(pairs)] = np.nan
    firsts, seconds = pairs[:, 0], pairs[:, 1]
    known = firsts[~np.isnan(firsts)]
    origin = float(np.median(known)) if known.size else 0.0
    if peak_noise is not None:
        unit = float(np.median(peak_noise)) / SUMMED_FRAMES**0.5
        return Units(origin, unit, 1.0, 0.0, config.peak_worth * SUMMED_FRAMES**0.5)
    changes = np.nan_to_num(seconds - firsts)
    if len(exposures) == 1 and known.size:  # neighbours stand in for other frames
        noise = pixel_noise(np.nan_to_num(exposures[:1][0] - origin, nan=0, posinf=0, neginf=0))
        return Units(origin, noise or 1.0, config.rounding_noise, 0.0)
    sizes = np.abs(changes[changes != 0])
    if not sizes.size:
        return Units(origin, 1.0, config.rounding_noise, 0.0)
    least, most = sizes.min(), sizes.max()
    later = np.nan_to_num(np.roll(firsts, len(firsts) // 2, axis=0) - firsts)
    if np.count_nonzero(abs(later) > 1e-6 * most) < 0.1 * later.size:
        # Without noise, the only changes are a target's, which say nothing of rounding.
        count_step, noise = float(np.clip(least, 1e-3 * most, 0.05 * most)), 0.0
    else:
        changes -= np.median(changes, axis=(1, 2), keepdims=True)
        count_step, noise = least, most * deviation(changes / most) / 2**0.5
    unit = max(noise, config.rounding_noise * count_step)
    stickiness = max(1 - sizes.size / max(np.count_nonzero(later), 1), 0.0)
    rounding, stuck = config.rounding_noise, config.codec_error * stickiness**2
    return Units(origin, unit, rounding * count_step / unit, stuck * count_step / unit)


@kernel(fastmath=KEEP_NAN)
def _scale(counts: NDArray, origin: float, gain: float, out: NDArray) -> None:
    huge = np.float32(HUGE)
    for i in range(len(out)):
        value = np.float32((counts[i] - origin) * gain)
        out[i] = value if abs(value) < huge else np.float32(np.nan)
