"""The arguments shared by the commands that search for moving targets."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dimtrack.api.ignore import load_mask
from dimtrack.detection.settings import (
    DEFAULT_MODELS,
    DEFAULT_VERIFIERS,
    METHODS,
    SEARCHES,
    Settings,
)

if TYPE_CHECKING:
    from dimtrack.api.batch.job import Networks


def add_search_options(parser: argparse.ArgumentParser) -> None:
    """Add an argument for each of `Settings`, and those that choose the networks."""
    add = parser.add_argument_group("the search").add_argument
    add("--method", choices=METHODS, default=Settings.method, help="default: %(default)s")
    add(
        "--verifier",
        help="decides which tracks are real: clipnet (the default), a model file, runs:/ID or none",
    )
    add("--verifier-class", metavar="MODULE.CLASS", help="its class, if it is your own")
    add("--model", help="finds crossings: a shipped name, a file or runs:/ID (default: by method)")
    add("--model-class", metavar="MODULE.CLASS", help="its class, if it is your own")
    add(
        "--false-alarms",
        type=float,
        default=Settings.false_alarms,
        metavar="N",
        help="false tracks expected in each recording (default: %(default)s)",
    )
    add(
        "--search", choices=SEARCHES, default=Settings.search, help="effort on the faintest targets"
    )
    add("--speed-range", type=float, nargs=2, metavar=("MIN", "MAX"), help="in pixels a frame")
    add("--ignore", type=Path, metavar="MASK", help="an image, non-zero on pixels to leave out")


def search_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `Settings` or `detect` that the user gave, checked."""
    names = ("method", "false_alarms", "search", "speed_range")
    keywords = {name: getattr(args, name) for name in names}
    keywords["ignore"] = None if args.ignore is None else load_mask(args.ignore)
    Settings(**keywords)
    return keywords


def chosen_networks(args: argparse.Namespace) -> Networks:
    """This imports torch, so call it once the cheap checks are done."""
    from dimtrack.api.batch.job import Networks

    model = args.model or DEFAULT_MODELS[args.method]
    verifier = args.verifier or DEFAULT_VERIFIERS[args.method]
    return Networks(model, args.model_class, verifier, args.verifier_class)
