"""The `detect` command on 1080p H.264 night video and on sequence 1, beside another checkout's.

Usage: python benchmarks/detect_video.py [--beside SRC_FOLDER] [--frames N] [--large]

--large adds twenty dithered frames of 24 megapixels, for this checkout alone.
"""

import argparse
import os
import tempfile
from pathlib import Path

import av
import numpy as np
import pandas as pd
from astropy.io import fits
from timing import run_python

from dimtrack.report.tables import markdown
from dimtrack.simulate import standin
from dimtrack.simulate.sky import add_spots

HEIGHT, WIDTH, RATE = 1080, 1920, 30


def stars(rng, count, height, width):
    """Places, and peaks in units of the noise."""
    places = rng.uniform(-40, (width + 40, height + 40), (count, 2)) @ [1, 1j]
    return places, 2 * 30 ** rng.random(count) ** 2


def night_video(path, frames, drift):
    """Stars that move by `drift` pixels a frame, and a satellite."""
    rng = np.random.default_rng(1)
    places, peaks = stars(rng, 600, HEIGHT, WIDTH)
    planes = np.full((HEIGHT * 3 // 2, WIDTH), 128, np.uint8)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", RATE, options={"crf": "20", "preset": "veryfast"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for t in range(frames):
            image = rng.standard_normal((HEIGHT, WIDTH), np.float32)
            add_spots(
                image, np.r_[places + drift * t, 400 + 900j + (2 - 1j) * t], np.r_[peaks, 8], 1.2
            )
            planes[:HEIGHT] = np.rint(30 + 3 * image).clip(0, 255)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        file.mux(stream.encode())
    return path


def dithered_frames(folder):
    """Stars, and an asteroid that moves 9 pixels at 4 times the noise."""
    rng = np.random.default_rng(1)
    places, peaks = stars(rng, 5000, 4000, 6000)
    folder.mkdir()
    for t in range(20):
        image, dither = (
            rng.standard_normal((4000, 6000), np.float32),
            rng.uniform(-15, 15, 2) @ [1, 1j],
        )
        add_spots(image, np.r_[places, 2500 + 1500j + 9 * t / 19] + dither, np.r_[peaks, 4], 1.5)
        fits.writeto(folder / f"{t:02}.fits", np.rint(1000 + 12 * image).astype(np.uint16))
    return folder


def detect(path, source=""):
    os.environ["PYTHONPATH"] = str(source)
    with tempfile.TemporaryDirectory() as out:
        done = run_python(["-m", "dimtrack", "detect", path, "--out", out])
        return done.seconds, done.megabytes, len(pd.read_csv(Path(out, "tracks.csv")))


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="the src folder of another checkout")
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--large", action="store_true")
    args = parser.parse_args()
    np.save(folder / "sequence1.npy", standin(1)[:])
    inputs = {
        "Sequence 1": folder / "sequence1.npy",
        "1080p, still stars": night_video(folder / "still.mp4", args.frames, 0),
        "1080p, drifting stars": night_video(folder / "drift.mp4", args.frames, 0.07 + 0.05j),
    }
    for source in ("", args.beside or ""):
        detect(inputs["Sequence 1"], source)  # compiles the kernels
    rows = []
    for name, path in inputs.items():
        seconds, megabytes, tracks = detect(path)
        rows.append({"input": name, "seconds": seconds, "peak MB": megabytes, "tracks": tracks})
        if args.beside:
            other, _, tracks = detect(path, args.beside)
            rows[-1] |= {
                "other's seconds": other,
                "its tracks": tracks,
                "times as fast": other / seconds,
            }
    if args.large:
        measured = detect(dithered_frames(folder / "large"))
        rows.append(dict(zip(rows[0], ("20 × 4000 × 6000, dithered", *measured), strict=False)))
    print(markdown(pd.DataFrame(rows).round(2)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
