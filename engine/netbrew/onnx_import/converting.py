"""From an ONNX file to a Model that has been checked against ONNX Runtime."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from netbrew.blob import Floats, Shape, check_shape, format_shape
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.source import Array
from netbrew.errors import NetbrewError, Problem
from netbrew.export.exporting import TOLERANCE, Difference, difference, require_onnx
from netbrew.model.model import Model
from netbrew.onnx_import.building import Builder, InexpressibleError, Node
from netbrew.onnx_import.operators import TRANSLATIONS
from netbrew.prototxt.reading import parse_net
from netbrew.util import files
from netbrew.util.file_kinds import FileKind, refuse_other_kind
from netbrew.util.wording import listed, plural

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto

_LARGEST = 2**31 - 1  # protobuf's limit
_USUAL_SIDE = 224
_SIZE_ONLY = ("Shape", "Size")  # their results do not depend on their inputs' values


@dataclass(frozen=True)
class Converted:
    model: Model
    difference: Difference  # from ONNX Runtime, on a test input
    problems: list[Problem]  # notes


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def convert(
    path: Path, sample_shape: Shape | None = None, progress: Callable[[str], None] = lambda _: None
) -> Converted:
    """`sample_shape` is for an input whose size the file leaves open."""
    require_onnx()
    try:
        progress("Reading")
        source, notes = _load(path), list[Problem]()
        inputs = _test_inputs(source, sample_shape, notes)
        nodes = _computed_nodes(source, set(inputs))
        faults = [
            (n, "")
            for n in nodes
            if n.op_type not in TRANSLATIONS or n.domain not in ("", "ai.onnx")
        ]
        progress("Running it in ONNX Runtime")
        try:
            values = _all_values(source, inputs)
        except NetbrewError:
            _refuse(faults)
            raise
        progress("Converting")
        net, text = _translated(source, nodes, inputs, values, path)
        progress("Checking the result")
        model = Model(parse_net(text), net.weights, title=path.name, **_extras(source))
        names = [each.name for each in source.graph.output]
        with closing(model):
            ours = model.forward(**inputs)
        gap = difference([values[name] for name in names], [ours[name] for name in names])
    except NetbrewError as error:
        raise NetbrewError(error.problems, file=path) from error
    if gap.matters:
        raise NetbrewError(
            f"The Caffe net would differ from ONNX Runtime by {gap.share:.2g} of the output's "
            f"range, which is more than {TOLERANCE:g}, so nothing was written.",
            file=path,
        )
    return Converted(model, gap, notes)


def _load(path: Path) -> ModelProto:
    import onnx

    refuse_other_kind(path, FileKind.ONNX)
    content = files.read_bytes(path, _LARGEST)
    try:
        source = onnx.load_model_from_string(content)
    except Exception as error:  # its errors share no closer base
        raise NetbrewError("This is not a whole ONNX file. Export or download it again.") from error
    if not source.graph.node or not source.graph.output:
        raise NetbrewError("This holds no ONNX graph. Export it again.")
    try:
        onnx.load_external_data_for_model(source, str(path.parent))
    except Exception as error:
        raise NetbrewError(
            f"Its weights are in another file, which cannot be read ({error}). Put that beside it."
        ) from error
    if source.functions:
        from onnx import inliner

        source = inliner.inline_local_functions(source)
    return source


def _test_inputs(
    source: ModelProto, sample: Shape | None, notes: list[Problem]
) -> dict[str, Floats]:
    import onnx

    weights, found = {each.name for each in source.graph.initializer}, dict[str, Floats]()
    for given in (each for each in source.graph.input if each.name not in weights):
        tensor = given.type.tensor_type
        if tensor.elem_type != onnx.TensorProto.FLOAT:
            kind = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
            raise NetbrewError(f'The input "{given.name}" is {kind}. Export the model in float32.')
        sizes = [max(each.dim_value, 0) for each in tensor.shape.dim]
        batch = sizes[0] or 1 if sizes else 1
        if sample is not None and not found:
            shape = (batch, *sample)
        elif len(sizes) < 2 or not sizes[1]:
            raise NetbrewError(f'The size of "{given.name}" is open. Give one (--sample-shape).')
        else:
            shape = (batch, *(size or _USUAL_SIDE for size in sizes[1:]))
            if not all(sizes[1:]):
                said = f'The size of "{given.name}" is open, and was set to {format_shape(shape)}.'
                notes.append(Problem("note", f"{said} --sample-shape gives another."))
        check_shape(shape)
        found[given.name] = np.random.default_rng(0).standard_normal(shape, np.float32)
    return found


def _computed_nodes(source: ModelProto, inputs: set[str]) -> list[NodeProto]:
    """Those that lead from the inputs' values to the outputs. All the rest are constants."""
    varying, nodes = set(inputs), []
    for node in source.graph.node:
        has_graph = any(each.HasField("g") for each in node.attribute)
        reads = node.input[:1] if node.op_type == "CastLike" else node.input
        if node.op_type not in _SIZE_ONLY and (has_graph or varying.intersection(reads)):
            varying.update(filter(None, node.output))
            nodes.append(node)
    needed, kept = {each.name for each in source.graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    return kept[::-1]


def _all_values(source: ModelProto, inputs: Mapping[str, Floats]) -> dict[str, Array]:
    import onnx

    from netbrew.export.onnx.file import run_onnx

    outputs = source.graph.output
    count, known = len(outputs), {each.name for each in outputs}
    for node in source.graph.node:
        outputs.extend(onnx.ValueInfoProto(name=n) for n in node.output if n and n not in known)
    names, content = [each.name for each in outputs], source.SerializeToString()
    del outputs[count:]
    values = {each.name: onnx.numpy_helper.to_array(each) for each in source.graph.initializer}
    results = run_onnx(content, inputs, "Export it again, from a net that runs.")
    return {**values, **inputs, **dict(zip(names, results, strict=True))}


def _translated(
    source: ModelProto,
    nodes: list[NodeProto],
    inputs: Mapping[str, Floats],
    values: Mapping[str, Array],
    path: Path,
) -> tuple[Builder, str]:
    outputs = [each.name for each in source.graph.output]
    net, blobs = Builder({*inputs, *outputs}), {name: name for name in inputs}
    for name, each in inputs.items():
        net.declare_input(name, each.shape)
    opset = max((e.version for e in source.opset_import if e.domain in ("", "ai.onnx")), default=0)
    uses = Counter([*outputs, *(name for node in nodes for name in node.input)])
    faults = []
    for proto in nodes:
        node = Node(
            proto.op_type, proto.input, proto.output, _attributes(proto), values, blobs, opset
        )
        first = blobs.get(proto.input[0]) if proto.input else None
        # Several tensors may be one blob, as after an Identity.
        aliases = [name for name, blob in blobs.items() if blob == first]
        net.spent = {first} if first and sum(uses[name] for name in aliases) == 1 else set()
        try:
            if proto.op_type not in TRANSLATIONS or proto.domain not in ("", "ai.onnx"):
                raise InexpressibleError
            tops = TRANSLATIONS[proto.op_type](net, node)
        except InexpressibleError as error:
            faults.append((proto, str(error)))
            tops = [net.add("Split", next(iter(inputs)))] * len(proto.output)
        made = [tops] if isinstance(tops, str) else tops
        if made == [first]:  # this use only passes the blob on
            uses[proto.input[0]] -= 1
        blobs.update(zip(proto.output, made, strict=False))
    _refuse(faults)
    if constant := [name for name in outputs if name not in blobs]:
        raise NetbrewError(f"The output {listed(constant, quoted=True)} is a constant. Remove it.")
    for name in outputs:
        is_shared = sum(blobs[other] == blobs[name] for other in outputs) > 1
        net.publish(blobs[name], name, copy=is_shared or blobs[name] in inputs)
    return net, net.text(path.stem, f"Converted from {path.name}.", outputs)


def _attributes(node: NodeProto) -> dict[str, Any]:
    from onnx.helper import get_attribute_value

    found = {each.name: get_attribute_value(each) for each in node.attribute}
    return {k: v.decode(errors="replace") if isinstance(v, bytes) else v for k, v in found.items()}


def _refuse(faults: list[tuple[NodeProto, str]]) -> None:
    kinds: dict[str, list[str]] = {}
    for node, how in faults:
        kinds.setdefault(f"{node.op_type} {how}".strip(), []).append(node.name or node.output[0])
    if kinds:
        named = [
            f'{kind} (at "{places[0]}"'
            + (f" and {plural(len(places) - 1, 'more', 'more')})" if places[1:] else ")")
            for kind, places in kinds.items()
        ]
        raise NetbrewError(
            f"Caffe's layers cannot express these operators: {'; '.join(named)}. Replace them in "
            "the model, or export only the part before them."
        )


def _extras(source: ModelProto) -> dict[str, Any]:
    """What an export of ours has noted in the file."""
    noted, found = {each.key: each.value for each in source.metadata_props}, dict[str, Any]()
    with suppress(KeyError, ValueError, TypeError):
        found["class_names"] = list(map(str, json.loads(noted["labels"])))
    with suppress(KeyError, ValueError, TypeError, NetbrewError):
        found["preprocessing"] = Preprocessing.from_fields(json.loads(noted["preprocessing"]))
    return found
