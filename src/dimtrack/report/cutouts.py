"""A track's cut-outs as pictures, and the file in which a folder of results keeps them."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from dimtrack.detection.result import Cutout, Film
from dimtrack.report.tones import grey_image, shrunk

SCENE_SIDE = 1280
PICTURE_MILLISECONDS = 140


def stretched(patches: np.ndarray) -> np.ndarray:
    """Noise in mid-grey, and the centre, if it stands out, just reaching white or black.

    Several patches share one stretch.
    """
    values = patches[np.isfinite(patches)]
    if not values.size:
        return np.zeros(patches.shape, np.uint8)
    level = np.median(values)
    noise = 1.48 * np.median(np.abs(values - level))
    middle = slice(patches.shape[-1] // 2 - 1, patches.shape[-1] // 2 + 2)
    centre = np.nan_to_num(patches[..., middle, middle] - level)
    low, high = (np.median(f(centre, axis=(-2, -1))) for f in (np.min, np.max))
    limits = min(-3 * noise, low), max(5 * noise, high)
    flat = (patches - level).reshape(-1, patches.shape[-1])
    return np.asarray(grey_image(flat, limits)).reshape(patches.shape)


def film_levels(film: Film) -> np.ndarray:
    """(picture, row, column): each with the scene, and beside that without."""
    images, residuals = stretched(film.images), stretched(film.residuals)
    return np.dstack([images, np.full((*images.shape[:2], 1), 255, np.uint8), residuals])


def encoded(levels: np.ndarray) -> tuple[str, bytes]:
    """The media type and bytes of one picture, or of several in a loop."""
    buffer = io.BytesIO()
    if levels.ndim == 2:
        Image.fromarray(levels).save(buffer, "PNG", compress_level=3)
        return "image/png", buffer.getvalue()
    first, *rest = map(Image.fromarray, levels)
    first.save(
        buffer, "GIF", save_all=True, append_images=rest, duration=PICTURE_MILLISECONDS, loop=0
    )
    return "image/gif", buffer.getvalue()


def scene_levels(picture: np.ndarray) -> np.ndarray:
    """A picture from 0 to 1, no larger than a screen."""
    levels = np.asarray(grey_image(picture, (0, 1)))
    zoom = min(SCENE_SIDE / max(levels.shape), 1)
    return shrunk(levels, [max(round(side * zoom), 1) for side in levels.shape])


def save_cutouts(picture: np.ndarray, cutouts: dict[int, Cutout], path: Path) -> None:
    """8-bit arrays named scene, and stackN and filmN for track N."""
    arrays = {f"stack{track}": stretched(one.stacked) for track, one in cutouts.items()}
    arrays |= {f"film{track}": film_levels(one.film) for track, one in cutouts.items() if one.film}
    np.savez(path, scene=scene_levels(picture), **arrays)  # type: ignore[arg-type]
