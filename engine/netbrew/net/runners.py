"""Runs one node, reshaping it when its blobs change and saving what in-place layers overwrite."""

from __future__ import annotations

from dataclasses import dataclass, field

from netbrew.blob import Blob, Shape
from netbrew.kernels import elementwise
from netbrew.net.nodes import Node


@dataclass(eq=False)
class NodeRunner:
    """A node, with the blobs that its backward pass is handed in place of overwritten ones."""

    node: Node
    backward_bottom: list[Blob]
    backward_top: list[Blob]
    saved: Blob | None = None  # its bottom from before it worked in place, if that is needed
    layout: int = -1
    reshapes: int = 0  # so far
    _shapes: list[Shape] = field(default_factory=list)

    @property
    def blobs(self) -> list[Blob]:
        return [*self.node.bottom, *self.node.top, *self.node.layer.blobs]

    @property
    def replayable(self) -> bool:
        return self.node.layer.replayable and not self.node.layer.reshapes_each_pass

    def current_layout(self) -> int:
        return sum(blob.layout for blob in self.blobs)

    def reshape(self) -> None:
        node = self.node
        self.reshapes += 1
        with node.blamed():
            node.layer.reshape(node.bottom, node.top)
        self.after_reshape()

    def after_reshape(self) -> None:
        """Sizes the saved bottom, gives each loss its weight as diff, and notes the shapes."""
        node = self.node
        if self.saved is not None:
            self.saved.reshape(*node.bottom[0].shape)
        for weight, top in zip(node.layer.loss_weights, node.top, strict=True):
            if weight:
                top.diff[...] = weight
        self.layout, self._shapes = self.current_layout(), [blob.shape for blob in self.blobs]

    def reshape_if_stale(self) -> None:
        if self.layout != self.current_layout():
            self.reshape()

    def reshape_for_backward(self) -> None:
        """Reshapes only if a shape changed, since that may wipe what the forward pass kept."""
        shapes = [blob.shape for blob in self.blobs]
        if shapes != self._shapes and not self.node.layer.reshapes_each_pass:
            self.reshape()

    def save_bottom(self) -> None:
        if self.saved is not None:
            elementwise.copy(self.node.bottom[0].data, self.saved.data)

    def forward(self) -> None:
        self.save_bottom()
        self.node.layer.forward(self.node.bottom, self.node.top)

    def backward(self) -> None:
        self.node.layer.backward(self.backward_top, self.node.propagate_down, self.backward_bottom)

    def loss(self) -> float:
        weighted = zip(self.node.layer.loss_weights, self.node.top, strict=True)
        return sum(weight * _total(top) for weight, top in weighted if weight)


def _total(blob: Blob) -> float:
    return float(blob.data.item() if blob.count == 1 else blob.data.sum(dtype=float))


def make_runners(nodes: list[Node]) -> list[NodeRunner]:
    runners = {node: NodeRunner(node, list(node.bottom), list(node.top)) for node in nodes}
    for node, runner in runners.items():
        if node.in_place and node.producers[0] in runners:
            _save_if_needed(runner, runners[node.producers[0]])
    return list(runners.values())


def _save_if_needed(runner: NodeRunner, producer: NodeRunner) -> None:
    """Gradients must be those of the same net written without in-place layers."""
    node, blob = runner.node, runner.node.bottom[0]
    for_itself = node.need_backward and node.layer.backward_reads_bottom
    for_producer = producer.node.need_backward and producer.node.layer.backward_reads_top
    if for_itself or for_producer:
        runner.saved = Blob()
        runner.saved.share_diff(blob)
        runner.backward_bottom[0] = runner.saved
        producer.backward_top[producer.node.top.index(blob)] = runner.saved
