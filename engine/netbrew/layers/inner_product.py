"""InnerProduct: the fully connected layer."""

import math
from collections.abc import Sequence

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.kernels.products.matrices import add_channel_sums, matmul
from netbrew.layers.base import Blobs, Category, Layer, Learnable, Shapes
from netbrew.layers.rules import axis_index, positive
from netbrew.util.wording import plural


class InnerProduct(Layer):
    """Fully connected: each output is a weighted sum of all the inputs.

    `netbrew.kernels.reference` has both passes as plain loops.
    """

    type = "InnerProduct"
    category = Category.COMMON
    param_fields = ("inner_product_param",)
    common_fields = tuple(
        f"inner_product_param.{name}" for name in ("num_output", "weight_filler", "bias_term")
    )
    starter = 'inner_product_param { num_output: 10 weight_filler { type: "xavier" } }'
    name_stem = "fc"
    backward_reads_bottom = True
    replayable = True
    is_linear = True
    outputs_field = "inner_product_param.num_output"

    def axis(self, bottom: Shape) -> int:
        """The first of the axes that are flattened into one row of inputs."""
        field = "inner_product_param.axis"
        return axis_index(self.layer_param.inner_product_param.axis, bottom, field)

    def sizes(self, bottom: Shape) -> tuple[int, int, int]:
        """Rows, inputs and outputs: Caffe's M, K and N."""
        outputs = self.layer_param.inner_product_param.num_output
        positive(outputs, "inner_product_param.num_output", "the number of outputs")
        axis = self.axis(bottom)
        return math.prod(bottom[:axis]), math.prod(bottom[axis:]), outputs

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        return [(*bottoms[0][: self.axis(bottoms[0])], self.sizes(bottoms[0])[2])]

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        param = self.layer_param.inner_product_param
        _, inputs, outputs = self.sizes(bottoms[0])
        shape = (inputs, outputs) if param.transpose else (outputs, inputs)
        weights = Learnable("weights", shape, param.weight_filler)
        bias = Learnable("bias", (outputs,), param.bias_filler)
        return [weights, bias] if param.bias_term else [weights]

    def multiply_adds(self, bottoms: Shapes, tops: Shapes) -> int:
        return math.prod(self.sizes(bottoms[0]))

    def windows(self, bottoms: Shapes) -> None:
        return None

    def caption(self) -> str:
        return plural(self.layer_param.inner_product_param.num_output, "output")

    def shape_formula(self, bottoms: Shapes) -> str:
        _, inputs, outputs = self.sizes(bottoms[0])
        flattened = bottoms[0][self.axis(bottoms[0]) :]
        product = f"{format_shape(flattened)} = " if len(flattened) > 1 else ""
        return (
            f"{super().shape_formula(bottoms)}\n"
            f"inputs: {product}{inputs}\noutputs: num_output = {outputs}"
        )

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._sizes = self.sizes(bottom[0].shape)

    def internals(self) -> dict[str, object]:
        rows, inputs, outputs = self._sizes
        members: dict[str, object] = {"M_": rows, "K_": inputs, "N_": outputs}
        if len(self.blobs) > 1:
            members["bias_multiplier_"] = np.ones(rows, np.float32)
        return members

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        rows, inputs, outputs = self._sizes
        matmul(
            bottom[0].data.reshape(rows, inputs),
            self.blobs[0].data,
            top[0].data.reshape(rows, outputs),
            transpose_right=not self.layer_param.inner_product_param.transpose,
            bias=self.blobs[1].data if len(self.blobs) > 1 else None,
        )

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        rows, inputs, outputs = self._sizes
        transposed, weights = self.layer_param.inner_product_param.transpose, self.blobs[0]
        gradient = top[0].diff.reshape(rows, outputs)
        if propagate_down[0]:
            result = bottom[0].diff.reshape(rows, inputs)
            matmul(gradient, weights.data, result, transpose_right=transposed)
        if self.param_propagate_down[0]:
            values = bottom[0].data.reshape(rows, inputs)
            left, right = (values, gradient) if transposed else (gradient, values)
            matmul(left, right, weights.diff, transpose_left=True, accumulate=True)
        if len(self.blobs) > 1 and self.param_propagate_down[1]:
            add_channel_sums(gradient.reshape(rows, outputs, 1), self.blobs[1].diff)
