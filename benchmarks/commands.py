"""The observer's commands and functions on small and large inputs: time, memory and a floor.

Usage: python benchmarks/commands.py [--scale S] [--cpu] [WORD...]

Each row runs in a fresh process. A command's time includes starting Python; a function's is that
of a second call, with its imports and compiled code loaded. The floor reads every frame once
through `open_sequence` and sums it. WORD keeps only the rows that contain it.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from timing import run_python

import dimtrack
from dimtrack.simulate import Target, make_clip

# File, its (frames, rows, columns), and what is run on it. Only the small input is never scaled.
INPUTS = {
    "small.tif": (
        (300, 60, 90),
        "$detect $stack $simulate $sensitivity detect detect_stack $first $video",
    ),
    "long.ser": ((100_000, 20, 28), "detect detect_stack $simulate"),
    "megapixel.fits": ((48, 1000, 1100), "detect detect_stack $detect $darks $video"),
    "float64.npy": ((1500, 100, 150), "detect"),
    "time-last.h5": ((1500, 100, 150), "detect"),
    "8-bit.mp4": ((300, 270, 480), "detect"),
}
VARIANTS = {
    "$first": "detect`, the first time",
    "$video": "detect --video`",
    "$darks": "detect --dark-frames`",
}


def write_input(path, shape):
    writers = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "writers.py"))
    count, rows, columns = shape
    speed = 0.6 * min(rows, columns, count) / count
    frames = make_clip(shape, [Target(columns / 5, rows / 3, speed, speed / 2, 6, psf=1)])[:]
    if path.suffix == ".mp4":
        frames = (frames // 8).astype(np.uint8)
        writers["video"](path, frames, "libx264", "yuv420p", options={"preset": "ultrafast"})
    elif path.suffix == ".h5":
        writers["hdf5"](path, writers["time_last"](frames))
    elif path.suffix == ".npy":
        np.save(path, frames.astype(np.float64))
    else:
        name = {".tif": "plain.tif", ".ser": "plain.ser", ".fits": "cube.fits"}[path.suffix]
        writers["WRITERS"][name](path, frames)


def read_options(path):
    return {"time_axis": 2} if path.suffix == ".h5" else {}


def floor(path):
    for block in dimtrack.open_sequence(path, **read_options(path)).blocks():
        block.sum(dtype=np.float32)


def time_function(name, path):
    """Run in the child: prints the wall and CPU seconds of one call."""
    call = floor
    if name != "floor":
        function = getattr(dimtrack, name)
        function(path, frame_range=(0, 40), region=(0, 0, 20, 20), **read_options(path))
        call = lambda path: function(path, **read_options(path))  # noqa: E731
    dimtrack.open_sequence(path, **read_options(path)).close()
    wall, cpu = time.perf_counter(), time.process_time()
    call(path)
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))


def measure(job, path, cpu):
    """Seconds and peak megabytes of a command ("$name") or a function."""
    with tempfile.TemporaryDirectory() as out:
        if job == "$simulate":
            words = ["-m", "dimtrack", "simulate", f"{out}/a.tif", "--into", path]
        elif job in VARIANTS:
            more = {"$video": ["--video"], "$darks": ["--dark-frames", None]}.get(job, [])
            words = ["-m", "dimtrack", "detect", path, "--out", out, *more]
        elif job.startswith("$"):
            words = ["-m", "dimtrack", job[1:], path, "--out", out]
        else:
            words = [__file__, "--child", job, path]
        if job == "$darks":
            words[-1] = path.with_name("darks.npy")
            np.save(words[-1], dimtrack.open_sequence(path)[:3] // 2)
        with patch.dict(
            os.environ, {"NUMBA_CACHE_DIR": f"{out}/kernels"} if job == "$first" else {}
        ):
            process = run_python(words)
    whole = (process.seconds, process.cpu_seconds)
    return (whole if job.startswith("$") else json.loads(process.output))[cpu], process.megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--scale", type=float, default=1, help="of the large inputs' frame counts")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--write", nargs=4, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        return time_function(args.child[0], Path(args.child[1]))
    if args.write:
        return write_input(Path(args.write[0]), tuple(map(int, args.write[1:])))
    print("| Input | Shape | Call | Seconds | Megapixels a second | × floor | Peak MB |")
    print("|---|---|---|--:|--:|--:|--:|")
    for name, ((count, *frame), line) in INPUTS.items():
        jobs = [job for job in line.split() if all(word in f"{name} {job}" for word in args.words)]
        if jobs:
            shape = (count if name == "small.tif" else round(count * args.scale), *frame)
            report(name, shape, jobs, args.cpu)
    return None


def report(name, shape, jobs, cpu):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / name
        # In a child, since a process's peak memory starts from its parent's.
        subprocess.run([sys.executable, __file__, "--write", path, *map(str, shape)], check=True)
        least, _ = measure("floor", path, cpu)
        for job in jobs:
            seconds, megabytes = measure(job, path, cpu)
            call = f"`dimtrack {job[1:]}`" if job.startswith("$") else f"`{job}()`"
            call = f"`dimtrack {VARIANTS[job]}" if job in VARIANTS else call
            rate, size = np.prod(shape) / seconds / 1e6, " × ".join(map(str, shape))
            figures = f"{seconds:.2f} | {rate:.1f} | {seconds / least:.0f} | {megabytes:.0f}"
            print(f"| {name} | {size} | {call} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
