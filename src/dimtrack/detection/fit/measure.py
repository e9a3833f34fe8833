"""Fits a spot along one proposal's cut-outs: its path, its width, and its height at each point."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.fit.path import Path, smooth_path
from dimtrack.detection.fit.presence import shining
from dimtrack.detection.fit.requests import FEWEST_POINTS, Plan, core_radius
from dimtrack.detection.fit.spot import (
    ACROSS,
    DOWN,
    SPOT,
    WIDER,
    project,
    shift_and_add,
)
from dimtrack.detection.fit.track import POINT, Track
from dimtrack.detection.fit.weights import clutter, high_passed, levelled, pixel_weights, whiteness
from dimtrack.detection.result import Cutout
from dimtrack.detection.scene.cutouts import SIDE, Cutouts
from dimtrack.detection.scene.recording import Recording
from dimtrack.filters.motion import inside
from dimtrack.filters.order import median

MOST_ROUNDS, STEPS = 5, 4  # each round has Gauss–Newton steps, and then judges the surroundings
SETTLED_Z = 8.0  # of the change in height that ends the rounds
SETTLED = 0.05  # widths: a step that ends a round
SHUTTERS = (0.0, 0.5, 1.0)
WIDEST = SIDE / 10
NARROWEST = (0.3, 0.55)  # pixels, and binned ones, in which a narrower spot could lie anywhere
CHAINED = ("spots", "crossings")
TINY = 1e-12


def fit_track(plan: Plan, cutouts: Cutouts, usable: NDArray, recording: Recording) -> Track | None:
    """The track that best explains the `usable` cut-outs, or None if it has too few points."""
    fit = _Fit(plan, cutouts, usable, recording)
    for done in range(MOST_ROUNDS):
        before = fit.height
        for _ in range(STEPS):
            if not fit.step():
                return None
            if fit.is_settled:
                break
        fit.choose_shutter()
        fit.judge_surroundings()
        # Each round takes more of a bright target out of its own background.
        change = abs(fit.height - before) * fit.power[fit.shines].sum() ** 0.5
        if done and change < SETTLED_Z * fit.inflation**0.5:
            break
    return fit.finished() if fit.measure() else None


def _student(gain: float, freedom: float) -> float:
    """A log-likelihood ratio, if the noise that it was taken against rests on so many samples."""
    return float((freedom + 1) / 2 * np.log1p(2 * max(gain, 0) / freedom))


class _View(NamedTuple):
    """The cut-outs as they are fitted: multiplied by the polarity, and perhaps high-passed."""

    residual: NDArray[np.float32]
    rest: NDArray[np.float32]  #: without the track
    weight: NDArray[np.float32]
    blur: float  #: the deviation of the blur that they have lost, or 0


class _Fit:
    """The state of one fit. Heights are multiplied by the polarity, so a target's are positive.

    Widths, offsets and trails are in the cut-outs' pixels, which may be binned.
    """

    def __init__(self, plan: Plan, cutouts: Cutouts, usable: NDArray, recording: Recording) -> None:
        self.plan, self.recording, self.config = plan, recording, recording.config
        self.sign, self.usable = plan.proposal.polarity, usable
        self.single = cutouts.residual[-1]
        self.given = Cutouts(*(part[:-1] for part in cutouts))
        self.request = plan.request._replace(
            **{name: getattr(plan.request, name)[:-1] for name in ("poses", "centres", "spans")}
        )
        stride, poses = self.request.stride, self.request.poses
        self.speed = plan.speed / stride
        self.lengths = np.diff(self.request.spans)[..., 0]
        self.turn = recording.motion.turn[poses] / stride
        self.width, self.shutter, self.height = (
            self.request.binned(plan.proposal.width)[0],
            plan.proposal.shutter or 0.5,
            0.0,
        )
        guess = np.gradient(plan.places, plan.clock)
        self.path = Path(plan.places, guess, np.ones(len(guess)), np.ones(len(guess)), 0.0, 0.0)
        self.shines, self.gap_cost = usable, 0.0
        self.inflation, self.clutter_freedom, self.whiteness = 1.0, np.inf, 0.0
        self.is_settled, self.clutter = False, 1.0
        # Under cloud, the fit would climb the nearest one before it could judge the clutter.
        some = np.nan_to_num(self.given.residual[:: 1 + len(guess) // 8])
        near, far = (median(abs(some[..., lag:] - some[..., :-lag]).ravel()[::3]) for lag in (1, 6))
        nothing = np.zeros_like(self.given.residual)
        self.view = self._view(self.given, nothing, 0.0)
        if far > self.config.smooth_ratio * near:
            self.view = self._view(self.given, nothing, self._blur())

    def step(self) -> bool:
        """Improve the path and the width. False if the target has gone."""
        if not self.measure():
            return False
        gram, products, on = self.gram, self.products, self.shines
        heights = np.maximum(self.model_heights, TINY)
        rest = products - gram[:, SPOT] * self.heights[:, None]
        gram = gram - gram[:, :, SPOT, None] * gram[:, None, SPOT] / self.power[:, None, None]
        xx, xy, yy = gram[:, ACROSS, ACROSS], gram[:, ACROSS, DOWN], gram[:, DOWN, DOWN]
        # A narrow spot on a pixel's centre says little about its place, but its neighbours do.
        damping = 0.02 * self.power / self.width**2
        xx, yy = xx + damping, yy + damping
        move = (yy - 1j * xy) * rest[:, ACROSS] + (1j * xx - xy) * rest[:, DOWN]
        size = np.maximum(xx * yy - xy**2, TINY**2)
        move /= size * heights
        variance = (xx + yy) / 2 / size / heights**2 * min(self.inflation, 2) ** 2
        # The step holds only within the spot, unless noise alone makes it larger.
        most = self.width + abs(self._trails()) / 4 + 3 * np.sqrt(variance)
        move *= np.minimum(most / np.maximum(abs(move), TINY), 1)
        variance = np.where(on, variance + self.config.place_error**2, np.inf) / abs(self.turn) ** 2
        self.measured, self.variance = self.path.places + move * on / self.turn, variance
        before, self.path = self.path, smooth_path(self.plan.clock, self.measured, variance)
        wider = heights[on] @ rest[on, WIDER] / (heights[on] ** 2 @ gram[on, WIDER, WIDER] + 1)
        self.width *= np.exp(np.clip(wider, -0.3, 0.3))
        self.width = float(np.clip(self.width, NARROWEST[self.request.stride > 1], WIDEST))
        moved = abs(self.path.places - before.places)[on].mean()
        self.is_settled = max(moved / self.width, abs(wider)) < SETTLED
        return True

    def measure(self) -> bool:
        """Each point's height, and whether the target shines there."""
        config = self.config
        self.gram, self.products = self._project(self.shutter)
        self.power = np.maximum(self.gram[:, SPOT, SPOT], TINY)
        self.heights = self.products[:, SPOT] / self.power
        information = self.power / self.inflation**2
        seen = self.usable & inside(self._on_sensor(), self.recording.shape, 0.5)
        # A target only adds light, so points far below 0 show a restless place, such as a star.
        # Its own trail in the background explains some, and at first any, of that.
        below = np.minimum(self.heights + config.trail_share * self.height, 0) ** 2 * information
        below *= seen & np.isfinite(self.clutter_freedom)
        self.unrest = max(2 * below.sum() / max(seen.sum(), 1) - 3 / len(below) ** 0.5, 1)
        information /= self.unrest
        # Only its ends speak for such a path, so it must shine steadily all along.
        is_whole = self.plan.proposal.source == "ends"
        costs = (1e9, 1e9) if is_whole else (config.end_cost, config.gap_cost)
        for _ in range(2):
            on = self.shines
            shares = information[on] / information[on].sum()
            mean = self.heights[on] @ shares
            # A flash or a cosmic ray must not set the height that the other points are held to.
            typical, error = median(self.heights[on]), median(information[on]) ** -0.5
            near = self.heights[on].clip(typical - 4 * error, typical + 4 * error)
            self.height = min(mean, near @ shares)
            if self.height <= 0:
                return False
            steady = self.height * (self.heights - self.height / 2) * information
            free = np.maximum(self.heights, 0) ** 2 * information / 2 - config.flare_cost
            flares = (free > 0) & (not is_whole)
            self.gains = np.where(seen, np.where(flares, np.maximum(steady, free), steady), 0)
            capped = np.minimum(self.gains, config.most_point_gain)
            shines, self.gap_cost = shining(capped, *costs)
            self.shines = shines & seen & (self.power > TINY)
            if self.shines.sum() < FEWEST_POINTS:
                return False
        differs = abs(self.heights - self.height) * information**0.5 > 3
        self.model_heights = (
            np.where(differs, np.maximum(self.heights, 0), self.height) * self.shines
        )
        return True

    def choose_shutter(self) -> None:
        """Take the share of the time during which a fast target trails, as it fits best."""
        if self.speed > self.width and not self.plan.slices:
            fits = (self._project(shutter) for shutter in SHUTTERS)
            gains = [
                np.sum(p[:, SPOT] ** 2 / (g[:, SPOT, SPOT] + TINY) * self.shines) for g, p in fits
            ]
            self.shutter = SHUTTERS[int(np.argmax(gains))]

    def judge_surroundings(self) -> None:
        """Take the track out of its background, weigh the pixels again, and measure the clutter.

        Under cloud, a high pass removes more clutter than signal.
        """
        given = self.given
        track = self._track(0, 0, 0, slice(None))
        own, before, after = track.images(self.request, track.spots(self.request, self.recording))
        clear = given._replace(
            residual=given.residual + (before + after) / 2,
            change=given.change - (before - after) / 2,
        )
        # Cut-outs that overlap share their background's noise, which then adds up.
        stay = 2 * np.pi**0.5 * self.width / self.speed / self.lengths[0, 0]
        stay = np.clip(stay, 1, len(self.lengths))
        share = np.mean(self.lengths[:, 0] * (1 / self.lengths[:, 1:]).sum(axis=1)) / 4
        shared = ((1 + stay * share) / (1 + share)) ** 0.5
        config, on, options = self.config, self.shines, []
        offsets, trails = self._offsets()[on], self._trails()[on]
        trail = trails[np.argsort(abs(trails))[len(trails) // 2]]
        for blur in (0.0, self._blur()):
            self.view = view = self._view(clear, own, blur)
            sums = [shift_and_add(v[on], offsets) for v in (view.weight * view.rest, view.weight)]
            deviation, samples = clutter(sums[0], sums[1], self.width, trail, blur, config)
            gram, products = self._project(self.shutter)
            z = products[on, SPOT].sum() / (gram[on, SPOT, SPOT].sum() + TINY) ** 0.5
            # A very bright spot's own misfit is no clutter.
            inflation = max(deviation**2 - (config.model_error * z) ** 2, shared**2) ** 0.5
            freedom = (
                config.clutter_freedom * samples / max(1 - (shared / inflation) ** 2, 1e-3) ** 2
            )
            if not blur:
                self.whiteness = whiteness(view.weight[on], deviation / shared)
            options.append((z / inflation, blur, view, inflation, freedom))
            if inflation < 1.2 * shared:
                break
        _, _, self.view, self.inflation, self.clutter_freedom = max(options)
        self.plain, self.clutter = options[0][2], self.inflation / shared

    def finished(self) -> Track:
        config, on, clock = self.config, self.shines, self.plan.clock
        first, last = np.flatnonzero(on)[[0, -1]]
        heights, power = self.model_heights[on], self.power[on]
        square = (heights @ (self.heights[on] * power)) ** 2 / (heights**2 @ power)
        z = max(square / self.inflation**2 / self.unrest - self.path.freedom, 0) ** 0.5
        # No single point counts for more than real noise can fake, nor does its exact place cost.
        slices = np.maximum(
            abs(self._trails()[on]) / config.slice_length, 1
        )  # that its trail is worth
        capped = np.minimum(self.gains[on], self._most_gain() * slices)
        coarse = np.maximum(
            self.variance, abs(self.width / self.turn) ** 2 / config.most_point_gain
        )
        cost = smooth_path(clock, self.measured, np.where(on, coarse, np.inf)).cost + self.gap_cost
        beside_clutter = _student(self.gains[on].sum() - cost, self.clutter_freedom)
        evidence = min(capped.sum() - cost, beside_clutter) - self._prior_cost(first, last)
        evidence += config.chain_bonus * (self.plan.proposal.source in CHAINED) / self.inflation
        if self.width >= WIDEST:  # it is no point, at least on this scale
            evidence = -np.inf
        gain = square / 2 / self.inflation**0.5 - cost
        if self.width < 1 and gain > 0:  # finer cut-outs would measure it better
            gain /= self.request.stride**2
        track = self._track(z, gain, evidence, slice(first, last + 1))
        view, offsets = self.plain, self._offsets()[on]
        parts = (
            view.weight * view.residual,
            view.weight * view.rest,
            view.weight,
            np.sign(view.weight),
        )
        total, rest, weight, seen = (shift_and_add(part[on], offsets) for part in parts)
        # Corners that few cut-outs reach would be the noisiest, and so the brightest, part.
        weight = np.where(seen > seen.max() / 4, weight, np.nan)
        stacked, depth = self.sign * total / weight, -(rest + 4 * weight**0.5) / weight
        unit = np.full((self.request.stride,) * 2, self.recording.units.unit)
        frame = int(self.recording.first_frames[self.plan.request.poses[-1]])
        frames = int(self.lengths[on, 0].sum())
        return track.changed(
            # A camera's undershoot lies on both sides, unlike a dark companion.
            moat=float(np.nanmax(np.minimum(depth, depth[::-1, ::-1]), initial=0)) / self.height,
            cutout=Cutout(np.kron(self.single, unit), frame, np.kron(stacked, unit), frames),
        )

    def _most_gain(self) -> float:
        """A spot on one pixel is no rarer than the spikes that the pixels round it have."""
        if self.request.unbinned(self.width)[0] > self.config.flaw_width:
            return self.config.most_point_gain
        spikes = np.mean(self.plain.rest**2 * self.plain.weight > self.config.spike_z**2)
        return min(self.config.most_point_gain, -np.log(spikes + TINY))

    def _prior_cost(self, first: int, last: int) -> float:
        """Nats for choosing a place, a velocity, and the times at which it starts and ends."""
        recording, clock = self.recording, self.plan.clock
        step = median(np.diff(clock))
        travel = max(np.abs(self.path.velocities[first : last + 1]).mean() * step, 0.05)
        area = (
            recording.shape[0]
            * recording.shape[1]
            * abs(self.turn[first] * self.request.stride) ** -2
        )
        places_and_speeds = np.log(
            area * 2 * np.pi * travel**2 * self.config.speed_octaves * np.log(2)
        )
        return float(
            places_and_speeds
            + 2 * np.log(1 + np.ptp(recording.clock) / (clock[last] - clock[first]))
        )

    def _track(self, z: float, gain: float, evidence: float, part: slice) -> Track:
        points, path = np.empty(len(self.plan.clock), POINT), self.path
        points["clock"], (points["start"], points["stop"]) = (
            self.plan.clock,
            self.request.spans[:, 0].T,
        )
        points["place"], points["velocity"] = path.places, path.velocities
        points["variance"], points["velocity_variance"] = path.variances, path.velocity_variances
        width, taller = self.request.unbinned(self.width)
        points["height"] = np.where(self.shines, self.sign * taller * self.heights, np.nan)
        points["model_height"] = self.sign * taller * self.model_heights
        points["flux"], points["flux_error"] = self._fluxes()
        points["peak"] = np.nan
        spot = width, self.shutter, self.sign
        habits = self.whiteness, self.plan.slices, path.wander
        return Track(points[part], *spot, z, gain, evidence, self.plan.proposal.source, *habits)

    def _fluxes(self) -> tuple[NDArray, NDArray]:
        """Each point's, and its error with that of the width, which all the points share."""
        offsets, trails = self._offsets(), self._trails()
        area = 2 * np.pi * (self.width * self.request.stride) ** 2 / max(self.plan.slices, 1)
        ripple = 2 * np.exp(-2 * (np.pi * self.width) ** 2)  # of a narrow spot's sum over pixels
        for part in (np.real, np.imag):
            area = area * (1 + ripple * np.cos(2 * np.pi * part(offsets)) * np.sinc(part(trails)))
        variance = self.clutter**2 * (1 / self.power + 1 / self.power[self.shines].sum())
        return np.where(self.shines, self.sign * area * self.heights, np.nan), area * variance**0.5

    def _blur(self) -> float:
        return self.config.high_pass * max(self.width, 1)

    def _view(self, cutouts: Cutouts, model: NDArray, blur: float) -> _View:
        least = self.recording.units.least_noise(self.lengths[:, 0])
        least = least * self.recording.noise_scales[self.request.poses]
        offsets = self._offsets()[:, None]
        core = core_radius(self.width, abs(self._trails()))[:, None, None]
        y, x = ((np.arange(SIDE) - SIDE // 2 - part) ** 2 for part in (offsets.imag, offsets.real))
        outside = y[:, :, None] > core**2 - x[:, None]
        residual, change, error = cutouts
        if blur:
            # The templates take the whole core to be in the blur.
            weight = self.view.weight
            weight = np.where(
                outside | (weight == 0), weight, weight.max(axis=(1, 2), keepdims=True)
            )
            residual, change, model = (
                high_passed(part, weight, blur) for part in (residual, change, model)
            )
        elif model.any():  # the target's wings and trail were in the first plane
            residual = levelled(residual, residual - model, self.view.weight)
            change = levelled(change, change, self.view.weight)
        weight = pixel_weights(
            Cutouts(residual - model, change, error), outside, least, self.config
        )
        residual, rest = (
            np.where(weight > 0, self.sign * v, 0) for v in (residual, residual - model)
        )
        return _View(residual, rest, weight, blur)

    def _on_sensor(self) -> NDArray[np.complex128]:
        return self.recording.motion.to_sensor(self.path.places, self.request.poses)

    def _offsets(self) -> NDArray[np.complex128]:
        return (self._on_sensor() - self.request.centres) / self.request.stride

    def _trails(self, shutter: float | None = None) -> NDArray[np.complex128]:
        shutter = self.shutter if shutter is None else shutter
        lengths = self.lengths[:, 0]
        duration = np.sqrt(lengths**2 - 1 + shutter**2) / max(self.plan.slices, 1)
        trails = self.path.velocities * self.turn * duration
        return trails * np.minimum(SIDE / np.maximum(abs(trails), TINY), 1)

    def _project(self, shutter: float) -> tuple[NDArray, NDArray]:
        residual, _, weight, blur = self.view
        offsets, trails = self._offsets(), self._trails(shutter)
        if not self.plan.slices:
            return project(residual, weight, offsets, trails, self.width, blur)
        # Each slice of a streak has its own stripe of pixels, into which its neighbours shine too.
        y, x = np.indices((SIDE, SIDE)) - SIDE // 2
        along = ((x + 1j * y - offsets[:, None, None]) / trails[:, None, None]).real
        weight = weight * ((0.5 - abs(along)) * abs(trails)[:, None, None] + 0.5).clip(0, 1)
        slices, reach = self.plan.slices, 0.5 + 3 * self.width / abs(trails)
        middle = (self.recording.clock[self.request.poses] - self.plan.clock) / shutter * slices
        first, last = (
            np.maximum(middle - slices / 2, -reach),
            np.minimum(middle + slices / 2, reach),
        )
        offsets, trails = offsets + trails * (first + last) / 2, trails * (last - first)
        gram, products = project(
            residual, weight.astype(np.float32), offsets, trails, self.width, blur
        )
        share = (last - first)[:, None] / slices
        return gram * share[..., None] ** 2, products * share
