"""Which reader a file belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from dimtrack.errors import InputError
from dimtrack.io.options import ReadOptions
from dimtrack.io.sequence import Sequence

SUFFIXES = {
    "npy": ".npy .npz",
    "tiff": ".tif .tiff .btf .tf8",
    "fits": ".fits .fit .fts .fz .fits.gz .fit.gz .fts.gz",
    "xisf": ".xisf",
    "ser": ".ser",
    "cine": ".cine .cin",
    "photron": ".mraw .cih .cihx",
    "hdf5": ".h5 .hdf5 .hdf .he5 .nxs",
    "matlab": ".mat",
    "image": ".png .jpg .jpeg .bmp .webp .jp2 .gif .apng",
    "netpbm": ".pgm .ppm .pnm",
    "video": ".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg .ts .mts .m2ts .wmv .asf .flv .ogv .nut "
    ".mxf .dv .3gp .y4m .h264 .264 .h265 .hevc .mjpeg .mjpg .mj2",
}
FAMILIES = {suffix: family for family, line in SUFFIXES.items() for suffix in line.split()}


def family_of(path: Path) -> str | None:
    """The name of the module in `dimtrack.io.formats` that reads this kind of file."""
    suffix = path.suffix.lower()
    return FAMILIES.get(Path(path.stem).suffix.lower() + suffix if suffix == ".gz" else suffix)


def open_file(path: Path, options: ReadOptions) -> Sequence:
    """Open one file by its suffix."""
    size, family = path.stat().st_size, family_of(path)
    if family is None:
        raise InputError(f"{path}: unknown kind of file; the known ones are {' '.join(FAMILIES)}")
    if size == 0:
        raise FileError(f"{path}: the file is empty")
    reader = import_module(f"dimtrack.io.formats.{family}")
    with blaming(path):
        sequence: Sequence = reader.read(path, options)
    sequence.files = sequence.files or (path,)
    return sequence


def companions(path: Path) -> list[Path]:
    """The other files that one needs: a Photron header, linked HDF5 files, an OME set's rest."""
    family = family_of(path)
    if family in ("photron", "hdf5") or (family == "tiff" and ".ome." in path.name.lower()):
        with suppress(FileError), blaming(path):  # the fault is named when the file is opened
            return list(import_module(f"dimtrack.io.formats.{family}").companions(path))
    return []


class FileError(InputError):
    """A fault in a file, which the message names."""


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in any error. Decoders raise every kind of exception on damaged input."""
    try:
        yield
    except FileError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno and error.errno > 0:
            raise
        plain = isinstance(error, InputError)
        cause = error if plain else f"it is damaged or unreadable ({type(error).__name__}: {error})"
        raise FileError(f"{path}: {cause}") from error
