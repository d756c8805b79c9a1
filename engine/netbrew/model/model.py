"""Model: a net, its weights, its preprocessing and its class names, together."""

from __future__ import annotations

import dataclasses
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netbrew.analysis.net import analyse
from netbrew.blob import Floats, Shape, from_array
from netbrew.data.placement import Placement
from netbrew.data.preprocessing import Preprocessing
from netbrew.errors import NetbrewError
from netbrew.layers.registry import is_a
from netbrew.model.deploy_net import DeployNet, deploy_net
from netbrew.model.framing import framed
from netbrew.model.input_mean import input_mean
from netbrew.model.preparation import answer_of, model_input, recorded_preprocessing
from netbrew.model.renaming import under_new_names
from netbrew.model.runner import Runner
from netbrew.model.samples import Sample, picture_file, received_for
from netbrew.model.stages import in_a_stage
from netbrew.net.net import Net
from netbrew.net.weight_files import StoredLayer, read_weights, write_message
from netbrew.net.weights import WeightReport, load_weights
from netbrew.proto.caffe_pb2 import TEST, NetParameter
from netbrew.prototxt.definition import NetDefinition, SolverDefinition
from netbrew.prototxt.reading import read_net
from netbrew.tasks.base import Prediction, Task
from netbrew.tasks.registry import task_of_net, task_of_output
from netbrew.util.files import StrPath
from netbrew.util.wording import listed

# A caffemodel, the values themselves, or a function that copies them from a run in progress.
Weights = StrPath | Sequence[StoredLayer] | Callable[[], list[StoredLayer]]


