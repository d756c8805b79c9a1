"""Labels and indices, which travel in blobs as floats, and what losses divide by."""

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import Floats, format_shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Layer, Shapes
from netbrew.layers.rules import around, describe_bottom
from netbrew.proto.caffe_pb2 import AccuracyParameter, LayerParameter, LossParameter
from netbrew.util.wording import plural

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

# Probabilities are raised to this before their logarithm, which caps a loss at 87.3365.
SMALLEST_FLOAT = float(np.finfo(np.float32).tiny)
SMALLEST_PROBABILITY = 1e-20  # the same, in the losses other than SoftmaxWithLoss


def ignored_label(param: LossParameter | AccuracyParameter) -> int | None:
    return param.ignore_label if param.HasField("ignore_label") else None


def ignored_by(layer: Layer) -> int | None:
    """The label that a loss or an Accuracy skips."""
    blocks = (name for name in layer.param_fields if name in ("loss_param", "accuracy_param"))
    return next((ignored_label(getattr(layer.layer_param, name)) for name in blocks), None)


def bad_label(value: float, classes: int, bottom_index: int = 1) -> NetbrewError:
    if value == classes:
        hint = (
            "Labels start at 0: if yours start at 1, subtract 1 from each, or else raise "
            f"num_output to {classes + 1}."
        )
    elif value > classes:
        hint = (
            "Labels start at 0. Set the last layer's num_output to the number of classes, or "
            f"set ignore_label: {value:.0f} if this label marks what to skip."
        )
    elif value < 0:
        hint = (
            f"Labels start at 0. Renumber them, or set ignore_label: {value:.0f} if this label "
            "marks what to skip."
        )
    else:
        hint = "Labels start at 0 and are whole numbers. Check the data."
    return NetbrewError(
        f"The label {value:.10g} is outside the valid range 0 to {classes - 1} of the "
        f"{plural(classes, 'class', 'classes')} that the net scores. {hint}",
        field=f"bottom[{bottom_index}]",
    )


def not_ignored(values: Floats, ignore: int | None) -> Flags:
    return np.ones(values.shape, bool) if ignore is None else np.trunc(values) != ignore


def read_labels(values: Floats, classes: int, ignore: int | None = None) -> tuple[Indices, Flags]:
    """The labels, with 0 for each ignored one, and which of them count."""
    whole = np.trunc(values)
    counted = not_ignored(values, ignore)
    wrong = counted & ~((whole >= 0) & (whole < classes))
    if wrong.any():
        raise bad_label(float(values[wrong][0]), classes)
    return np.where(counted, whole, 0).astype(np.intp), counted


def read_indices(values: Floats, size: int, bottom_index: int, what: str) -> Indices:
    """`what` names the things that are indexed, such as "rows of the table"."""
    wrong = ~((values >= 0) & (values < size) & (values == np.trunc(values)))
    if wrong.any():
        raise NetbrewError(
            f"The index {float(values[wrong][0]):.10g} is not a whole number in the valid range "
            f"0 to {size - 1} of the {what}. Indices start at 0. Correct the data.",
            field=f"bottom[{bottom_index}]",
        )
    return values.astype(np.intp)


def check_label_count(param: LayerParameter, bottoms: Shapes, axis: int) -> None:
    """There must be one label for each set of class scores."""
    scores = bottoms[0]
    outer, classes, inner = around(scores, axis)
    count = int(np.prod(bottoms[1], dtype=np.int64))
    if classes == 0:
        raise NetbrewError("The scores hold no class. Check the layer before.", field="bottom[0]")
    if count == outer * inner:
        return
    if count == outer * inner * classes:
        hint = (
            "Give each label as one class number, not as a one-hot vector. If a sample may have "
            "several classes at once, use SigmoidCrossEntropyLoss."
        )
    elif count == outer:
        hint = "Reduce the scores to one set a sample first, with InnerProduct or global pooling."
    elif count > outer * inner and classes == 1:
        hint = "The scores come first and the labels second: check the order of the bottoms."
    else:
        hint = "Check that both come from the same batch, and that the scores are bottom 0."
    raise NetbrewError(
        f"The scores {describe_bottom(param, bottoms, 0)} need {plural(outer * inner, 'label')} "
        f"({format_shape(scores[:axis] + scores[axis + 1 :])}), but "
        f"{describe_bottom(param, bottoms, 1)} holds {count:,}. {hint}",
        field="bottom[1]",
    )


def class_weights(param: LossParameter, classes: int) -> Floats | None:
    """SegNet's factor for each class's loss, if it is switched on."""
    if not param.weight_by_label_freqs:
        return None
    if len(param.class_weighting) != classes:
        raise NetbrewError(
            f"class_weighting has {plural(len(param.class_weighting), 'value')} for "
            f"{plural(classes, 'class', 'classes')}. Give one for each class.",
            field="loss_param.class_weighting",
        )
    return np.array(param.class_weighting, np.float32)


def normalization(param: LossParameter, default: int = LossParameter.VALID) -> int:
    """The mode in force, given the older `normalize` flag."""
    if param.HasField("normalization"):
        return param.normalization
    if param.HasField("normalize"):
        return LossParameter.VALID if param.normalize else LossParameter.BATCH_SIZE
    return default


def normalizer(mode: int, outer: int, inner: int, counted: int) -> int:
    """What a summed loss is divided by; never 0, so that an all-ignored batch costs nothing."""
    divisors: dict[int, int] = {
        LossParameter.FULL: outer * inner,
        LossParameter.VALID: counted,
        LossParameter.BATCH_SIZE: outer,
        LossParameter.NONE: 1,
    }
    return max(1, divisors[mode])
