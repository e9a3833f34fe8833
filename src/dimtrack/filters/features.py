"""Matches two views of a scene: corners followed by Lucas–Kanade, and a similarity by RANSAC.

Stars and soft texture are treated alike. Places are complex, x + iy, in a view's own pixels.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.filters.motion import corners, inside, matrix
from dimtrack.filters.spread import frame_levels, pixel_noise

VIEW_PIXELS = 2**19  # larger frames are binned
WINDOW = 15  # pixels round a feature that are followed
BAND = (1.0, 3.5)  # the deviations of the two blurs whose difference is a view, in pixels
BAND_NOISE = 0.25  # what that leaves of white noise
GREY = 128


class Pose(NamedTuple):
    """What lay at ``z`` lies at ``turn * z + shift``."""

    turn: complex = 1
    shift: complex = 0

    def of(self, places: NDArray) -> NDArray[np.complex128]:
        return self.turn * places + self.shift

    def after(self, first: Pose) -> Pose:
        return Pose(self.turn * first.turn, self.turn * first.shift + self.shift)

    def inverse(self) -> Pose:
        return Pose(1 / self.turn, -self.shift / self.turn)


class Match(NamedTuple):
    """A pose, and the features that bear it out."""

    pose: Pose
    agreeing: NDArray[np.complex128]  #: their places in the first view
    share: float  #: of the features that both views could show
    scatter: float  #: their median distance from the pose's prediction
    fixed: NDArray[np.complex128]  #: the features that kept their pixel instead

    @property
    def travel(self) -> float:
        return float(np.abs(self.pose.of(self.agreeing) - self.agreeing).mean())


def view_binning(shape: tuple[int, ...]) -> int:
    """How many pixels of a frame make one of its view, along each axis."""
    return int(np.ceil(np.sqrt(shape[-2] * shape[-1] / VIEW_PIXELS)))


class View:
    """A frame as it is matched: without hot pixels, band-passed, and in 8 bits.

    Noise is cut away and contrast compressed, so that faint features count as well as bright ones.
    """

    def __init__(self, frame: NDArray[np.float32], binning: int, config: Config) -> None:
        if not np.isfinite(frame.sum()):
            frame = np.where(np.isfinite(frame), frame, frame_levels(frame[None])[0])
        # A codec smooths adjacent pixels, so those further apart tell the noise better.
        noise = max(pixel_noise(frame[::2, ::2]), 1e-30) * BAND_NOISE / binning
        frame = cv2.medianBlur(frame, 3)
        if binning > 1:
            rows, columns = (side // binning for side in frame.shape)
            whole = frame[: rows * binning, : columns * binning]
            frame = cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
        fine, coarse = (cv2.GaussianBlur(frame, (0, 0), blur) for blur in BAND)
        z = (fine - coarse) / np.float32(noise)
        z -= z.clip(-config.feature_z / 3, config.feature_z / 3)
        self._config, self._z = config, z
        self.image = (GREY + 0.5 + (GREY - 1) * z / (np.abs(z) + np.float32(10))).astype(np.uint8)

    @cached_property
    def features(self) -> NDArray[np.complex128]:
        """Corners that noise did not make, spread over the view."""
        strong = (np.abs(self._z) > 2 * self._config.feature_z / 3).astype(np.uint8)
        mask = cv2.dilate(strong, np.ones((3, 3), np.uint8))
        most = int(self._config.most_features)
        apart = max(0.5 * np.sqrt(self.image.size / most), 5)
        found = cv2.goodFeaturesToTrack(self.image, most, 0.01, apart, mask=mask, blockSize=5)
        return np.empty(0, complex) if found is None else _places(found)

    @cached_property
    def contrast(self) -> NDArray[np.float32]:
        """The mean distance from grey within the window round each pixel."""
        return cv2.blur(np.abs(self.image.astype(np.float32) - GREY), (WINDOW, WINDOW))


def follow(old: View, new: View, places: NDArray, guess: Pose, config: Config) -> NDArray:
    """Where these places of `old` reappear in `new`; NaN for those that don't."""
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, old.image.shape[::-1]
    guess = guess._replace(turn=1) if abs(guess.turn - 1) < 0.3 / max(size) else guess
    guess = guess._replace(shift=np.round(guess.shift))  # spares a blur
    back = cv2.warpAffine(new.image, matrix(*guess), size, flags=flags, borderValue=GREY)
    found, status, error = cv2.calcOpticalFlowPyrLK(
        old.image, back, _points(places), None, winSize=(WINDOW, WINDOW), maxLevel=2
    )
    contrast = old.contrast[places.imag.astype(int), places.real.astype(int)]
    alike = (status.ravel() == 1) & (error.ravel() < config.feature_mismatch * contrast)
    return np.where(alike, guess.of(_places(found)), np.nan)


