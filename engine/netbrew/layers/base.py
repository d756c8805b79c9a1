"""Layer: all that the palette, the forms, `check` and the engine know about a layer type."""

from __future__ import annotations

import builtins
import enum
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import Blob, BlobList, Shape, format_shape
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.fillers import fill
from netbrew.proto.caffe_pb2 import TEST, FillerParameter, LayerParameter

Blobs = Sequence[Blob]
Shapes = Sequence[Shape]


class Category(enum.Enum):
    DATA = "Data"
    VISION = "Vision"
    COMMON = "Common"
    ACTIVATION = "Activation"
    NORMALIZATION = "Normalization"
    RECURRENT = "Recurrent"
    UTILITY = "Utility"
    LOSS = "Loss"


@dataclass(frozen=True)
class Ports:
    """The bottoms or tops that a layer takes, by role."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    unlimited: bool = False  # whether the last role may repeat

    def allows(self, count: int) -> bool:
        most = len(self.required) + len(self.optional)
        return count >= len(self.required) and (self.unlimited or count <= most)

    def role(self, index: int) -> str:
        roles = self.required + self.optional
        return roles[min(index, len(roles) - 1)] if roles else ""


@dataclass(frozen=True)
class Learnable:
    """One of a layer's own blobs, before it has memory."""

    role: str  # "weights", "bias", "mean"...
    shape: Shape
    filler: FillerParameter = field(default_factory=FillerParameter)
    learned: bool = True  # False for statistics, which the solver must leave alone


@dataclass(frozen=True)
class Window:
    """Along one spatial axis, top cell i sees `size` bottom cells from `i * stride - pad` on."""

    size: float
    stride: float = 1  # below 1 where a layer enlarges
    pad: float = 0


@dataclass(frozen=True)
class LayerContext:
    phase: int = TEST
    folder: Path | None = None  # of the net's file, for relative paths
    seed: int = 0  # this layer's own, derived from the run's
    sample_shape: Shape | None = None  # what the user says a sample is, if the data is missing


class ShapeUnknownError(NetbrewError):
    """The shapes depend on something that is not at hand: data files, or the user's code.

    Analysis takes this for a warning and goes on; a net cannot be built past it.
    """


