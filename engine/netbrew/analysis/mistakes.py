"""Nets that run, but not as their authors meant: mistakes that span more than one layer."""

import math

from netbrew.analysis.report import LayerReport, NetAnalysis, Source
from netbrew.analysis.wiring import LOSS_OF
from netbrew.errors import FieldChange, Fix

# Caffe's versions of these copy what their backward pass needs before it can be overwritten.
_KEEP_A_COPY = {"BatchNorm", "Scale", "PReLU"}
# These leave a ReLU's output positive wherever any gradient comes back through them.
_HARMLESS_AFTER_RELU = {"Dropout", "ReLU"}
_BUILT_INTO_LOSS = {loss: activation for activation, loss in LOSS_OF.items()}
# Their tops are of no use as a net's outputs.
_ONLY_STEPS = {"ReLU", "PReLU", "ELU", "Dropout", "LRN", "BatchNorm", "Scale"}
_TAKE_FEATURES = {"Convolution", "Deconvolution", "InnerProduct", "Pooling"}
_RESCALE = {"BatchNorm", "MVN", "Power", "Scale"}
_LARGEST_GAIN = 10  # xavier and msra give 1 to 1.4


def find_mistakes(analysis: NetAnalysis) -> None:
    _check_names(analysis)
    hidden = _hidden_layers(analysis)
    for report in analysis.layers:
        if report.layer is None:
            continue
        if report.is_in_place():
            _check_in_place(report, analysis)
        if report.position in analysis.under_loss:
            _check_loss_input(report, analysis)
            _check_filler_size(report, analysis)
            if report.position in hidden:
                _check_filler(report)
        elif report.param.type in _ONLY_STEPS:
            _check_bypassed(report, analysis)
        if report.problems and not report.sources:
            _allow_raw_pixels(report, analysis)
        if report.param.type == "Convolution":
            _check_channels_first(report, analysis)


def _allow_raw_pixels(report: LayerReport, analysis: NetAnalysis) -> None:
    """A data layer that warns of unscaled pixels cannot see that the next layer scales them."""
    readers = analysis.readers.get(Source(report.position, 0))
    if readers and all(each.param.type in _RESCALE for each in readers):
        report.problems = [
            problem
            for problem in report.problems
            if (problem.severity, problem.field) != ("warning", "transform_param.scale")
        ]


def _check_names(analysis: NetAnalysis) -> None:
    seen: set[str] = set()
    for report in analysis.layers:
        if report.learnables and report.name in seen:
            report.complain(
                "warning",
                "An earlier layer with weights has the same name. Weights are saved and loaded by "
                "layer name, so other tools will mix the two up. Rename one.",
                "name",
            )
        if report.learnables:
            seen.add(report.name)


def _hidden_layers(analysis: NetAnalysis) -> set[int]:
    """The positions of layers whose output passes through more weights that learn."""
    hidden: set[int] = set()
    for report in reversed(analysis.layers):
        if report.position in hidden or _weight_filler_field(report):
            hidden.update(source.position for source in report.sources if source is not None)
    return hidden


def _weight_filler_field(report: LayerReport) -> str | None:
    """The path of the layer's weight filler, if it has weights that it learns itself."""
    if report.layer and report.learnables and report.learns(0) and 0 not in report.shared:
        for name in report.layer.param_fields:
            if "weight_filler" in getattr(report.param, name).DESCRIPTOR.fields_by_name:
                return f"{name}.weight_filler"
    return None


def _check_filler(report: LayerReport) -> None:
    field = _weight_filler_field(report)
    if field and not report.param.blobs and report.learnables[0].filler.type == "constant":
        value = report.learnables[0].filler.value
        report.complain(
            "warning",
            f"The weights all start at {f'{value:g}' if value else 'zero'}, so the units stay "
            "alike and cannot learn from scratch. Unless the weights come from a caffemodel, "
            'add weight_filler { type: "xavier" }.',
            field,
            _use_xavier(field),
        )


def _check_filler_size(report: LayerReport, analysis: NetAnalysis) -> None:
    """A gaussian filler's std is 1 unless given, and a uniform one's range 0 to 1."""
    if report.param.type not in ("Convolution", "InnerProduct") or not report.learnables:
        return
    filler, shape = report.learnables[0].filler, report.learnables[0].shape
    if filler.type == "gaussian" and filler.sparse < 0:
        size = math.hypot(filler.mean, filler.std)
    elif filler.type == "uniform":
        size = math.hypot((filler.min + filler.max) / 2, (filler.max - filler.min) / math.sqrt(12))
    else:
        return
    inputs = shape[0] if report.param.inner_product_param.transpose else math.prod(shape[1:])
    gain, field = size * math.sqrt(inputs), _weight_filler_field(report)
    readers = analysis.readers.get(Source(report.position, 0), ())
    normalized = any(each.param.type in ("BatchNorm", "MVN") for each in readers)
    if field and _LARGEST_GAIN <= gain < math.inf and not (normalized or report.param.blobs):
        report.complain(
            "warning",
            f"The {filler.type} filler gives weights of about {size:.2g}, so with {inputs:,} "
            f"inputs the layer magnifies its values {gain:,.0f} times and training may diverge. "
            'Use smaller weights, or type: "xavier".',
            field,
            _use_xavier(field),
        )


def _use_xavier(field: str) -> Fix:
    return Fix("Use the xavier filler", (FieldChange(None, f"{field}.type", "xavier"),))


