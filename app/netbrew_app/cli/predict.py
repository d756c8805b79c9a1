"""`netbrew predict`: a model's answers for pictures, tensors and the rows of tables."""

import argparse
import json
from pathlib import Path

from netbrew.analysis.net import analyse
from netbrew.blob import Shape, format_shape
from netbrew.data.fitting import picture_shape
from netbrew.errors import NetbrewError, Problem
from netbrew.evaluation.predicting import Input, PredictionTable, files_in, inputs_in, is_table
from netbrew.evaluation.results_folder import ResultsFolder
from netbrew.layers.data.base import DataLayer
from netbrew.model.model import Model
from netbrew.model.preparation import model_input, working_preprocessing
from netbrew.model.review import review
from netbrew.model.samples import is_tensor
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.reading import read_net
from netbrew.tasks.base import Prediction, describe_values
from netbrew.util.tables import csv_text
from netbrew_app.cli import models
from netbrew_app.cli.models import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "images", nargs="+", type=Path, metavar="INPUT", help="images, folders, .npy or CSV files"
    )
    parser.add_argument("--model", required=True, type=Path, help="a training or deploy net")
    parser.add_argument("--weights", required=True, type=Path, help="a caffemodel")
    parser.add_argument("--top", type=models.count, default=5, help="how many classes to list")
    parser.add_argument("--json", action="store_true", help="print a JSON object for each sample")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write predictions.csv there, and any maps"
    )
    models.add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    paths = list(files_in(args.images))
    model = _model(args, [path for path in paths if not (is_tensor(path) or is_table(path))])
    prints_table = all(map(is_table, paths)) and not (args.json or args.out)
    table, failures = PredictionTable(), 0
    folder = ResultsFolder(args.out, paths) if args.out else None
    for given in inputs_in(model, paths, models.decimal_mark(args)):
        outcome = given.predicted_by(model)
        if isinstance(outcome, NetbrewError):
            report(outcome.problems)
            failures += 1
        elif args.json:
            print(_as_json(given, outcome, args.top))
        elif not prints_table:
            print(_as_text(given, outcome, args.top))
        if folder is not None:
            folder.add(given, outcome)
        elif prints_table and given.cells:
            table.add(given, outcome)
    if folder is not None:
        report([Problem("note", f"Wrote {folder.finish()}")])
    elif table.count:
        print(csv_text(table.rows(), table.dialect), end="")
    return 1 if failures else 0


def _model(args: argparse.Namespace, pictures: list[Path]) -> Model:
    net = read_net(args.model)
    shape = args.shape or (_guessed_shape(net, pictures[0]) if pictures else None)
    plain = Model(net, args.weights, allow_python=args.allow_python, sample_shape=shape)
    model = models.with_options(plain, args)
    model_input(model)
    if pictures:
        report(models.preprocessing_warnings(plain, args))
        model = model.replace(preprocessing=working_preprocessing(model))
        working_preprocessing(model).require_pictures()
    model.prepare()
    report(review(model))
    return model


def _guessed_shape(net: NetDefinition, image: Path) -> Shape | None:
    """For a training net whose data is gone, the first image's."""
    layers = (each for each in analyse(net).layers if isinstance(each.layer, DataLayer))
    if all(None not in each.top_shapes for each in layers):
        return None
    try:
        shape = picture_shape(image)
    except NetbrewError:
        return None  # the net's own refusal says more
    message = (
        f"The net's data was not found, so a sample is taken to be {format_shape(shape)} like "
        f"{image.name}. If it was not, give --shape."
    )
    report([Problem("warning", message)])
    return shape


def _as_text(given: Input, prediction: Prediction, top: int) -> str:
    others = {name: each for name, each in prediction.outputs.items() if name != prediction.blob}
    lines = [f"{given.file}{given.place}: {prediction.summary(top)}"]
    lines += [f"  {name}: {describe_values(values)}" for name, values in others.items()]
    return "\n".join(lines)


def _as_json(given: Input, prediction: Prediction, top: int) -> str:
    places = {"line": given.line, "row": given.row}
    known = {key: value for key, value in places.items() if value is not None}
    return json.dumps({"file": str(given.file), **known, **prediction.as_json(top)})
