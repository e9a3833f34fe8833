"""The arguments of commands whose tables can be made again at any time."""

import argparse
from pathlib import Path

from dimtrack.io.destination import Destination


def add_report_options(parser: argparse.ArgumentParser, about: str) -> None:
    """Add ``--out``, described by `about`, and ``--overwrite``."""
    parser.add_argument("--out", type=Path, metavar="DIR", help=about)
    parser.add_argument(
        "--overwrite", action="store_true", help="also replace files that are yours or were edited"
    )


def report_destination(args: argparse.Namespace, *inputs: Path) -> Destination | None:
    """Where the tables go, if anywhere; those of an earlier run are renewed."""
    if args.out is None:
        return None
    destination = Destination(args.out, inputs, args.overwrite, renews=True)
    destination.check()
    return destination
