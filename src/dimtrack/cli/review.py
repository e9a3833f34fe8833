"""``dimtrack review``: accept or reject each track in a local page."""

from contextlib import suppress
from pathlib import Path

from dimtrack.cli import parser_for
from dimtrack.errors import InputError


def main(argv: list[str]) -> None:
    parser = parser_for("review")
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the results of one recording, or of a batch")
    add("--port", type=int, default=0, help="default: a free one")
    add("--export", type=Path, metavar="FILE", help="only write the accepted tracks, as CSV")
    add("--overwrite", action="store_true", help="replace that file")
    args = parser.parse_args(argv)
    if not 0 <= args.port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {args.port}")

    from dimtrack.io.destination import Destination
    from dimtrack.io.results import printable
    from dimtrack.io.tables import write_csv
    from dimtrack.report.findings import counted
    from dimtrack.review.night import Night, print_warnings
    from dimtrack.review.server import ReviewServer

    if args.export:
        night = Night(args.folder)
        print_warnings(night.describe_unused())
        accepted = night.accepted()
        with Destination(args.export.parent, night.files, args.overwrite).staging() as staging:
            write_csv(accepted, staging / args.export.name)
        print(f"{counted(len(accepted), 'accepted track')} in {printable(args.export)}")
        return
    with ReviewServer(args.folder, args.port) as server, suppress(KeyboardInterrupt):
        print(
            f"Open {server.address}\nEach verdict is saved at once. Ctrl-C stops the server.",
            flush=True,
        )
        print_warnings(server.night.describe_unused())
        server.serve_forever()
