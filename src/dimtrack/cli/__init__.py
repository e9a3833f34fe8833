"""The ``dimtrack`` command: picks a sub-command and turns its errors into exit codes."""

import argparse
import gc
import signal
import sys
from importlib import import_module
from types import FrameType
from typing import NoReturn

from dimtrack import __version__
from dimtrack.errors import InputError

COMMANDS = {
    "detect": "find moving targets in recordings",
    "review": "accept or reject tracks in a local page",
    "ades": "write tracks' positions for the Minor Planet Center",
    "stack": "find still targets in a stack of frames",
    "sensitivity": "measure how faint a target a recording can show",
    "simulate": "write frames with known targets, or add targets to footage",
    "train": "train a network or a sweep (Hydra overrides)",
    "resume": "continue an interrupted training run",
    "evaluate": "score a model on profiles, or as the verifier on clips",
    "compare": "tabulate training or benchmark runs",
    "benchmark": "score detection methods (Hydra overrides)",
    "score": "score any method's saved predictions against labels",
    "reproduce": "reproduce the papers' tables and figures",
    "ui": "open the MLflow UI on this project's store",
    "export": "write a model as ONNX",
}


class Terminated(KeyboardInterrupt):
    """SIGTERM, raised like Ctrl-C so that unfinished output is cleaned up."""


def parser_for(command: str) -> argparse.ArgumentParser:
    """An argument parser that carries the command's name and description."""
    return argparse.ArgumentParser(prog=f"dimtrack {command}", description=COMMANDS[command])


def one_line(error: BaseException) -> str:
    """An error's message without line breaks."""
    return " ".join(str(error).split()) or type(error).__name__


def run() -> NoReturn:
    """The program's entry point."""
    # Collecting while torch and its like are imported, and again at exit, would take a second.
    gc.set_threshold(200_000)
    code = main()
    if "triton" not in sys.modules:  # torch's CUDA build loads it, and it reports all that is left
        gc.freeze()
    sys.exit(code)


def main(argv: list[str] | None = None) -> int:
    """Run one sub-command and return its exit code."""
    words = sys.argv[1:] if argv is None else argv
    command = _parser().parse_args(words[:1] or ["--help"]).command
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        return import_module(f"dimtrack.cli.{command}").main(words[1:]) or 0
    except (InputError, OSError) as error:
        print(f"dimtrack {command}: {one_line(error)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        print(f"dimtrack {command}: interrupted", file=sys.stderr)
        return 128 + (signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dimtrack",
        description="Find point targets too faint to see in any one frame.",
        epilog="commands:\n" + "\n".join(f"  {name:<13}{job}" for name, job in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"dimtrack {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="each has a --help")
    return parser


def _terminate(_signal: int, _frame: FrameType | None) -> None:
    raise Terminated
