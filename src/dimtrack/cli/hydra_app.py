"""The command-line side of the Hydra commands."""

import sys

from dimtrack.cli import one_line
from dimtrack.tracking.launch import Command, JobsFailed, launch


def run_hydra(command: Command, argv: list[str]) -> int:
    """Launch `command`; the exit code is 1 if a job of a sweep crashed."""
    try:
        launch(command, argv)
    except JobsFailed as error:
        print(f"dimtrack {command.name}: {one_line(error)}", file=sys.stderr)
        return 1
    return 0
