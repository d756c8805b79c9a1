"""What a solver's `debug_info` logs: each blob's mean magnitude, in the form Caffe uses."""

import logging
from collections.abc import Iterator

import numpy as np

from netbrew.blob import Floats
from netbrew.net.nodes import Node

log = logging.getLogger("netbrew.debug_info")  # scripts know it by this name


def after_forward(node: Node) -> Iterator[str]:
    start = f"    [Forward] Layer {node.layer.name},"
    for name, blob in zip(node.top_names, node.top, strict=True):
        yield f"{start} top blob {name} data: {_magnitude(blob.data)}"
    for index, blob in enumerate(node.layer.blobs):
        yield f"{start} param blob {index} data: {_magnitude(blob.data)}"


def after_backward(node: Node) -> Iterator[str]:
    start = f"    [Backward] Layer {node.layer.name},"
    for name, blob, reached in zip(
        node.bottom_names, node.bottom, node.propagate_down, strict=True
    ):
        if reached:
            yield f"{start} bottom blob {name} diff: {_magnitude(blob.diff)}"
    for index, blob in enumerate(node.layer.blobs):
        if node.layer.param_propagate_down[index]:
            yield f"{start} param blob {index} diff: {_magnitude(blob.diff)}"


def _magnitude(values: Floats) -> str:
    return f"{np.abs(values).sum(dtype=np.float64) / max(values.size, 1):g}"
