"""``dimtrack resume``: continue interrupted training runs."""

from dimtrack.cli import parser_for
from dimtrack.errors import InputError


def main(argv: list[str]) -> None:
    parser = parser_for("resume")
    parser.add_argument(
        "runs",
        nargs="*",
        metavar="RUN",
        help="a run's id, or its start (default: the latest interrupted run)",
    )
    args = parser.parse_args(argv)

    from dimtrack.tracking.runs import Run
    from dimtrack.tracking.store import Store
    from dimtrack.tracking.sweeps import close_abandoned
    from dimtrack.training.job import interrupted, resume

    store = Store.from_environment()
    close_abandoned(store)
    runs = [Run.named(store, name) for name in args.runs] or interrupted(store)[:1]
    if not runs:
        raise InputError(f"there is no interrupted run with checkpoints in {store.folder}")
    for run in runs:
        resume(run)
