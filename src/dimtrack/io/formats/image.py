"""Single PNG, JPEG and other everyday images."""

import warnings
from datetime import datetime
from numbers import Real
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from dimtrack.errors import InputError
from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.clock import Clock, as_duration, no_clock, parse_utc
from dimtrack.io.options import ReadOptions
from dimtrack.io.orientation import from_tag
from dimtrack.io.sequence import MAX_FRAME_PIXELS, Sequence, check_frame_size
from dimtrack.io.stored import sliceable

# Named, because some of Pillow's other formats hand the file to outside programs.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "JPEG2000")
PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "F")


def read(path: Path, options: ReadOptions) -> Sequence:
    with _open(path) as image:
        check_frame_size(image.height, image.width)
        if image.format != "MPO" and getattr(image, "is_animated", False):
            if image.format == "WEBP":
                raise InputError("animated WebP is not supported")
            from dimtrack.io.formats import video

            return video.read(path, options)
        # Asking a PNG for EXIF that it hasn't shown yet would decode it.
        exif = image.getexif() if "exif" in image.info else Image.Exif()
        clock, pixels = _exif_clock(exif), _pixels(image, path)
        lossy = _is_lossy(image, path)
    axes, orientation = "TYXS"[: 1 + pixels.ndim], from_tag(exif.get(ExifTags.Base.Orientation))
    sequence = ArrangedSequence(sliceable(pixels[None]), axes, options, orientation=orientation)
    sequence.clock, sequence.lossy = clock, lossy
    return sequence


def _is_lossy(image: Any, path: Path) -> bool:
    if image.format != "WEBP":
        return image.format in ("JPEG", "MPO", "JPEG2000")
    content, at = path.read_bytes(), 12  # RIFF chunks, up to the one with the pixels
    while at < len(content) and not content.startswith(b"VP8L", at):
        at += 8 + (int.from_bytes(content[at + 4 : at + 8], "little") + 1) // 2 * 2
    return at >= len(content)


def _open(path: Path) -> Any:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError:
        raise InputError(f"the image is past the limit of {MAX_FRAME_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise InputError("it is not an image, or its header is damaged") from None


def _pixels(image: Any, path: Path) -> np.ndarray:
    # Pillow is slower, and would cut 16-bit colour down to 8 bits.
    if image.format == "PNG" and image.mode in PLAIN_MODES:
        try:
            return imagecodecs.png_decode(path.read_bytes())
        except imagecodecs.PngError as error:
            raise InputError(f"the image is truncated or damaged ({error})") from None
    if image.format == "JPEG2000":
        return imagecodecs.jpeg2k_decode(path.read_bytes())
    return np.asarray(image if image.mode in PLAIN_MODES else image.convert("RGBA"))


def _exif_clock(exif: Any) -> Clock | None:
    """The middle of the exposure, if the camera recorded its offset from UTC."""
    tags, name = exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
    if name.DateTimeOriginal not in tags:
        return None
    fraction = str(tags.get(name.SubsecTimeOriginal, "")).strip("\0 ")[:6] or "0"
    try:
        stamp = f"{tags[name.DateTimeOriginal]}.{fraction}{tags[name.OffsetTimeOriginal]}"
        moment = parse_utc(datetime.strptime(stamp, "%Y:%m:%d %H:%M:%S.%f%z"))
    except KeyError, ValueError:
        return no_clock(1, "The EXIF time stamps were dropped: they give no offset from UTC.")
    source, exposure = "EXIF DateTimeOriginal", tags.get(name.ExposureTime)
    if isinstance(exposure, Real) and 0 < float(exposure) < 1e7:
        moment, source = moment + as_duration(float(exposure) / 2), f"{source} + half the exposure"
    return Clock(np.zeros(1), source, np.array([moment]), "UTC")
