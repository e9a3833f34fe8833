"""``dimtrack score``: score any method's saved predictions by one of the field's rules."""

import argparse
import math
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dimtrack import __version__
from dimtrack.cli import parser_for
from dimtrack.cli.progress import progress_bar
from dimtrack.cli.reading import add_output_options
from dimtrack.io.destination import Destination
from dimtrack.io.results import SUMMARY, printable, write_json
from dimtrack.io.tables import write_csv

if TYPE_CHECKING:
    from dimtrack.evaluation.predictions.scoring import Scores

OUTPUT_FILES = ("summary.csv", "sequences.csv", "curve.csv", "curve.png", SUMMARY)


def main(argv: list[str]) -> None:
    arguments = vars(_create_parser().parse_intermixed_args(argv))
    predictions, labels, output_directory = (
        arguments.pop(name).expanduser() for name in ("predictions", "labels", "out")
    )
    overwrite = arguments.pop("overwrite")
    Destination(output_directory, overwrite=overwrite).check(OUTPUT_FILES)

    from dimtrack.evaluation.predictions import scoring

    options = scoring.Options(**arguments)
    with warnings.catch_warnings(record=True) as caught, progress_bar("scoring") as report_progress:
        warnings.simplefilter("default", UserWarning)
        source = scoring.open_predictions(predictions, options.dataset)
        scores = scoring.score_predictions(source, labels, options, report_progress)
    notes = list(dict.fromkeys(printable(str(warning.message)) for warning in caught))
    pooled = scoring.summarise_counts(scores.counts)
    row = {
        "rule": options.rule,
        "split": scores.coverage.split,
        **pooled,
        "sequences": len(scores.sequences),
    }
    summary = {
        **{
            key: None if isinstance(value, float) and math.isnan(value) else value
            for key, value in row.items()
        },
        "version": __version__,
        "predictions": {
            "path": printable(predictions.absolute()),
            "kind": source.kind,
            "values": str(scores.scale),
        },
        "labels": printable(labels.absolute()),
        "options": vars(options),
        "notes": notes,
        "left_out": scores.coverage.left_out,
    }
    label_paths = (path for clip in scores.coverage.clips for path in clip.clip.sources)
    inputs = (file for file in (*source.list_files(), *label_paths) if file.name in OUTPUT_FILES)
    with Destination(output_directory, tuple(inputs), overwrite).staging() as staging:
        _write_tables(scores, row, predictions.resolve().name, staging)
        write_json(summary, staging / SUMMARY)
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
    print(
        f"Rule {options.rule}, split {row['split']}, threshold {options.threshold:g}; "
        f"{source.kind}: {scores.scale}\n"
        f"Sequences: {row['sequences']}, frames: {row['frames']}, targets: {row['targets']}"
    )
    for name, value in scores.counts.compute_scores().items():
        print(f"  {name:<14}{value:.4e}" if name == "fa" else f"  {name:<14}{value:.4f}")
    print(f"See {printable(output_directory / 'sequences.csv')}")


def _write_tables(scores: Scores, row: dict[str, Any], name: str, directory: Path) -> None:
    import pandas as pd

    from dimtrack.report.curves import plot_precision_recall_curves, plot_roc_curves

    curve = scores.counts.compute_curve()
    write_csv(pd.DataFrame([row]), directory / "summary.csv")
    write_csv(scores.sequences, directory / "sequences.csv")
    write_csv(curve, directory / "curve.csv")
    plot_curves = plot_precision_recall_curves if "recall" in curve else plot_roc_curves
    title = f"Rule {row['rule']}, split {row['split']}"
    plot_curves({printable(name): curve}, title).savefig(directory / "curve.png")


def _create_parser() -> argparse.ArgumentParser:
    parser = parser_for("score")
    add = parser.add_argument
    add(
        "predictions",
        type=Path,
        metavar="PREDICTIONS",
        help="mask or score images, array files, COCO detections, or results of detect",
    )
    add(
        "labels",
        type=Path,
        metavar="LABELS",
        help="a data set, a COCO file, or a directory of masks",
    )
    add(
        "--rule",
        choices=("centroid", "deeppro", "coco"),
        default="centroid",
        help="default: %(default)s",
    )
    add_output_options(parser)
    add = parser.add_argument_group("which frames to score").add_argument
    add(
        "--split",
        choices=("train", "val", "test", "all"),
        help="default: the first of test, val, train and all that the predictions cover",
    )
    add(
        "--sequences",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="only these: names, glob patterns, or a text file with one on each line",
    )
    add(
        "--missing",
        choices=("error", "empty", "skip"),
        default="error",
        help="what a frame without a prediction is (default: %(default)s)",
    )
    group = parser.add_argument_group("what the values mean")
    group.add_argument(
        "--threshold",
        type=float,
        default=0.5,
        metavar="P",
        help="the probability above which a pixel or box is marked (default: %(default)s)",
    )
    group.add_argument("--dataset", metavar="NAME", help="the array to read in files with several")
    add = group.add_mutually_exclusive_group().add_argument
    add("--logits", action="store_true", help="the values are logits, whatever their range")
    add(
        "--normalise",
        "--normalize",
        action="store_true",
        help="scale each map to 0-1 first, as the field does for classical methods",
    )
    return parser
