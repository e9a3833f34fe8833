"""`dimtrack review` and `dimtrack ades` on a small night and a large one.

Usage: python benchmarks/review.py

The floor is pandas reading every recording's two tables. The commands run in a fresh process.
"""

import json
import shutil
import tempfile
import threading
import time
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.io import fits
from astropy.wcs import WCS
from timing import run_python

import dimtrack
from dimtrack.io.results import FRAME_HASHES
from dimtrack.review.server import ReviewServer
from dimtrack.simulate.views import draw

TRACKS = 7  # in each recording


def one_result(folder):
    frames = np.random.default_rng(0).normal(100, 1, (100, 128, 128)).astype(np.float32)
    draw(frames, 10 + np.c_[:100] + 16j * (1 + np.arange(TRACKS)), 10, 1)
    wcs = WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.cdelt = ["RA---TAN", "DEC--TAN"], [-3e-4, 3e-4]
    wcs.wcs.crval = [10, 20]
    fits.writeto(folder / "a.fits", frames, wcs.to_header())
    return dimtrack.detect(folder / "a.fits", fps=1, start_time="2026-01-01").save(folder / "one")


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def page_times(night):
    """Seconds to list all the tracks, to show one, and to save a verdict."""

    def ask(path, body=None):
        connection = HTTPConnection(*server.server_address)
        connection.request("POST" if body else "GET", path, body, {"X-Token": server.token})
        return connection.getresponse().read()

    with ReviewServer(night) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        listing, listed = timed(ask, "/tracks")
        paths = [f"/tracks/{track['id']}/" for track in json.loads(listing)["tracks"]]
        parts = ("points", "film", "stack", "scene")
        shown = timed(lambda: [ask(path + part) for path in paths[:TRACKS] for part in parts])[1]
        saved = timed(lambda: [ask(path + "verdict", '"accepted"') for path in paths])[1]
        server.shutdown()
    return listed, shown / TRACKS, saved / len(paths)


def main():
    print(
        "| Recordings | Tracks | Floor, s | The list, s | A track, ms | A verdict, ms "
        "| `--export`, s | `ades`, s |"
    )
    print("|--:" * 8 + "|")
    with tempfile.TemporaryDirectory() as name:
        one = one_result(folder := Path(name))
        frame_hashes = np.load(one / FRAME_HASHES)
        for count in (1, 300):
            for number in range(count):
                own = shutil.copytree(one, folder / f"night{count}" / str(number))
                np.save(own / FRAME_HASHES, frame_hashes + number)  # another recording
            night = own.parent
            floor = timed(lambda at: list(map(pd.read_csv, at.glob("*/[tp]*.csv"))), night)[1]
            listed, shown, saved = page_times(night)
            commands = ("review", night, "--export"), ("ades", night, "--station", "X99", "--out")
            export, ades = (
                run_python(["-m", "dimtrack", *c, night / c[0]]).seconds for c in commands
            )
            figures = f"{floor:.2f} | {listed:.2f} | {1e3 * shown:.0f} | {1e3 * saved:.1f}"
            print(f"| {count} | {count * TRACKS} | {figures} | {export:.1f} | {ades:.1f} |")


if __name__ == "__main__":
    main()
