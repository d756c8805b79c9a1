"""The net that a binary caffemodel describes, as a prototxt that can be opened and run."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from netbrew.analysis.net import analyse
from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.blob import Shape
from netbrew.errors import NetbrewError, errors_among
from netbrew.layers.base import Learnable
from netbrew.layers.registry import is_a, is_source, layer_types, traits
from netbrew.model.deploy_net import deploy_net
from netbrew.model.stored_settings import stored_net
from netbrew.net.weight_files import StoredLayer, damaged, read_model
from netbrew.net.weights import WeightReport, match_weights
from netbrew.proto.caffe_pb2 import TEST, LayerParameter, NetParameter
from netbrew.prototxt.reading import net_from_message
from netbrew.util.file_kinds import is_hdf5

_USUAL_SIZES = (224, 227, 28, 32, 299, 12, 24, 48, 64, 96, 112, 128, 256)
_DETECTOR_SIZE = 300
_LARGEST_SIZE = 512


def match(analysis: NetAnalysis, stored: Sequence[StoredLayer]) -> WeightReport:
    """What loading would do, without building the net."""
    learners = [report for report in analysis.layers if report.learnables]
    counts = {layer.name: len(layer.blobs) for layer in stored}
    wanted = [(r.name, _blob_shapes(r, counts.get(r.name, 0))) for r in learners]
    shared = frozenset((report.name, index) for report in learners for index in report.shared)
    return match_weights(wanted, stored, shared)[0]


def _blob_shapes(report: LayerReport, stored_count: int) -> list[Shape]:
    learnables: Sequence[Learnable] = report.learnables
    if report.layer is not None and stored_count > len(learnables):
        layer = copy.copy(report.layer)
        layer._expect_blobs(stored_count)
        learnables = layer.learnables([shape or () for shape in report.bottom_shapes])
    return [each.shape for each in learnables]


def embedded_net(
    path: Path, stored: Sequence[StoredLayer], checkpoint: Callable[[], None] = lambda: None
) -> str:
    """Where the data it trained on is not at hand, an Input of a size that fits stands in."""
    if is_hdf5(path):
        raise NetbrewError(
            "An HDF5 caffemodel holds no net. Open its prototxt, then load these weights.",
            file=path,
        )
    try:
        message, unknown = stored_net(read_model(path))
    except (DecodeError, ValueError) as error:
        raise damaged(path, "caffemodel") from error
    definition = net_from_message(message, path)
    if errors := errors_among(definition.problems):
        raise NetbrewError(errors)
    name = definition.header.name or path.stem
    unread = {param.name: fields for param, fields in zip(message.layer, unknown, strict=True)}
    net = NetParameter(name=name, layer=_as_written([each.param for each in definition.layers]))
    if not _fits(net, stored):
        net = _without_data(net, stored, checkpoint) or net
    return text_format.MessageToString(NetParameter(name=name), as_utf8=True) + "".join(
        _layer_text(layer, unread.get(layer.name, [])) for layer in net.layer
    )


def _layer_text(layer: LayerParameter, unknown: list[str]) -> str:
    """Fields that could not be read are written too, so that the net does not run without them."""
    text = text_format.MessageToString(layer, as_utf8=True, indent=2)
    if unknown and not is_a(layer.type, "Input"):
        text += (
            "  # The caffemodel has settings here that only its fork can read. Open its prototxt.\n"
        )
        text += "".join(f"  {path.replace('.', '_')}: UNKNOWN\n" for path in unknown)
    return f"layer {{\n{text}}}\n"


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
    if any(getattr(report.layer, "sample_count", 1) is None for report in analysis.layers):
        return False
    # No size of input mends a layer that cannot run, so only the others have a say.
    runnable = [
        r for r in analysis.layers if r.param.type in layer_types() and not r.is_a("Python")
    ]
    if errors_among(problem for report in runnable for problem in report.problems):
        return False
    if any(None in report.top_shapes for report in analysis.layers if report.is_source):
        return False
    return not match(analysis, stored).mismatched


def _without_data(
    net: NetParameter, stored: Sequence[StoredLayer], checkpoint: Callable[[], None]
) -> NetParameter | None:
    """The deploy net for the first size that fits, or else for the likeliest."""
    first = None
    for shape in _sample_shapes(list(net.layer), stored):
        checkpoint()
        candidate = _fed(net, shape)
        if not any(layer.type not in layer_types() for layer in candidate.layer):
            with suppress(NetbrewError):
                candidate = deploy_net(net_from_message(candidate)).message()
        if _fits(candidate, stored):
            return candidate
        first = first or candidate
    return first


def _fed(net: NetParameter, shape: Shape) -> NetParameter:
    """With an Input in place of the data, and without the layers that need other data.

    A loss of what is left stays, with a label of one value, for `deploy_net` to read it by.
    """
    layers = [layer for layer in net.layer if layer.bottom]
    made = {top for layer in layers for top in layer.top if top not in layer.bottom}
    readers = sorted(layers, key=lambda layer: not is_a(layer.type, "Convolution"))
    name = next(
        (each.bottom[0] for each in readers[:1] + layers if each.bottom[0] not in made), "data"
    )
    data_layer = LayerParameter(name="input", type="Input", top=[name])
    data_layer.input_param.shape.add(dim=[1, *shape])
    known, kept = {name}, [data_layer]
    for layer in layers:
        kind, missing = traits(layer.type), [each for each in layer.bottom if each not in known]
        is_proposal = layer.python_param.layer == "ProposalLayer" and missing == layer.bottom[2:]
        is_compared = kind.is_loss and not set(missing) & set(
            layer.bottom[: 3 if is_a(layer.type, "MultiBoxLoss") else 1]
        )
        if missing and not (is_proposal or is_compared):
            continue
        for extra in missing:
            if extra not in data_layer.top:
                data_layer.top.append(extra)
                data_layer.input_param.shape.add(dim=[1, 3] if is_proposal else [1])
        known.update(layer.top)
        kept.append(layer)
    return NetParameter(name=net.name, layer=kept)


def _sample_shapes(layers: list[LayerParameter], stored: Sequence[StoredLayer]) -> Iterator[Shape]:
    """The likeliest first. The weights tell the channels, but the size only by what fits."""
    shapes = {layer.name: layer.blobs[0].values.shape for layer in stored if 0 in layer.blobs}
    first = next(
        (e for e in layers if traits(e.type).is_linear and shapes.get(e.name, ())[1:]), None
    )
    if first is None:
        return
    if is_a(first.type, "InnerProduct"):
        count = shapes[first.name][-2 if first.inner_product_param.transpose else -1]
        sides = ((channels, math.isqrt(count // channels)) for channels in (1, 3))
        yield from ((c, side, side) for c, side in sides if c * side * side == count and side > 4)
        yield (count,)
        return
    channels = shapes[first.name][1] * first.convolution_param.group
    squares = [*_USUAL_SIZES, *range(1, _LARGEST_SIZE + 1)]
    for size in dict.fromkeys([*_stated_sizes(layers), *zip(squares, squares, strict=True)]):
        yield (channels, *size)


def _stated_sizes(layers: list[LayerParameter]) -> Iterator[tuple[int, int]]:
    for layer in filter(is_source, layers):
        transform, dense = layer.transform_param, layer.dense_image_data_param
        sizes = (
            (transform.crop_size, transform.crop_size),
            (transform.resize_param.height, transform.resize_param.width),
            (dense.crop_height, dense.crop_width),
            (dense.new_height, dense.new_width),
        )
        yield from filter(all, sizes)
    # Where a decoder's sizes are fixed, they undo the poolings.
    for later, layer in enumerate(e for e in reversed(layers) if is_a(e.type, "Upsample")):
        if (param := layer.upsample_param).upsample_h:
            yield param.upsample_h << later, param.upsample_w << later
    if any(is_a(layer.type, "PriorBox") for layer in layers):
        yield _DETECTOR_SIZE, _DETECTOR_SIZE
