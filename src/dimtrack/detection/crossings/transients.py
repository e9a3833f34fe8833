"""The network's verdict on the screened pixels, from their profiles at a suitable time scale."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.detection.crossings import records as cross
from dimtrack.detection.crossings.profiles import ALONE, BLURRED, LEVEL, Profiles
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.settings import Settings
from dimtrack.detection.thresholds import crossing_z
from dimtrack.filters.motion import inside
from dimtrack.filters.spread import MEAN_TO_DEVIATION
from dimtrack.filters.workers import thread_map
from dimtrack.nets.model import Model
from dimtrack.nets.trained import one_thread

MIRRORED = 32  # samples more at each end, which complete a bell that the clip cuts in half
BATCH = 1024  # profiles judged at once
BOX_SHARE = 0.85  # of a bell's z-value that a plain sum keeps, with room for chance


class Judge(NamedTuple):
    """What makes a crossing: the network's score, and the z-value of the bell in its box."""

    model: Model
    least_score: float
    least_z: float


def judge_for(model: Model, shape: tuple[int, int, int], settings: Settings) -> Judge:
    """Logits level off where training had no errors left, so the z-value sets the false rate."""
    least_z = crossing_z(shape, settings.false_alarms, settings.config)
    return Judge(model, model.threshold(settings.config.network_rate), least_z)


