"""Runs single inputs through a trained net, whether it was written for training or deployment."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.data.dataset import Recipe
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.evaluation.evaluate import class_names
from netbrew.model.deploy_net import deploy_net
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TEST
from netbrew.prototxt.definition import NetDefinition

_LARGEST_LISTED = 100_000


@dataclass(frozen=True, eq=False)
class Prediction:
    received: Floats  # the input, as the net got it
    output: Array  # for this one sample
    is_probabilities: bool
    names: list[str]  # of the outputs, if they form a vector

    @property
    def is_vector(self) -> bool:
        return self.output.ndim == 1

    def top(self, count: int) -> list[tuple[str, float]]:
        """The largest outputs, with their names."""
        values = self.output.ravel()
        order = np.argsort(-values, kind="stable")[:count].tolist()
        return [(self.names[n] if n < len(self.names) else str(n), float(values[n])) for n in order]


class Predictor:
    """Load weights into `net` before predicting."""

    def __init__(
        self,
        definition: NetDefinition,
        *,
        allow_python: bool = False,
        sample_shape: Shape | None = None,
    ) -> None:
        """`sample_shape` stands in for training data that is no longer there."""
        deploy = deploy_net(definition, sample_shape=sample_shape)
        if len(deploy.inputs) != 1 or not deploy.outputs:
            raise NetbrewError(
                f"The net has {len(deploy.inputs)} inputs, and a prediction gives it one picture. "
                "Feed it from a script instead.",
                file=definition.path,
            )
        ((self.input_name, shape),) = deploy.inputs.items()
        self.data = deploy.data_layer
        known = deploy.preprocessing()
        self.knows_preprocessing = known is not None
        self.preprocessing = known or Preprocessing(shape[1:])
        if self.preprocessing.input_shape != shape[1:]:
            raise NetbrewError(
                "The preprocessing.json beside this net is for an input of another shape. Move "
                "it away, or export the model again.",
                file=definition.path,
            )
        path = self.data.source_path if self.data else None
        self._recipe = (Recipe.beside(path) if path else None) or Recipe()
        self._names = list(self._recipe.targets) or deploy.class_names()
        self.net = Net.build(
            deploy.definition, TEST, seed=0, allow_python=allow_python, forward_only=True
        )
        producers = {name: node.layer for node in self.net.nodes for name in node.top_names}
        likely = [name for name in deploy.outputs if producers[name].type == "Softmax"]
        self._output = (likely or deploy.outputs)[-1]
        self._last_step = producers[self._output].type

    def predict(self, values: Floats, names: list[str] | None = None) -> Prediction:
        """`values` is one sample as `preprocessing` gives it."""
        node = next(node for node in self.net.nodes if self.input_name in node.top_names)
        blob = node.top[node.top_names.index(self.input_name)]
        blob.data = values  # in every place of the batch, where a deploy net fixes a larger one
        self.net.executor.forward()
        output = self.net.blobs[self._output].data
        is_batched = output.ndim > 0 and len(output) == len(blob.data)
        output = np.array(output[0] if is_batched else output, ndmin=1)
        if math.prod(output.shape[1:]) > 1 or output.size > _LARGEST_LISTED:
            return Prediction(values, output, False, [])
        output, names = output.ravel(), names or self._names
        is_binary = self._last_step == "Sigmoid" and output.size == 1 and not self._recipe.targets
        if is_binary:
            output = np.concatenate([1 - output, output])
        elif output.size == len(self._recipe.targets):
            output = self._recipe.in_own_units(output)
        is_probabilities = is_binary or self._last_step == "Softmax"
        return Prediction(values, output, is_probabilities, class_names(names, output.size))
