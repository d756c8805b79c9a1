"""Whether a data set's labels suit the classifier that they are fed to."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netbrew.analysis.report import LayerReport, NetAnalysis, ReportTop
from netbrew.analysis.targets import Target, targets_of
from netbrew.errors import FieldChange, Fix, errors_among
from netbrew.layers.data.images import ImageLayer
from netbrew.layers.labels import ignored_by
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.util.wording import listed


def check_labels(analysis: NetAnalysis) -> None:
    """Looks at the data if it is at hand. The layers check every label again as they run."""
    for report in analysis.layers:
        if isinstance(report.layer, ImageLayer):
            _check_top_order(report)
        elif report.layer is not None and report.sources[1:] and _has_labels(report):
            _check_bottom_order(report, analysis)
    checked = set()
    for target in targets_of(analysis):
        loss = target.loss
        key = loss.sources[0], target.reader.position, target.top
        if loss.layer is not None and target.is_intact and key not in checked:
            checked.add(key)
            _examine(target, ignored_by(loss.layer), analysis)


def _has_labels(loss: LayerReport) -> bool:
    """Classes, or yes and no, as opposed to quantities."""
    traits = loss.traits
    return traits.takes_class_labels or (traits.takes_targets and traits.applies == "Sigmoid")


def _examine(target: Target, ignored: int | None, analysis: NetAnalysis) -> None:
    loss, scores = target.loss, target.loss.bottom_shapes[0]
    if not scores or not (_has_labels(loss) or loss.is_a("ContrastiveLoss")):
        return
    stored, is_complete = target.stored()
    labels = target.arriving(stored)
    takes_classes = loss.traits.takes_class_labels
    if takes_classes and _is_spoiled(target, stored, labels):
        return
    labels = labels if ignored is None else labels[labels != ignored]
    if not labels.size:
        return
    if not takes_classes:
        _check_targets(target, labels)
    elif loss.bottom_shapes[1] == scores and errors_among(loss.problems):
        _notice_several_classes(target)
    elif not errors_among(loss.problems):
        blocks = (getattr(loss.param, name) for name in loss.traits.param_fields)
        axis = next((each.axis for each in blocks if hasattr(each, "axis")), None)
        outputs = math.prod(scores[1:]) if axis is None else scores[axis]
        _check_classes(target, labels, is_complete and target.data.phase == TRAIN)
        _compare(target, labels, outputs, analysis.producer(loss))


def _is_spoiled(target: Target, stored: NDArray[Any], labels: NDArray[Any]) -> bool:
    """Says so, if the layer that reads class numbers treats them as a picture's pixels."""
    param, reader = target.reader.param.transform_param, target.reader
    if not target.is_transformed:
        return False
    fields = [name for name in ("mean_value", "mean_file") if getattr(param, name)]
    fields += ["scale"] if param.scale != 1 else []
    is_whole = stored.size and np.all((labels >= 0) & (labels % 1 < 1e-3)) and not param.mean_file
    if fields and not is_whole and not (stored.size == 0 and abs(param.scale * 255 - 1) < 1e-4):
        paths = [f"transform_param.{name}" for name in fields]
        example = f": {stored[-1]:g} becomes {labels[-1]:.3g}" if stored.size else ""
        reader.complain(
            "warning",
            f'This layer reads the labels of "{target.loss.name}", and its {listed(fields)} '
            f"destroys them{example}. Labels are cut to whole class numbers. Remove it.",
            paths[0],
            Fix(f"Remove {listed(fields)}", tuple(FieldChange(None, p, None) for p in paths)),
        )
        return True
    if getattr(target.data, "resize", None):
        reader.complain(
            "warning",
            "new_height and new_width blend neighbouring labels into the numbers between them. "
            "Store the masks at that size, or read them with DenseImageData.",
            f"{target.data.param_fields[0]}.new_height",
        )
    return False


def _notice_several_classes(target: Target) -> None:
    glance, loss = target.data.glance(), target.loss
    if glance is not None and any(np.sum(row == 1) > 1 for row in glance.parts[target.top]):
        loss.problems = [each for each in loss.problems if each.field != target.field]
        loss.complain(
            "error",
            f"{target.data.source_path} marks several classes for one sample, and "
            f"{loss.param.type} takes one class number. Use SigmoidCrossEntropyLoss.",
            target.field,
            Fix("Use that loss", (FieldChange(None, "type", "SigmoidCrossEntropyLoss"),))
            if loss.traits.is_loss
            else None,
        )


def _check_top_order(report: LayerReport) -> None:
    tops = list(report.param.top)
    if len(tops) == 2 and tops[0].lower() in ("label", "labels"):
        report.complain(
            "warning",
            f'The first top is always the image, whatever its name, so "{tops[0]}" holds images '
            f'and "{tops[1]}" labels. Swap the tops.',
            "top[0]",
            _swap("top", tops),
        )


