"""Net: layers joined by blobs, with pycaffe's interface."""

from __future__ import annotations

import itertools
import logging
import os
import weakref
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netbrew.analysis.memory import require_room
from netbrew.analysis.net import analyse, layer_seed
from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.analysis.solver import hdf5_names_warning
from netbrew.blob import Blob, Floats, Shape, format_shape
from netbrew.errors import BadValueError, NetbrewError, Problem, UnknownNameError, errors_among
from netbrew.layers.base import Layer
from netbrew.layers.registry import is_a
from netbrew.net import weight_files
from netbrew.net.execution import Executor
from netbrew.net.named_blobs import NamedBlobs, NamedParams
from netbrew.net.nodes import UNNAMED_TOP, Node, input_blob, make_nodes, plan_backward
from netbrew.net.parameters import collect_parameters
from netbrew.net.script_members import ScriptMembers
from netbrew.net.weights import WeightReport, load_weights, share_weights
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.reading import read_net
from netbrew.util import files
from netbrew.util.seeding import next_seed

log = logging.getLogger(__name__)


class Net(ScriptMembers):
    """`Net(file, phase, weights=...)`, or pycaffe's older `Net(file, weights, phase)`.

    Creating one from Python allows its Python layers to run.
    """

    def __init__(
        self,
        network_file: files.StrPath,
        phase: int | files.StrPath,
        level: int | None = None,
        stages: Iterable[str] | None = None,
        weights: files.StrPath | None = None,
    ) -> None:
        if isinstance(phase, str | os.PathLike):
            weights, phase, level = phase, -1 if level is None else level, None
        if phase not in (TRAIN, TEST):
            raise NetbrewError("The phase must be netbrew.TRAIN or netbrew.TEST.")
        seed = next_seed()
        analysis = analyse(
            read_net(network_file), phase, level=level, stages=stages or (), seed=seed
        )
        log_problems(analysis.problems)
        self._build(analysis, allow_python=True)
        if weights is not None:
            self.copy_from(weights)

    @classmethod
    def build(
        cls,
        definition: NetDefinition,
        phase: int,
        *,
        seed: int | None = None,
        sample_shape: Shape | None = None,
        allow_python: bool = False,
        force_backward: bool = False,
        forward_only: bool = False,
    ) -> Self:
        seed = next_seed() if seed is None else seed
        return cls.from_analysis(
            analyse(definition, phase, seed=seed, sample_shape=sample_shape),
            allow_python=allow_python,
            force_backward=force_backward,
            forward_only=forward_only,
        )

    @classmethod
    def from_analysis(cls, analysis: NetAnalysis, **options: bool) -> Self:
        """Takes over the analysis' layers, so each analysis serves for one net."""
        net = cls.__new__(cls)
        net._build(analysis, **options)
        return net

    def _build(
        self,
        analysis: NetAnalysis,
        allow_python: bool = False,
        force_backward: bool = False,
        forward_only: bool = False,
    ) -> None:
        if errors := errors_among(analysis.problems):
            raise NetbrewError(errors)
        force_backward = not forward_only and (force_backward or analysis.net.header.force_backward)
        trains = analysis.state.phase == TRAIN and bool(analysis.under_loss) and not forward_only
        require_room(analysis, force_backward or trains)
        self.analysis, self.definition = analysis, analysis.net
        self.seed, self.allow_python = analysis.seed, allow_python
        self.name = analysis.net.header.name
        self.phase = analysis.state.phase
        self.nodes = make_nodes(
            analysis, [_runnable(each, allow_python) for each in analysis.layers]
        )
        self.layers = [node.layer for node in self.nodes]
        self._closer = weakref.finalize(self, _close_all, self.layers)
        try:
            for node in self.nodes:
                _set_up(node)
            self.parameters = collect_parameters(self.nodes, force_backward)
        except BaseException:
            self.close()
            raise
        if forward_only:
            for node in self.nodes:
                node.propagate_down = [False] * len(node.bottom)
        else:
            plan_backward(self.nodes, force_backward)
        self.executor = Executor(self.nodes)
        self._index_by_name()

    def _index_by_name(self) -> None:
        blobs: dict[str, Blob] = {}
        self.blob_loss_weights: OrderedDict[str, float] = OrderedDict()
        self.inputs: list[str] = []
        unread: set[str] = set()
        for node in self.nodes:
            blobs.update(zip(node.top_names, node.top, strict=True))
            self.blob_loss_weights.update(zip(node.top_names, node.layer.loss_weights, strict=True))
            self.inputs += node.top_names if is_a(node.layer.type, "Input") else []
            unread.difference_update(node.bottom_names)
            unread.update(node.top_names)
        self.outputs = sorted(unread - {UNNAMED_TOP})
        # Scripts write into these, so they keep their names from a layer that only seems in place.
        for node in self.nodes:
            for name, blob in zip(node.top_names, node.top, strict=True):
                if is_a(node.layer.type, "Input") and name not in unread:
                    blobs[name] = blob
        self.blobs = NamedBlobs(blobs)
        self.layer_dict = OrderedDict((layer.name, layer) for layer in self.layers)
        self.params = NamedParams({layer.name: layer.blobs for layer in self.layers if layer.blobs})
        self.top_names = OrderedDict((node.layer.name, node.top_names) for node in self.nodes)
        self.bottom_names = OrderedDict((node.layer.name, node.bottom_names) for node in self.nodes)

    # Passes

    def forward(
        self,
        blobs: Sequence[str] | None = None,
        start: str | None = None,
        end: str | None = None,
        **inputs: ArrayLike,
    ) -> dict[str, Floats]:
        """Runs from layer `start` through `end`, and gives the live outputs and `blobs`."""
        first, last = self._position(start, 0), self._position(end, len(self.nodes) - 1)
        self._assign(inputs, self.inputs, "data")
        self.executor.forward(first, last + 1)
        node = self.nodes[last] if end is not None else None
        found = (
            self._named(self.outputs)
            if node is None
            else zip(node.top_names, node.top, strict=True)
        )
        return {name: blob.data for name, blob in [*found, *self._named(blobs)]}

    def backward(
        self,
        diffs: Sequence[str] | None = None,
        start: str | None = None,
        end: str | None = None,
        **output_diffs: ArrayLike,
    ) -> dict[str, Floats]:
        """Runs from layer `start` down to `end`, and gives the inputs' live diffs and `diffs`."""
        last, first = self._position(start, len(self.nodes) - 1), self._position(end, 0)
        self._assign(output_diffs, self.outputs, "diff")
        self.executor.backward(first, last + 1)
        node = self.nodes[first] if end is not None else None
        found = (
            self._named(self.inputs)
            if node is None
            else zip(node.bottom_names, node.bottom, strict=True)
        )
        return {name: blob.diff for name, blob in [*found, *self._named(diffs)]}

    def forward_all(
        self, blobs: Sequence[str] | None = None, **inputs: ArrayLike
    ) -> dict[str, Floats]:
        """Runs any number of samples through, a batch at a time."""
        return self._in_batches(inputs, blobs, None, backward=False)[0]

    def forward_backward_all(
        self,
        blobs: Sequence[str] | None = None,
        diffs: Sequence[str] | None = None,
        **arrays: ArrayLike,
    ) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """`arrays` holds the inputs and the outputs' diffs."""
        return self._in_batches(arrays, blobs, diffs, backward=True)

    def reshape(self) -> None:
        """Carries new input shapes through the net without running it."""
        self.executor.reshape()

    def clear_param_diffs(self) -> None:
        for parameter in self.parameters:
            parameter.blob.diff[...] = 0

    def set_input_arrays(self, data: ArrayLike, labels: ArrayLike) -> None:
        node = next((node for node in self.nodes if is_a(node.layer.type, "MemoryData")), None)
        if node is None:
            raise NetbrewError("set_input_arrays needs a MemoryData layer, and the net has none.")
        with node.blamed():
            node.layer.set_arrays(data, labels)  # type: ignore[attr-defined]

    _set_input_arrays = set_input_arrays

    # Weights

    def copy_from(self, path: files.StrPath) -> WeightReport:
        """Loads a caffemodel, binary or HDF5, into the layers of the same names."""
        report = load_weights(self.layers, weight_files.read_weights(path), Path(path))
        sound = report.matched and not report.non_finite
        log.log(logging.INFO if sound else logging.WARNING, "%s: %s", path, report)
        return report

    load_hdf5 = copy_from

    def share_with(self, other: Net) -> None:
        """From now on, uses the very weights of `other`'s layers of the same names."""
        share_weights(self.layers, other.layers)

    def save(self, path: files.StrPath, write_diff: bool = False) -> None:
        weight_files.write_weights(path, self.name, self._written_layers(), diffs=write_diff)

    def save_hdf5(self, path: files.StrPath, write_diff: bool = False) -> None:
        layers = self._written_layers()
        weight_files.write_weights_hdf5(path, layers, diffs=write_diff)
        if warning := hdf5_names_warning(layer.name for layer in layers if layer.blobs):
            log.warning("%s: %s", path, warning)

    # Lifetime

    def reseed(self, seed: int) -> None:
        """Makes the layers draw what they would have, had the net been built with this seed."""
        self.seed = seed
        for position, layer in enumerate(self._written_layers()):
            layer.context = replace(layer.context, seed=layer_seed(seed, self.phase, position))
        self.executor.invalidate()

    def close(self) -> None:
        """Releases data files and threads now, rather than when the net is collected."""
        self._closer()

    def _written_layers(self) -> list[Layer]:
        return [node.layer for node in self.nodes if node.definition is not None]

    def _position(self, layer: str | None, default: int) -> int:
        if layer is not None and layer not in self.layer_dict:
            raise UnknownNameError(
                f'The net has no layer "{layer}". See `layer_dict` for its names.'
            )
        return default if layer is None else self._layer_names.index(layer)

    def _blob(self, name: str) -> Blob:
        if name not in self.blobs:
            raise UnknownNameError(f'The net has no blob "{name}". See `blobs` for its names.')
        return self.blobs[name]

    def _named(self, names: Sequence[str] | None) -> Iterable[tuple[str, Blob]]:
        return [(name, self._blob(name)) for name in names or ()]

    def _assign(self, arrays: Mapping[str, ArrayLike], names: list[str], part: str) -> None:
        if arrays and set(arrays) != set(names):
            raise NetbrewError(
                f"The arrays given are for {', '.join(arrays)}, but the net takes "
                f"{', '.join(names) or 'none'}. Give one for each, or none."
            )
        for name, values in arrays.items():
            blob = input_blob(self.nodes, name) if part == "data" else self.blobs[name]
            try:
                getattr(blob, part)[...] = _fitted(np.asarray(values), blob.shape)
            except ValueError as error:
                raise BadValueError(
                    f'The array for "{name}" is {format_shape(np.shape(values))}, and the blob is '
                    f"{format_shape(blob.shape)}. The first axis counts samples, even if there is "
                    "one. Reshape the array or the blob, or use forward_all for more samples."
                ) from error

    def _in_batches(
        self,
        arrays: Mapping[str, ArrayLike],
        blobs: Sequence[str] | None,
        diffs: Sequence[str] | None,
        backward: bool,
    ) -> tuple[dict[str, Floats], dict[str, Floats]]:
        given = {name: np.asarray(values, np.float32) for name, values in arrays.items()}
        counts = {values.shape[:1] for values in given.values()}
        if len(counts) != 1 or counts == {()}:
            raise NetbrewError("Give the inputs by name, each with the same number of samples.")
        (count,), size = counts.pop(), self._blob(next(iter(given))).shape[0]
        if size == 0:
            raise NetbrewError("The net's batch is empty. Reshape its input to 1 sample or more.")
        gathered: tuple[dict[str, list[Floats]], ...] = ({}, {})
        for start, batch in zip(itertools.count(0, size), self._batch(given)):
            tops = {name: batch.pop(name) for name in self.outputs if backward and name in batch}
            self._assign(batch, self.inputs, "data")
            results = [self.forward(blobs)]
            if backward:
                self._assign(tops, self.outputs, "diff")
                results.append(self.backward(diffs))
            for found, result in zip(gathered, results, strict=False):
                for name, values in result.items():
                    found.setdefault(name, []).append(np.atleast_1d(values)[: count - start].copy())
        outputs, gradients = ({k: np.concatenate(v) for k, v in each.items()} for each in gathered)
        return outputs, gradients


