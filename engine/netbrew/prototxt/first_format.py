"""V0, the format of 2013, in which one flat message held the settings of every type of layer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from google.protobuf.message import Message

from netbrew.proto.caffe_pb2 import LayerParameter, V1LayerParameter
from netbrew.prototxt.definition import LayerDefinition

_PADDING = "padding"  # a layer of its own then, and now a field of the layer that reads it
_TYPES = {
    "conv": "CONVOLUTION", "images": "IMAGE_DATA", "innerproduct": "INNER_PRODUCT",
    "pool": "POOLING",
}  # fmt: skip
_HOMES = {
    "conv": "convolution_param", "innerproduct": "inner_product_param", "pool": "pooling_param",
    "dropout": "dropout_param", "lrn": "lrn_param", "data": "data_param",
    "hdf5_data": "hdf5_data_param", "images": "image_data_param", "concat": "concat_param",
    "window_data": "window_data_param", "infogain_loss": "infogain_loss_param",
    _PADDING: "pooling_param",
}  # fmt: skip
_RENAMED = {
    "biasterm": "bias_term", "kernelsize": "kernel_size", "meanfile": "mean_file",
    "batchsize": "batch_size", "cropsize": "crop_size", "shuffle_images": "shuffle",
}  # fmt: skip
_LAYERS_OWN = ("name", "blobs", "blobs_lr", "weight_decay", "hdf5_output_param")
_TRANSFORMS = ("scale", "mean_file", "crop_size", "mirror")


def as_v1(wrapper: V1LayerParameter) -> tuple[V1LayerParameter, str]:
    """Also gives the type's name, if V1 has no such type. Fields that it lacks are dropped."""
    old, layer = wrapper.layer, V1LayerParameter()
    layer.CopyFrom(wrapper)
    layer.ClearField("layer")
    for spec, value in old.ListFields():
        name = _RENAMED.get(spec.name, spec.name.removeprefix("det_"))
        if name in _LAYERS_OWN:
            _assign(layer, name, value)
        elif name in _TRANSFORMS:
            _assign(layer.transform_param, name, value)
        elif (home := _HOMES.get(old.type)) and hasattr(getattr(layer, home), name):
            _assign(getattr(layer, home), name, value)
    word = _TYPES.get(old.type, old.type.upper())
    if word not in V1LayerParameter.LayerType.keys():  # noqa: SIM118 (not a dict)
        return layer, old.type
    layer.MergeFrom(V1LayerParameter(type=word))
    return layer, ""


def _assign(message: Message, name: str, value: object) -> None:
    target = getattr(message, name)
    if hasattr(target, "extend"):
        target.extend(value if isinstance(value, Sequence) else [value])
    elif isinstance(target, Message):
        assert isinstance(value, Message)
        target.CopyFrom(value)
    else:
        setattr(message, name, value)


def without_padding(layers: list[LayerDefinition]) -> list[LayerDefinition]:
    """The convolution or pooling that reads a padding layer takes over its pad and its bottom."""
    if all(each.param.type != _PADDING for each in layers):
        return layers
    kept: list[LayerDefinition] = []
    padded: dict[str, LayerParameter] = {}
    for layer in layers:
        param = layer.param
        if param.type == _PADDING and len(param.top) == len(param.bottom) == 1:
            padded[param.top[0]] = param
            continue
        padding = padded.get(param.bottom[0]) if len(param.bottom) == 1 else None
        if padding is not None and param.type in ("Convolution", "Pooling"):
            param = LayerParameter()
            param.CopyFrom(layer.param)
            param.bottom[0] = padding.bottom[0]
            if param.type == "Pooling":
                param.pooling_param.pad = padding.pooling_param.pad
            else:
                param.convolution_param.pad[:] = [padding.pooling_param.pad]
        kept.append(replace(layer, param=param))
        padded = {top: each for top, each in padded.items() if top not in param.top}
    return kept
