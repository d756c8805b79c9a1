"""`netbrew export`: a model for another tool, a diagram, a packed project or a report."""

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
from netbrew.onnx_import.converting import convert, is_onnx
from netbrew.project.archive import SUFFIX, is_archive, unpack
from netbrew.project.packing import pack
from netbrew.project.project import Project
from netbrew.proto.caffe_pb2 import TRAIN, Phase
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.text_document import TextDocument
from netbrew.report.page import report_html
from netbrew.util import files
from netbrew.util.wording import listed
from netbrew_app.cli.check import parse_shape


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "net", type=Path, metavar="NET", help="a training or deploy net, a project, or an ONNX file"
    )
    parser.add_argument("--weights", type=Path, metavar="FILE", help="its caffemodel")
    parser.add_argument(
        "--to",
        required=True,
        type=str.lower,
        choices=("deploy", "onnx", "torch", "svg", "project", "report"),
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
        "--tensors",
        nargs="?",
        const=True,
        type=Path,
        metavar="INPUT",
        help="with deploy, also write every blob for this picture or .npy file, or for noise",
    )
    parser.add_argument(
        "--runs",
        metavar="NAMES",
        help='the runs that a packed project takes, with commas between, or "none"; all by default',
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
    if args.to in ("project", "report"):
        result = _pack(args) if args.to == "project" else _report(args)
    else:
        result = _export_model(args)
    is_model = args.to in ("deploy", "onnx", "torch")
    unused = {} if is_model else {"--weights": args.weights, "--fold": args.fold}
    unused |= {"--tensors": args.to != "deploy" and args.tensors}
    unused |= {"--runs": args.to != "project" and args.runs}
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


def _export_model(args: argparse.Namespace) -> Result:
    notes: list[Problem] = []
    options = {"allow_python": args.allow_python, "sample_shape": args.sample_shape}
    if is_onnx(args.net):
        converted = convert(args.net, args.sample_shape)
        model, gap = converted.model, converted.difference
        said = f"It differs from ONNX Runtime by {gap.share:.2g} of the output's range."
        notes = [*converted.problems, Problem("note", said)]
    elif args.net.is_dir() or is_archive(args.net):
        project = Project.open(args.net)
        best = None if args.weights or args.to == "svg" else project.best_model()
        model = (
            best.replace(**options)
            if best
            else Model(project.net.definition(), args.weights, **options)
        )
    elif args.to == "svg":
        return _draw(_read(args.net), args)
    else:
        model = Model(_read(args.net), args.weights, **options)
    if args.to == "svg":
        return _draw(model.net, args)
    tensors, sample = bool(args.tensors) and args.to == "deploy", args.tensors
    request = Request(model, args.to, args.out, args.fold, args.force, tensors)
    result = export(replace(request, sample=sample if isinstance(sample, Path) else None))
    result.problems[:0] = notes
    return result


def _pack(args: argparse.Namespace) -> Result:
    """Or unpacks, from a packed project to a folder."""
    if is_archive(args.net) and not is_archive(args.out):
        return Result([unpack(args.net, args.out).parent])
    project = Project.open(args.net)
    out = (
        args.out / f"{project.folder.name}{SUFFIX}"
        if args.out.is_dir() and project.folder
        else args.out
    )
    out = out if is_archive(out) else out.with_name(out.name + SUFFIX)
    runs = {run.name: run.path for run in project.runs()}
    wanted = runs if args.runs is None else [] if args.runs == "none" else args.runs.split(",")
    if unknown := [name for name in wanted if name.strip() not in runs]:
        has = listed(runs, 9) or "none"
        raise NetbrewError(f'The project has no run "{unknown[0]}". It has {has}.')
    files.make_folder(out.parent)
    warnings = pack(project, out, [runs[name.strip()] for name in wanted])
    return Result([out], [Problem("warning", each) for each in warnings])


def _report(args: argparse.Namespace) -> Result:
    project = Project.open(args.net)
    page = report_html(project, allow_python=args.allow_python).encode(errors="replace")
    path = args.out / "report.html" if args.out.is_dir() else args.out
    kept = [project.net.path, project.solver.path, args.net]
    return Result(write_all({path: page}, keep=kept, named=args.out, force=args.force))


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
