"""The current model: a net and its weights, for inspecting, evaluating, predicting and export."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from netbrew.blob import from_array
from netbrew.errors import NetbrewError
from netbrew.net.net import Net
from netbrew.net.weight_files import StoredBlob, StoredLayer, read_weights, write_message
from netbrew.net.weights import WeightReport, load_weights
from netbrew.proto.caffe_pb2 import NetParameter
from netbrew.prototxt.definition import NetDefinition, SolverDefinition
from netbrew.solver.solver import Solver
from netbrew.util.files import StrPath

Caller = Callable[[Callable[[Solver], Any]], Future[Any]]


@dataclass(frozen=True, eq=False)
class Model:
    """The weights are in `file`, or else in a run's solver. The methods block: call them from a
    background task."""

    title: str
    net: NetDefinition
    solver: SolverDefinition | None = None
    file: Path | None = None
    call: Caller | None = None
    trained: bool = True  # False for what a diverged run left, which is only for inspecting
    allow_python: bool = False

    @property
    def live(self) -> bool:
        return self.call is not None

    def weights(self) -> list[StoredLayer]:
        """A copy, all from one iteration."""
        if self.call is None:
            return read_weights(self.file) if self.file else []
        try:
            stored: list[StoredLayer] = self.call(_copy_weights).result()
        except CancelledError:
            message = f'The run "{self.title}" has been closed. Choose one of its snapshots.'
            raise NetbrewError(message) from None
        return stored

    def load_into(self, net: Net) -> WeightReport:
        return load_weights(net.layers, self.weights(), self.file)

    def save(self, path: StrPath) -> None:
        stored = {layer.name: layer for layer in self.weights()}
        message = NetParameter(name=self.net.header.name)
        for definition in self.net.layers:
            layer = message.layer.add()
            layer.CopyFrom(definition.param)
            if source := stored.pop(layer.name, None):
                layer.ClearField("blobs")
                layer.blobs.extend(from_array(source.blobs[i].values) for i in sorted(source.blobs))
        write_message(path, message)


def _copy_weights(solver: Solver) -> list[StoredLayer]:
    return [
        StoredLayer(layer.name, {i: StoredBlob(b.data.copy()) for i, b in enumerate(layer.blobs)})
        for layer in solver.net.layers
        if layer.blobs
    ]
