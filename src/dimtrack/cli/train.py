"""``dimtrack train``: Hydra's own command line."""

from dimtrack.cli.hydra_app import run_hydra
from dimtrack.training.command import TRAIN


def main(argv: list[str]) -> int:
    return run_hydra(TRAIN, argv)
