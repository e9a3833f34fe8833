"""Inject and recover: how faint a target a recording can show."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dimtrack.errors import InputError
from dimtrack.evaluation.recovery_curve import RecoveryCurve
from dimtrack.io.sequence import Sequence
from dimtrack.metrics.tracks import match_tracks
from dimtrack.simulate.injection import Injected, extent, inject, temporal_noise
from dimtrack.simulate.profiles import amplitude
from dimtrack.simulate.targets import Shape, Target, random_target

Detector = Callable[[Injected], pd.DataFrame]

MOST_AT_ONCE = 16
PIXELS_PER_TARGET = 16  # of a square frame's side, so that targets rarely meet
LEAST_ROUNDS = 6  # each is aimed by those before it
USUAL_TOTAL_SNR = 12.0  # where the first trials are made
SHARES = (0.5, 0.9)


@dataclass(frozen=True)
class Experiment:
    """What is injected.

    Parameters
    ----------
    speeds
        In pixels a frame. By default four, from a path that takes the whole clip up to 2.
    snrs_db
        By default each trial's SNR is chosen from the earlier ones, to fall near the limits.
    trials
        Targets for each speed.
    psf
        The spots' deviation in pixels.
    """

    speeds: tuple[float, ...] = ()
    snrs_db: tuple[float, ...] = ()
    trials: int = 32
    psf: float = 1.0
    dark: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not all(0 < speed < math.inf for speed in self.speeds):
            raise InputError(f"speeds must be above 0 pixels a frame, got {list(self.speeds)}")
        if not 1 <= self.trials <= 10_000:
            raise InputError(f"trials must be from 1 to 10,000, got {self.trials}")
        if self.trials < len(self.snrs_db):
            raise InputError(f"{self.trials} trials cannot cover {len(self.snrs_db)} SNRs")
        if self.seed < 0:
            raise InputError(f"the seed must be 0 or more, got {self.seed}")
        for snr_db in self.snrs_db or (0.0,):
            Target(0, 0, 0, 0, snr_db, self.psf)  # checks both


@dataclass(frozen=True)
class Sensitivity:
    """The outcome of injecting targets and searching for them.

    Attributes
    ----------
    trials
        A row per target: speed, snr_db, peak (counts), its path, recovered, coverage and rms.
    curves
        For each speed, the share recovered as a function of SNR.
    sigma
        The noise in counts that the SNRs refer to: the median pixel's raw temporal deviation.
    """

    trials: pd.DataFrame
    curves: dict[float, RecoveryCurve]
    sigma: float

    @property
    def recovery(self) -> pd.DataFrame:
        """A row per speed and SNR: peak, injected, recovered and their ratio, share."""
        cells = self.trials.groupby(["speed", "snr_db", "peak"])["recovered"]
        return cells.agg(injected="size", recovered="sum", share="mean").reset_index()

    @property
    def limits(self) -> pd.DataFrame:
        """A row per speed and share (0.5, 0.9): snr_db and peak, each with its 90% interval."""
        rows = []
        for speed, curve in self.curves.items():
            for share in SHARES:
                snrs = curve.limit(share)
                rows.append([speed, share, *snrs, *(amplitude(snr, self.sigma) for snr in snrs)])
        ends = [f"{name}{end}" for name in ("snr_db", "peak") for end in ("", "_low", "_high")]
        return pd.DataFrame(rows, columns=["speed", "share", *ends])


def measure_sensitivity(
    footage: Sequence,
    detector: Detector,
    experiment: Experiment | None = None,
    progress: Callable[[float], None] | None = None,
) -> Sensitivity:
    """Add targets to the raw footage, a few at a time, and count those that `detector` follows.

    Paths are straight, with random directions and offsets, and cross 95% of the frame's shorter
    side or last the whole clip. A target is recovered if one track follows half of its path
    within 3 pixels (or 2 `psf`, if that is more).

    Parameters
    ----------
    detector
        Gives a sequence's track points: columns track, frame, x, y.
    progress
        Called with the share of the work that is done.
    """
    plan = experiment or Experiment()
    shape, sigma, rng = extent(footage), temporal_noise(footage), np.random.default_rng(plan.seed)
    speeds = sorted(set(plan.speeds or default_speeds(shape)))
    curves = {speed: RecoveryCurve(_first_guess(shape, speed, plan.psf)) for speed in speeds}
    queue = [(speed, turn) for turn in range(plan.trials) for speed in speeds]
    room = int(math.sqrt(shape[1] * shape[2]) // PIXELS_PER_TARGET)
    at_once = max(min(room, MOST_AT_ONCE, len(queue) // LEAST_ROUNDS), 1)
    rounds = []
    for first in range(0, len(queue), at_once):
        chosen = queue[first : first + at_once]
        targets = []
        for speed, turn in chosen:
            snrs = plan.snrs_db or (curves[speed].next_snr(rng),)
            path = random_target(shape, rng, snrs[turn % len(snrs)], speed=speed)
            targets.append(replace(path, psf=plan.psf, dark=plan.dark))
        outcome = _try(inject(footage, targets, sigma), detector, [speed for speed, _ in chosen])
        for speed, snr_db, recovered in outcome[["speed", "snr_db", "recovered"]].to_numpy():
            curves[speed].add(snr_db, recovered)
        rounds.append(outcome)
        if progress:
            progress((first + len(chosen)) / len(queue))
    return Sensitivity(pd.concat(rounds, ignore_index=True), curves, sigma)


def default_speeds(shape: Shape, within: Iterable[float] | None = None) -> tuple[float, ...]:
    """Four speeds in equal ratios, from one that crosses the frame during the clip."""
    count, side = shape[0], min(shape[1:])
    fastest = min(2, side / 16)
    ends = np.array([min(0.95 * side / count, fastest / 8), fastest])
    if within is not None:
        slowest, fastest = within
        ends = np.clip(ends, 1.1 * slowest, 0.9 * fastest)  # a speed's error must not exclude it
    return tuple(sorted({float(f"{speed:.2g}") for speed in np.geomspace(ends[0], ends[1], 4)}))


def _first_guess(shape: Shape, speed: float, psf: float) -> float:
    frames = min(shape[0], min(shape[1:]) / speed)
    return 20 * math.log10(USUAL_TOTAL_SNR / (amplitude(0) * psf * math.sqrt(math.pi * frames)))


def _try(clip: Injected, detector: Detector, speeds: list[float]) -> pd.DataFrame:
    """A row for each of the clip's targets, but for any that fall wholly into a gap."""
    radius = max(3, 2 * clip.targets[0].psf)
    matched = match_tracks(detector(clip), clip.truth, radius).targets.set_index("target")
    _, top, left = clip.origin
    shown = clip.truth.assign(
        frame=clip.truth["frame"] + clip.origin[0],
        x=clip.truth["x"] + left,
        y=clip.truth["y"] + top,
    ).groupby("target")
    looks = pd.DataFrame(
        {
            "speed": speeds,
            "snr_db": [target.snr_db for target in clip.targets],
            "peak": [abs(target.peak) * clip.sigma for target in clip.targets],
        }
    )
    path = [
        shown.first().set_axis(["first_frame", "x0", "y0"], axis=1),
        shown.last().set_axis(["last_frame", "x1", "y1"], axis=1),
    ]
    return pd.concat(
        [looks, *path, matched[["recovered", "coverage", "rms"]]], axis=1, join="inner"
    )
