"""What every operation works on, and what it answers with."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf import text_format
from numpy.typing import ArrayLike

from netbrew.blob import Floats
from netbrew.data.source import spread_indexes
from netbrew.errors import NetbrewError
from netbrew.export.exporting import Difference, difference
from netbrew.export.graph import ExportNet, Step
from netbrew.model.model import Model
from netbrew.net.weight_files import StoredLayer
from netbrew.prototxt.document import Document

Inputs = dict[str, Floats]


@dataclass(frozen=True)
class Operated:
    model: Model  # a new one; its `net.text` and `save` give the files
    summary: str
    change: Difference  # the largest in the outputs, on the model's own samples or else on noise

    def __str__(self) -> str:
        largest, share = self.change.largest, self.change.share
        return (
            f"{self.summary} The largest change in the outputs is {largest:.2g} "
            f"({share:.2g} of their range)."
        )


class Operation:
    """A model's text and weights, to be changed, beside the running net that they were."""

    def __init__(self, model: Model, text: Document, net: ExportNet) -> None:
        self.model, self.text, self.net = model, text, net
        self._weights = {layer.name: layer for layer in model.weights()}
        if not model.has_weights:  # what the fillers gave, so that there is something to compare
            for step in (each for each in net.steps if each.weights):
                self.set_weights(step.param.name, step.weights)

    def set_weights(self, layer: str, values: Sequence[ArrayLike]) -> None:
        self._weights[layer] = StoredLayer.of(layer, values)

    def set(self, step: Step, field: str, value: object) -> None:
        self.text.set_field(step.report.definition.index, field, value)

    def step_named(self, name: str) -> Step:
        for step in self.net.steps:
            if step.param.name == name:
                return step
        raise NetbrewError(f'The net has no layer "{name}" on the way to its outputs.')

    def readers(self, step: Step) -> list[Step]:
        found = self.net.analysis.readers.get(step.tops[0].source, [])
        return [self.net.steps[report.position] for report in found]

    def trials(self, most: int = 4) -> Iterator[Inputs]:
        """Samples of its data if it has any, and otherwise seeded noise."""
        data, inputs = self.model.deploy.data_layer, self.model.deploy.inputs
        if data is None or not data.sample_count or len(inputs) > 1:
            yield self.net.test_inputs()
            return
        ((name, shape),) = inputs.items()
        for index in spread_indexes(data.sample_count, most).tolist():
            sample = data.sample(index)[0]
            yield {name: np.broadcast_to(sample, (shape[0], *sample.shape))}

    def changed_model(self, **changes: Any) -> Model:
        kept = [each for name, each in self._weights.items() if name in self.text.layer_names]
        made = {"net": self.text.definition(), "weights": kept, "renamed": {}}
        return self.model.replace(**made, class_names=self.model.class_names, **changes)

    def finish(self, summary: str, **changes: Any) -> Operated:
        """For an operation after which the net takes the same inputs."""
        model = self.changed_model(**changes)
        return measured(model, summary, [(each, self.net.run(each)) for each in self.trials()])


def measured(
    model: Model, summary: str, trials: Sequence[tuple[Mapping[str, Floats], Sequence[Floats]]]
) -> Operated:
    """Each trial has the new model's inputs, and the outputs that the old one gave."""
    expected, got = [], []
    with closing(model):
        for inputs, outputs in trials:
            expected += [each.ravel() for each in outputs]
            got += [each.ravel() for each in model.forward(**inputs).values()]
    return Operated(model, summary, difference(expected, got))


@contextmanager
def operating(model: Model, *, deployed: bool = False) -> Iterator[Operation]:
    """With `deployed`, a training net is first made into its deploy net."""
    text = Document(model.net.text, "net")
    text.path, changes = model.net.path, dict[str, Any]()
    if not model.net.text or (deployed and not model.deploy.is_as_written(model.net)):
        text.text = text_format.MessageToString(model.deploy.message(), as_utf8=True)
        changes = {"preprocessing": model.preprocessing, "class_names": model.class_names}
    if text.is_legacy:
        text.upgrade()
    text.upgrade_inputs()
    weights = model.weights() if model.has_weights else None
    model = model.replace(net=text.definition(), weights=weights, renamed={}, **changes)
    with closing(ExportNet(model.deploy, allow_python=model.allow_python)) as net:
        net.load(model)
        net.preprocessing = model.preprocessing
        yield Operation(model, text, net)
