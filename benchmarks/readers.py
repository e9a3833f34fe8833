"""Each reader's time as a ratio to its library alone reading the same frames.

Usage: python benchmarks/readers.py [FORMAT...]
"""

import runpy
import sys
import tempfile
import time
from pathlib import Path

import av
import h5py
import numpy as np
import pims
import scipy.io
import tifffile
from astropy.io import fits
from PIL import Image
from timing import best_seconds

from dimtrack import open_sequence

writers = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "writers.py"))
WRITERS = writers["WRITERS"] | {
    "h264.mp4": lambda path, frames: writers["video"](
        path, (frames // 16).astype(np.uint8), "libx264", "yuv420p", options={"preset": "ultrafast"}
    )
}
WRITERS |= {
    name: lambda path, frames, bits=bits: writers["cine"](
        path, frames, bits, seconds=1.7e9 + np.arange(len(frames))
    )
    for name, bits in (("plain.cine", None), ("packed.cine", 12))
}
FRAMES = [(64, 80), (800, 1000)]
# Bare pixels come so fast that only a larger file can be timed.
BARE = ("plain.", "bare.", "imagej.", "series.", "appended.", "cube.fits ", "v5.", "v73.")
LEAST_FRAMES = 8
BARE_PIXELS, OTHER_PIXELS = 20_000_000, 1_600_000


def each_file(read):
    return lambda folder: np.stack([read(file) for file in sorted(folder.iterdir())])


def raw(offset):
    return lambda path: np.fromfile(path, "<u2", offset=offset)


def decode(pixels):
    def read(path):
        with av.open(str(path)) as file:
            return np.stack([frame.to_ndarray(format=pixels) for frame in file.decode(video=0)])

    return read


def hdf5(name):
    def read(path):
        with h5py.File(path) as file:
            return file[name][:]

    return read


def every_hdu(path):
    with fits.open(path) as hdus:
        return np.stack([hdu.data for hdu in hdus])


def every_page(path):
    with tifffile.TiffFile(path) as file:
        return file.asarray(key=slice(None))


def cine(path):
    with pims.Cine(str(path)) as file:
        return np.stack(list(file))


LIBRARIES = {
    "plain.npy": ("NumPy", np.load),
    "plain.npz": ("NumPy", lambda path: np.load(path)["movie"]),
    "deflated.npz": ("NumPy", lambda path: np.load(path)["arr_0"]),
    "plain.tif": ("tifffile", tifffile.imread),
    "bare.TIF": ("tifffile", tifffile.imread),
    "lzw.tif": ("tifffile", tifffile.imread),
    "imagej.tif": ("tifffile", tifffile.imread),
    "series.ome.tif": ("tifffile", tifffile.imread),
    "appended.tif": ("tifffile", every_page),
    "cube.fits": ("astropy", fits.getdata),
    "cube.fits.gz": ("astropy", fits.getdata),
    "rice.fits.fz": ("astropy", fits.getdata),
    "hdus.fit": ("astropy", every_hdu),
    "plain.ser": ("NumPy", raw(178)),
    "plain.cine": ("pims", cine),
    "packed.cine": ("pims", cine),
    "plain.mraw": ("NumPy", raw(0)),
    "plain.h5": ("h5py", hdf5("camera/frames")),
    "chunked.h5": ("h5py", hdf5("camera/frames")),
    "v5.mat": ("SciPy", scipy.io.loadmat),
    "v73.mat": ("h5py", hdf5("movie")),
    "ffv1.mkv": ("av", decode("gray16le")),
    "h264.mp4": ("av", decode("gray")),
    "png-folder": ("Pillow", each_file(lambda file: np.asarray(Image.open(file)))),
    "tiff-folder": ("tifffile", each_file(tifffile.imread)),
    "fits-folder": ("astropy", each_file(fits.getdata)),
}


def ratio(name, frame):
    pixels = BARE_PIXELS if f"{name} ".startswith(BARE) else OTHER_PIXELS
    shape = (max(pixels // (frame[0] * frame[1]), LEAST_FRAMES), *frame)
    frames = np.random.default_rng(0).integers(1900, 2100, shape, np.uint16)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / name
        WRITERS[name](path, frames)
        time_axis = 2 if name.endswith(".mat") else 0
        calls = (
            lambda: open_sequence(path, time_axis=time_axis)[:],
            lambda: LIBRARIES[name][1](path),
        )
        ours, theirs = (best_seconds(call, 3, time.process_time) for call in calls)
    return f"{shape[0]} | {ours * 1e3:.1f} | {ours / theirs:.2f}"


def main(names):
    sizes = [" × ".join(map(str, shape)) for shape in FRAMES]
    print(f"| File | Library | Frames of {sizes[0]} | ms | Ratio | Of {sizes[1]} | ms | Ratio |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name in names or LIBRARIES:
        cells = [name, LIBRARIES[name][0], *(ratio(name, frame) for frame in FRAMES)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
