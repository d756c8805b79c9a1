"""What `predict` and `evaluate` share: options that describe a model, and how they warn."""

import argparse
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from netbrew.blob import Shape
from netbrew.data.fitting import FITS
from netbrew.data.text_files import read_class_names
from netbrew.data.typed_preprocessing import parse_scale, with_mean
from netbrew.errors import Problem, condensed
from netbrew.model.model import Model
from netbrew.model.preparation import working_preprocessing
from netbrew.model.review import unknown_preprocessing


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--labels", type=Path, help="a file with a class name on each line")
    parser.add_argument("--allow-python", action="store_true", help="let Python layers run")
    parser.add_argument("--decimal", choices=("point", "comma"), help="a table's decimal mark")
    own = parser.add_argument_group(
        "preprocessing",
        "By default as in the net's data layer, or in preprocessing.json beside it.",
    )
    own.add_argument("--mean", help="values such as 104,117,123, or a .binaryproto or .npy file")
    own.add_argument("--scale", help="applies after the mean, such as 0.017 or 1/255")
    own.add_argument("--channels", type=str.upper, choices=("BGR", "RGB"))
    own.add_argument(
        "--shape", type=_shape, metavar="CxHxW", help="a sample's, if the data is gone"
    )
    own.add_argument("--fit", choices=FITS, help="for images of other proportions")


def decimal_mark(args: argparse.Namespace) -> str | None:
    return {"point": ".", "comma": ","}.get(args.decimal)


def with_options(model: Model, args: argparse.Namespace) -> Model:
    if args.labels:
        model = model.replace(class_names=read_class_names(args.labels))
    if args.shape:
        model = model.replace(sample_shape=args.shape)
    if (args.mean, args.scale, args.channels, args.fit) == (None,) * 4:
        return model
    own = working_preprocessing(model)
    own.require_pictures()
    own = replace(
        own,
        resize=args.fit or own.resize,
        channel_order=args.channels or own.channel_order,
        scale=own.scale if args.scale is None else parse_scale(args.scale),
    )
    return model.replace(preprocessing=own if args.mean is None else with_mean(own, args.mean))


def preprocessing_warnings(model: Model, args: argparse.Namespace) -> list[Problem]:
    """For a model that is about to get pictures, as it was before `with_options`."""
    if model.preprocessing is not None or args.mean is not None or args.scale is not None:
        return []
    steps = working_preprocessing(model)
    pixels = "pixels from 0 to 255" if steps.scale == 1 else "scaled pixels"
    message = (
        f"{unknown_preprocessing(model)} It now gets {pixels} ({steps.summary()}). "
        "If it was trained on others, give --scale and --mean."
    )
    return [Problem("warning", message)] if steps.takes_pictures else []


def report(problems: Iterable[Problem]) -> None:
    for problem in condensed(problems):
        print(f"{problem.severity}: {problem}", file=sys.stderr)


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number from 1 up")
    return int(text)


def _shape(text: str) -> Shape:
    sizes = re.split("[x×X,]", text)
    if len(sizes) != 3:
        raise argparse.ArgumentTypeError("give channels, height and width, such as 1x28x28")
    return tuple(map(count, sizes))
