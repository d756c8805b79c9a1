"""What Caffe's older spellings mean today, worked out on messages."""

from __future__ import annotations

from typing import Any

from netbrew.proto.caffe_pb2 import LayerParameter, NetParameter, SolverParameter, V1LayerParameter
from netbrew.prototxt import first_format

MIXED_REFUSAL = (
    'The net mixes old "layers" blocks with new "layer" blocks, which Caffe refuses. '
    "Upgrade the old ones."
)

_IRREGULAR_TYPES = {
    "NONE": "",
    "ABSVAL": "AbsVal",
    "ARGMAX": "ArgMax",
    "BNLL": "BNLL",
    "HDF5_DATA": "HDF5Data",
    "HDF5_OUTPUT": "HDF5Output",
    "IM2COL": "Im2col",
    "LRN": "LRN",
    "MVN": "MVN",
    "RELU": "ReLU",
    "SOFTMAX_LOSS": "SoftmaxWithLoss",
    "TANH": "TanH",
}
V1_TYPES = {
    name: _IRREGULAR_TYPES.get(name, name.title().replace("_", ""))
    for name in V1LayerParameter.LayerType.keys()  # noqa: SIM118 (not a dict)
}
# V1 kept a list for each of what are now the fields of `param`.
V1_PARAM_LISTS = {
    "name": "param",
    "share_mode": "blob_share_mode",
    "lr_mult": "blobs_lr",
    "decay_mult": "weight_decay",
}
SOLVER_TYPES = {
    "SGD": "SGD",
    "NESTEROV": "Nesterov",
    "ADAGRAD": "AdaGrad",
    "RMSPROP": "RMSProp",
    "ADADELTA": "AdaDelta",
    "ADAM": "Adam",
}
TRANSFORM_FIELDS = ("scale", "mean_file", "crop_size", "mirror")
# Caffe moves those fields to transform_param only in V1 layers. In today's it ignores them.
TRANSFORM_HOMES = {
    "Data": "data_param",
    "ImageData": "image_data_param",
    "WindowData": "window_data_param",
}


def layer_from_v1(old: V1LayerParameter) -> LayerParameter:
    old, unknown_type = first_format.as_v1(old) if old.HasField("layer") else (old, "")
    layer = LayerParameter(type=unknown_type or None)
    for spec, value in old.ListFields():
        if spec.name == "type":
            layer.type = V1_TYPES[V1LayerParameter.LayerType.Name(value)]
        elif spec.name == "name":
            layer.name = value
        elif spec.name not in (*V1_PARAM_LISTS.values(), "layer"):
            getattr(layer, spec.name).MergeFrom(value)
    for new_name, old_name in V1_PARAM_LISTS.items():
        for position, value in enumerate(getattr(old, old_name)):
            if position == len(layer.param):
                layer.param.add()
            setattr(layer.param[position], new_name, value)
    if (home := TRANSFORM_HOMES.get(layer.type)) and layer.HasField(home):
        source: Any = getattr(layer, home)
        for name in filter(source.HasField, TRANSFORM_FIELDS):
            setattr(layer.transform_param, name, getattr(source, name))
            source.ClearField(name)
    return layer


def freeze_statistics(layer: LayerParameter) -> None:
    """Old nets gave BatchNorm three `param` blocks, whose rates Caffe now overrules."""
    if layer.type == "BatchNorm" and len(layer.param) == 3:
        for spec in layer.param:
            spec.lr_mult = spec.decay_mult = 0


def input_layer(net: NetParameter) -> LayerParameter:
    """The Input layer that a net's `input` fields stand for."""
    layer = LayerParameter(name="input", type="Input", top=net.input)
    if net.input_shape:
        layer.input_param.shape.extend(net.input_shape)
    else:
        for first in range(0, min(len(net.input_dim), 4 * len(net.input)), 4):
            layer.input_param.shape.add(dim=net.input_dim[first : first + 4])
    return layer


def input_mistake(net: NetParameter) -> tuple[str, str] | None:
    """The field at fault among `input`, `input_dim` and `input_shape`, and what is wrong."""
    inputs, dims, shapes = len(net.input), len(net.input_dim), len(net.input_shape)
    if not inputs and (dims or shapes):
        field = "input_dim" if dims else "input_shape"
        return field, f'{field} is given, but no input. Add one before it: input: "data".'
    if dims and shapes:
        return "input_dim", "The net has both input_dim and input_shape. Keep one kind."
    if dims and dims != 4 * inputs:
        return "input_dim", (
            f"Each input takes exactly four input_dim lines, so {4 * inputs} are needed, not "
            f"{dims}. For another number of axes, write input_shape {{ dim: … }}."
        )
    if shapes and shapes != inputs:
        return "input_shape", f"{inputs} inputs need as many input_shape blocks, not {shapes}."
    return None


def modernise_solver(solver: SolverParameter) -> None:
    if solver.HasField("solver_type") and not solver.HasField("type"):
        solver.type = SOLVER_TYPES[SolverParameter.SolverType.Name(solver.solver_type)]
        solver.ClearField("solver_type")
