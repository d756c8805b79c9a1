"""The net that a binary caffemodel describes, as a prototxt that can be opened and run."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from google.protobuf import text_format

from netbrew.analysis.net import analyse
from netbrew.analysis.report import NetAnalysis
from netbrew.blob import Shape
from netbrew.errors import NetbrewError, errors_among
from netbrew.net.weight_files import StoredLayer, read_model
from netbrew.net.weights import WeightReport, match_weights
from netbrew.proto.caffe_pb2 import TEST, LayerParameter, NetParameter
from netbrew.prototxt.reading import net_from_message
from netbrew.util.file_kinds import is_hdf5

_USUAL_SIZES = (224, 227, 28, 32, 299, 12, 24, 48, 64, 96, 112, 128, 256)
_LARGEST_SIZE = 512


def match(analysis: NetAnalysis, stored: Sequence[StoredLayer]) -> WeightReport:
    """What loading would do, without building the net."""
    learners = [report for report in analysis.layers if report.learnables]
    wanted = [(report.name, [each.shape for each in report.learnables]) for report in learners]
    shared = frozenset((report.name, index) for report in learners for index in report.shared)
    return match_weights(wanted, stored, shared)[0]


def embedded_net(
    path: Path, stored: Sequence[StoredLayer], checkpoint: Callable[[], None] = lambda: None
) -> str:
    """Where the data it trained on is not at hand, an Input of a size that fits stands in."""
    if is_hdf5(path):
        raise NetbrewError(
            "An HDF5 caffemodel holds no net. Open its prototxt, then load these weights.",
            file=path,
        )
    definition = net_from_message(read_model(path), path)
    if errors := errors_among(definition.problems):
        raise NetbrewError(errors)
    name = definition.header.name or path.stem
    layers = _as_written([layer.param for layer in definition.layers])
    net = NetParameter(name=name, layer=layers)
    if not _fits(net, stored):
        deployed, source = _deployed(layers)
        for number, shape in enumerate(_sample_shapes(layers, stored) if source else ()):
            checkpoint()
            feeder = LayerParameter(name="input", type="Input", top=[source])
            feeder.input_param.shape.add(dim=[1, *shape])
            candidate = NetParameter(name=name, layer=[feeder, *deployed])
            if (fits := _fits(candidate, stored)) or number == 0:
                net = candidate
            if fits:
                break
    return text_format.MessageToString(net, as_utf8=True)


def _as_written(stored: list[LayerParameter]) -> list[LayerParameter]:
    """Without the blobs, and without the splits and phases that Caffe adds to a running net."""
    layers, original = [], dict[str, str]()
    for param in stored:
        bottoms = [original.get(name, name) for name in param.bottom]
        if param.type == "Split" and param.name.endswith("_split") and bottoms:
            original |= dict.fromkeys(param.top, bottoms[0])
            continue
        for field in ("blobs", "phase", "include", "exclude"):
            param.ClearField(field)
        param.bottom[:] = bottoms
        layers.append(param)
    return layers


def _fits(net: NetParameter, stored: Sequence[StoredLayer]) -> bool:
    analysis = analyse(net_from_message(net), TEST)
    if errors_among(analysis.problems) or any(None in r.top_shapes for r in analysis.layers):
        return False
    if any(getattr(report.layer, "sample_count", 1) is None for report in analysis.layers):
        return False
    return not match(analysis, stored).mismatched


def _deployed(layers: list[LayerParameter]) -> tuple[list[LayerParameter], str]:
    """The layers that need nothing but the first input, and that input's name."""
    source = next((layer.bottom[0] for layer in layers if layer.bottom), "")
    first_reader = next((layer for layer in layers if layer.type.startswith("Conv")), None)
    if first_reader and any(
        first_reader.bottom[0] in each.top for each in layers if not each.bottom
    ):
        source = first_reader.bottom[0]
    known, kept = {source}, []
    for layer in layers:
        if layer.type == "SoftmaxWithLoss" and layer.bottom and layer.bottom[0] in known:
            name = f"{layer.bottom[0]}_prob" if "prob" in known else "prob"
            layer = LayerParameter(name=name, type="Softmax", bottom=layer.bottom[:1], top=[name])
        if layer.bottom and known.issuperset(layer.bottom):
            known.update(layer.top)
            kept.append(layer)
    return kept, source


def _sample_shapes(layers: list[LayerParameter], stored: Sequence[StoredLayer]) -> Iterator[Shape]:
    """The likeliest first. The weights tell the channels, but the size only by what fits."""
    shapes = {layer.name: layer.blobs[0].values.shape for layer in stored if 0 in layer.blobs}
    first = next((each for each in layers if len(shapes.get(each.name, ())) > 1), None)
    if first is None:
        return
    if first.type == "InnerProduct":
        count = shapes[first.name][-2 if first.inner_product_param.transpose else -1]
        sides = ((channels, math.isqrt(count // channels)) for channels in (1, 3))
        yield from ((c, side, side) for c, side in sides if c * side * side == count and side > 4)
        yield (count,)
        return
    channels = shapes[first.name][1] * first.convolution_param.group
    stated = (layer.transform_param.crop_size for layer in layers)
    for size in dict.fromkeys([*filter(None, stated), *_USUAL_SIZES, *range(1, _LARGEST_SIZE + 1)]):
        yield (channels, size, size)