def log_problems(problems: Iterable[Problem]) -> None:
    """Errors are left out, since they are raised."""
    for problem in problems:
        if problem.severity != "error":
            log.log(
                logging.WARNING if problem.severity == "warning" else logging.INFO, "%s", problem
            )


def _runnable(report: LayerReport, allow_python: bool) -> Layer:
    assert report.layer is not None, "analysis reports an error for each layer it cannot make"
    if not report.is_a("Python"):
        return report.layer
    try:
        if not allow_python:
            raise NetbrewError(
                f'This layer runs the Python module "{report.param.python_param.module}", which '
                "can do anything on this computer. If you trust it, pass --allow-python."
            )
        from netbrew.layers.python import load_python_layer

        return load_python_layer(report.param, report.layer.context)
    except NetbrewError as error:
        raise NetbrewError(map(report.place, error.problems)) from error.__cause__


def _set_up(node: Node) -> None:
    layer = node.layer
    with node.blamed():
        layer.setup(node.bottom, node.top)
        layer.reshape(node.bottom, node.top)
        if written := layer.layer_param.blobs:
            blobs = dict(enumerate(map(weight_files.StoredBlob.of, written)))
            load_weights([layer], [weight_files.StoredLayer(layer.name, blobs)])


def _fitted(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """Axes of 1 may be left out, but one that is missing is never made by repeating values."""
    if values.shape[:1] != shape[:1]:
        raise ValueError("another batch size")
    if [size for size in values.shape if size != 1] == [size for size in shape if size != 1]:
        return values.reshape(shape)
    if values.ndim != len(shape):
        raise ValueError("another number of axes")
    return values


def _close_all(layers: list[Layer]) -> None:
    for layer in layers:
        layer.close()
