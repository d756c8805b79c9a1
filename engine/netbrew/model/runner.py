"""Runs a model's deploy net on arrays."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from netbrew.blob import Floats, format_shape
from netbrew.errors import NetbrewError
from netbrew.inference.forward_pass import ForwardPass
from netbrew.layers.registry import is_a
from netbrew.model.deploy_net import DeployNet
from netbrew.net.net import Net
from netbrew.net.nodes import input_blob


class Runner:
    def __init__(self, net: Net, deploy: DeployNet, *, constant: bool = False) -> None:
        """With `constant`, the net's weights are packed and the net serves nothing else."""
        self.net, self._deploy = net, deploy
        self._run: Callable[[], object] = net.executor.forward
        if constant:
            nodes = [node for node in net.nodes if not is_a(node.layer.type, "Input")]
            self._run = ForwardPass(nodes, release=True).run

    def forward(self, inputs: Mapping[str, ArrayLike]) -> dict[str, Floats]:
        for name, values in checked_inputs(self._deploy, inputs).items():
            blob = input_blob(self.net.nodes, name)
            blob.reshape(*values.shape)
            blob.data = values
        self._run()
        return {name: self.net.blobs[name].data.copy() for name in self._deploy.outputs}

    def close(self) -> None:
        self.net.close()


def checked_inputs(deploy: DeployNet, inputs: Mapping[str, ArrayLike]) -> dict[str, Floats]:
    if inputs.keys() != deploy.inputs.keys():
        raise NetbrewError(
            f"The arrays given are for {', '.join(inputs) or 'no input'}, but the net takes "
            f"{', '.join(deploy.inputs) or 'none'}. Give one for each, by name."
        )
    arrays = {name: np.asarray(values, np.float32) for name, values in inputs.items()}
    for name, values in arrays.items():
        if values.ndim != len(deploy.inputs[name]):
            raise NetbrewError(
                f'The array for "{name}" is {format_shape(values.shape)}, and the net takes '
                f"{format_shape(deploy.inputs[name])}. Give it as many axes, the batch first."
            )
    return arrays
