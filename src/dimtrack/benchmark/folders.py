"""A user's directory for the papers' rates: images with masks, or recordings with paths."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from natsort import natsorted

from dimtrack.benchmark.clips import ClipSet
from dimtrack.benchmark.method import load_frames
from dimtrack.errors import InputError
from dimtrack.io import ArraySequence, open_sequence
from dimtrack.io.masks import read_mask, regions
from dimtrack.labelled import Clip, Clips, open_labelled
from dimtrack.labelled.layouts import TRUTH
from dimtrack.labelled.sheets import read_sheet
from dimtrack.simulate.stacks import SURROUND_RADIUS, TARGET_RADIUS

HELD_OUT = 5  # every fifth file chooses parameters and is never scored


@dataclass(frozen=True)
class PathClipSet(ClipSet):
    """Clips whose labels have no frame numbers, so they can't be scored per frame."""


def images(path: str) -> ClipSet:
    """``images/NAME.*`` with ``masks/NAME.*``, in which each non-zero region is a target."""
    directory = Path(str(path)).expanduser()
    if not ((directory / "images").is_dir() and (directory / "masks").is_dir()):
        raise InputError(f"{directory} must hold the folders images and masks")
    # SIRST as published adds "_pixels0" to its masks' names.
    masks = {file.stem.removesuffix("_pixels0"): file for file in _list_files(directory / "masks")}
    if not (files := _list_files(directory / "images")):
        raise InputError(f"{directory / 'images'} is empty")
    if unlabelled := [file for file in files if file.stem not in masks]:
        raise InputError(f"{unlabelled[0]} has no mask of the same name in {directory / 'masks'}")
    pairs = [(file, masks[file.stem]) for file in files]
    clips = [
        Clip(pair[0].name, partial(_open_image, pair[0]), partial(_read_mask_truth, *pair), pair)
        for pair in pairs
    ]
    return PathClipSet(*_hold_out(clips))


def recordings(path: str) -> ClipSet:
    """Recordings ``NAME.*``, each with ``NAME.truth.csv`` that has the columns x and y."""
    clips = open_labelled(str(path))
    tables = [clip.sources[1] for clip in clips]
    if others := [table for table in tables if not table.name.endswith(TRUTH[1:])]:
        raise InputError(f"{others[0]} is not a file NAME{TRUTH}; data=labelled reads it")
    if all("frame" in read_sheet(table, ("x", "y"), texts=("frame",)) for table in tables):
        return ClipSet(*_hold_out(clips))
    path_clips = [replace(clip, read_truth=partial(_read_path, clip.sources[1])) for clip in clips]
    return PathClipSet(*_hold_out(path_clips))


def lsnr_db(image: np.ndarray, y: int, x: int) -> float:
    """Paper 2's LSNR round a pixel; NaN where it is no brighter than its surround."""
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    distance = np.maximum(abs(rows - y), abs(columns - x))
    target = image[distance <= TARGET_RADIUS]
    surround = image[(distance > TARGET_RADIUS) & (distance <= SURROUND_RADIUS)]
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(10 * np.log10((target.mean() - surround.mean()) / surround.std()))


def _hold_out(clips: list[Clip]) -> tuple[Clips, Clips]:
    """Return the clips to score, and those on which parameters are chosen."""
    held_out = clips[HELD_OUT - 1 :: HELD_OUT]
    names = (clip.sources[0].name for clip in held_out)
    left_out = dict.fromkeys(names, "it is held out to choose parameters")
    scored = (clip for number, clip in enumerate(clips, 1) if number % HELD_OUT)
    return Clips(scored, left_out), Clips(held_out)


def _list_files(directory: Path) -> list[Path]:
    visible = (file for file in directory.iterdir() if file.is_file() and file.name[0] != ".")
    return natsorted(visible, key=str)


def _open_image(path: Path) -> ArraySequence:
    return ArraySequence(load_frames(open_sequence(path)))


def _read_mask_truth(image_path: Path, mask_path: Path) -> pd.DataFrame:
    image, mask = _open_image(image_path)[:].mean(axis=0), read_mask(mask_path)
    if mask.shape != image.shape:
        raise InputError(f"{mask_path} has the shape {mask.shape}, its image {image.shape}")
    rows = [
        (*pixels.mean(axis=0), pixels, lsnr_db(image, *np.rint(pixels.mean(axis=0))))
        for pixels in regions(mask)
    ]
    return pd.DataFrame(rows, columns=["y", "x", "pixels", "lsnr_db"]).astype({"lsnr_db": float})


def _read_path(path: Path) -> pd.DataFrame:
    return read_sheet(path, ("x", "y"))[["y", "x"]].dropna()
