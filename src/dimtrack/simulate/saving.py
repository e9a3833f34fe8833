"""Writing a simulated clip as a TIFF stack, with its truth beside it."""

import math
import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import tifffile

from dimtrack.errors import InputError
from dimtrack.io.destination import Destination
from dimtrack.io.tables import write_csv
from dimtrack.simulate.injection import Injected
from dimtrack.simulate.scenes import Scene

HEADROOM = 7.0  # deviations that noise may add to a target's peak


def truth_path(path: Path) -> Path:
    """Where the truth of the frames at `path` goes."""
    return path.with_suffix(".truth.csv")


def clip_destination(path: Path, footage: Iterable[Path], overwrite: bool) -> Destination:
    """Where `save_clip` writes, checked. Neither the `footage` nor its own truth is replaced."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"{path} must end in .tif or .tiff")
    inputs = tuple(file for source in footage for file in (source, truth_path(source)))
    destination = Destination(path.parent, inputs, overwrite)
    destination.check([path.name, truth_path(path).name])
    return destination


def save_clip(clip: Injected, path: str | Path, overwrite: bool = False) -> None:
    """Stream the frames to `path` and the truth to NAME.truth.csv: both files or neither.

    The truth has the columns frame, target, x, y, snr_db, psf and peak (in counts).
    """
    path = Path(path)
    destination = clip_destination(path, clip.files, overwrite)
    if _may_saturate(clip):
        clip = Injected(clip.footage, clip.targets, clip.sigma, np.float32)
    size = math.prod(clip.shape) * clip.dtype.itemsize + 256 * len(clip)  # with the pages' tags
    with destination.staging() as staging:
        if size > (free := shutil.disk_usage(staging).free):
            raise OSError(f"{path} would take {size / 1e6:,.0f} MB, but {free / 1e6:,.0f} are free")
        write_csv(clip.truth.assign(**_looks(clip)), staging / truth_path(path).name)
        tifffile.imwrite(
            staging / path.name,
            iter(clip),
            shape=clip.shape,
            dtype=clip.dtype,
            bigtiff=size > 2**32 - 2**25,
            photometric="minisblack",
            ome=clip.times is not None,
            metadata={"axes": "TYX"} | _ome_times(clip),
        )


def _may_saturate(clip: Injected) -> bool:
    """Whether the targets, even all in one place, could leave a simulated sensor's range."""
    if clip.dtype.kind == "f" or not isinstance(clip.footage, Scene):
        return False
    low, high = (
        clip.footage.image
        + sign * clip.sigma * (HEADROOM + sum(max(sign * one.peak, 0) for one in clip.targets))
        for sign in (-1, 1)
    )
    return bool(low.min() < np.iinfo(clip.dtype).min or high.max() > np.iinfo(clip.dtype).max)


def _ome_times(clip: Injected) -> dict[str, object]:
    return {} if clip.times is None else {"Plane": {"DeltaT": clip.times.tolist()}}


def _looks(clip: Injected) -> dict[str, np.ndarray]:
    truth = clip.truth
    looks = np.reshape([(one.snr_db, one.psf, one.peak) for one in clip.targets], (-1, 3))
    snr_db, psf, peak = looks[truth["target"]].T
    row, column = (np.floor(truth[axis] + 0.5).astype(int) for axis in "yx")
    sigma = np.broadcast_to(clip.sigma, clip.shape[1:])[row, column]
    return {"snr_db": snr_db, "psf": psf, "peak": peak * sigma}
