"""The answer and the truth for one sample of a pass, to be drawn over its picture."""

from __future__ import annotations

from netbrew.data.overlay import Overlay
from netbrew.data.source import Array
from netbrew.inspection.pass_record import PassRecord
from netbrew.model.model import Model
from netbrew.model.preparation import answer_of, working_preprocessing


def overlays_of(
    model: Model, record: PassRecord, sample: int
) -> tuple[Array, dict[str, Overlay]] | None:
    """The picture, and overlays by their titles. None for a task that draws nothing."""
    name = next((each for each in model.deploy.inputs if each in record.inputs), None)
    if name is None or not model.task.draws:
        return None
    received = record.inputs[name][sample]
    answer = model.predict(received).overlay()
    if answer is None:
        return None
    overlays = {"Answer": answer}
    truths = next((values for key, values in record.inputs.items() if key != name), None)
    if truths is not None and (truth := model.task.truth_overlay(truths, sample, answer_of(model))):
        overlays["Truth"] = truth
    if answer.picture is not None:  # which hides the input
        overlays = {"Input": Overlay(), **overlays}
    return working_preprocessing(model).restored(received), overlays
