"""PassRecord: all that it takes to play one pass of a net again, bit for bit, on another net."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from netbrew.blob import Shape
from netbrew.errors import NetbrewError, Problem
from netbrew.inspection.indices import Array, Index
from netbrew.inspection.layer_key import LayerKey, keys_of
from netbrew.proto.caffe_pb2 import TEST, NetState, SolverParameter
from netbrew.prototxt.definition import LayerDefinition, NetDefinition
from netbrew.prototxt.phases import is_included
from netbrew.solver.solver import Step

ByLayer = Mapping[LayerKey, Sequence[Array]]


@dataclass(frozen=True)
class Unit:
    """One value of one top: a neuron's output for one sample."""

    layer: LayerKey
    top: int
    index: Index

    def diff(self, shape: Shape) -> Array:
        """The top's diff from which a backward pass gives this value's gradients."""
        diff = np.zeros(shape, np.float32)
        diff[self.index] = 1
        return diff


@dataclass(frozen=True, eq=False)
class TopDiff:
    """A diff given to one top, from which the backward pass starts in place of the loss."""

    layer: LayerKey
    top: int
    values: Array

    def diff(self, shape: Shape) -> Array:
        try:
            return np.broadcast_to(self.values, shape)
        except ValueError:
            message = "The diff that was typed no longer fits its output. Type it again."
            raise NetbrewError(message, layer=self.layer.name) from None


Goal = Unit | TopDiff


@dataclass(frozen=True, eq=False)
class ParamState:
    """What the solver knew of one parameter before an update."""

    lr_mult: float
    decay_mult: float
    history: Sequence[Array]


@dataclass(frozen=True, eq=False)
class SolverStep:
    """All that goes into an iteration's update, beside the weights and their gradients."""

    param: SolverParameter
    iteration: int
    rate: float
    gradient_norm: float | None  # over all parameters, if the solver clips
    states: Mapping[LayerKey, Sequence[ParamState]]


@dataclass(frozen=True)
class NetSetup:
    """What `Net.build` needs to make the same net again."""

    definition: NetDefinition
    phase: int
    layers: tuple[LayerDefinition, ...] | None  # None for those that the phase's rules pick
    seed: int
    allow_python: bool
    force_backward: bool = False

    @property
    def picked_layers(self) -> Sequence[LayerDefinition]:
        state = NetState()
        state.CopyFrom(self.definition.header.state)
        state.MergeFrom(NetState(phase=self.phase))  # type: ignore[arg-type]
        layers = self.definition.layers
        return self.layers or [each for each in layers if is_included(each.param, state)]


@dataclass(frozen=True, eq=False)
class PassRecord:
    """The inputs, weights and layer states of a pass. Its arrays are copies, never written to."""

    setup: NetSetup
    title: str
    inputs: Mapping[str, Array]  # the tops of the data and input layers
    weights: ByLayer  # as the pass found them
    states: Mapping[LayerKey, Mapping[str, Array]] = field(default_factory=dict)
    class_names: Sequence[str] = ()
    made_up: bool = False  # whether the inputs are random
    iteration: int | None = None  # if the pass was one of a run
    blocking_problem: Problem | None = None  # why some layers were left out
    passes: int = 1  # in its iteration
    # What a replay cannot work out: sums over several passes, and the solver's steps.
    gradients: ByLayer = field(default_factory=dict)
    updates: ByLayer = field(default_factory=dict)
    updated: ByLayer = field(default_factory=dict)  # the weights that the iteration left
    solver_step: SolverStep | None = None
    top_diff: Goal | None = None  # where the backward pass starts, if not at the loss
    progress: Step | None = None  # the last step done, if the pass is not over

    @property
    def input_shapes(self) -> dict[str, Shape]:
        return {name: values.shape for name, values in self.inputs.items()}

    @property
    def image_name(self) -> str | None:
        """The input that looks most like a picture."""
        return max(self.inputs, key=lambda name: min(self.inputs[name].ndim, 4), default=None)

    @property
    def batch_size(self) -> int:
        name = self.image_name
        return 1 if name is None or not self.inputs[name].ndim else len(self.inputs[name])

    @property
    def label_name(self) -> str | None:
        others = (name for name in self.inputs if name != self.image_name)
        return next((name for name in others if self.inputs[name].size == self.batch_size), None)

    def label(self, sample: int) -> float | None:
        name = self.label_name
        return None if name is None else float(self.inputs[name].reshape(-1)[sample])

    def class_name(self, label: float) -> str | None:
        known = label.is_integer() and 0 <= label < len(self.class_names)
        return self.class_names[int(label)] if known else None

    def sample(self, number: int) -> dict[str, Array]:
        """The inputs of a batch that holds only that sample."""
        return {
            name: values[number : number + 1] if values.shape[:1] == (self.batch_size,) else values
            for name, values in self.inputs.items()
        }

    def with_weights(self, typed: Mapping[tuple[LayerKey, int], Array]) -> PassRecord:
        """With other values for some parameters, and for those that share them by name."""
        layers = [each.param for each in self.setup.picked_layers]
        names = {
            (key, number): spec.name
            for key, layer in zip(keys_of([each.name for each in layers]), layers, strict=True)
            for number, spec in enumerate(layer.param)
            if spec.name
        }
        weights = {key: list(blobs) for key, blobs in self.weights.items()}
        for place, values in typed.items():
            sharers = [other for other, name in names.items() if name == names.get(place)]
            for key, number in sharers or [place]:
                blobs = weights.get(key, [])
                if number < len(blobs) and blobs[number].size == values.size:
                    blobs[number] = values.reshape(blobs[number].shape)
        return replace(self, weights=weights)

    def tested(self, inputs: Mapping[str, Array] | None = None) -> PassRecord:
        """The latest weights in the TEST phase, where no sample depends on others or on chance."""
        setup = replace(self.setup, force_backward=True)
        if setup.phase != TEST:
            setup = replace(setup, phase=TEST, layers=None)
        arrays = {k: np.asarray(v, np.float32) for k, v in (inputs or self.inputs).items()}
        weights, title = self.weights, self.title
        if self.updated:
            weights, title = self.updated, f"After {title.lower()}"
        return PassRecord(
            setup,
            title,
            arrays,
            weights,
            class_names=self.class_names,
            made_up=self.made_up and inputs is None,
            iteration=self.iteration,
            blocking_problem=self.blocking_problem,
        )
