"""Pieces of shape rules that many layers share."""

import math

from google.protobuf.message import Message

from netbrew.blob import Shape, format_shape
from netbrew.errors import FieldChange, Fix, NetbrewError
from netbrew.layers.base import Shapes
from netbrew.proto.caffe_pb2 import LayerParameter
from netbrew.util.wording import plural


def axis_index(axis: int, shape: Shape, field: str) -> int:
    """An axis counted from the front; a negative one counts from the back."""
    count = len(shape)
    if not -count <= axis < count:
        remedy = f"Use one from {-count} to {count - 1}." if count else "Give it a blob with axes."
        raise NetbrewError(
            f"{field.rpartition('.')[2]} is {axis}, but the bottom ({format_shape(shape)}) has "
            f"{plural(count, 'axis', 'axes')}. {remedy}",
            field=field,
        )
    return axis % count


def axis_by_either_name(layer: LayerParameter, block: str, old_name: str, shape: Shape) -> int:
    """For the parameter blocks in which `axis` once had another name."""
    param = getattr(layer, block)
    if not param.HasField(old_name):
        return axis_index(param.axis, shape, f"{block}.axis")
    field = f"{block}.{old_name}"
    if param.HasField("axis"):
        raise NetbrewError(f"{old_name} is the old name of axis. Keep one.", field=field)
    return axis_index(getattr(param, old_name), shape, field)


def around(shape: Shape, axis: int) -> tuple[int, int, int]:
    """The number of values before an axis, along it and after it."""
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def with_size(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def positive(value: int, field: str, meaning: str) -> int:
    if value < 1:
        raise NetbrewError(
            f"{field.rpartition('.')[2]} is missing or {value}. Set it to {meaning}.", field=field
        )
    return value


def small_positive(eps: float, field: str) -> None:
    if not eps >= 0:
        raise NetbrewError(
            f"eps is {eps:g}. Use a small positive number, such as 1e-5.", field=field
        )


def both_or_neither(param: Message, block: str, first: str, second: str) -> bool:
    """Whether two fields that go together, such as a height and a width, are given."""
    if param.HasField(first) != param.HasField(second):
        raise NetbrewError(
            f"Only one of {first} and {second} is set. Set both, or neither.",
            field=f"{block}.{first if param.HasField(first) else second}",
        )
    return param.HasField(first)


def require_images(shape: Shape, layer_type: str, bottom_index: int = 0) -> None:
    if len(shape) != 4:
        raise NetbrewError(
            f"{layer_type} needs a bottom of 4 axes (batch, channels, height, width), but this "
            f"one is {format_shape(shape)}. Move the layer to where the blob is still an image, "
            "or put a Reshape before it.",
            field=f"bottom[{bottom_index}]",
        )


def require_axes(shape: Shape, least: int, layer_type: str, bottom_index: int = 0) -> None:
    if len(shape) < least:
        raise NetbrewError(
            f"{layer_type} needs a bottom of at least {plural(least, 'axis', 'axes')}, but this "
            f"one is {format_shape(shape)}. Put a Reshape before it.",
            field=f"bottom[{bottom_index}]",
        )


def describe_bottom(param: LayerParameter, bottoms: Shapes, index: int) -> str:
    name = f'"{param.bottom[index]}"' if index < len(param.bottom) else f"bottom {index}"
    return f"{name} ({format_shape(bottoms[index])})"


def mismatch(
    param: LayerParameter, bottoms: Shapes, index: int, rule: str, remedy: str = ""
) -> NetbrewError:
    """The refusal of a bottom whose shape does not go with that of the first."""
    first, other = bottoms[0], bottoms[index]
    gaps = [abs(a - b) for a, b in zip(first[2:], other[2:], strict=False)]
    if len(first) == len(other) and max(gaps, default=0) == 1:
        remedy = (
            "Sizes often end up one apart because pooling rounds up while convolution rounds "
            "down. Give the pooling round_mode: FLOOR, change its pad, or Crop the larger blob."
        )
    return NetbrewError(
        f"{describe_bottom(param, bottoms, 0)} and {describe_bottom(param, bottoms, index)} "
        f"{rule}. {remedy or 'Change the layers that make them.'}",
        field=f"bottom[{index}]",
    )


def require_same_shapes(param: LayerParameter, bottoms: Shapes) -> None:
    for index, shape in enumerate(bottoms):
        if shape != bottoms[0]:
            raise mismatch(param, bottoms, index, "must have the same shape")


def works_in_place(param: LayerParameter) -> bool:
    return bool(param.top) and param.top[:1] == param.bottom[:1]


def set_to(field: str, value: object, title: str) -> Fix:
    """A fix that changes one field of the layer at hand."""
    return Fix(title, (FieldChange(None, field, value),))


def format_sizes(sizes: Shape) -> str:
    """One number where all agree, as for a stride; otherwise one for each axis."""
    return str(sizes[0]) if len(set(sizes)) == 1 else format_shape(sizes)
