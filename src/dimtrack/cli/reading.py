"""The arguments shared by the commands that read recordings and write results."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from dimtrack.api.provenance import files_among, master_files
from dimtrack.io.destination import Destination
from dimtrack.io.folders import source_files
from dimtrack.io.options import CHOICES, MASTER_STATES, ROW_ORDERS, ReadOptions


def add_recording(parser: argparse.ArgumentParser) -> None:
    """The one recording that a command works on."""
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a file, a folder, or the frames' files"
    )


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Add ``--out`` and ``--overwrite``."""
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace other results in DIR")


def destination_for(args: argparse.Namespace, names: tuple[str, ...]) -> Destination:
    """Where the results for one recording go, checked for files of these `names`."""
    recording = source_files([path.expanduser() for path in args.paths])
    others = files_among(args.ignore, *(getattr(args, key, None) for key in ("model", "verifier")))
    destination = Destination(
        args.out, (*recording, *others, *master_files(vars(args))), args.overwrite
    )
    destination.check(names)
    return destination


def add_read_options(parser: argparse.ArgumentParser) -> None:
    """Add an argument for each option of `open_sequence`."""
    add = parser.add_argument_group("which part to read, and when it was taken").add_argument
    add(
        "--frames",
        dest="frame_range",
        type=_frame_range,
        metavar="START:STOP",
        help="from 0, leaving out STOP; either may be omitted",
    )
    add("--region", type=int, nargs=4, metavar=("X", "Y", "WIDTH", "HEIGHT"), help="in pixels")
    add("--join", action="store_true", help="read consecutive files as one recording")
    add("--fps", type=float, help="frames per second, in place of the file's own rate")
    add("--start-time", metavar="TIME", help="of the first frame, like 2024-03-09T21:04:05Z")
    add = parser.add_argument_group("calibration: a file, folder or quoted pattern").add_argument
    add("--dark-frames", type=Path, metavar="PATH", help="raw darks or a master, to subtract")
    add("--flat-frames", type=Path, metavar="PATH", help="raw flats or a master, to divide by")
    add("--bias-frames", type=Path, metavar="PATH", help="raw bias frames or a master")
    add("--bias-level", type=float, metavar="COUNTS", help="a constant in place of bias frames")
    add = parser.add_argument_group("for masters whose state is ambiguous").add_argument
    add("--dark-scale", type=float, metavar="FACTOR", help="converts dark and bias to counts")
    for master in ("dark", "flat"):
        add(f"--{master}-state", choices=MASTER_STATES, help="whether it still contains the bias")
        add(f"--{master}-row-order", choices=ROW_ORDERS, help="relative to the recording's")
    add = parser.add_argument_group("for files that don't say enough").add_argument
    add("--dataset", metavar="NAME", help="the array, variable, HDU or series with the frames")
    add("--time-axis", type=int, metavar="AXIS", help="which axis is time, from 0")
    add("--channel", type=int, help="the channel to read (default: colour becomes grey)")
    add("--bayer", action="store_true", help="the frames are an unmarked colour mosaic")
    add("--byte-order", choices=CHOICES["byte_order"], help="of a 16-bit SER file")
    add("--allow-truncated", action="store_true", help="read the intact frames of a cut-off file")


def read_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `open_sequence` that the user gave, checked."""
    values = {field.name: getattr(args, field.name) for field in fields(ReadOptions)}
    return ReadOptions(**values).given()


def print_notes(summary: dict[str, Any]) -> None:
    """Show what had to be repaired or dropped in reading a recording."""
    for note in summary["input"]["notes"]:
        if note not in summary["unsearched"]:
            print(f"  Note: {note}")


def _frame_range(text: str) -> tuple[int | None, int | None]:
    try:
        start, stop = (int(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not START:STOP, like 100:500") from None
    return start, stop
