"""The flat list of a net's learnable blobs, which is what a solver updates."""

from dataclasses import dataclass

from netbrew.analysis.sharing import SharedParameters
from netbrew.blob import Blob
from netbrew.layers.base import Learnable
from netbrew.net.nodes import Node
from netbrew.proto.caffe_pb2 import ParamSpec


@dataclass(eq=False)
class Parameter:
    """A blob that owns its memory; layers that share it have views."""

    blob: Blob
    layer_name: str
    role: str
    spec: ParamSpec  # with what each layer that shares it says
    learned: bool

    @property
    def lr_mult(self) -> float:
        return self.spec.lr_mult if self.learned else 0.0

    @property
    def decay_mult(self) -> float:
        return self.spec.decay_mult if self.learned else 0.0


def collect_parameters(nodes: list[Node], force_backward: bool) -> list[Parameter]:
    """Also joins shared blobs, and tells each layer which of its blobs need a gradient."""
    parameters: list[Parameter] = []
    named: dict[str, Parameter] = {}
    sharing = SharedParameters()
    for node in nodes:
        layer, specs = node.layer, node.layer.layer_param.param
        with node.blamed():
            shared = sharing.add(layer.layer_param, [blob.shape for blob in layer.blobs])
        declared = layer.learnables([blob.shape for blob in node.bottom])
        layer.param_propagate_down = []
        for index, blob in enumerate(layer.blobs):
            # A Python layer makes its blobs without declaring them.
            learnable = declared[index] if declared else Learnable(f"blob {index}", blob.shape)
            spec = specs[index] if index < len(specs) else ParamSpec()
            if index in shared:
                parameter = named[spec.name]
                blob.share_data(parameter.blob)
                blob.share_diff(parameter.blob)
            else:
                parameter = Parameter(
                    blob, layer.name, learnable.role, ParamSpec(), learnable.learned
                )
                parameters.append(parameter)
                named[spec.name] = parameter
            parameter.spec.MergeFrom(spec)
            wanted = force_backward or spec.lr_mult != 0
            layer.param_propagate_down.append(learnable.learned and wanted)
    return parameters
