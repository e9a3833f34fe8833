"""Profiles with the faults of real cameras, built from white noise of deviation 1."""

from collections.abc import Callable

import numpy as np

from dimtrack.simulate.profiles import LENGTH

TIME = np.arange(LENGTH, dtype=np.float32)
CLEAN_SHARE = 0.15  # left white, so that nothing is lost on a good camera
Generator = np.random.Generator


def _between(rng: Generator, count: int, low: float, high: float) -> np.ndarray:
    """A column of values, uniform in their logarithm."""
    return np.exp(rng.uniform(np.log(low), np.log(high), (count, 1))).astype(np.float32)


def _signs(rng: Generator, count: int, positive: float = 0.5) -> np.ndarray:
    return np.where(rng.random((count, 1)) < positive, np.float32(1), np.float32(-1))


def _since_event(rng: Generator, count: int) -> np.ndarray:
    """Samples since a random moment, which may lie just before the profile."""
    return TIME - rng.uniform(-20, LENGTH, (count, 1)).astype(np.float32)


def _shaped_noise(rng: Generator, knee: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """Noise of deviation 1 whose amplitude spectrum falls as f^-slope above the knee."""
    frequency = np.fft.rfftfreq(LENGTH * 3 // 2).astype(np.float32)  # longer, so it doesn't wrap
    spectrum = rng.standard_normal((len(knee), 2 * len(frequency)), np.float32).view(np.complex64)
    spectrum *= (1 + (frequency / knee) ** 2) ** (-slope / 2)
    noise = np.fft.irfft(spectrum)[:, :LENGTH]
    return noise / noise.std(axis=1, keepdims=True)


def coloured(rng: Generator, count: int) -> np.ndarray:
    knee, slope = _between(rng, count, 0.002, 0.2), _between(rng, count, 0.5, 2)
    return _between(rng, count, 0.3, 10) * _shaped_noise(rng, knee, slope)


def drift(rng: Generator, count: int) -> np.ndarray:
    """A slope and a slow swell."""
    period = _between(rng, count, 250, 4000)
    swell = np.sin(2 * np.pi * (TIME / period + rng.random((count, 1), np.float32)))
    slope = rng.standard_normal((count, 1), np.float32) * (TIME / LENGTH)
    return _between(rng, count, 0.3, 40) * (swell + slope)


def step(rng: Generator, count: int) -> np.ndarray:
    """A jump in level, sudden or over some frames, which may later be undone."""
    since, rise = _since_event(rng, count), _between(rng, count, 0.05, 20)
    undone = since - rise - _between(rng, count, 20, 5000)
    edges = np.clip(since / rise, 0, 1) - np.clip(undone / rise, 0, 1)
    return _signs(rng, count) * _between(rng, count, 0.5, 30) * edges


def sawtooth(rng: Generator, count: int) -> np.ndarray:
    """Pointing that creeps away and is reset: teeth of uneven length and height."""
    period, regular = _between(rng, count, 8, 200), rng.random((count, 1)) < 0.5
    phase = TIME / period + rng.random((count, 1), np.float32)
    due = np.diff(np.floor(phase), prepend=np.float32(0)) > 0
    reset = due & (regular | (rng.random((count, LENGTH), np.float32) < 0.7))
    tooth = (TIME - np.maximum.accumulate(reset * TIME, axis=1)) / period
    swell = 1 + rng.random((count, 1), np.float32) * np.sin(_since_event(rng, count) / 150)
    shape = np.minimum(tooth, 3) ** _between(rng, count, 0.7, 2)
    return _signs(rng, count) * _between(rng, count, 1, 50) * swell * shape


def burst(rng: Generator, count: int) -> np.ndarray:
    """A spell of much stronger noise, as when an edge shakes."""
    since = _since_event(rng, count)
    during = (since > 0) & (since < _between(rng, count, 3, 200))
    noise = _shaped_noise(rng, _between(rng, count, 0.05, 1), _between(rng, count, 0.5, 2))
    return _between(rng, count, 2, 40) * during * noise


def flare(rng: Generator, count: int) -> np.ndarray:
    """A sudden rise (or drop) and an exponential return."""
    since = _since_event(rng, count)
    decay = np.exp(-np.clip(since / _between(rng, count, 1.5, 100), 0, 30))
    rise = np.clip(since / _between(rng, count, 0.2, 3), 0, 1)
    return _signs(rng, count, 0.7) * _between(rng, count, 2, 80) * rise * decay


def spikes(rng: Generator, count: int) -> np.ndarray:
    """Cosmic rays and glitches of one to four frames, up to 100 deviations high."""
    result = np.zeros((count, LENGTH), np.float32)
    for share in (1, 0.5, 0.3, 0.2, 0.1):
        rows = np.flatnonzero(rng.random(count) < share)
        since = _since_event(rng, len(rows))
        during = (since >= 0) & (since < _between(rng, len(rows), 1, 4).round())
        result[rows] += _signs(rng, len(rows), 0.75) * _between(rng, len(rows), 3, 100) * during
    return result


def flicker(rng: Generator, count: int) -> np.ndarray:
    """Mains light, or a variable star."""
    phase = TIME / _between(rng, count, 2, 200) + rng.random((count, 1), np.float32)
    return _between(rng, count, 0.3, 15) * np.sin(2 * np.pi * phase)


# Each fault and the share of the cluttered profiles that get it; a fault may strike twice.
FAULTS: list[tuple[Callable[[Generator, int], np.ndarray], float]] = [
    (coloured, 0.45),
    (drift, 0.45),
    (step, 0.25),
    (step, 0.1),
    (sawtooth, 0.15),
    (burst, 0.15),
    (flare, 0.15),
    (spikes, 0.25),
    (flicker, 0.12),
]


def cluttered_noise(count: int, rng: Generator) -> np.ndarray:
    """`count` empty profiles (count, 512) in float32, most with a few of the `FAULTS`."""
    profiles = rng.standard_normal((count, LENGTH), np.float32)
    cluttered = rng.random(count) >= CLEAN_SHARE
    for fault, share in FAULTS:
        rows = np.flatnonzero(cluttered & (rng.random(count) < share))
        profiles[rows] += fault(rng, len(rows))
    return profiles


def quantise(profiles: np.ndarray, rng: Generator) -> np.ndarray:
    """Round to coarse levels, and let values repeat for some frames as lossy video does."""
    count = len(profiles)
    level = _between(rng, count, 0.5, 6)
    rounded = np.round(profiles / level + rng.random((count, 1), np.float32)) * level
    fresh = rng.random((count, LENGTH), np.float32) < _between(rng, count, 0.15, 2)
    # An encoder sends any large change at once.
    fresh |= np.abs(np.diff(rounded, prepend=rounded[:, :1])) > 4 + level
    source = np.maximum.accumulate(fresh * np.arange(LENGTH, dtype=np.int16), axis=1)
    return np.take_along_axis(rounded, source, axis=1)
