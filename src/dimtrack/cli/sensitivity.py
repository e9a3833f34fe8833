"""``dimtrack sensitivity``: inject targets into a recording, and see which are found again."""

import argparse
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from dimtrack.api.ignore import fit_mask
from dimtrack.api.provenance import describe, title_of
from dimtrack.cli import parser_for
from dimtrack.cli.progress import progress_bar
from dimtrack.cli.reading import (
    add_output_options,
    add_read_options,
    add_recording,
    destination_for,
    read_options,
)
from dimtrack.cli.searching import add_search_options, chosen_networks, search_options
from dimtrack.detection.settings import NO_VERIFIER, Settings
from dimtrack.evaluation.sensitivity import (
    Experiment,
    Sensitivity,
    default_speeds,
    measure_sensitivity,
)
from dimtrack.io import Sequence, open_sequence
from dimtrack.io.destination import Destination
from dimtrack.io.results import SENSITIVITY_FILES, SUMMARY, printable, write_json
from dimtrack.io.tables import write_csv
from dimtrack.simulate.injection import extent

LOSSY = (
    "The footage is lossy, so these limits are optimistic: the targets were injected after the "
    "encoder, which would have erased much of a real target this faint."
)
MASKED = "Paths also cross the ignored pixels, where their targets cannot be found."


def main(argv: list[str]) -> None:
    args = _parser().parse_intermixed_args(argv)
    settings, options = Settings(**search_options(args)), read_options(args)
    plan = Experiment(
        tuple(args.speeds), tuple(args.snrs), args.trials, args.psf, args.dark, args.seed
    )
    destination = destination_for(args, SENSITIVITY_FILES)
    with open_sequence(args.paths, **options) as frames:
        if settings.ignore is not None:
            settings = replace(settings, ignore=fit_mask(settings.ignore, frames))
        plan = replace(plan, speeds=plan.speeds or default_speeds(extent(frames), args.speed_range))
        remarks = [*[LOSSY] * frames.lossy, *[MASKED] * (settings.ignore is not None)]
        summary = describe(frames, options) | {"settings": settings.as_dict()}
        found, networks = _measure(frames, settings, plan, args)
    summary |= networks | {"injected": asdict(plan), "remarks": remarks}
    _report(found, summary, title_of(frames), destination)


def _parser() -> argparse.ArgumentParser:
    parser = parser_for("sensitivity")
    add_recording(parser)
    add_output_options(parser)
    add = parser.add_argument_group("the injected targets").add_argument
    many: dict[str, Any] = {"type": float, "nargs": "+", "default": ()}
    add("--speeds", **many, metavar="V", help="pixels a frame (default: four that suit the clip)")
    add("--snrs", **many, metavar="DB", help="default: chosen trial by trial, near the limits")
    add("--trials", type=int, default=Experiment.trials, help="a speed (default: %(default)s)")
    add("--psf", type=float, default=Experiment.psf, help="spot deviation (default: %(default)s)")
    add("--dark", action="store_true", help="darker than the background")
    add("--seed", type=int, default=Experiment.seed, help="default: %(default)s")
    add_search_options(parser)
    add_read_options(parser)
    return parser


def _measure(
    frames: Sequence, settings: Settings, plan: Experiment, args: argparse.Namespace
) -> tuple[Sensitivity, dict[str, Any]]:
    from dimtrack.detection import pipeline

    model, verifier = chosen_networks(args).load()
    with progress_bar(title_of(frames)) as advance:
        found = measure_sensitivity(
            frames, lambda clip: pipeline.run(clip, settings, model, verifier).points, plan, advance
        )
    names = {"model": model.name, "verifier": verifier.name if verifier else NO_VERIFIER}
    return found, {key: {"name": printable(name)} for key, name in names.items()}


def _report(
    found: Sensitivity, summary: dict[str, Any], title: str, destination: Destination
) -> None:
    from dimtrack.report.sensitivity import limits_table, sensitivity_figure
    from dimtrack.report.tables import markdown

    psf = summary["injected"]["psf"]
    heading = f"{title}: σ = {found.sigma:.3g} counts, spots of {psf:g} px deviation"
    limits = found.limits.round(4)
    # JSON has no infinity, so a limit that is not reached is null there.
    rows = limits.astype(object).where(np.isfinite(limits), None).to_dict("records")
    with destination.staging() as staging:
        write_csv(limits, staging / "limits.csv")
        write_csv(found.recovery, staging / "recovery.csv")
        write_csv(found.trials, staging / "trials.csv")
        figure = sensitivity_figure(found, heading, "\n".join(summary["remarks"]))
        figure.savefig(staging / "sensitivity.png")
        write_json(summary | {"sigma": found.sigma, "limits": rows}, staging / SUMMARY)
    print(heading, markdown(limits_table(found)), sep="\n\n", end="\n\n")
    print("In brackets: 90% intervals.", *summary["remarks"], sep="\n")
    print(f"See {printable(destination.folder / 'sensitivity.png')}")
