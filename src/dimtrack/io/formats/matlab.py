"""MATLAB files. Shapes and axis numbers are in MATLAB's order: (row, column, frame)."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from dimtrack.errors import InputError
from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.axes import infer_axes, unclear_time_axis
from dimtrack.io.datasets import choose_array, sibling_clock
from dimtrack.io.options import ReadOptions
from dimtrack.io.sequence import Sequence, check_frame_size
from dimtrack.io.stored import sliceable

DOUBT = 1.3  # SciPy writes these files too, with time first


def read(path: Path, options: ReadOptions) -> Sequence:
    with path.open("rb") as file:
        is_hdf5 = file.read(128).startswith(b"MATLAB 7.3")
    return _read_hdf5(path, options) if is_hdf5 else _read_classic(path, options)


def _read_hdf5(path: Path, options: ReadOptions) -> Sequence:
    """Version 7.3 is HDF5 with every shape reversed."""
    from dimtrack.io.formats.hdf5 import stored_dataset
    from dimtrack.io.formats.hdf5_links import open_datasets

    with open_datasets(path) as found:
        datasets = {name.replace("/", "."): item for name, item in found.items() if name[0] != "#"}
        arrays = {name: SimpleNamespace(shape=item.shape[::-1]) for name, item in datasets.items()}
        dataset = datasets[choose_array(arrays, options)]
        axes = infer_axes(dataset.shape[::-1], options, usual=-1, doubt=DOUBT)[::-1]
        sequence = ArrangedSequence(stored_dataset(dataset), axes, options)
        sequence.clock = sibling_clock(datasets, len(sequence), lambda name: datasets[name][()])
        return sequence


def _read_classic(path: Path, options: ReadOptions) -> Sequence:
    """Earlier versions hold at most 2 GB a variable, and SciPy reads one only as a whole."""
    from scipy.io import loadmat, whosmat

    def load(names: list[str]) -> dict[str, np.ndarray]:
        try:
            return dict(_numeric_arrays(loadmat(path, variable_names=names), ""))
        except OSError as error:
            if error.errno:
                raise
            raise InputError("the file is truncated, and can't be read in part") from None

    listed = {name: (shape, kind) for name, shape, kind in whosmat(path)}
    # Vectors may be the times, and a struct only shows its fields once it is read.
    small = [n for n, (shape, kind) in listed.items() if kind == "struct" or _is_vector(shape)]
    arrays: dict[str, Any] = load(small)
    for name, (shape, kind) in listed.items():
        if kind not in ("struct", "cell", "char", "sparse", "object", "function"):
            arrays.setdefault(name, SimpleNamespace(shape=shape))
    name = choose_array(arrays, options)
    shape = arrays[name].shape
    axes = infer_axes(shape, options, usual=-1, doubt=DOUBT)
    check_frame_size(shape[axes.index("Y")], shape[axes.index("X")])
    array = arrays[name] if isinstance(arrays[name], np.ndarray) else load([name])[name]
    sequence = ArrangedSequence(sliceable(array.T), axes[::-1], options)
    if axes == "YXT" and options.time_axis is None and _is_steady_along_first_axis(array):
        raise unclear_time_axis(shape)
    sequence.clock = sibling_clock(arrays, len(sequence), arrays.__getitem__)
    return sequence


def _is_steady_along_first_axis(array: np.ndarray) -> bool:
    """A fixed camera's scene stays put, so pixels change least along time."""
    if min(array.shape) < 8:
        return False
    sample = array[
        :: 1 + len(array) // 16, :: 1 + array.shape[1] // 16, :: 1 + array.shape[2] // 16
    ]
    spreads = [np.nan_to_num(sample).var(axis, dtype=float, ddof=1).mean() for axis in range(3)]
    return bool(2 * spreads[0] < min(spreads[1:]))


def _numeric_arrays(variables: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    for name, value in variables.items():
        if not isinstance(value, np.ndarray):
            continue
        if value.dtype.names and value.size == 1:
            fields = dict(zip(value.dtype.names, value.item(), strict=True))
            yield from _numeric_arrays(fields, f"{prefix}{name}.")
        elif value.dtype.kind in "buifc":
            yield prefix + name, value


def _is_vector(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and 1 in shape
