"""`netbrew export`: a deploy folder, an ONNX file, a PyTorch module or a diagram."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from netbrew.analysis.net import analyse
from netbrew.errors import NetbrewError, Problem, errors_among
from netbrew.export.exporting import Request, Result, export
from netbrew.export.svg import svg_text
from netbrew.export.writing import FilesInTheWayError, write_all
from netbrew.model.model import Model
from netbrew.proto.caffe_pb2 import TRAIN, Phase
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.text_document import TextDocument
from netbrew_app.cli.check import parse_shape


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("net", type=Path, metavar="NET", help="a training net or a deploy net")
    parser.add_argument("--weights", type=Path, metavar="FILE", help="its caffemodel")
    parser.add_argument(
        "--to", required=True, type=str.lower, choices=("deploy", "onnx", "torch", "svg")
    )
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="PATH",
        help="a folder for deploy, a folder or a .py file for torch, and otherwise a file",
    )
    parser.add_argument(
        "--fold", action="store_true", help="fold BatchNorm and Scale into the layer before"
    )
    parser.add_argument(
        "--force", action="store_true", help="replace files that are not an earlier export's"
    )
    parser.add_argument(
        "--sample-shape",
        type=parse_shape,
        metavar="C,H,W",
        help="the shape of one sample, for a net whose data is not at hand",
    )
    parser.add_argument(
        "--phase",
        type=str.upper,
        choices=Phase.keys(),
        help="the phase that svg draws; TEST by default",
    )
    parser.add_argument(
        "--allow-python", action="store_true", help="let the net's Python layers run their code"
    )


def run(args: argparse.Namespace) -> int:
    try:
        return _export(args)
    except FilesInTheWayError as error:
        cure = " Choose another place, or give --force."
        raise NetbrewError(replace(p, message=p.message + cure) for p in error.problems) from None


def _export(args: argparse.Namespace) -> int:
    net = _read(args.net)
    if args.to == "svg":
        result = _draw(net, args)
    else:
        model = Model(
            net, args.weights, allow_python=args.allow_python, sample_shape=args.sample_shape
        )
        result = export(Request(model, args.to, args.out, args.fold, args.force))
    unused = {"--weights": args.weights, "--fold": args.fold} if args.to == "svg" else {}
    unused |= {"--phase": args.phase == "TRAIN" and args.to != "svg"}
    for option in filter(unused.get, unused):
        result.problems.append(Problem("note", f"{option} has no effect with --to {args.to}."))
    for problem in result.problems:
        print(f"{problem.severity}: {problem}", file=sys.stderr)
    for path in result.files:
        print(f"Wrote {path}")
    if result.difference is not None:
        print(result.difference)
    return 0


def _read(path: Path) -> NetDefinition:
    document = TextDocument.open(path)
    if document.kind == "solver":
        raise NetbrewError("This is a solver. Give the net's prototxt.", file=path)
    net = document.definition()
    if not document.parses:
        raise NetbrewError(errors_among(net.problems))
    return net


def _draw(net: NetDefinition, args: argparse.Namespace) -> Result:
    analysis = analyse(net, Phase.Value(args.phase or "TEST"), sample_shape=args.sample_shape)
    if not args.phase and all(r.sources for r in analysis.layers):
        analysis = analyse(net, TRAIN, sample_shape=args.sample_shape)  # it has no test data
    path = args.out / "net.svg" if args.out.is_dir() else args.out
    return Result(
        write_all(
            {path: svg_text(analysis).encode()}, keep=[net.path], named=args.out, force=args.force
        )
    )
