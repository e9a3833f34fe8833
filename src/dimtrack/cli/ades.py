"""``dimtrack ades``: positions for the Minor Planet Center. It sends nothing."""

import argparse
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd

from dimtrack.cli import parser_for
from dimtrack.errors import InputError
from dimtrack.io.destination import Destination
from dimtrack.io.results import printable
from dimtrack.report.ades import Observer, is_stacked, psv, spaced
from dimtrack.report.findings import counted
from dimtrack.review.night import Night, print_warnings

COLUMNS = ["utc", "ra", "dec", "ra_error", "dec_error"]


def main(argv: list[str]) -> None:
    args = _parser().parse_args(argv)
    if args.positions < 2:
        raise InputError(f"--positions must be 2 or more, not {args.positions}")
    given = {field.name: getattr(args, field.name) for field in fields(Observer)}
    observer = Observer(**given)
    night = Night(args.folder)
    print_warnings(night.describe_unused())
    tracks = night.accepted() if night.is_reviewed else night.table()
    if tracks.empty:
        problem = (
            "accepted tracks; accept some with dimtrack review" if night.is_reviewed else "tracks"
        )
        raise InputError(f"{args.folder} has no {problem}")
    tables = [one.points for one in night.recordings]
    starts = np.cumsum([0, *map(len, tables)])
    points = pd.concat(tables, ignore_index=True).reindex(
        columns=[*COLUMNS, "measured", "frame", "flux", "flux_error"]
    )
    points["utc"] = pd.to_datetime(points["utc"], utc=True, format="ISO8601")
    is_usable = (points["measured"].eq(True) & points[COLUMNS[:3]].notna().all(axis=1)).to_numpy()
    times = points["utc"].dt.tz_localize(None).to_numpy()
    positions, lines = [], []
    for (number, row), track in zip(tracks.index, tracks.to_dict("records"), strict=True):
        searched = night.recordings[number]
        own = starts[number] + searched.rows[track["track"]]
        own = own[is_usable[own]]
        # A name that stays with the track, and that no other night gives.
        name = "d" + np.base_repr(int(searched.ids[row], 16) % 36**6, 36).lower().zfill(6)
        if len(own) > 1:
            rows = own[spaced(times[own], args.positions)]
            positions.append((name, is_stacked(points.iloc[own]), rows))
        fate = name if len(own) > 1 else "left out: it lacks two positions with UTC, RA and Dec"
        lines.append(f"  {track['file']}, track {track['track']}: {fate}")
    if not positions:
        raise InputError(
            f"no track in {args.folder} has two positions with UTC, RA and Dec; "
            "the frames need dates and a WCS"
        )
    chosen = pd.DataFrame(positions, columns=["name", "is_stacked", "row"])
    chosen = chosen.explode("row").join(points, on="row")
    with Destination(args.out.parent, night.files, args.overwrite).staging() as staging:
        (staging / args.out.name).write_text(psv(chosen, observer), encoding="utf-8")
    print(
        f"{counted(len(positions), 'track')} in {printable(args.out)}; nothing was sent",
        *lines,
        sep="\n",
    )
    if not night.is_reviewed:
        print("No track has been reviewed, so all are included. Check them with dimtrack review.")
    if observer.lacking:
        header = "" if observer.has_header else " Until then the file has no header."
        print(f"A submission still lacks {', '.join(observer.lacking)}.{header}")
    print_warnings(observer.list_warnings())


def _parser() -> argparse.ArgumentParser:
    parser = parser_for("ades")
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the results of one recording, or of a batch")
    add("--station", required=True, metavar="CODE", help="the MPC's code for your observatory")
    add("--out", type=Path, required=True, metavar="FILE", help="such as night.psv")
    add("--overwrite", action="store_true", help="replace that file")
    add(
        "--positions", type=int, default=4, metavar="N", help="of each track (default: %(default)s)"
    )
    add = parser.add_argument_group("what a submission needs").add_argument
    add("--submitter", metavar="NAME", help="such as 'A. B. Surname'")
    add("--measurer", metavar="NAME", action="append", default=[], help="may be repeated")
    add("--telescope", metavar="DESIGN", help="such as reflector")
    add("--aperture", type=float, metavar="METRES")
    add("--detector", help="such as CCD or CMOS")
    add("--mode", help="the MPC's code for it, such as CCD, CMO or VID")
    add("--catalog", help="the MPC's code for the stars of your plate solution, such as Gaia3")
    add(
        "--location",
        type=float,
        nargs=3,
        metavar=("LONGITUDE", "LATITUDE", "METRES"),
        help="a roving station's, in degrees east and north, on the WGS84 ellipsoid",
    )
    add = parser.add_argument_group("what it may have").add_argument
    add("--observer", metavar="NAME", action="append", default=[], help="may be repeated")
    add(
        "--solution-error",
        type=float,
        metavar="ARCSEC",
        help="your plate solution's; adds rmsRA and rmsDec",
    )
    return parser
