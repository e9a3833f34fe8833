"""Each fault of a camera makes no track of its own, and does not hide a faint target."""

import numpy as np
import pytest
from scipy import ndimage

from dimtrack import detect
from dimtrack.metrics.tracks import match_tracks
from dimtrack.simulate import Target, inject

from ..rates import usually

SHAPE = (320, 48, 56)
SIGMA = 10.0
TIME = np.arange(SHAPE[0])[:, None, None]


def pixels(rng, count):
    return rng.integers(SHAPE[1], size=count), rng.integers(SHAPE[2], size=count)


def missing(light, noise, rng):
    frames = light + noise
    frames[:, *pixels(rng, 30)] = np.nan
    frames[rng.random(SHAPE) < 0.005] = np.nan
    frames[:, :, :3] = np.nan
    frames[100, 5, 5] = np.inf
    return frames


def dead_and_hot(light, noise, rng):
    frames = flicker(light, noise, rng)
    frames[:, *pixels(rng, 20)] = 0
    frames[:, :, 30] = 0
    frames[:, *pixels(rng, 20)] = 20_000 + 200 * rng.standard_normal((SHAPE[0], 20))
    return frames


def blinking(light, noise, rng):
    frames = light + noise
    states = np.cumsum(rng.random((SHAPE[0], 40)) < rng.uniform(0.005, 0.3, 40), axis=0) % 2
    frames[:, *pixels(rng, 40)] += states * rng.uniform(3, 40, 40) * SIGMA
    return frames


def saturated(light, noise, rng):
    frames = flicker(light, noise, rng)
    frames[:, 36:, :20] += 1500
    return np.minimum(frames, 2500)


def blank_and_repeated(light, noise, rng):
    frames = light + noise
    frames[rng.integers(SHAPE[0], size=12)] = 0
    frames[[0, 50, -1]] = np.array([np.nan, 4095, 7])[:, None, None]
    frames[200:215] = frames[199]
    return frames


def doubled_frames(light, noise, rng):
    return np.repeat((light + noise)[::2], 2, axis=0)


def half_blank_frames(light, noise, rng):
    frames = light + noise
    frames[rng.integers(SHAPE[0], size=6), 20:] = 0
    return frames


def drift(light, noise, rng):
    pattern = ndimage.gaussian_filter(rng.standard_normal(SHAPE[1:]), 6)
    own = 3 * SIGMA * rng.standard_normal(SHAPE[1:])
    return light + noise + (300 + 3000 * pattern + own) * TIME / SHAPE[0]


def gain_steps(light, noise, rng):
    return (light + noise) * np.where(TIME < 90, 1, np.where(TIME < 230, 1.5, 0.8))


def flicker(light, noise, rng):
    return light * (1 + 0.05 * np.sin(0.7 * TIME) + 0.03 * rng.standard_normal(TIME.shape)) + noise


def rolling_bands(light, noise, rng):
    return light * (1 + 0.02 * np.sin(0.3 * np.arange(SHAPE[1])[:, None] - 0.2 * TIME)) + noise


def row_and_column_noise(light, noise, rng):
    rows, columns = (rng.standard_normal(s) for s in ((*SHAPE[:2], 1), (SHAPE[0], 1, SHAPE[2])))
    return light + noise + SIGMA * (rows + columns)


def shake(light, noise, rng):
    shifts = 0.3 * rng.standard_normal((SHAPE[0], 2))
    shaken = [
        ndimage.shift(f, s, order=1, mode="nearest") for f, s in zip(light, shifts, strict=True)
    ]
    return np.array(shaken) + noise


def cosmic_rays(light, noise, rng):
    frames = light + noise
    for frame in rng.integers(SHAPE[0], size=600):
        along = np.arange(rng.choice([1, 1, 2, 6]))[:, None] * rng.uniform(-1, 1, 2)
        rows, columns = (rng.uniform(0, SHAPE[1:]) + along).astype(int).T
        frames[frame, rows % SHAPE[1], columns % SHAPE[2]] += SIGMA * 10 ** rng.uniform(1, 3)
    return frames


def twinkling_stars(light, noise, rng):
    stars = np.zeros(SHAPE)
    stars[:, *pixels(rng, 10)] = 1500 * (1 + 0.3 * rng.standard_normal((SHAPE[0], 10)))
    return light + noise + ndimage.gaussian_filter(stars, (0, 1, 1))


def few_photons(light, noise, rng):
    excess = (light - np.median(light, axis=0)) / SIGMA
    return rng.poisson(0.5 + 0.5**0.5 * excess.clip(0)).astype(np.uint8)


def lingering_noise(light, noise, rng):
    blurred = ndimage.gaussian_filter(noise, (2, 0.6, 0.6))
    return light + blurred * (0.4 * SIGMA / blurred.std())


def compression_blocks(light, noise, rng):
    """Each 8 × 8 block is sent only now and then, coarsely rounded and with an error of level."""
    frames = np.round((light + noise / 3) / SIGMA)
    for t in range(1, SHAPE[0]):
        kept, error = (np.kron(a, np.ones((8, 8))) for a in rng.random((2, 6, 7)))
        frames[t] = np.where(kept < 0.6, frames[t - 1], frames[t] + np.round(2 * error))
    return frames.astype(np.uint8)


ARTEFACTS = [
    missing, dead_and_hot, blinking, saturated, blank_and_repeated, doubled_frames,
    half_blank_frames, drift, gain_steps, flicker, rolling_bands, row_and_column_noise, shake,
    cosmic_rays, twinkling_stars, few_photons, lingering_noise, compression_blocks,
]  # fmt: skip


def spoiled_clip(artefact, seed, snr_db=0.0):
    rng = np.random.default_rng(seed)
    scene = 1000 + 700 * ndimage.gaussian_filter(rng.standard_normal(SHAPE[1:]), 1.5)
    target = Target(4, 8, 0.15, 0.07, snr_db, psf=1.0)
    light = inject(np.broadcast_to(scene, SHAPE), [target], SIGMA)
    return artefact(light[:], SIGMA * rng.standard_normal(SHAPE), rng), light.truth


@pytest.mark.parametrize("artefact", ARTEFACTS)
def test_only_the_target_makes_a_track(artefact):
    def check(seed):
        frames, truth = spoiled_clip(artefact, seed)
        result = detect(frames)
        assert len(result.tracks) == 1
        found = match_tracks(result.points, truth).targets.iloc[0]
        assert found.coverage > 0.8
        assert found.rms < 1

    usually(check)


def test_a_gain_that_doubles_makes_no_more_false_tracks():
    def false_tracks(seed):
        rng = np.random.default_rng(seed)
        frames = rng.uniform(800, 1600, SHAPE[1:]) + 20 * rng.standard_normal(SHAPE)
        return len(detect(frames * np.where(TIME > 240, 2, 1)).tracks)

    assert sum(map(false_tracks, range(10))) <= 2
