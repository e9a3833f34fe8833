"""``dimtrack export``: a model as ONNX."""

from pathlib import Path

from dimtrack.api.provenance import files_among
from dimtrack.cli import parser_for
from dimtrack.cli.models import add_model_arguments
from dimtrack.io.destination import Destination


def main(argv: list[str]) -> None:
    parser = parser_for("export")
    add_model_arguments(parser)
    parser.add_argument("out", type=Path, metavar="OUT.onnx")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")
    args = parser.parse_args(argv)
    destination = Destination(args.out.parent, files_among(args.model), args.overwrite)
    destination.check([args.out.name])

    from dimtrack.api.models import load_model
    from dimtrack.nets.export import export_onnx

    with destination.staging() as staging:
        gap = export_onnx(load_model(args.model, args.model_class), staging / args.out.name)
    print(f"Wrote {args.out}; in onnxruntime its scores are within {gap:.1e} of torch's.")
