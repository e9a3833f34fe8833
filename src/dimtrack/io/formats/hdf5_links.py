"""The data sets that an HDF5 file reaches through links, and the files that hold their values."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py

from dimtrack.errors import InputError
from dimtrack.io.stored import MEMORY_BYTES


@contextmanager
def open_datasets(
    path: Path, wanted: object = None, dangling_ok: bool = False
) -> Iterator[dict[str, Any]]:
    """A file's numeric data sets by path, with the `wanted` one first.

    The file stays open while they are in use, unless the block fails. A link that leads nowhere
    may have been the frames, so it is refused unless another data set is wanted by name.
    """
    # Chunks often span many frames, and without a large cache each block unpacks them again.
    try:
        file = h5py.File(path, "r", rdcc_nbytes=MEMORY_BYTES, rdcc_nslots=20_011)
    except OSError as error:
        if "truncated" in str(error):
            raise InputError("the file is truncated, and HDF5 can't be read in part") from None
        raise
    try:
        name = "" if wanted is None else str(wanted).strip("/")
        items = dict(_walk(file, name.rpartition("/")[0]))
        lost = [(key, item) for key, item in items.items() if isinstance(item, str)]
        if isinstance(items.get(name), h5py.Dataset):
            items = {name: items[name]} | items
        elif lost and not dangling_ok:
            key, target = next((link for link in lost if name.startswith(link[0])), lost[0])
            raise InputError(
                f"/{key} is a link to {target}, which is missing; restore it, "
                "or name another data set with --dataset (dataset=)"
            )
        yield {key: item for key, item in items.items() if _is_numeric(item)}
    except BaseException:
        file.close()
        raise


def source_files(dataset: Any, missing_ok: bool = False, within: tuple = ()) -> list[Path]:
    """The files that hold a data set's values. HDF5 would read a missing one as its fill value."""
    home = Path(dataset.file.filename)
    files = [home]
    sources = dataset.virtual_sources() if dataset.is_virtual and dataset not in within else ()
    for file, name in dict.fromkeys((source.file_name, source.dset_name) for source in sources):
        if "%b" in file + name:  # a pattern, which stands for as many files as there are
            continue
        if (source := _virtual_source(home, file, name)) is not None:
            files += source_files(source, missing_ok, (*within, dataset))
        elif not missing_ok:
            raise InputError(
                f"{dataset.name} is virtual, and its source {name} in {file} is missing"
            )
    return files


def _virtual_source(home: Path, file: str, name: str) -> Any:
    """Look where HDF5 does: as given, then under its prefix, beside the file, and here."""
    given = home.absolute() if file == "." else Path(file)
    relative = given.name if given.is_absolute() else given
    prefixes = os.environ.get("HDF5_VDS_PREFIX", "").replace("${ORIGIN}", str(home.parent))
    folders: list[str | Path] = [*filter(None, prefixes.split(os.pathsep)), home.parent, "."]
    places = [given] * given.is_absolute() + [Path(folder, relative) for folder in folders]
    with suppress(StopIteration, KeyError, OSError):
        return h5py.File(next(filter(Path.is_file, places)), "r")[name]
    return None


def _walk(file: Any, first: str) -> Iterator[tuple[str, Any]]:
    """Each group once, starting with `first`; a link that leads nowhere gives its target."""
    groups, seen = deque([(first, file.get(first) if first else None), ("", file["/"])]), set()
    while groups:
        path, group = groups.popleft()
        if not isinstance(group, h5py.Group) or group in seen:
            continue
        seen.add(group)
        for key in group:
            name, item = f"{path}/{key}".lstrip("/"), group.get(key)
            if isinstance(item, h5py.Group):
                groups.append((name, item))
            elif item is None:
                link = group.get(key, getlink=True)
                yield name, f"{link.path} in {getattr(link, 'filename', 'this file')}"
            else:
                yield name, item


def _is_numeric(item: Any) -> bool:
    return isinstance(item, h5py.Dataset) and item.dtype.kind in "buif"
