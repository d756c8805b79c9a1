"""A model as an ONNX file, and running that file."""

import json
from collections.abc import Mapping

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from netbrew import __version__
from netbrew.blob import Floats
from netbrew.errors import NetbrewError
from netbrew.export.graph import FREE, ExportNet, Value
from netbrew.export.naming import Names
from netbrew.export.onnx.graph import Graph
from netbrew.export.onnx.layers import TRANSLATIONS

_OPSET, _IR_VERSION = 17, 8  # of 2022, so that older runtimes read the file too
_LARGEST = 2**31 - 2**24  # protobuf's limit, less room for the graph


def onnx_bytes(model: ExportNet) -> bytes:
    if 4 * model.analysis.param_count > _LARGEST:
        raise NetbrewError("The weights pass the 2 GB that an ONNX file holds. Export to torch.")
    names = Names()
    values = [top for step in model.steps for top in step.tops]
    # In-place layers give a blob several values. Inputs, then the latest, get its plain name.
    named = {v: names.unique(v.blob) for v in dict.fromkeys([*model.inputs, *reversed(values)])}
    graph = Graph(names)
    for step in model.steps:
        graph.scope, since = step.param.name or step.param.type, len(graph.nodes)
        results = step.translation(TRANSLATIONS)(graph, step, *(named[b] for b in step.bottoms))
        for value, top in zip(results, step.tops, strict=False):
            graph.publish(value, named[top], since)
    inputs, outputs = (
        [_described(value, named[value], model) for value in each]
        for each in (model.inputs, model.outputs)
    )
    result = helper.make_model(
        helper.make_graph(graph.nodes, model.net.name or "net", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="netbrew",
        producer_version=__version__,
    )
    if preprocessing := model.preprocessing:
        result.metadata_props.add(key="preprocessing", value=preprocessing.to_json())
    if labels := model.class_names:
        result.metadata_props.add(key="labels", value=json.dumps(labels, ensure_ascii=False))
    content: bytes = result.SerializeToString()
    return content


def _described(value: Value, name: str, model: ExportNet) -> onnx.ValueInfoProto:
    """A free size is called `batch` where it is the batch's own, and is left open elsewhere."""
    batch = next(
        (model.deploy.inputs[v.blob][v.shape.index(FREE)] for v in model.inputs if FREE in v.shape),
        None,
    )
    varies = any(step.report.traits.varying_axis is not None for step in model.steps)
    is_filtered = varies and value not in model.inputs
    actual = model.analysis.layers[value.source.position].top_shapes[value.source.top] or ()
    sizes: list[int | str | None] = [
        size if size != FREE else "batch" if known == batch and not is_filtered else None
        for size, known in zip(value.shape, actual, strict=True)
    ]
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, sizes)


def run_onnx(
    content: bytes,
    inputs: Mapping[str, Floats],
    cure: str = "Change the layer that it names, or export to torch.",
) -> list[Floats]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # failures are raised as well as logged
    try:
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        return [np.asarray(each) for each in session.run(None, dict(inputs))]
    except Exception as error:  # its errors share no closer base
        raise NetbrewError(
            f"ONNX Runtime cannot run this net, so nothing was written: {error}. {cure}"
        ) from error
