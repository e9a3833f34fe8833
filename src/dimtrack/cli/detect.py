"""``dimtrack detect``: find moving targets in one recording, or in many."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from dimtrack.api.batch.members import find_member_directories, is_member_directory
from dimtrack.api.batch.recordings import Recording, find_recordings, folder_names, label_of
from dimtrack.api.provenance import files_among
from dimtrack.cli import parser_for
from dimtrack.cli.progress import progress_bar
from dimtrack.cli.reading import add_output_options, add_read_options, print_notes, read_options
from dimtrack.cli.searching import add_search_options, chosen_networks, search_options
from dimtrack.errors import InputError
from dimtrack.io.destination import Destination
from dimtrack.io.folders import source_files
from dimtrack.io.options import ReadOptions
from dimtrack.io.results import printable, read_summary

if TYPE_CHECKING:
    from dimtrack.api.batch.job import Job, Loaded, Outcome


def main(argv: list[str]) -> int:
    args = _parser().parse_intermixed_args(argv)
    if args.jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {args.jobs}")
    keywords = search_options(args) | read_options(args)
    recordings = find_recordings(args.paths, ReadOptions(**read_options(args)))
    out = Destination(args.out, files_among(args.ignore, args.model, args.verifier), args.overwrite)
    out.check()
    if len(recordings) == 1:
        source_files(list(recordings[0]))  # a wrong path is named before torch takes its time

    with ExitStack() as stack:
        with progress_bar("Starting"):
            from dimtrack.detection.compiling import helped

            if args.method == "auto" and args.jobs == 1 and not args.scheduler:
                stack.enter_context(helped())  # it compiles while torch loads
            from dimtrack.api.batch.job import Job
            from dimtrack.review.store import preserve_verdicts

            networks = chosen_networks(args)
            loaded = networks.load()
        members = find_member_directories(args.out, recordings, args.paths)
        directories = members or _name_directories(recordings, args.out)
        jobs = [
            Job(recording, directory, networks, keywords, out.overwrite, out.inputs, args.video)
            for recording, directory in zip(recordings, directories, strict=True)
        ]
        with preserve_verdicts(args.out):
            if directories == [args.out]:
                exit_code = _search_one(jobs[0], loaded, args)
            else:
                exit_code = _search_all(jobs, loaded, args, out, is_renewal=bool(members))
    _warn_of_unused_verdicts(args.out)
    return exit_code


def _parser() -> argparse.ArgumentParser:
    parser = parser_for("detect")
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a file, folder or quoted pattern"
    )
    add_output_options(parser)
    parser.add_argument(
        "--video", action="store_true", help="also write tracks.mp4, with the tracks drawn in"
    )
    add_search_options(parser)
    add_read_options(parser)
    add = parser.add_argument_group("many recordings").add_mutually_exclusive_group().add_argument
    add("--jobs", type=int, default=1, metavar="N", help="recordings searched at once, here")
    add("--scheduler", metavar="ADDRESS", help="search on this Dask scheduler's workers")
    return parser


def _name_directories(recordings: list[Recording], out: Path) -> list[Path]:
    return [out] if len(recordings) == 1 else [out / name for name in folder_names(recordings)]


def _warn_of_unused_verdicts(directory: Path) -> None:
    from dimtrack.review.night import Night, print_warnings
    from dimtrack.review.store import has_verdict_files

    if has_verdict_files(directory):
        try:
            print_warnings(Night(directory).describe_unused())
        except (InputError, OSError) as error:  # such as an edited table; the search stands
            print_warnings([f"the stored verdicts could not be matched: {error}"])


def _search_one(job: Job, loaded: Loaded, args: argparse.Namespace) -> int:
    from dimtrack.api.batch.job import run_job

    if args.scheduler:
        ((_, outcome),) = _outcomes([job], loaded, args)
    else:
        with progress_bar(label_of(job.recording)) as advance:
            outcome = run_job(job, loaded, advance)
    _announce(job, outcome)
    if outcome.error:
        return 2
    if is_member_directory(job.folder):
        _renew_parent_batch(job, outcome)
    print(f"Open {printable(job.folder / 'report.html')}, or judge the tracks with dimtrack review")
    return 0


def _renew_parent_batch(job: Job, outcome: Outcome) -> None:
    """Renew the tables of the batch around ``--out``. ``--overwrite`` doesn't extend to them."""
    from dimtrack.api.batch.combined import save_batch
    from dimtrack.review.night import print_warnings

    job = replace(job, folder=job.folder.resolve())
    try:
        save_batch(Destination(job.folder.parent, job.inputs), [job], [outcome], is_renewal=True)
    except FileExistsError:
        batch = printable(job.folder.parent)
        print_warnings([f"the tables in {batch} were edited, so they were not renewed."])


def _search_all(
    jobs: list[Job], loaded: Loaded, args: argparse.Namespace, out: Destination, is_renewal: bool
) -> int:
    from dimtrack.api.batch.combined import begin_batch, begin_renewal, save_batch

    if is_renewal:
        begin_renewal(out)
    else:
        begin_batch(out, jobs)
    done = {}
    with (
        tqdm(total=len(jobs), unit="file", leave=False, disable=None) as bar,
        closing(_outcomes(jobs, loaded, args)) as outcomes,  # type: ignore[type-var]
    ):
        for index, outcome in outcomes:
            done[index] = outcome
            _announce(jobs[index], outcome)
            bar.update()
    is_saved = save_batch(out, jobs, [done[index] for index in sorted(done)], is_renewal)
    failed = sum(bool(outcome.error) for outcome in done.values())
    table = printable(out.folder / "tracks.csv")
    ending = f"their tracks are in {table}" if is_saved else f"{table} was left as it was"
    if is_saved and is_renewal:
        ending += ", with those of the batch's other recordings"
    print(f"{len(jobs) - failed} of {len(jobs)} recordings done; {ending}")
    return 2 if failed else 0


def _outcomes(
    jobs: list[Job], loaded: Loaded, args: argparse.Namespace
) -> Iterator[tuple[int, Outcome]]:
    from dimtrack.api.batch import cluster, job, local

    if args.scheduler:
        yield from cluster.run_on_cluster(jobs, args.scheduler)
    elif args.jobs > 1:
        yield from local.run_locally(jobs, args.jobs)
    else:
        for index, one in enumerate(jobs):
            with progress_bar(label_of(one.recording)) as advance:
                outcome = job.try_job(one, loaded, advance)
            yield index, outcome


def _announce(job: Job, outcome: Outcome) -> None:
    label = label_of(job.recording)
    if outcome.error:
        tqdm.write(f"dimtrack detect: {label}: {outcome.error}", sys.stderr)
        return
    again = " (unchanged, so not searched again)" if outcome.status == "unchanged" else ""
    summary = read_summary(job.folder)
    with tqdm.external_write_mode():
        print(f"{label}: {outcome.tracks} track{'s' * (outcome.tracks != 1)}{again}")
        print_notes(summary)
        for sentence in summary["unsearched"]:
            print(f"  Left unsearched: {sentence}")
