"""Nets that run, but not as their authors meant: mistakes that span more than one layer."""

import itertools
import math

from netbrew.analysis.report import LayerReport, NetAnalysis, ReportTop
from netbrew.errors import FieldChange, Fix

_LARGEST_GAIN = 10  # xavier and msra give 1 to 1.4


def find_mistakes(analysis: NetAnalysis) -> None:
    _check_names(analysis)
    for source in analysis.readers:
        _check_bypassed(source, analysis)
    hidden = _hidden_layers(analysis)
    for report in analysis.layers:
        if report.layer is None:
            continue
        if report.position in analysis.under_loss:
            _check_loss_input(report, analysis)
            _check_filler_size(report, analysis)
            _check_frozen_zeros(report)
            if report.position in hidden:
                _check_filler(report)
        if report.problems and not report.sources:
            _allow_raw_pixels(report, analysis)
        if report.is_a("Convolution"):
            _check_channels_first(report, analysis)


def _allow_raw_pixels(report: LayerReport, analysis: NetAnalysis) -> None:
    """A data layer that warns of unscaled pixels cannot see that the next layer scales them."""
    readers = analysis.readers.get(ReportTop(report.position, 0))
    if readers and all(each.traits.rescales_input for each in readers):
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
        if value and report.learnables[0].shape[0] == 1 and not report.is_a("Deconvolution"):
            return  # a lone unit has no other to be like
        report.complain(
            "warning",
            f"The weights all start at {f'{value:g}' if value else 'zero'}, so the units stay "
            "alike and cannot learn from scratch. Unless the weights come from a caffemodel, "
            'add weight_filler { type: "xavier" }.',
            field,
            _use_xavier(field),
        )


def _check_frozen_zeros(report: LayerReport) -> None:
    if not report.traits.is_linear or not report.learnables or report.learns(0):
        return
    filler, field = report.learnables[0].filler, f"{report.traits.param_fields[0]}.weight_filler"
    if filler.type == "constant" and not (filler.value or report.param.blobs or report.shared):
        enlarges = report.is_a("Deconvolution")
        report.complain(
            "warning",
            "The weights start at zero and lr_mult keeps them there, so no value and no gradient "
            "gets through. Unless they come from a caffemodel, add weight_filler { type: "
            + ('"bilinear" } with group equal to num_output.' if enlarges else '"xavier" }.'),
            field,
        )


def _check_filler_size(report: LayerReport, analysis: NetAnalysis) -> None:
    """A gaussian filler's std is 1 unless given, and a uniform one's range 0 to 1."""
    if not report.is_a("Convolution", "InnerProduct") or not report.learnables:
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
    readers = analysis.readers.get(ReportTop(report.position, 0), ())
    normalized = any(each.traits.normalizes for each in readers)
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


def _check_bypassed(source: ReportTop, analysis: NetAnalysis) -> None:
    """An activation that got a top of its own, while the next layer kept the old bottom."""
    for step, reader in itertools.pairwise(analysis.readers[source]):
        if step.layer is None or not step.layer.is_intermediate or any(step.loss_weights):
            continue
        takes_features = reader.traits.is_linear or reader.is_a("Pooling")
        if takes_features and ReportTop(step.position, 0) not in analysis.readers:
            top, index = step.param.top[0], reader.sources.index(source)
            change = FieldChange(reader.definition.index, f"bottom[{index}]", top)
            step.complain(
                "warning",
                f'Nothing reads "{top}": "{reader.name}" takes "{reader.param.bottom[index]}" from '
                "before this layer, so this layer has no effect. Connect its top instead.",
                "top[0]",
                Fix(f'Feed "{reader.name}" with "{top}"', (change,)),
            )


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


def _check_loss_input(report: LayerReport, analysis: NetAnalysis) -> None:
    kind, producer = report.param.type, analysis.producer(report)
    if producer is None or not producer.param.bottom or producer.is_identity:
        return
    if report.is_a("MultinomialLogisticLoss") and producer.traits.is_linear:
        report.complain(
            "warning",
            f'{kind} takes probabilities, and "{producer.name}" gives raw scores. Use '
            "SoftmaxWithLoss, or put a Softmax between them.",
            "bottom[0]",
            Fix("Use SoftmaxWithLoss", (FieldChange(None, "type", "SoftmaxWithLoss"),)),
        )
    elif not report.traits.applies:
        return
    elif producer.is_a("Dropout") and _feeds_only(report, analysis):
        report.complain(
            "warning",
            f'"{producer.name}" drops class scores at random, the right one too, so the loss '
            "cannot fall far. Move it before the last layer with weights.",
            "bottom[0]",
        )
    elif producer.is_a(report.traits.applies):
        scores = producer.param.bottom[0]
        rewire = Fix(f'Read "{scores}"', (FieldChange(None, "bottom[0]", scores),))
        report.complain(
            "warning",
            f'{kind} applies {producer.param.type} itself, and "{producer.name}" has applied it '
            "already, so the loss cannot fall far. Feed the loss the scores from before it.",
            "bottom[0]",
            None if producer.is_in_place() else rewire,
        )
    elif producer.is_a("ReLU", "Sigmoid", "TanH") and _feeds_only(report, analysis):
        report.complain(
            "warning",
            f'"{producer.name}" limits the scores before {kind} sees them, so some classes may '
            "stop learning. Remove the activation after the last layer with weights.",
            "bottom[0]",
        )


def _feeds_only(report: LayerReport, analysis: NetAnalysis) -> bool:
    """Whether the report's first bottom is used by nothing that learns."""
    source: ReportTop | None = report.sources[0]
    return source is not None and not any(each.learnables for each in analysis.readers[source])
