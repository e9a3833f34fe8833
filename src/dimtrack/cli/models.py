"""The arguments of commands that take one model."""

import argparse


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a shipped name, a model file, a checkpoint, runs:/ID or models:/NAME/VERSION",
    )
    parser.add_argument(
        "--model-class", metavar="MODULE.CLASS", help="the network's class, if it is your own"
    )
