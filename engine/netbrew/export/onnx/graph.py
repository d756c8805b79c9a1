"""An ONNX graph in the making."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from netbrew.export.naming import Names


class Graph:
    """Values are known by their names. New nodes and constants are named after `scope`."""

    def __init__(self, names: Names) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.names = names
        self.scope = ""

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Inputs that are not names become float constants."""
        return self.ops(kind, inputs, 1, **attributes)[0]

    def ops(
        self, kind: str, inputs: Sequence[str | ArrayLike], count: int, **attributes: Any
    ) -> list[str]:
        given = [each if isinstance(each, str) else self.floats(each) for each in inputs]
        results = [self.names.unique(f"{self.scope}/{kind}") for _ in range(count)]
        self.nodes.append(helper.make_node(kind, given, results, results[0], **attributes))
        return results

    def floats(self, values: ArrayLike, role: str = "constant") -> str:
        return self._constant(np.asarray(values, np.float32), role)

    def integers(self, values: ArrayLike) -> str:
        return self._constant(np.asarray(values, np.int64), "sizes")

    def _constant(self, values: np.ndarray[Any, Any], role: str) -> str:
        name = self.names.unique(f"{self.scope}/{role}")
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def reshape(self, x: str, shape: Sequence[int]) -> str:
        return self.op("Reshape", x, self.integers(shape))

    def cut(self, x: str, axis: int, start: int, stop: int, step: int = 1) -> str:
        return self.op("Slice", x, *(self.integers([each]) for each in (start, stop, axis, step)))

    def linear(self, x: str, scale: float, shift: float = 0) -> str:
        x = x if scale == 1 else self.op("Mul", x, scale)
        return x if shift == 0 else self.op("Add", x, shift)

    def moments(self, x: str, axes: list[int]) -> tuple[str, str]:
        """The values less their mean, and their variance."""
        centred = self.op("Sub", x, self.mean(x, axes))
        return centred, self.mean(self.op("Mul", centred, centred), axes)

    def mean(self, x: str, axes: Sequence[int], keep: bool = True) -> str:
        """An axis at a time, as OpenCV 4 mixes up the samples of a batch over several."""
        for axis in reversed(axes):
            x = self.op("ReduceMean", x, axes=[axis], keepdims=int(keep))
        return x

    def sum(self, x: str, axes: Sequence[int], keep: bool = True) -> str:
        for axis in reversed(axes):
            x = self.op("ReduceSum", x, self.integers([axis]), keepdims=int(keep))
        return x

    def sizes(self, x: str, axes: Sequence[int]) -> str:
        """Not by Shape's own start and end, which OpenCV 4 ignores."""
        return self.op("Gather", self.op("Shape", x), self.integers(axes))

    def as_floats(self, x: str) -> str:
        return self.op("Cast", x, to=TensorProto.FLOAT)

    def as_integers(self, x: str) -> str:
        return self.op("Cast", x, to=TensorProto.INT64)

    def publish(self, value: str, name: str, since: int) -> None:
        """Gives a value its blob's name. Nodes from `since` on are those of the current layer."""
        recent = self.nodes[since:]
        if not any(value in node.output for node in recent):
            self.nodes.append(
                helper.make_node("Identity", [value], [name], self.names.unique(self.scope))
            )
            return
        for node in recent:
            for values in (node.input, node.output):
                values[:] = [name if each == value else each for each in values]
