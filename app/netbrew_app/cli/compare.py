"""`netbrew compare`: the first blob at which a model differs from another, or from its dumps."""

import argparse
import json
from pathlib import Path

from netbrew.blob import format_shape
from netbrew.comparison.blobs import Comparison, compare_models, compare_with_dumps
from netbrew.comparison.dumps import Quantization
from netbrew.data.typed_preprocessing import parse_scale
from netbrew.errors import NetbrewError, Problem
from netbrew.model.model import Model
from netbrew.model.samples import is_tensor
from netbrew.util.wording import listed
from netbrew_app.cli import models


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", required=True, type=Path, help="a training or deploy net")
    parser.add_argument("--weights", required=True, type=Path, help="a caffemodel")
    parser.add_argument("--input", required=True, type=Path, help="a picture or a .npy tensor")
    other = parser.add_mutually_exclusive_group(required=True)
    other.add_argument("--dumps", type=Path, metavar="DIR", help="a file for each blob")
    other.add_argument("--with", dest="other", nargs=2, type=Path, metavar=("NET", "WEIGHTS"))
    parser.add_argument("--dump-scale", metavar="S", help="of dumps that hold whole numbers")
    parser.add_argument("--dump-zero-point", type=int, metavar="Z", help="the stored value of 0")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    models.add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    plain = Model(args.model, args.weights, allow_python=args.allow_python)
    model = models.with_options(plain, args)
    if not is_tensor(args.input):
        models.report(models.preprocessing_warnings(plain, args))
    if args.dumps:
        result = compare_with_dumps(model, args.input, args.dumps, _quantization(args))
    else:
        second = Model(*args.other, allow_python=args.allow_python, sample_shape=args.shape)
        result = compare_models(model, args.input, second)
    if result.unmatched:
        names = listed(result.unmatched, quoted=True, last="or")
        models.report([Problem("note", f"The other side has no {names}.")])
    _print_json(result) if args.json else _print_text(result)
    return int(result.first_difference is not None)


def _quantization(args: argparse.Namespace) -> Quantization | None:
    if args.dump_scale is None and args.dump_zero_point is not None:
        raise NetbrewError("--dump-zero-point needs --dump-scale too.")
    if args.dump_scale is None:
        return None
    return Quantization(parse_scale(args.dump_scale), args.dump_zero_point or 0)


def _print_json(result: Comparison) -> None:
    names = "layers", "shape", "cosine", "largest_error", "differs", "note"
    blobs = [{"name": row.blob, **{n: getattr(row, n) for n in names}} for row in result.blobs]
    first = result.first_difference
    found = {"first_difference": first and first.blob, "cause": result.cause or None}
    print(json.dumps({**found, "blobs": blobs}))


def _print_text(result: Comparison) -> None:
    width = max(len(row.blob) for row in result.blobs) + 2
    print(f"{'Blob':<{max(width, 6)}}{'Shape':<18}{'Cosine':>9}{'Largest error':>15}")
    for row in result.blobs:
        cosine = "" if row.cosine is None else f"{row.cosine:.6f}"
        error = "" if row.largest_error is None else f"{row.largest_error:.3g}"
        said = ", ".join(filter(None, ("differs" if row.differs else "", row.note)))
        line = f"{row.blob:<{max(width, 6)}}{format_shape(row.shape):<18}{cosine:>9}{error:>15}"
        print(f"{line}  {said}".rstrip())
    print(f"\n{result.verdict()}")
