"""Empty scenes with known noise, made on demand."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from dimtrack.errors import InputError
from dimtrack.io.sequence import Sequence, check_frame_size
from dimtrack.simulate.injection import Injected
from dimtrack.simulate.noise import fill_normal
from dimtrack.simulate.targets import Shape, Target

SCENES = ("white", "asphalt", "sky", "complex")
LEVEL = 1000.0  # counts
WHITE_SIGMA = 20.0
READ_NOISE = 5.0
GAIN = 0.4  # counts per electron
FLICKER = 0.002  # deviation of the illumination from frame to frame
CHUNK_SAMPLES = 1 << 16


class Scene(Sequence):
    """A still `image` with Gaussian `noise` and a `flicker` of its light, in float32.

    A frame depends on the seed and on its own number alone, so frames can be read in any order.

    Attributes
    ----------
    sigma : (row, column)
        Each pixel's temporal deviation, flicker included.
    """

    def __init__(
        self, frames: int, image: np.ndarray, noise: np.ndarray | float, flicker: float, seed: int
    ) -> None:
        super().__init__((frames, *image.shape), np.float32)
        self.image = image.astype(np.float32)
        self.noise = np.asarray(noise, np.float32)
        self.flicker = flicker
        self.seed = seed
        self.sigma = np.hypot(self.noise, flicker * self.image)
        self._chunk = max(1, CHUNK_SAMPLES // image.size)

    def _read(self, start: int, stop: int) -> np.ndarray:
        first, last = start // self._chunk, (stop - 1) // self._chunk
        chunks = np.empty((last + 1 - first, self._chunk, *self.image.shape), np.float32)
        for number, chunk in enumerate(chunks, first):
            rng = np.random.default_rng([self.seed, 1, number])
            fill_normal(chunk.reshape(-1), rng)
            chunk *= self.noise
            light = 1 + self.flicker * rng.standard_normal((self._chunk, 1, 1), np.float32)
            chunk += self.image * light if self.flicker else self.image
        skipped = first * self._chunk
        return chunks.reshape(-1, *self.image.shape)[start - skipped : stop - skipped]


def empty_scene(shape: Shape, scene: str = "white", seed: int = 0) -> Scene:
    """A flat scene with white noise, or a textured one with shot noise and slight flicker."""
    frames, rows, columns = shape
    if scene not in SCENES:
        raise InputError(f"unknown scene {scene!r}; choose from {', '.join(SCENES)}")
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, got {seed}")
    check_frame_size(rows, columns)
    if scene == "white":
        return Scene(frames, np.full((rows, columns), LEVEL), WHITE_SIGMA, 0.0, seed)
    image = LEVEL * _texture(scene, (rows, columns), np.random.default_rng([seed, 0]))
    return Scene(frames, image, np.sqrt(GAIN * image + READ_NOISE**2), FLICKER, seed)


def make_clip(
    shape: Shape, targets: Iterable[Target] = (), *, scene: str = "white", seed: int = 0
) -> Injected:
    """Simulate a uint16 recording, lazily: ``clip[:]`` is the array and ``clip.truth`` its truth.

    Parameters
    ----------
    shape
        (frames, rows, columns).
    targets
        Their SNRs refer to the temporal noise of each pixel that they cross.
    scene
        "white" is flat, at 1000 counts with noise of 20. "asphalt", "sky" and "complex" are
        textured, with shot noise and slight flicker.
    """
    background = empty_scene(shape, scene, seed)
    return Injected(background, targets, background.sigma, np.uint16)


def _texture(scene: str, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Brightness relative to a typical pixel."""

    def grain(scale: float) -> np.ndarray:
        field = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), scale)
        return field * 2 * np.sqrt(np.pi) * scale  # back to unit deviation

    if scene == "asphalt":
        return np.exp(0.15 * grain(0.8) + 0.08 * grain(6))
    depth = np.linspace(0, 1, shape[0])[:, None]
    image = (1.8 - 0.4 * depth) * np.exp(0.02 * grain(12))
    if scene == "complex":
        ridge = 0.45 + 0.08 * grain(8)[0]
        image = np.where(depth > ridge, 0.7 * np.exp(0.2 * grain(2)), image)
        for left, width, top in rng.uniform([0, 0.05, 0.55], [0.9, 0.15, 0.85], (8, 3)):
            columns = slice(int(left * shape[1]), int((left + width) * shape[1]))
            image[int(top * shape[0]) :, columns] = rng.uniform(0.3, 2.5)  # a building
    return image