def find_crossings(profiles: Profiles, recording: Recording, judge: Judge) -> NDArray:
    """`CROSSING` records for the candidates that the network confirms."""
    candidates, step, start = profiles.candidates, profiles.steps, profiles.starts
    if not len(candidates):
        return cross.records(x=np.empty(0))
    config, polarity = recording.config, np.sign(candidates["z"])
    expected = (profiles.middles - start) / step

    def judged(rows: NDArray) -> tuple[NDArray, ...]:
        sums = profiles.sums[:, rows, : profiles.lengths[rows[0]]] * polarity[rows, None]
        return _confirmed(sums, expected[rows], rows, judge, config)

    alike = (np.flatnonzero(profiles.lengths == length) for length in np.unique(profiles.lengths))
    batches = [part for rows in alike for part in np.array_split(rows, 1 + len(rows) // BATCH)]
    verdicts = thread_map(judged, batches)
    row, score, center, size, z = map(np.concatenate, zip(*verdicts, strict=True))

    exposure, duration = start[row] + (center + 0.5) * step[row] - 0.5, size * step[row]
    clock = np.interp(exposure, np.arange(len(recording.clock)), recording.clock)
    poses = candidates["pose"][row], recording.exposure_at(clock)
    places = np.round(recording.motion.follow(profiles.places[row], *poses))
    crossings = cross.records(
        x=places.real,
        y=places.imag,
        clock=clock,
        duration=duration,
        score=score,
        polarity=polarity[row],
    )
    kept = np.abs(exposure - profiles.middles[row]) < duration / 2 + candidates["t_bin"][row]
    kept &= inside(places, recording.shape)
    crossings, clear = crossings[kept], z[kept] > judge.least_z + config.lone_crossing
    is_supported = cross.supported(crossings, config.alike_durations)
    return cross.without_repeats(crossings[clear | is_supported])


def _confirmed(
    sums: NDArray, expected: NDArray, rows: NDArray, judge: Judge, config: Config
) -> tuple[NDArray, ...]:
    """Row, score, centre, size and z of the transients in the profiles of `rows`."""
    least_z = judge.least_z - config.supported_crossing
    alone, blurred = (
        _detrended(_without_flicker(sums[kind], sums[LEVEL]), expected, config.profile_spike)
        for kind in (ALONE, BLURRED)
    )
    # A target's light usually falls on the neighbours too, but a very narrow one's does not.
    strengths = _best_box_z(alone), _best_box_z(blurred)
    own = np.where((strengths[0] > strengths[1])[:, None], alone, blurred)
    hopeful = np.maximum(*strengths) > BOX_SHARE * least_z
    rows, own = rows[hopeful], own[hopeful]
    mirrored = np.pad(own, ((0, 0), (MIRRORED,) * 2), "reflect")
    with one_thread():
        box = judge.model.find(mirrored, judge.least_score)
    center = _recentred(own[box.profile], box.center - MIRRORED, box.size)
    z = cross.bell_z(own[box.profile], center, box.size)
    return tuple(v[z > least_z] for v in (rows[box.profile], box.score, center, box.size, z))


def _without_flicker(profiles: NDArray, levels: NDArray) -> NDArray[np.float32]:
    """Less as much of the frames' level as their steps share, about 0, and 0 where unknown."""
    known = ~np.isnan(profiles + levels)
    steps, flicker = (
        np.nan_to_num(np.diff(np.where(known, v, np.nan))) for v in (profiles, levels)
    )
    shared, power = (steps * flicker).sum(axis=1), (flicker**2).sum(axis=1)
    is_evident = shared**2 * steps.shape[1] > 16 * power * (steps**2).sum(axis=1)
    share = np.divide(shared, power, out=np.zeros_like(power), where=is_evident)
    rest = np.where(known, profiles - share[:, None] * levels, 0)
    means = rest.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    return ((rest - means) * known).astype(np.float32)


def _recentred(profiles: NDArray, center: NDArray, size: NDArray) -> NDArray:
    """Where a box misses its transient's summit, as a ResNet's often does, move it there."""
    length = profiles.shape[1]
    sample, half = np.arange(length), np.maximum(size[:, None] / 5, 1).astype(int)
    totals = np.cumsum(np.pad(profiles, ((0, 0), (1, 0))), axis=1)
    low, high = np.maximum(sample - half, 0), np.minimum(sample + half + 1, length)
    sums = np.take_along_axis(totals, high, 1) - np.take_along_axis(totals, low, 1)
    center = np.clip(center, 0, length - 1)
    inside = np.abs(sample - center[:, None]) <= 1 + size[:, None] / 2
    summit = np.where(inside, sums, -np.inf).argmax(axis=1)
    return np.where(np.abs(summit - center) > size / 8, summit, center)


def _best_box_z(profiles: NDArray) -> NDArray:
    """The highest z-value of any run of 4, 8, 16 or 32 samples in each row."""
    totals = np.cumsum(profiles - profiles.mean(axis=1, keepdims=True), axis=1)
    spans = [span for span in (4, 8, 16, 32) if span < profiles.shape[1]]
    sums = [(totals[:, span:] - totals[:, :-span]).max(axis=1) / span**0.5 for span in spans]
    noise = np.abs(np.diff(profiles, axis=1)).mean(axis=1) * MEAN_TO_DEVIATION / 2**0.5
    return np.max(sums, axis=0) / np.maximum(noise, 1e-30)


def _detrended(profiles: NDArray, expected: NDArray, spike: float) -> NDArray[np.float32]:
    """Without lone spikes and a steady drift, neither of which the networks need know.

    The drift is fitted away from the `expected` sample, where a transient would tilt it.
    """
    padded = np.pad(profiles, ((0, 0), (1, 1)), "reflect")
    a, b = padded[:, :-2], padded[:, 2:]
    middle = np.minimum(np.maximum(profiles, np.minimum(a, b)), np.maximum(a, b))
    off = np.abs(profiles - middle)
    usual = np.minimum(off, 4 * off.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True)
    profiles = np.where(off > 2 * spike * usual, middle, profiles)
    time = np.arange(profiles.shape[1], dtype=np.float32)
    away = np.abs(time - expected[:, None]) > len(time) / 6
    ramp = time - np.mean(np.broadcast_to(time, away.shape), axis=1, where=away, keepdims=True)
    slope = np.sum(profiles * ramp, axis=1, where=away) / np.sum(ramp**2, axis=1, where=away)
    return profiles - slope[:, None] * ramp
