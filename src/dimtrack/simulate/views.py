"""Textured scenes as a moving camera sees them, and targets drawn along any path.

Places are complex, x + iy, and heights are in units of the noise.
"""

import io

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from dimtrack.simulate.sky import add_spots
from dimtrack.simulate.targets import Shape

TEXTURE_SIDE = 384  # pixels, after which a texture repeats
# Without cpu-independent, x264's macroblock-tree rate control rounds differently for each
# instruction set, and its AVX-512 version reads uninitialised memory. The thread count, which
# defaults to the core count, changes the output too.
X264_OPTIONS = {"preset": "veryfast", "threads": "1", "x264-params": "cpu-independent=1"}


def texture(rng: np.random.Generator, contrast: float, scales: tuple[float, ...]) -> NDArray:
    """A tile of random blobs at each of `scales` (pixels), with a deviation of `contrast`."""
    field = np.zeros((TEXTURE_SIDE, TEXTURE_SIDE))
    for scale in scales:
        blobs = ndimage.gaussian_filter(rng.standard_normal(field.shape), scale, mode="wrap")
        field += np.sqrt(scale) * blobs / blobs.std()  # as in nature, larger blobs are stronger
    return contrast * field / field.std()


def view(tile: NDArray, shape: Shape, shift: ArrayLike = 0, zoom: ArrayLike = 1) -> NDArray:
    """Frames of `tile`, magnified by `zoom` about their centre and then moved by `shift`."""
    count, height, width = shape
    centre = complex(width - 1, height - 1) / 2
    places = np.arange(width) + 1j * np.arange(height)[:, None] - centre
    spline = ndimage.spline_filter(tile, mode="grid-wrap")
    frames = np.empty(shape, np.float32)
    for frame, moved, scale in zip(
        frames, *np.broadcast_arrays(shift, zoom, range(count))[:2], strict=True
    ):
        seen = (places - moved) / scale
        ndimage.map_coordinates(
            spline, [seen.imag, seen.real], frame, mode="grid-wrap", prefilter=False
        )
    return frames


def draw(frames: NDArray, paths: NDArray, peak: ArrayLike, psf: float, trail: complex = 0) -> None:
    """Add targets at `paths`, which is (frame, target) and NaN where one is absent.

    With a `trail`, each is a streak of that extent about its place, whose ridge is `peak` high.
    """
    steps = max(1, int(np.ceil(2 * abs(trail) / psf)))
    along = trail * ((np.arange(steps) + 0.5) / steps - 0.5)
    ridge = np.exp(-0.5 * (np.abs(along - along[steps // 2]) / psf) ** 2).sum()
    heights = np.broadcast_to(peak, paths.shape) / ridge
    for frame, places, height in zip(frames, paths, heights, strict=True):
        present = ~np.isnan(places)
        add_spots(
            frame, (places[present, None] + along).ravel(), height[present].repeat(steps), psf
        )


def path_truth(paths: NDArray, shape: tuple[int, ...]) -> pd.DataFrame:
    """A row for each target in each frame that holds its centre: frame, target, x, y."""
    x, y = paths.real, paths.imag
    frame, target = np.nonzero(
        (x >= -0.5) & (x < shape[2] - 0.5) & (y >= -0.5) & (y < shape[1] - 0.5)
    )
    return pd.DataFrame(
        {"frame": frame, "target": target, "x": x[frame, target], "y": y[frame, target]}
    )


def through_codec(frames: NDArray, quality: int) -> NDArray[np.uint8]:
    """Frames rounded to 8 bits and passed through H.264 at a constant rate factor of `quality`."""
    import av

    buffer, (_, height, width) = io.BytesIO(), frames.shape
    planes = np.full((height * 3 // 2, width), 128, np.uint8)
    with av.open(buffer, "w", "matroska") as file:
        stream = file.add_stream("libx264", 30, options=X264_OPTIONS | {"crf": str(quality)})
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = height, width, "yuv420p"
        for frame in frames:
            planes[:height] = np.rint(frame).clip(0, 255)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        file.mux(stream.encode())
    buffer.seek(0)
    with av.open(buffer, "r") as file:
        return np.stack([frame.to_ndarray()[:height] for frame in file.decode(video=0)]).astype(
            np.uint8
        )