class Layer:
    """A layer type. The first line of its docstring is its summary in the palette.

    Analysis uses the constructor and the rules (`top_shapes` to `advice`), which touch no tensor
    and compile nothing. A net goes on to `setup`, `reshape`, `forward` and `backward`, which are
    also all that a Python layer needs. Refuse bad input with `NetbrewError(message, field=...)`;
    the caller adds the file, line and layer.
    """

    type: ClassVar[str] = "Python"
    category: ClassVar[Category] = Category.UTILITY
    bottom_ports: ClassVar[Ports] = Ports(("input",))
    top_ports: ClassVar[Ports] = Ports(("output",))
    param_fields: ClassVar[tuple[str, ...]] = ()  # its messages in LayerParameter
    common_fields: ClassVar[tuple[str, ...]] = ()  # field paths that a form shows first
    starter: ClassVar[str] = ""  # prototxt fields that make a new layer of this type work
    name_stem: ClassVar[str] = ""  # for a new layer's name, if not the type in lower case
    fork: ClassVar[str] = ""  # the fork that it comes from, if Caffe itself lacks it

    in_place: ClassVar[bool] = False  # whether top 0 may be the very blob that bottom 0 is
    is_loss: ClassVar[bool] = False  # top 0 has loss weight 1 unless given, and may be unnamed
    tops_share_data: ClassVar[bool] = False  # its tops are views of its bottom's data

    # Traits: what checks, evaluation and exports ask of a type, so that none goes by its name.
    is_source: ClassVar[bool] = False  # without bottoms, its tops come from outside the net
    is_linear: ClassVar[bool] = False  # each output is a learned, weighted sum of inputs
    outputs_field: ClassVar[str] = ""  # the field that sets the number of those outputs
    is_intermediate: ClassVar[bool] = False  # its top is of no use as a net's output
    rescales_input: ClassVar[bool] = False  # so raw pixels may be fed to it
    normalizes: ClassVar[bool] = False  # its top is the same however large its bottom is
    caffe_keeps_copy: ClassVar[bool] = False  # in Caffe its top may safely be overwritten
    takes_class_labels: ClassVar[bool] = False  # bottom 1 has a class for each set of scores
    takes_boxes: ClassVar[bool] = False  # its last bottom has the true boxes
    takes_targets: ClassVar[bool] = False  # bottom 1 has a wanted value for each of bottom 0
    predicted_bottoms: ClassVar[int] = 1  # how many of a loss's first bottoms may be predictions
    applies: ClassVar[str] = ""  # the type of the activation that a loss applies to its scores
    varying_axis: ClassVar[int | None] = None  # of its tops, whose size only forward finds out
    freeze_field: str = ""  # the flag that stops it from changing, where lr_mult does not

    # What `backward` reads, so that the net can save it from layers that work in place.
    backward_reads_bottom: bool = False
    backward_reads_top: bool = False
    # Whether `reshape` must run before every forward pass, as the shapes depend on values.
    reshapes_each_pass: bool = False
    # Whether forward and backward do nothing but launch kernels, and so can be replayed.
    replayable: bool = False

    def __init__(self, param: LayerParameter, context: LayerContext | None = None) -> None:
        self.layer_param = param
        self.name = param.name
        # A Python layer's constructor passes on only `param`, as in pycaffe. Its context is set.
        self.context: LayerContext = context or getattr(self, "context", LayerContext())
        self.phase = self.context.phase
        self.blobs = BlobList()
        self.param_propagate_down: list[bool] = []
        self.loss_weights: list[float] = []
        # Forward passes so far, kept by layers that read data or draw random numbers: their
        # output is a function of the seed and this. An array, so that a kernel can advance it.
        self.position: NDArray[np.int64] = np.zeros(1, np.int64)

    @classmethod
    def _class_for(cls, param: LayerParameter, context: LayerContext) -> builtins.type[Layer]:
        """The class that runs a layer of this type with these settings."""
        return cls

    # Rules

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        """The shape of each top that the layer was given (of top 0 at least, for a loss)."""
        return [bottoms[0]]

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        return []

    def multiply_adds(self, bottoms: Shapes, tops: Shapes) -> int:
        """For one forward pass over the batch."""
        return 0

    def windows(self, bottoms: Shapes) -> tuple[Window, ...] | None:
        """How a top cell sees bottom 0 along each of the last axes.

        Empty if it sees only its own place, and None if it sees everything or loses the axes.
        """
        return ()

    def differentiable(self, bottom_index: int) -> bool:
        """False for labels, indices and the like, which get no gradient even if forced."""
        return True

    def keeps_shape(self, bottom: Shape | None) -> bool:
        """For a type that works in place, whether one blob can be this bottom and its top too."""
        return True

    def caption(self) -> str:
        """The main settings in a few characters, for the layer's node."""
        return ""

    def shape_formula(self, bottoms: Shapes) -> str:
        """How the top's shape comes about, with this layer's numbers."""
        tops = ", ".join(map(format_shape, self.top_shapes(bottoms)))
        return f"{', '.join(map(format_shape, bottoms))} → {tops}" if bottoms else tops

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        """Warnings about settings that run but are probably not what the user wants.

        In a `Fix`, a `layer_index` of None stands for this layer.
        """
        return ()

    # Running

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        """Runs once, with the bottoms shaped: makes the learnable blobs and opens files."""
        for index, learnable in enumerate(self.learnables([blob.shape for blob in bottom])):
            blob = Blob(learnable.shape)
            fill(blob.data, learnable.filler, np.random.default_rng([self.context.seed, index]))
            self.blobs.append(blob)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        """Runs after `setup`, and again whenever a blob's shape or memory has changed."""
        shapes = [blob.shape for blob in bottom]
        top_shapes = self.top_shapes(shapes)
        for learnable, blob in zip(self.learnables(shapes), self.blobs, strict=True):
            if learnable.shape != blob.shape:
                raise NetbrewError(
                    f"A bottom of {', '.join(map(format_shape, shapes)) or 'nothing'} needs "
                    f"{learnable.role} of {format_shape(learnable.shape)}, but the layer has "
                    f"{format_shape(blob.shape)}. Change only sizes that these do not depend on."
                )
        for blob, shape in zip(top, top_shapes, strict=False):
            blob.reshape(*shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        """Overwrites each top's data."""

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        """Overwrites the diff of each bottom asked for, and adds to its own blobs' diffs."""

    def _expect_blobs(self, count: int) -> None:
        """Told how many blobs its weights have, for a type whose settings may leave that open."""

    def carried_state(self) -> dict[str, NDArray[Any]]:
        """Live arrays that one pass leaves for the next; a snapshot saves and refills them."""
        return {"position": self.position}

    def internals(self) -> dict[str, object]:
        """Sizes, arrays and blobs under the names of Caffe's members, such as `M_`."""
        return {}

    def close(self) -> None:
        """Releases files and threads. May be called more than once."""
