"""`netbrew predict`: the likeliest classes of image files."""

import argparse
import json
import math
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from netbrew.analysis.net import analyse
from netbrew.blob import Shape, format_shape
from netbrew.data.fitting import FITS, picture_shape
from netbrew.data.images import IMAGE_SUFFIXES
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.text_files import read_class_names
from netbrew.data.typed_preprocessing import parse_scale, with_mean
from netbrew.errors import NetbrewError
from netbrew.layers.data.base import DataLayer
from netbrew.model.model import Model
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.reading import read_net
from netbrew.tasks.base import Prediction


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", type=Path, metavar="IMAGE", help="files or folders")
    parser.add_argument("--model", required=True, type=Path, help="a training or deploy net")
    parser.add_argument("--weights", required=True, type=Path, help="a caffemodel")
    parser.add_argument("--top", type=_count, default=5, help="how many classes to list")
    parser.add_argument("--labels", type=Path, help="a file with a class name on each line")
    parser.add_argument("--json", action="store_true", help="print a JSON object for each image")
    parser.add_argument("--allow-python", action="store_true", help="let Python layers run")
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


def run(args: argparse.Namespace) -> int:
    net = read_net(args.model)
    shape = args.shape or _guessed_shape(net, next(_files(args.images)))
    model = Model(
        net,
        args.weights,
        allow_python=args.allow_python,
        sample_shape=shape,
        class_names=read_class_names(args.labels) if args.labels else None,
    )
    model = model.replace(preprocessing=_preprocessing(model, args))
    model.prepare()
    failures = 0
    for path in _files(args.images):
        try:
            prediction = model.predict(path)
        except NetbrewError as error:
            print(f"error: {error}", file=sys.stderr)
            failures += 1
            continue
        show = _as_json if args.json else _as_text
        print(show(path, prediction, args.top))
    return 1 if failures else 0


def _guessed_shape(net: NetDefinition, image: Path) -> Shape | None:
    """For a training net whose data is gone, the first image's."""
    layers = (report for report in analyse(net).layers if isinstance(report.layer, DataLayer))
    if all(None not in report.top_shapes for report in layers):
        return None
    try:
        shape = picture_shape(image)
    except NetbrewError:
        return None  # the net's own refusal says more
    print(
        f"warning: The net's data was not found, so a sample is taken to be {format_shape(shape)} "
        f"like {image.name}. If it was not, give --shape.",
        file=sys.stderr,
    )
    return shape


def _preprocessing(model: Model, args: argparse.Namespace) -> Preprocessing:
    own = model.preprocessing or Preprocessing(model.input_shape)
    own.require_pictures()
    if model.preprocessing is None and args.mean is None and args.scale is None:
        print(
            "warning: The net does not say how its inputs were prepared, so it gets BGR pixels "
            "from 0 to 255. If it was trained on others, give --scale and --mean.",
            file=sys.stderr,
        )
    own = replace(
        own,
        resize=args.fit or own.resize,
        channel_order=args.channels or own.channel_order,
        scale=own.scale if args.scale is None else parse_scale(args.scale),
    )
    return own if args.mean is None else with_mean(own, args.mean)


def _files(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        files = (file for file in path.rglob("*") if file.name.lower().endswith(IMAGE_SUFFIXES))
        # A folder with no images is passed on, to be refused like any other unreadable path.
        yield from sorted(file for file in files if not file.name.startswith(".")) or [path]


def _as_text(path: Path, prediction: Prediction, top: int) -> str:
    if not prediction.is_vector:
        output = prediction.output
        return (
            f"{path}: {format_shape(output.shape)} values from {output.min():g} to {output.max():g}"
        )
    spec = ".4f" if prediction.is_probabilities else ".6g"
    return f"{path}: " + ", ".join(
        f"{name} ({value:{spec}})" for name, value in prediction.top(top)
    )


def _as_json(path: Path, prediction: Prediction, top: int) -> str:
    def number(value: float) -> float | None:
        return value if math.isfinite(value) else None

    fields: dict[str, object] = {"file": str(path)}
    if prediction.is_probabilities:
        fields["top"] = [
            {"class": name, "probability": number(p)} for name, p in prediction.top(top)
        ]
    fields["shape"] = prediction.output.shape
    fields["output"] = list(map(number, prediction.output.ravel().tolist()))
    return json.dumps(fields)


def _shape(text: str) -> Shape:
    sizes = re.split("[x×X,]", text)
    if len(sizes) != 3:
        raise argparse.ArgumentTypeError("give channels, height and width, such as 1x28x28")
    return tuple(map(_count, sizes))


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number from 1 up")
    return int(text)