class Model:
    """`Model(net, weights=)` takes a training net or a deploy net, and a caffemodel.

    It never changes: `replace` gives another. Nothing is built until it is needed, so making one
    is quick, and its methods may be slow.
    """

    def __init__(
        self,
        net: StrPath | NetDefinition,
        weights: Weights | None = None,
        *,
        title: str = "",
        solver: SolverDefinition | None = None,
        trained: bool = True,
        allow_python: bool = False,
        sample_shape: Shape | None = None,
        preprocessing: Preprocessing | None = None,
        class_names: list[str] | None = None,
        renamed: Mapping[str, str] | None = None,
    ) -> None:
        """`sample_shape` stands in for training data that is gone. `preprocessing` and
        `class_names` take the place of those that the net's files give. `renamed` has the name
        among the weights of each layer that has another in the net."""
        self._written = net if isinstance(net, NetDefinition) else read_net(net)
        self.net = in_a_stage(self._written)
        self.file = Path(weights).absolute() if isinstance(weights, str | os.PathLike) else None
        self.title = title or (self.file.name if self.file else self.net.header.name)
        self.solver = solver
        self.trained = trained  # False for what a diverged run left, which is only for inspecting
        self.allow_python = allow_python
        self.sample_shape = sample_shape
        self._weights: Weights | None = self.file or weights
        self._given_preprocessing, self._given_names = preprocessing, class_names
        self._renamed = dict(renamed or {})
        self._runner: Runner | None = None
        self._lock = threading.RLock()

    def replace(self, **changes: Any) -> Model:
        """A model like this one, but for those arguments."""
        arguments: dict[str, Any] = {
            "net": self._written,
            "weights": self._weights,
            "title": self.title,
            "solver": self.solver,
            "trained": self.trained,
            "allow_python": self.allow_python,
            "sample_shape": self.sample_shape,
            "preprocessing": self._given_preprocessing,
            "class_names": self._given_names,
            "renamed": self._renamed,
        }
        return Model(**(arguments | changes))

    # What it is

    @property
    def live(self) -> bool:
        """Whether its weights are those of a run, as they are at each call."""
        return callable(self._weights)

    @cached_property
    def deploy(self) -> DeployNet:
        deployed = in_a_stage(self._written, deployed=True)
        deploy = deploy_net(deployed, sample_shape=self.sample_shape)
        if deployed.header == self.net.header:
            return deploy
        tested = deploy_net(self.net, sample_shape=self.sample_shape)  # it knows the preprocessing
        is_alike = [s[1:] for s in tested.inputs.values()] == [
            s[1:] for s in deploy.inputs.values()
        ]
        return dataclasses.replace(deploy, data_layer=tested.data_layer) if is_alike else deploy

    @cached_property
    def task(self) -> Task:
        found = task_of_net(analyse(self.net, TEST, sample_shape=self.sample_shape))
        return found[0] if found else task_of_output(answer_of(self))

    @cached_property
    def class_names(self) -> list[str] | None:
        return self._given_names or self.deploy.class_names()

    @cached_property
    def preprocessing(self) -> Preprocessing | None:
        """None where nothing records how the net's inputs were prepared."""
        known = self._given_preprocessing or recorded_preprocessing(self.deploy)
        if known is not None and known.input_shape != self.input_shape:
            raise NetbrewError(
                "The preprocessing.json beside this net is for an input of another shape. Move "
                "it away, or export the model again.",
                file=self.net.path,
            )
        return known

    @cached_property
    def input_mean(self) -> float | None:
        """That of its training inputs, where its weights have kept it."""
        has_statistics = any(is_a(each.param.type, "BatchNorm") for each in self.net.layers)
        return input_mean(self.deploy, self.weights()) if has_statistics else None

    @property
    def input_shape(self) -> Shape:
        """Of one sample, in the first input."""
        return next(iter(self.deploy.inputs.values()), ())[1:]

    # Weights

    def weights(self) -> list[StoredLayer]:
        """All from one iteration."""
        weights = self._weights
        if isinstance(weights, str | os.PathLike):
            weights = read_weights(weights)
        return under_new_names(weights() if callable(weights) else weights or (), self._renamed)

    @property
    def has_weights(self) -> bool:
        """Without any, its layers hold what their fillers give."""
        return self._weights is not None

    def load_into(self, net: Net) -> WeightReport:
        return load_weights(net.layers, self.weights(), self.file)

    def open_net(self, definition: NetDefinition | None = None) -> Net:
        """Its TEST net, or `definition`, built and holding the weights. Close it after use."""
        stored = self.weights()  # first, as reading takes twice their size for a moment
        net = Net.build(
            definition or self.net, TEST, seed=0, allow_python=self.allow_python, forward_only=True
        )
        try:
            report = load_weights(net.layers, stored, self.file)
            require_finite(report, self.file)
            missing = report.missing
            if missing and self.has_weights:  # the answers would only look real
                raise NetbrewError(
                    f"There are no weights for {listed(missing, quoted=True)}, so the answers "
                    "would be random. Train the net, or use weights that were trained with it.",
                    file=self.file,
                )
        except BaseException:
            net.close()
            raise
        return net

    def save(self, path: StrPath) -> None:
        """Writes the weights as a caffemodel."""
        stored: dict[str, list[StoredLayer]] = {}  # names may repeat
        for each in self.weights():
            stored.setdefault(each.name, []).append(each)
        message = NetParameter(name=self.net.header.name)
        for definition in self.net.layers:
            layer = message.layer.add()
            layer.CopyFrom(definition.param)
            if stored.get(layer.name):
                source = stored[layer.name].pop(0)
                layer.ClearField("blobs")
                layer.blobs.extend(from_array(source.blobs[i].values) for i in sorted(source.blobs))
        write_message(path, message)

    # Running

    def forward(self, **inputs: ArrayLike) -> dict[str, Floats]:
        """The outputs by name, for inputs of any batch size. The arrays are the caller's."""
        with self._lock:
            return self._ready().forward(inputs)

    def predict(self, sample: Sample) -> Prediction:
        """`sample` is a picture file or its content; or a table's row in its own units, as a dict
        or a list; or for any other net an array or a .npy file, as the net is to receive it."""
        name, batch = model_input(self)
        file, picture, placement = picture_file(sample), None, Placement()
        if file is not None and self.task.draws:
            received, picture, placement = framed(self, file)
        else:
            received = received_for(self, sample)
        # In every place of the batch, where a deploy net fixes a larger one.
        results = self.forward(**{name: np.broadcast_to(received, (batch, *received.shape))})
        outputs = {
            name: np.atleast_1d(values[0] if values.shape[:1] == (batch,) else values)
            for name, values in results.items()
        }
        answer = answer_of(self, outputs)
        if np.isnan(outputs[answer.name]).any():
            raise NetbrewError(
                f'The net gives NaN in "{answer.name}". Check that the sample is scaled as in '
                "training, and that the weights are not those of a run that diverged."
            )
        described = self.task.describe(answer, received, outputs)
        return dataclasses.replace(
            described, blob=answer.name, picture=picture, placement=placement
        )

    def prepare(self) -> None:
        """Builds the net and loads the weights now, rather than at the first call."""
        with self._lock:
            self._ready()

    def close(self) -> None:
        """Frees the built net. The next call builds it again."""
        with self._lock:
            if self._runner is not None:
                self._runner.close()
            self._runner = None

    def _ready(self) -> Runner:
        if self._runner is None:
            net = self.open_net(self.deploy.definition)
            self._runner = Runner(net, self.deploy, constant=not self.live)
        elif self.live:
            self.load_into(self._runner.net)
        return self._runner


def require_finite(report: WeightReport, file: Path | None) -> None:
    if report.non_finite:
        raise NetbrewError(
            f"The weights of {listed(report.non_finite, quoted=True)} hold NaN or infinity, as "
            "after a run that diverged. Use an earlier snapshot, or train with a lower base_lr.",
            file=file,
        )