def _check_bottom_order(report: LayerReport, analysis: NetAnalysis) -> None:
    first, second = analysis.producer(report, 0), analysis.producer(report, 1)
    if first is None or second is None or _follows_weights(first, analysis):
        return
    if first.sources and (first.layer is None or first.is_a("Python")):
        return  # it may have weights of its own
    is_probability = not first.sources and second.is_a("Softmax", "Sigmoid")
    if is_probability or _follows_weights(second, analysis):
        bottoms = list(report.param.bottom)
        # Any shapes that do not fit follow from this.
        misfits = [each for each in report.problems if each.severity == "error"]
        report.problems = [each for each in report.problems if each not in misfits]
        report.complain(
            "error" if misfits else "warning",
            f'The scores come first and the labels second, but "{bottoms[0]}" comes from the data '
            f'and "{bottoms[1]}" from the net. Swap the order of the bottoms.',
            "bottom[0]",
            _swap("bottom", bottoms),
        )


def _follows_weights(report: LayerReport, analysis: NetAnalysis) -> bool:
    """Whether it, or a layer that it depends on, has weights."""
    below = analysis.ancestors([ReportTop(report.position, 0)])
    return any(analysis.layers[n].learnables or analysis.layers[n].traits.is_linear for n in below)


def _swap(side: str, names: list[str]) -> Fix:
    changes = FieldChange(None, f"{side}[0]", names[1]), FieldChange(None, f"{side}[1]", names[0])
    return Fix(f"Swap the {side}s", changes)


def _check_targets(target: Target, labels: NDArray[Any]) -> None:
    report, data = target.loss, target.data
    if labels.min() < 0 or labels.max() > 1.001:
        report.complain(
            "warning",
            f"{data.source_path} has labels from {labels.min():g} to {labels.max():g}, and "
            f"{report.param.type} takes targets from 0 to 1. "
            + (
                "Give the layer that reads them scale: 0.00392157 (1/255)."
                if target.is_transformed and labels.min() >= 0 and labels.max() > 100
                else "Write no as 0 and yes as 1, or for more classes use SoftmaxWithLoss."
            ),
            target.field,
        )


def _check_classes(target: Target, labels: NDArray[Any], all_of_training: bool) -> None:
    report, data = target.loss, target.data
    if (fractions := labels[np.abs(labels) % 1 > 1e-3]).size:
        message = (
            f"{data.source_path} has the label {fractions[0]:g}, which is cut to a whole class "
            "number. To predict quantities, use EuclideanLoss; for classes, do not scale labels."
        )
    elif all_of_training and labels.size > 1 and labels.min() == labels.max():
        message = (
            f"Every sample in {data.source_path} has the label {labels[0]:g}, so the net learns "
            "only to give that class. Check how the labels were written."
        )
    else:
        return
    report.complain("warning", message, "bottom[1]")


def _compare(
    target: Target, labels: NDArray[Any], outputs: int, scorer: LayerReport | None
) -> None:
    report, data = target.loss, target.data
    low, high, path = int(labels.min()), int(labels.max()), data.source_path
    named = len(data.class_names or ())
    if low < 0 or high >= outputs:
        classes = max(high + 1, named)
        if target.is_map and (cure := _mask_cure(target, labels, outputs)):
            classes = 0
        elif low < 0:
            cure, classes = "Labels start at 0; to skip some samples, set ignore_label.", 0
        elif low == 1 and high == outputs:
            cure = "Labels start at 0, and these seem to start at 1: subtract 1 from each."
        else:
            cure = f"Labels start at 0, so the last layer needs num_output: {classes}."
        report.complain(
            "error",
            f"{path} has the label {low if low < 0 else high}, but with {outputs} outputs the "
            f"valid range is 0 to {outputs - 1}. {cure}",
            "bottom[1]",
            _set_outputs(scorer, classes),
        )
    elif high < named < outputs:
        report.complain(
            "note",
            f"The net has {outputs} outputs, and the data only {named} classes. It will train, "
            "but the other outputs are wasted.",
            "bottom[0]",
            _set_outputs(scorer, named),
        )


def _mask_cure(target: Target, labels: NDArray[Any], outputs: int) -> str:
    glance, shape = target.data.glance(), target.reader.top_shapes[target.top] or ()
    if glance is not None and glance.picture_mode == "P":
        return (
            "The masks are palette images, which this layer reads as their colours, not as their "
            "class numbers. Import the pairs with `netbrew dataset`, or save the masks as grey."
        )
    if set(labels.tolist()) == {0, 255} and shape[1:2] != (3,):
        return (
            "If white is class 1, store it as 1. If it marks what to skip, set ignore_label: 255."
        )
    if labels[labels >= outputs].tolist() == [255]:
        return "If 255 marks the pixels to skip, set ignore_label: 255."
    return ""


def _set_outputs(scorer: LayerReport | None, count: int) -> Fix | None:
    if not 0 < count < 2**31 or scorer is None or not scorer.traits.outputs_field:
        return None
    change = FieldChange(scorer.definition.index, scorer.traits.outputs_field, count)
    return Fix(f'Give "{scorer.name}" {count} outputs', (change,))