def match(old: View, new: View, guess: Pose, fixed: NDArray, config: Config) -> Match | None:
    """The scene's pose in `new`: near the `guess`, after a jump, or after a meridian flip.

    Features near the `fixed` places belong to the sensor, and are not used.
    """
    places = old.features
    places = places[np.abs(places[:, None] - fixed).min(axis=1, initial=np.inf) > WINDOW / 3]
    if len(places) < config.fewest_features:
        return None
    best = None
    for turn in (None, guess.turn, -guess.turn):
        start = guess if turn is None else _correlated(old, new, turn)
        seen = places[inside(start.of(places), old.image.shape, -2)]
        if len(seen) < config.fewest_features:
            continue
        found = _consensus(seen, follow(old, new, seen, start, config), old.image.shape, config)
        if found and (best is None or len(found.agreeing) > len(best.agreeing)):
            best = found
        if best and best.share > 0.5:
            break
    return best


def _correlated(old: View, new: View, turn: complex) -> Pose:
    """The pose with this turn, by phase correlation."""
    centre, size = corners(old.image.shape).mean(), old.image.shape[::-1]
    turned = Pose(turn, centre - turn * centre)
    first = cv2.warpAffine(old.image, matrix(*turned), size, borderValue=GREY)
    shift, _ = cv2.phaseCorrelate(
        *(image.astype(np.float32) - GREY for image in (first, new.image))
    )
    return Pose(turn, turned.shift + complex(*shift))


def _consensus(
    before: NDArray, after: NDArray, shape: tuple[int, ...], config: Config
) -> Match | None:
    """The pose that most features agree on.

    Those that move go first, so that a sky is followed behind a foreground. They must have a wide
    part of the view to themselves, which a formation of targets over a still scene has not.
    """
    tolerance = config.feature_tolerance
    found = ~np.isnan(after)
    kept = np.abs(after - before) < tolerance
    for voters in (found & ~kept, found):
        if voters.sum() < config.fewest_features:
            continue
        fit, _ = cv2.estimateAffinePartial2D(
            _points(before[voters]), _points(after[voters]), ransacReprojThreshold=tolerance
        )
        if fit is None:
            continue
        pose = Pose(complex(fit[0, 0], fit[1, 0]), complex(fit[0, 2], fit[1, 2]))
        misses = np.abs(pose.of(before) - after)
        agreeing = misses < tolerance
        fixed = before[kept & ~agreeing]
        share = agreeing.sum() / (len(before) - len(fixed))
        if agreeing.sum() < config.fewest_features or share < config.least_agreement:
            continue
        hull = cv2.convexHull(_points(before[agreeing]))
        among = sum(cv2.pointPolygonTest(hull, (z.real, z.imag), False) > 0 for z in fixed)
        wide = cv2.contourArea(hull) > config.least_scene_area * shape[0] * shape[1]
        if not (wide and among < (agreeing & ~kept).sum() + 1):
            continue
        if voters is not found and (agreeing & kept).sum() > (agreeing & ~kept).sum():
            continue  # too slight a motion to tell the two kinds apart
        pose = _refined(before[agreeing], after[agreeing], pose)
        return Match(pose, before[agreeing], share, float(np.median(misses[agreeing])), fixed)
    return None


def _refined(before: NDArray, after: NDArray, pose: Pose) -> Pose:
    """Reweighted least squares, so that a slow target among the features does not pull."""
    for _ in range(3):
        misses = np.abs(pose.of(before) - after)
        weights = 1 / (np.median(misses) ** 2 + misses**2 + 1e-6)
        start, end = (np.average(places, weights=weights) for places in (before, after))
        arms = before - start
        turn = weights @ ((after - end) * arms.conj()) / (weights @ np.abs(arms) ** 2)
        pose = Pose(turn, end - turn * start)
    return pose


def _points(places: NDArray) -> NDArray[np.float32]:
    return places.astype(np.complex64).view(np.float32).reshape(-1, 1, 2)


def _places(points: NDArray) -> NDArray[np.complex128]:
    return points.ravel().view(np.complex64).astype(complex)
