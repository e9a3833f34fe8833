"""``dimtrack reproduce``: the papers' tables and figures, with ours beside them."""

import sys
import traceback
from pathlib import Path

from dimtrack.cli import one_line, parser_for
from dimtrack.cli.reports import add_report_options
from dimtrack.errors import InputError
from dimtrack.studies.catalogue import catalogue, select


def main(argv: list[str]) -> int:
    parser = parser_for("reproduce")
    parser.add_argument(
        "studies",
        nargs="*",
        metavar="STUDY",
        help="a study, or paper1, paper2 or beyond (default: all)",
    )
    parser.add_argument("--list", action="store_true", help="name the studies")
    parser.add_argument(
        "--quick", action="store_true", help="run at a small size: a check, not a result"
    )
    parser.add_argument(
        "--budget",
        choices=["cpu"],
        help="train for fewer epochs than the paper does, and say so in the tables",
    )
    add_report_options(parser, "default: data/studies, or data/studies-quick")
    parser.add_argument(
        "--sirst", type=Path, metavar="DIR", help="SIRST images/ and masks/, for paper 2's Table 12"
    )
    parser.add_argument(
        "--footage", type=Path, metavar="DIR", help="recordings without movers, for real noise"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a Hydra override for every training run; may be repeated",
    )
    args = parser.parse_intermixed_args(argv)
    if args.list:
        titles = catalogue()
        width = max(map(len, titles))
        print("\n".join(f"{name:<{width}}  {title}" for name, title in titles.items()))
        return 0
    names = select(args.studies)
    for folder in (args.sirst, args.footage):
        if folder and not folder.is_dir():
            raise InputError(f"{folder} is not a folder")

    from dimtrack.studies.runner import run_study
    from dimtrack.studies.study import MissingData, Study

    out = args.out or Path("data", "studies-quick" if args.quick else "studies")
    settings = Study(out, args.quick, args.sirst, args.footage, tuple(args.set), args.budget)
    failed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        try:
            study = run_study(name, settings, args.overwrite)
        except Exception as error:
            if len(names) == 1:
                raise
            if isinstance(error, MissingData) and name not in args.studies:
                print(f"Skipped: {error}")
                continue
            plain = isinstance(error, InputError | OSError)
            print(one_line(error) if plain else traceback.format_exc(), file=sys.stderr)
            failed.append(name)
        else:
            print("\n\n".join([*study.sections, f"Written to {study.folder}"]))
    if failed:
        print(f"dimtrack reproduce: failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0
