"""``dimtrack simulate``: frames with known targets, and their truth in a CSV beside them."""

import argparse
import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from dimtrack.cli import parser_for
from dimtrack.cli.reading import add_read_options, read_options
from dimtrack.errors import InputError
from dimtrack.io import open_sequence
from dimtrack.io.folders import source_files
from dimtrack.io.results import printable
from dimtrack.simulate.injection import Injected, extent, inject
from dimtrack.simulate.saving import clip_destination, save_clip, truth_path
from dimtrack.simulate.scenes import SCENES, make_clip
from dimtrack.simulate.standins import STANDINS, standin
from dimtrack.simulate.targets import Shape, Target, random_target

DEFAULT_SHAPE = (1024, 128, 128)
MOST_TARGETS = 1000
TARGET_OPTIONS = ("targets", "target", "speed", "length", "psf", "turn", "dark")
#: For each source of frames, the options that would have no effect on it.
UNUSED = {
    "sequence": ("shape", "scene", "sigma", *TARGET_OPTIONS),
    "into": ("shape", "scene"),
    "target": ("targets", "speed", "length"),
}


def main(argv: list[str]) -> None:
    args = _parser().parse_args(argv)
    _check(args)
    footage_files = source_files([Path(path).expanduser() for path in args.into or ()])
    clip_destination(args.out, footage_files, args.overwrite)
    if args.into:
        with open_sequence(args.into, **read_options(args)) as footage:
            clip = inject(footage, _targets(args, extent(footage)), args.sigma)
            save_clip(clip, args.out, args.overwrite)
    else:
        clip = _simulated(args)
        save_clip(clip, args.out, args.overwrite)
    print(
        f"{printable(args.out)}: {' × '.join(map(str, clip.shape))}, "
        f"{len(clip.targets)} target(s), σ = {np.median(clip.sigma):.3g} counts; "
        f"truth in {printable(truth_path(args.out))}"
    )


def _parser() -> argparse.ArgumentParser:
    parser = parser_for("simulate")
    parser.add_argument("out", type=Path, metavar="OUT.tif", help="the truth goes to OUT.truth.csv")
    parser.add_argument("--overwrite", action="store_true", help="replace both if they exist")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    group = parser.add_argument_group("the frames")
    source = group.add_mutually_exclusive_group().add_argument
    source("--into", nargs="+", metavar="FOOTAGE", help="add the targets to this recording")
    source("--sequence", type=int, choices=STANDINS, help="a stand-in for one of paper 1's")
    add = group.add_argument
    add(
        "--shape",
        type=int,
        nargs=3,
        metavar=("FRAMES", "ROWS", "COLUMNS"),
        help="default: 1024 128 128",
    )
    add("--scene", choices=SCENES, help="default: white")
    add("--sigma", type=float, help="FOOTAGE's noise in counts (default: its median pixel's)")
    add = parser.add_argument_group("the targets").add_argument
    add("--snr", type=float, metavar="DB", help="the peak is 1.84 σ at 0 dB, the default")
    add("--targets", type=int, metavar="N", help="how many, on random paths (default: 1)")
    add("--speed", type=float, help="pixels a frame (default: a path takes the whole clip)")
    add("--length", type=float, help="of a path in pixels (default: 95%% of the shorter side)")
    add(
        "--target",
        type=float,
        nargs=4,
        action="append",
        metavar=("X", "Y", "VX", "VY"),
        help="a target's place in frame 0 and its velocity, instead of random ones; repeatable",
    )
    add("--psf", type=float, help="the spot's deviation in pixels (default: 0.5)")
    add("--turn", type=float, metavar="DEGREES", help="change of heading in each frame")
    add("--dark", action="store_const", const=True, help="darker than the background")
    add_read_options(parser)
    return parser


def _check(args: argparse.Namespace) -> None:
    for option, others in UNUSED.items():
        for other in others:
            if getattr(args, option) and getattr(args, other) is not None:
                raise InputError(f"--{other} does not go with --{option}")
    if not args.into and (read_options(args) or args.sigma is not None):
        raise InputError("--sigma and the options for reading need --into; see --shape for a size")
    if not 0 <= (args.targets or 0) <= MOST_TARGETS:
        raise InputError(f"--targets must be from 0 to {MOST_TARGETS}, got {args.targets}")
    if args.seed < 0:
        raise InputError(f"--seed must be 0 or more, got {args.seed}")
    if args.shape and min(args.shape) < 1:
        raise InputError(f"--shape must be three numbers above 0, got {args.shape}")


def _simulated(args: argparse.Namespace) -> Injected:
    if args.sequence:
        return standin(args.sequence, args.seed, snr_db=args.snr)
    shape: Shape = tuple(args.shape) if args.shape else DEFAULT_SHAPE
    return make_clip(shape, _targets(args, shape), scene=args.scene or "white", seed=args.seed)


def _targets(args: argparse.Namespace, shape: Shape) -> list[Target]:
    if args.target:
        paths = [Target(*values) for values in args.target]
    else:
        rng = np.random.default_rng(args.seed)
        count = 1 if args.targets is None else args.targets
        paths = [
            random_target(shape, rng, speed=args.speed, length=args.length) for _ in range(count)
        ]
    given = {"snr_db": args.snr, "psf": args.psf, "dark": args.dark}
    looks = {name: value for name, value in given.items() if value is not None}
    return [replace(path, **looks, turn=math.radians(args.turn or 0)) for path in paths]
