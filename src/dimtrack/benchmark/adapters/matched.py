"""Plain Gaussian matched filters: the yardstick that any method should beat."""

import numpy as np
from scipy import fft, ndimage

from dimtrack.baselines.checks import non_negative, whole


def spatial(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian of `sigma` pixels, on the image less its local mean."""
    sigma = non_negative("sigma", sigma)
    rest = image - ndimage.uniform_filter(image, 2 * round(8 * sigma) + 3)
    return ndimage.gaussian_filter(rest, sigma, mode="constant", truncate=3)


def temporal(profiles: np.ndarray, window: int) -> np.ndarray:
    """A Gaussian whose six deviations span `window` samples, on each standardised profile."""
    length, window = profiles.shape[1], whole("window", window)
    rest = profiles - profiles.mean(axis=1, keepdims=True)
    padded = fft.next_fast_len(length + window, real=True)
    spectrum = fft.rfft(rest, padded)
    spectrum *= np.exp(-2 * (np.pi * fft.rfftfreq(padded) * window / 6) ** 2).astype(rest.dtype)
    smooth = fft.irfft(spectrum, padded)[:, :length]
    return smooth / np.maximum(rest.std(axis=1, keepdims=True), 1e-12)
