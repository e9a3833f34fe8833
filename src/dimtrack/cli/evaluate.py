"""``dimtrack evaluate``: a model on fresh profiles or clips, beside what it should beat."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dimtrack.api.provenance import files_among
from dimtrack.cli import parser_for
from dimtrack.cli.models import add_model_arguments
from dimtrack.cli.reports import add_report_options, report_destination
from dimtrack.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from dimtrack.nets.clip_model import ClipModel
    from dimtrack.nets.model import Model
    from dimtrack.nets.segmentation_model import SegmentationModel
    from dimtrack.nets.trained import Trained

    Tables = dict[str, tuple[str, pd.DataFrame]]

BUILT_IN = {
    "white": "dimtrack.training.data.WhiteProfiles",
    "clutter": "dimtrack.training.real_noise.ClutteredProfiles",
}
CLIPS = 40
FOOTAGE = "dimtrack.training.real_noise.FootageProfiles"


def main(argv: list[str]) -> None:
    args = _parser().parse_intermixed_args(argv)
    destination = report_destination(args, *files_among(args.model, *args.footage or ()))

    from dimtrack.api.models import load_model

    model = load_model(args.model, args.model_class)

    from dimtrack.nets.model import Model
    from dimtrack.nets.segmentation_model import SegmentationModel
    from dimtrack.report.tables import markdown, write_table

    if isinstance(model, SegmentationModel):
        tables = _evaluate_segmentation(args, model)
    elif args.rule or args.sequences:
        raise InputError(f"--rule and --sequences are for segmentation models, not {model.name}")
    else:
        tables = _on_profiles(args, model) if isinstance(model, Model) else _on_clips(args, model)
    for caption, table in tables.values():
        print(f"{caption}\n\n{markdown(table)}\n")
    if destination:
        with destination.staging() as staging:
            for name, (caption, table) in tables.items():
                write_table(table, staging / name, caption)


def _evaluate_segmentation(args: argparse.Namespace, model: SegmentationModel) -> Tables:
    from dimtrack.training.building import build, build_metrics
    from dimtrack.training.segmentation.evaluation import create_loader, open_unseen_clips
    from dimtrack.training.segmentation.task import DEFAULT_RULE, open_loader
    from dimtrack.training.segmentation.testing import ModelTest

    if args.data in (None, *BUILT_IN) or args.count is not None or args.seed is not None:
        raise InputError(
            f"{model.name} is a segmentation model, so it needs --data with a labelled data set "
            "or a MODULE.CLASS, and takes no --footage, --count or --seed"
        )
    batches: Iterable[Any]
    if re.fullmatch(r"\w+(\.\w+)+", args.data) and not Path(args.data).exists():
        if args.sequences:
            raise InputError("--sequences needs a labelled data set in --data, not a DataModule")
        batches = open_loader(build(_data_node(args, model)), "test")
    else:
        clips = open_unseen_clips(model, args.data, args.sequences)
        if clips.left_out:
            print(f"Excluded {len(clips.left_out)} clips that the model was trained or chosen on.")
        batches = create_loader(model, clips)
    rule = args.rule or model.card.get("training", {}).get("rule", DEFAULT_RULE)
    metrics = build_metrics({name: {"_target_": target} for name, target in args.metric})
    test = ModelTest(model, batches, rule, metrics, {})
    scores = test.evaluation.compute_scores()
    overall = test.evaluation.totals.tabulate_rules().assign(**{k: scores[k] for k in metrics})
    return {
        "by_clip": (f"Each clip, by the {rule} rule.", test.tabulate_clips()),
        "overall": (f"{test.frame_count:,} whole frames, by each rule.", overall),
    }


def _on_clips(args: argparse.Namespace, model: ClipModel) -> Tables:
    from dimtrack.training.clips.evaluation import drawn_clips, unseen_clips, with_and_without

    if args.metric or args.data in BUILT_IN:
        raise InputError(f"{model.name} takes clips, so --data is a folder and --metric is unused")
    if args.data:
        clips = unseen_clips(model, args.data)
    elif (count := CLIPS if args.count is None else args.count) < 1:
        raise InputError(f"--count must be 1 or more, not {count}")
    else:
        clips = drawn_clips(args.footage or [], count, args.seed or 0)
    pooled, each = with_and_without(model, clips)
    return {
        "by_clip": ("Each clip.", each.dropna(axis=1, how="all")),
        "overall": (f"`detect` on {len(clips)} clips.", pooled),
    }


def _on_profiles(args: argparse.Namespace, model: Model) -> Tables:
    from dimtrack.evaluation.limit import BayesLimit, FilterBank
    from dimtrack.evaluation.profiles import METRICS, Detector
    from dimtrack.report.names import readable
    from dimtrack.studies.paper1.scoreboard import Scoreboard
    from dimtrack.training.building import build, build_metrics
    from dimtrack.training.testing import draw_test_set

    args.data = args.data or "white"
    metrics = build_metrics({name: {"_target_": target} for name, target in args.metric})
    data = build(_data_node(args, model))
    test_set = draw_test_set(data)
    if not model.any_length and (length := test_set.profiles.shape[1]) != model.length:
        raise InputError(
            f"{model.name} takes profiles of {model.length} samples, and these have {length}; "
            "name its DataModule with --data MODULE.CLASS"
        )
    detectors: list[Detector] = [model]
    paper: tuple[str, ...] = ()
    if args.data in BUILT_IN:
        detectors.append(FilterBank(data.test_grid))
    if args.data == "white" and not args.footage:  # the limit and the paper hold for it alone
        detectors.append(BayesLimit(data.test_grid))
        paper = ("resnet8", "resnet16")
    board = Scoreboard.of(detectors, test_set, paper, metrics)

    caption = f"{len(test_set):,} profiles, {test_set.truth.present.sum():,} with a target."
    tables = {"overall": (caption, board.overall())}
    for axis in board.scores[model.name].axes:
        for metric in (*METRICS, *metrics):
            table = board.by(axis, metric)
            caption = f"{readable(metric)} against {readable(axis)}"
            tables[f"{metric}_by_{axis}"] = caption, table
    return tables


def _data_node(args: argparse.Namespace, model: Trained) -> dict[str, Any]:
    """A user's own DataModule gets the arguments that it had in training, as plain values."""
    from dimtrack.nets.classes import import_named
    from dimtrack.tracking.settings import check_arguments
    from dimtrack.training.building import targets_in

    target = FOOTAGE if args.footage else BUILT_IN.get(args.data, args.data)
    arguments: dict[str, Any] = {"paths": args.footage} if args.footage else {}
    trained = dict(model.card.get("training", {}).get("data", {}))
    if args.data not in BUILT_IN and trained.pop("_target_", None) == target:
        # Hydra would import or look up whatever else the model file named.
        if targets_in(trained) or "${" in str(trained) or any(key[0] == "_" for key in trained):
            raise InputError(f"the data's arguments in {model.name} are more than plain values")
        arguments = trained
    given = {"test_count": args.count, "test_seed": args.seed}
    arguments |= {name: value for name, value in given.items() if value is not None}
    check_arguments(arguments, import_named(target), "data.")
    return {"_target_": target, **arguments}


