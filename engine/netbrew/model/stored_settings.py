"""The layers' settings in a caffemodel, whose fields each fork has numbered in its own way.

A number alone does not identify a field, so this goes by the layer's type.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet
from google.protobuf.wrappers_pb2 import UInt64Value

from netbrew.layers.registry import is_a, layer_types, traits
from netbrew.proto.caffe_pb2 import LayerParameter, NetParameter, WeightFile, WeightFileLayer

_VARINT, _BYTES, _FIXED32 = 0, 2, 5  # protobuf's wire types
_FIRST_BLOCK = 12  # lower numbers are the fields that every layer has
_SHARED_BLOCKS = (100, 101)  # transform_param and loss_param
_PSPNET_BN = {1: "slope_filler", 2: "bias_filler", 3: "momentum"}
_SEGNET_LOSS = {3: "weight_by_label_freqs", 4: "class_weighting", 5: "normalization"}


class _Field(NamedTuple):
    number: int
    wire_type: int
    value: Any


class StoredNet(NamedTuple):
    net: NetParameter  # without blobs
    unknown: list[list[str]]  # for each of `net.layer`: the fields whose meaning is not known


def stored_net(file: WeightFile) -> StoredNet:
    """Takes the blobs out of `file`."""
    counts = [len(layer.blobs) for layer in file.layer]
    for layer in (*file.layer, *file.layers):
        layer.ClearField("blobs")
    types = {layer.type for layer in file.layer}
    net, unknown = NetParameter(), []
    for layer, count in zip(file.layer, counts, strict=True):
        unknown.append(_read_layer(layer, count, types, net.layer.add()))
    file.ClearField("layer")
    net.MergeFromString(file.SerializeToString())
    return StoredNet(net, unknown)


def _read_layer(
    stored: WeightFileLayer, blob_count: int, types: set[str], param: LayerParameter
) -> list[str]:
    param.name, param.type = stored.name, stored.type
    fields, specs = _fields(stored), param.DESCRIPTOR.fields_by_name
    blocks = {specs[name].number: name for name in traits(stored.type).param_fields}
    strays = [
        f for f in fields if f.number >= _FIRST_BLOCK and f.number not in (*blocks, *_SHARED_BLOCKS)
    ]
    names: dict[int, str] = {}
    own = next(iter(blocks.values()), "")
    is_lacking = all(blocks.get(field.number) != own for field in fields)
    if traits(stored.type).fork and own and is_lacking and len(strays) == 1:
        names[strays.pop().number] = own  # its settings, under this fork's number
    inner = {
        "bn_param": _PSPNET_BN if blob_count == 4 else {},
        "loss_param": _SEGNET_LOSS if _is_segnet_loss(fields) else {},
        "dropout_param": {2: _dropout_flag(fields, types)},
    }
    if stored.type not in layer_types():  # whose numbers may mean anything
        fields = [field for field in fields if field not in strays]
    unknown = _fill(param, fields, names, inner)
    if is_a(stored.type, "BN") and blob_count == 4:
        param.bn_param.momentum = param.bn_param.momentum  # which tells the kind
    return unknown + [f"field_{f.number}" for f in strays if stored.type not in layer_types()]


def _inside(fields: Iterable[_Field], block: str) -> list[_Field]:
    number = LayerParameter.DESCRIPTOR.fields_by_name[block].number
    return [each for f in fields if f[:2] == (number, _BYTES) for each in _parsed(f.value) or ()]


def _is_segnet_loss(fields: list[_Field]) -> bool:
    """R-FCN has a field 4 too, but only one, and goes with normalization 3."""
    inside = _inside(fields, "loss_param")
    return sum(field.number == 4 for field in inside) > 1 or any(f.number == 5 for f in inside)


def _dropout_flag(fields: list[_Field], types: set[str]) -> str:
    """Two forks have a flag 2. The other layers tell which, or else which value has an effect."""
    if types & {"BN", "Upsample", "DenseImageData"}:
        return "sample_weights_test"
    is_set = any(field.number == 2 and field.value for field in _inside(fields, "dropout_param"))
    is_rcnn = bool(types & {"ROIPooling", "PSROIPooling"})
    return "sample_weights_test" if is_set and not is_rcnn else "scale_train"


def _fields(message: Message) -> list[_Field]:
    unknown: Any = UnknownFieldSet(message)
    return [_Field(each.field_number, each.wire_type, each.data) for each in unknown]


def _parsed(content: bytes) -> list[_Field] | None:
    try:
        return _fields(Empty.FromString(content))
    except DecodeError:
        return None


def _fill(
    message: Any,
    fields: list[_Field],
    names: Mapping[int, str],
    inner_names: Mapping[str, Mapping[int, str]],
    prefix: str = "",
) -> list[str]:
    """Gives the paths of the fields that `message` has no place for. `names` overrides numbers."""
    unknown = []
    for field in fields:
        described = message.DESCRIPTOR
        spec = described.fields_by_name.get(names.get(field.number))
        spec = spec or described.fields_by_number.get(field.number)
        is_block = spec and spec.message_type and field.wire_type == _BYTES
        if is_block and (inside := _parsed(field.value)) is not None:
            holder = getattr(message, spec.name)
            block = holder.add() if spec.is_repeated else holder
            block.SetInParent()
            unknown += _fill(
                block, inside, inner_names.get(spec.name, {}), {}, f"{prefix}{spec.name}."
            )
        elif spec is None or is_block or not _merge(message, spec.number, field):
            unknown.append(f"{prefix}field_{field.number}")
    return list(dict.fromkeys(unknown))


def _merge(message: Message, number: int, field: _Field) -> bool:
    """Whether the value is of the kind that the message's field of that number takes."""
    if field.wire_type == _BYTES:
        content = _varint(len(field.value)) + field.value
    elif field.wire_type == _VARINT:
        content = _varint(field.value)
    elif field.wire_type == _FIXED32:
        content = field.value.to_bytes(4, "little")
    else:
        return False
    try:
        alone = type(message).FromString(_varint(number << 3 | field.wire_type) + content)
    except DecodeError:
        return False
    if len(UnknownFieldSet(alone)):
        return False
    message.MergeFrom(alone)
    return True


def _varint(value: int) -> bytes:
    return UInt64Value(value=value).SerializeToString()[1:] or b"\0"
