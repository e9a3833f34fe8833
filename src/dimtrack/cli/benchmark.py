"""``dimtrack benchmark``: Hydra's own command line."""

from dimtrack.benchmark.command import BENCHMARK
from dimtrack.cli.hydra_app import run_hydra


def main(argv: list[str]) -> int:
    return run_hydra(BENCHMARK, argv)
