"""HDF5: the one data set that looks like a movie, or the one that the user names."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.axes import infer_axes
from dimtrack.io.clock import Clock, first_usable, seconds_in, steady_clock
from dimtrack.io.datasets import choose_array, numbered_images, sibling_clock
from dimtrack.io.formats.hdf5_links import open_datasets, source_files
from dimtrack.io.options import ReadOptions
from dimtrack.io.sequence import Sequence
from dimtrack.io.stored import Stored, frame_by_frame, mapped, sliceable
from dimtrack.io.values import inverted, scaled

DOUBT = 2
LABELS = {
    **dict.fromkeys(("t", "time", "frame", "frames"), "T"),
    **dict.fromkeys(("y", "row", "rows", "height"), "Y"),
    **dict.fromkeys(("x", "column", "columns", "col", "width"), "X"),
}
RATE_NAMES = ("fps", "frame_rate", "framerate")
LOSSY_FILTERS = {32013, 32017, 32019, 32024, 32028}  # ZFP, SZ, JPEG, SZ3 and SPERR
SCALE_OFFSET = 6  # a filter that rounds floats


def read(path: Path, options: ReadOptions) -> Sequence:
    with open_datasets(path, options.dataset) as datasets:
        distinct = _distinct(datasets)
        if names := numbered_images(distinct, options):
            images = [datasets[name] for name in names]
            stored = frame_by_frame(images, lambda item: item[()], images[0].shape, images[0].dtype)
            stored, axes = replace(stored, close=images[0].file.close), "TYX"
        else:
            names = [choose_array(distinct, options)]
            stored, axes = stored_dataset(datasets[names[0]]), _axes(datasets[names[0]], options)
        first = datasets[names[0]]
        sequence = ArrangedSequence(_as_meant(stored, first), axes, options)
        sources = (file for name in names for file in source_files(datasets[name]))
        sequence.files = tuple(dict.fromkeys([path, *sources]))
        sequence.clock, sequence.lossy = _clock(first, datasets, len(sequence)), _is_lossy(first)
        return sequence


def companions(path: Path) -> list[Path]:
    with open_datasets(path, dangling_ok=True) as datasets:
        return [file for item in datasets.values() for file in source_files(item, missing_ok=True)]


def stored_dataset(dataset: Any) -> Stored:
    """A data set whose closing closes its file."""
    return replace(sliceable(dataset), close=dataset.file.close)


def _distinct(datasets: dict[str, Any]) -> dict[str, Any]:
    """Each data set under the first of its names."""
    first_names = {item: name for name, item in reversed(datasets.items())}
    return {name: item for name, item in datasets.items() if first_names[item] == name}


def _axes(dataset: Any, options: ReadOptions) -> str:
    axes = _labels(dataset) if options.time_axis is None else ""
    if axes.count("T") == 1 and not set("YX") <= set(axes):
        return infer_axes(dataset.shape, replace(options, time_axis=axes.index("T")), 0, DOUBT)
    if any(axes.count(letter) != 1 for letter in "TYX"):
        return infer_axes(dataset.shape, options, usual=0, doubt=DOUBT)
    return axes


def _as_meant(stored: Stored, dataset: Any) -> Stored:
    """Follow netCDF's attributes for blank values, and HDF5's own for images."""
    for name in ("_FillValue", "missing_value"):
        if (blank := _number(dataset, name)) is not None:
            stored = mapped(stored, partial(scaled, blank=blank))
    return mapped(stored, inverted) if _number(dataset, "IMAGE_WHITE_IS_ZERO") else stored


def _is_lossy(dataset: Any) -> bool:
    pipeline = dataset.id.get_create_plist()
    filters = {pipeline.get_filter(index)[0] for index in range(pipeline.get_nfilters())}
    return bool(filters & LOSSY_FILTERS) or (SCALE_OFFSET in filters and dataset.dtype.kind == "f")


def _labels(dataset: Any) -> str:
    """Axis letters from the dimension labels or an "axes" attribute; "C" where unknown."""
    labels = dataset.attrs.get("DIMENSION_LABELS", dataset.attrs.get("axes", ""))
    if isinstance(labels, str | bytes):
        text = _text(labels)
        labels = text.replace(":", ",").split(",") if len(text) > dataset.ndim else list(text)
    if np.ndim(labels) != 1 or len(labels) != dataset.ndim:
        return ""
    return "".join(LABELS.get(_text(label).strip().lower(), "C") for label in labels)


def _clock(dataset: Any, datasets: dict[str, Any], frames: int) -> Clock | None:
    """The times that lie beside the frames, under any of their names."""
    groups = {name.rpartition("/")[0] for name, item in datasets.items() if item == dataset}
    beside = {
        name.rpartition("/")[2]: item
        for name, item in datasets.items()
        if name.rpartition("/")[0] in groups
    }

    def unit(name: str) -> float | None:
        return seconds_in(_text(beside[name].attrs.get("units", "")).partition(" since ")[0])

    clock = sibling_clock(beside, frames, lambda name: beside[name][()], unit)
    for holder in (dataset, dataset.parent):
        for name in RATE_NAMES:
            steady = steady_clock(frames, _number(holder, name) or 0, f"attribute {name!r}")
            clock = first_usable(clock, steady)
    return clock


def _number(holder: Any, attribute: str) -> float | None:
    value = np.asarray(holder.attrs.get(attribute, ()))
    return value.item() if value.size == 1 and value.dtype.kind in "uif" else None


def _text(value: Any) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
