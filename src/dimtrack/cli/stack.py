"""``dimtrack stack``: find still targets in a stack of frames, or in one image."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dimtrack.api.provenance import describe, title_of
from dimtrack.cli import parser_for
from dimtrack.cli.reading import (
    add_output_options,
    add_read_options,
    add_recording,
    destination_for,
    print_notes,
    read_options,
)
from dimtrack.detection.settings import METHODS, Settings
from dimtrack.io import Sequence, open_sequence
from dimtrack.io.results import STACK_FILES, SUMMARY, printable, write_json
from dimtrack.io.tables import write_csv

if TYPE_CHECKING:
    from dimtrack.detection.stack.search import Stacked

MOST_RINGS, MOST_LABELS = 1000, 20


def main(argv: list[str]) -> None:
    args = _parser().parse_intermixed_args(argv)
    settings, options = Settings(args.method, args.false_alarms), read_options(args)
    destination = destination_for(args, STACK_FILES)

    import tifffile

    from dimtrack.api.stack import stack_sequence
    from dimtrack.report.findings import counted

    with open_sequence(args.paths, **options) as frames:
        stacked, notes = stack_sequence(
            frames, settings, args.ignore, args.threshold, args.neighbours
        )
        summary = describe(frames, options) | _outcome(stacked, frames, args)
    summary["settings"]["config"] = settings.config._asdict()
    summary["input"]["notes"] += notes
    heading = f"{title_of(frames)}: {counted(len(stacked.targets), 'target')}"
    with destination.staging() as staging:
        write_csv(stacked.targets, staging / "targets.csv")
        tifffile.imwrite(staging / "stack.tif", stacked.image.astype(np.float32))
        _save_overview(stacked, frames, heading, staging / "overview.png")
        write_json(summary, staging / SUMMARY)
    print(heading)
    print_notes(summary)
    print(f"See {printable(args.out / 'targets.csv')}")


def _parser() -> argparse.ArgumentParser:
    parser = parser_for("stack")
    add_recording(parser)
    add_output_options(parser)
    add = parser.add_argument_group("the search").add_argument
    add("--method", choices=METHODS, default=Settings.method, help="default: %(default)s")
    add(
        "--false-alarms",
        type=float,
        default=Settings.false_alarms,
        metavar="N",
        help="for auto: false targets expected in the image (default: %(default)s)",
    )
    add("--ignore", type=Path, metavar="MASK", help="an image, non-zero on pixels to leave out")
    add("--threshold", type=float, help="for paper: in background deviations (default: 3.5)")
    add("--neighbours", type=int, choices=(4, 8), help="for paper (default: 4)")
    add_read_options(parser)
    return parser


def _outcome(stacked: Stacked, frames: Sequence, args: argparse.Namespace) -> dict[str, Any]:
    names = ("method", "false_alarms", "ignore", "threshold", "neighbours")
    unseen = int(np.isnan(stacked.image).sum())
    return {
        "settings": {name: getattr(args, name) for name in names},
        "targets": len(stacked.targets),
        "registration": stacked.motion and stacked.motion.describe(frames.shape),
        "unsearched": [
            *frames.omission_notes,
            *[f"{unseen} pixels are masked or have no value."][:unseen],
        ],
    }


def _save_overview(stacked: Stacked, frames: Sequence, heading: str, path: Path) -> None:
    from dimtrack.filters.spread import deviation, frame_levels, pixel_noise
    from dimtrack.report.picture import Panel, save_panels

    how = "The image" if len(frames) == 1 else f"Mean of {len(frames)} frames"
    title = f"{how}, registered" if stacked.motion else how
    level, noise = frame_levels(stacked.image[None])[0], pixel_noise(stacked.image)
    spread = max(noise, deviation(stacked.image - level)) or 1.0
    panel = Panel(title, stacked.image, frames.origin[1:], (level - 3 * spread, level + 9 * spread))
    for row, (x, y) in enumerate(stacked.targets[["x", "y"]].to_numpy()[:MOST_RINGS]):
        panel.ring(x, y, str(row) if row < MOST_LABELS else "", "#ffb000", radius=10)
    save_panels(path, heading, [panel])
