"""How the time and memory of `detect` grow with the frames and the pixels.

Usage: python benchmarks/detect_scaling.py [--cpu] [--search off] [--file GB FOLDER [--side N]]

--file writes a recording of that size into FOLDER, runs `dimtrack detect` on it and reports its
peak memory instead.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_seconds

import dimtrack
from dimtrack.io import Sequence
from dimtrack.report.tables import markdown
from dimtrack.simulate import Target, inject

SHAPES = [(400, 240, 240), (4000, 240, 240), (400, 760, 760)]


class Noise(Sequence):
    """Each frame is two windows on a pool of random numbers: nearly white, and quick to make."""

    def __init__(self, shape):
        super().__init__(shape, np.uint16)
        rng = np.random.default_rng(0)
        self._pool = rng.normal(500, 14, (2, 2**24)).round().astype(np.uint16)
        self._starts = rng.integers(2**24 - shape[1] * shape[2], size=(shape[0], 2))

    def _read(self, start, stop):
        size = self.shape[1] * self.shape[2]
        frames = [
            self._pool[0, a:][:size] + self._pool[1, b:][:size] for a, b in self._starts[start:stop]
        ]
        return np.reshape(frames, (-1, *self.shape[1:]))


def clip(shape):
    count, height, width = shape
    target = Target(0, 0, 0.9 * width / count, 0.9 * height / count, 10, psf=1)
    return inject(Noise(shape), [target], sigma=20.0)


def blocks_of(shape):
    return (block.astype(np.uint16) for block in clip(shape).blocks())


def growth(search, clock):
    rows = []
    for shape in SHAPES:
        call = partial(dimtrack.detect, np.concatenate(list(blocks_of(shape))), search=search)
        rows.append((" × ".join(map(str, shape)), best_seconds(call, 2, clock)))
    table = pd.DataFrame(rows, columns=["frames × rows × columns", "seconds"])
    return table.assign(ratio=table.seconds / table.seconds[0])


def large_file(gigabytes, folder, side, search):
    shape = (int(gigabytes * 1e9 / (2 * side**2)), side, side)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        path, out = Path(scratch) / "large.npy", Path(scratch) / "out"
        with path.open("wb") as file:
            header = {"descr": "<u2", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for block in blocks_of(shape):
                block.tofile(file)
        command = ["-m", "dimtrack", "detect", path, "--out", out, "--search", search]
        start = time.perf_counter()
        subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
        seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        row = {
            "frames × rows × columns": " × ".join(map(str, shape)),
            "file, GB": gigabytes,
            "peak memory, GB": usage.ru_maxrss * 1024 / 1e9,
            "seconds": seconds,
            "processor seconds": usage.ru_utime + usage.ru_stime,
            "tracks": len(pd.read_csv(out / "tracks.csv")),
        }
    return pd.DataFrame([row])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="count processor time")
    parser.add_argument("--search", default="default")
    parser.add_argument("--file", nargs=2, metavar=("GB", "FOLDER"))
    parser.add_argument("--side", type=int, default=1024)
    args = parser.parse_args()
    if args.file:
        table = large_file(float(args.file[0]), args.file[1], args.side, args.search)
    else:
        table = growth(args.search, time.process_time if args.cpu else time.perf_counter)
    print(markdown(table))


if __name__ == "__main__":
    main()
