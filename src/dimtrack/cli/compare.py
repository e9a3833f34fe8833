"""``dimtrack compare``: training runs, or benchmark runs, as one table."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dimtrack.cli import parser_for
from dimtrack.cli.reports import add_report_options, report_destination
from dimtrack.errors import InputError

if TYPE_CHECKING:
    from dimtrack.tracking.runs import Run

KINDS = ("training", "benchmark")


def main(argv: list[str]) -> None:
    parser = parser_for("compare")
    parser.add_argument(
        "runs",
        nargs="*",
        metavar="RUN",
        help="the id of a run or sweep, or its start (default: all finished runs of a kind)",
    )
    parser.add_argument(
        "--by", choices=["snr", "size"], help="a row per SNR or size bin; --out draws them"
    )
    parser.add_argument(
        "--kind", choices=KINDS, help="default: that of the RUNs, else the first that has runs"
    )
    add_report_options(parser, "also write CSV, Markdown, LaTeX and figures")
    args = parser.parse_intermixed_args(argv)
    destination = report_destination(args)

    from dimtrack.report.tables import markdown

    kind, runs = _select(args.runs, [args.kind] if args.kind else KINDS)
    write: Callable[[Path], None]
    if kind == "training":
        from dimtrack.tracking.compare import UNLIKE, comparison, write_comparison

        table, write = comparison(runs, args.by), partial(write_comparison, runs)
        text = markdown(table) + f"\n\n{UNLIKE}" * ("test_set" in table)
    elif args.by:
        raise InputError("--by is for training runs")
    else:
        from dimtrack.benchmark.summary import Summary

        summary = Summary(runs)
        text, write = summary.format_comparison(), summary.write
    print(text)
    if destination:
        with destination.staging() as staging:
            write(staging)


def _select(names: list[str], kinds: Sequence[str]) -> tuple[str, list[Run]]:
    from dimtrack.tracking.compare import select_runs
    from dimtrack.tracking.runs import Run
    from dimtrack.tracking.store import Store

    store = Store.from_environment()
    for name in names:
        Run.named(store, name)  # an unknown id has its own message
    for kind in kinds:
        with suppress(InputError):
            return kind, select_runs(store, names, kind)
    if names:
        raise InputError(
            f"{' '.join(names)}: only finished {' runs or '.join(kinds)} runs can be compared, "
            "or their sweeps, and all of one kind"
        )
    raise InputError(
        f"the store has no finished {' or '.join(kinds)} runs; start with `dimtrack train`"
    )