def _check_bypassed(report: LayerReport, analysis: NetAnalysis) -> None:
    source = report.sources[0]
    if source is None or report.is_in_place() or Source(report.position, 0) in analysis.readers:
        return
    for reader in analysis.readers[source]:
        if reader.position > report.position and reader.param.type in _TAKE_FEATURES:
            top, bottom = report.param.top[0], f"bottom[{reader.sources.index(source)}]"
            change = FieldChange(reader.definition.index, bottom, top)
            report.complain(
                "warning",
                f'Nothing reads "{top}": "{reader.name}" takes "{report.param.bottom[0]}" from '
                "before this layer, so this layer has no effect. Connect its top instead.",
                "top[0]",
                Fix(f'Feed "{reader.name}" with "{top}"', (change,)),
            )
            return


def _check_channels_first(report: LayerReport, analysis: NetAnalysis) -> None:
    shape, producer = report.bottom_shapes[0], analysis.producer(report)
    if shape is None or len(shape) != 4 or producer is None or producer.sources:
        return
    _, channels, height, width = shape
    if min(channels, height) >= 16 and (width == 3 or (width == 1 and channels == height)):
        report.complain(
            "warning",
            f"A sample is {channels}×{height}×{width}, which Caffe takes for {channels} channels "
            f"of {height}×{width}. If these are images with the channels last, transpose them to "
            f"{width}×{channels}×{height}.",
            "bottom[0]",
        )


def _check_in_place(report: LayerReport, analysis: NetAnalysis) -> None:
    source, producer = report.sources[0], analysis.producer(report)
    if source is None or producer is None or report.layer is None:
        return
    blob = report.param.top[0]
    others = [reader for reader in analysis.readers[source] if reader is not report]
    trains = report.position in analysis.under_loss or analysis.net.header.force_backward
    if others:
        fault = f'It overwrites "{blob}", which "{others[0].name}" reads first. Caffe refuses this'
    elif not report.layer.in_place:
        fault = f"{report.param.type} is not made to work in place. Caffe may refuse it or go wrong"
    elif trains and _caffe_needs_output(producer, report):
        fault = (
            f'It works in place, overwriting the output that "{producer.name}" needs for its '
            "gradient. Caffe computes a wrong gradient here"
        )
    else:
        return
    report.complain(
        "warning",
        f"{fault}; Netbrew keeps the two values apart. Give the top a new name.",
        "top[0]",
        _own_top(report, analysis),
    )


def _caffe_needs_output(producer: LayerReport, overwriter: LayerReport) -> bool:
    layer, kind = producer.layer, producer.param.type
    if layer is None or kind in _KEEP_A_COPY:
        return False
    if kind == "ReLU":  # Caffe's reads its bottom, which is its top only in place
        return producer.is_in_place() and overwriter.param.type not in _HARMLESS_AFTER_RELU
    return layer.backward_reads_top or (producer.is_in_place() and layer.backward_reads_bottom)


def _own_top(report: LayerReport, analysis: NetAnalysis) -> Fix | None:
    """Renames the blob from this layer on, unless another phase would then miss it."""
    if report.param.include or report.param.exclude or report.definition.index is None:
        return None
    old, layers = report.param.top[0], analysis.net.layers
    taken = {name for layer in layers for name in layer.param.top}
    new = report.name or old
    while new in taken:
        new += "_out"
    changes = [FieldChange(None, "top[0]", new)]
    for layer in layers[layers.index(report.definition) + 1 :]:
        for side, names in (("bottom", layer.param.bottom), ("top", layer.param.top)):
            places = (index for index, name in enumerate(names) if name == old)
            changes += (FieldChange(layer.index, f"{side}[{index}]", new) for index in places)
    return Fix(f'Name the top "{new}"', tuple(changes))


def _check_loss_input(report: LayerReport, analysis: NetAnalysis) -> None:
    kind, producer = report.param.type, analysis.producer(report)
    if producer is None or not producer.param.bottom:
        return
    if kind == "MultinomialLogisticLoss" and producer.param.type in ("InnerProduct", "Convolution"):
        report.complain(
            "warning",
            f'{kind} takes probabilities, and "{producer.name}" gives raw scores. Use '
            "SoftmaxWithLoss, or put a Softmax between them.",
            "bottom[0]",
            Fix("Use SoftmaxWithLoss", (FieldChange(None, "type", "SoftmaxWithLoss"),)),
        )
    elif kind not in _BUILT_INTO_LOSS:
        return
    elif producer.param.type == "Dropout" and _feeds_only(report, analysis):
        report.complain(
            "warning",
            f'"{producer.name}" drops class scores at random, the right one too, so the loss '
            "cannot fall far. Move it before the last layer with weights.",
            "bottom[0]",
        )
    elif producer.param.type == _BUILT_INTO_LOSS[kind]:
        scores = producer.param.bottom[0]
        rewire = Fix(f'Read "{scores}"', (FieldChange(None, "bottom[0]", scores),))
        report.complain(
            "warning",
            f'{kind} applies {producer.param.type} itself, and "{producer.name}" has applied it '
            "already, so the loss cannot fall far. Feed the loss the scores from before it.",
            "bottom[0]",
            None if producer.is_in_place() else rewire,
        )
    elif producer.param.type in ("ReLU", "Sigmoid", "TanH") and _feeds_only(report, analysis):
        report.complain(
            "warning",
            f'"{producer.name}" limits the scores before {kind} sees them, so some classes may '
            "stop learning. Remove the activation after the last layer with weights.",
            "bottom[0]",
        )


def _feeds_only(report: LayerReport, analysis: NetAnalysis) -> bool:
    """Whether the report's first bottom is used by nothing that learns."""
    source: Source | None = report.sources[0]
    return source is not None and not any(each.learnables for each in analysis.readers[source])