def _named_metric(text: str) -> tuple[str, str]:
    name, _, target = text.rpartition("=")
    name = name or target.rpartition(".")[2]
    if not name.isidentifier():
        raise argparse.ArgumentTypeError(f"{name!r} must be letters, digits and _")
    return name, target


def _parser() -> argparse.ArgumentParser:
    parser = parser_for("evaluate")
    add_model_arguments(parser)
    noise = parser.add_mutually_exclusive_group()
    noise.add_argument(
        "--data",
        help="white (the default), clutter or your own MODULE.CLASS; "
        "for clip and segmentation models, a labelled data set",
    )
    noise.add_argument(
        "--footage",
        action="append",
        metavar="PATH",
        help="real noise, from this recording (for profiles, its test region); may be repeated",
    )
    parser.add_argument(
        "--metric",
        action="append",
        default=[],
        type=_named_metric,
        metavar="[NAME=]MODULE.FUNCTION",
        help="a score of your own; may be repeated",
    )
    parser.add_argument(
        "--count", type=int, help="profiles (default: 70,000, or your data's own) or clips (40)"
    )
    parser.add_argument("--seed", type=int, help="default: that of the runs' test set")
    parser.add_argument(
        "--rule",
        choices=("centroid", "deeppro", "coco"),
        help="for a segmentation model's table of clips (default: that of its run)",
    )
    parser.add_argument(
        "--sequences",
        action="append",
        default=[],
        metavar="PATTERN",
        help="for a segmentation model, only these clips; may be repeated",
    )
    add_report_options(parser, "also write CSV, Markdown and LaTeX")
    return parser
