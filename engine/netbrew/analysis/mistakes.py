"""Nets that run, but not as their authors meant: mistakes that span more than one layer."""

from netbrew.analysis.report import LayerReport, NetAnalysis, Source
from netbrew.errors import FieldChange, Fix

# Caffe's versions of these copy what their backward pass needs before it can be overwritten.
_KEEP_A_COPY = {"BatchNorm", "Scale", "PReLU"}
# These leave a ReLU's output positive wherever any gradient comes back through them.
_HARMLESS_AFTER_RELU = {"Dropout", "ReLU"}
_BUILT_INTO_LOSS = {"SoftmaxWithLoss": "Softmax", "SigmoidCrossEntropyLoss": "Sigmoid"}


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
            if report.position in hidden:
                _check_filler(report)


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
            Fix("Use the xavier filler", (FieldChange(None, f"{field}.type", "xavier"),)),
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
    if kind not in _BUILT_INTO_LOSS or producer is None or not producer.param.bottom:
        return
    if producer.param.type == _BUILT_INTO_LOSS[kind]:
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
