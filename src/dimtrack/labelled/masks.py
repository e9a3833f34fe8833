"""Labels as mask images, with a file for each frame."""

import struct
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import imagecodecs
import numpy as np
import pandas as pd

from dimtrack.errors import InputError
from dimtrack.io.files import blaming
from dimtrack.io.masks import read_mask, regions
from dimtrack.io.options import shape_text
from dimtrack.io.sequence import check_frame_size
from dimtrack.labelled.centres import assign_centres
from dimtrack.labelled.checks import is_sparse, warn_about
from dimtrack.labelled.frames import FrameIndex, list_recording_names
from dimtrack.labelled.identities import link_positions
from dimtrack.labelled.names import pair_names, strip_suffix
from dimtrack.labelled.truth import restrict_truth

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_TARGET_FRACTION = 0.9  # of a mask's pixels; above it, the file is inverted or is a frame


@dataclass(frozen=True)
class MaskLabels:
    """A directory of masks, or one image's mask, and likewise the marked centres if any."""

    path: Path
    centres_path: Path | None = None

    def get_scored_frames(self, frames: FrameIndex) -> np.ndarray:
        return np.array(list(_pair_files(self.path, frames)), int)

    def read_truth(self, frames: FrameIndex) -> pd.DataFrame:
        mask_files = _pair_files(self.path, frames)
        centre_files = _pair_files(self.centres_path, frames) if self.centres_path else {}
        rows = []
        for frame, file in mask_files.items():
            if self.centres_path and frame not in centre_files:
                raise InputError(f"{file} has no counterpart in {self.centres_path}")
            centre_regions = _read_regions(centre_files[frame], frames) if centre_files else []
            targets = assign_centres(_read_regions(file, frames), centre_regions)
            rows += [(frame, pixels, centre) for pixels, centre in targets]
        truth = _tabulate_targets(rows, with_centres=self.centres_path is not None)
        scored_frames = np.array(list(mask_files), int)
        has_gaps = frames.split_names is not None or (np.diff(scored_frames) > 1).any()
        return restrict_truth(truth, scored_frames) if has_gaps else truth


def decode_png(file: Path) -> np.ndarray | None:
    """Return the (channel, row, column) pixels of a PNG, without alpha; None for other formats.

    This is over ten times as fast as `open_sequence` on a mask, and keeps a colour like (1, 0, 0).
    """
    if file.suffix.lower() != ".png" or not (content := file.read_bytes()).startswith(
        PNG_SIGNATURE
    ):
        return None
    with blaming(file):
        check_frame_size(*struct.unpack(">II", content[16:24])[::-1])
        pixels = imagecodecs.png_decode(content)
    channels = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    return channels[: 1 if len(channels) < 3 else 3]


def _tabulate_targets(
    rows: list[tuple[int, np.ndarray, np.ndarray]], with_centres: bool
) -> pd.DataFrame:
    """Return the truth for rows of (frame, mask pixels, centre pixels), in frame order.

    The table is built in one step, since that is most of the cost of a one-frame clip.
    """
    frames = np.array([frame for frame, _, _ in rows], int)
    centroids = [(centre if len(centre) else pixels).mean(axis=0) for _, pixels, centre in rows]
    y, x = np.reshape(centroids, (-1, 2)).T
    pixels, centres = (np.fromiter((row[k] for row in rows), object, len(rows)) for k in (1, 2))
    columns = {
        "frame": frames,
        "target": link_positions(frames, x + 1j * y),
        "x": x,
        "y": y,
        "pixels": pixels,
    }
    if with_centres:
        columns |= {
            "centre_given": np.array(list(map(len, centres)), bool),
            "centre_pixels": centres,
        }
    return pd.DataFrame(columns)


def _read_regions(file: Path, frames: FrameIndex) -> list[np.ndarray]:
    channels = decode_png(file)
    mask = read_mask(file) if channels is None else reduce(np.bitwise_or, channels) != 0
    if mask.shape != frames.shape[1:]:
        raise InputError(
            f"{file} has the shape {shape_text(mask.shape)}, but the frames of {frames.path} "
            f"have the size {shape_text(frames.shape[1:])}"
        )
    if np.count_nonzero(mask) > MAX_TARGET_FRACTION * mask.size:
        raise InputError(f"{file} is non-zero nearly everywhere; a mask needs a background of 0")
    return regions(mask)


def _pair_files(path: Path, frames: FrameIndex) -> dict[int, Path]:
    """Return the mask in `path` of each frame in the split that has one, in frame order."""
    if not path.is_dir():
        return {0: path}
    file_names, frame_names = sorted(list_recording_names(path)), frames.list_names()
    pairing = pair_names(list(map(strip_suffix, file_names)), frame_names)
    names: dict[int, str] = {}
    for frame, name in zip(pairing.indices, file_names, strict=True):
        if frame is None:
            raise InputError(f"the names in {path} are not those in {frames.path}, such as {name}")
        if names.setdefault(frame, name) != name:
            raise InputError(f"{path} has two masks for one frame: {names[frame]} and {name}")
    if not names:
        raise InputError(f"{path} has no masks")
    masked_frames, is_in_split = np.sort(list(names)), frames.get_split_mask()
    if frames.split_names is not None:
        expected_frames = np.flatnonzero(is_in_split)
    elif is_sparse(masked_frames):
        warn_about(
            path, f"only its {len(names)} keyframes are scored, of {len(frame_names)} frames"
        )
        expected_frames = masked_frames
    else:  # a missing mask among the others may mean "empty" or "not labelled"
        expected_frames = np.arange(masked_frames[0], masked_frames[-1] + 1)
    if len(missing := np.setdiff1d(expected_frames, masked_frames)):
        raise InputError(f"{frames.list_files()[missing[0]]} has no mask in {path}")
    return {frame: path / names[frame] for frame in expected_frames.tolist()}
