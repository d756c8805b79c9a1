"""All that there is to say at once about any number of a pass: a value, a diff or an update."""

from __future__ import annotations

from dataclasses import dataclass, replace

from netbrew.inspection.capture import Capture, LayerCapture, Side
from netbrew.inspection.explain import explain
from netbrew.inspection.explain.chain_rule import chain_rule
from netbrew.inspection.explain.loops import Loop, loop_for
from netbrew.inspection.explain.terms import Explanation, Term, worked
from netbrew.inspection.explain.updates import explain_update
from netbrew.inspection.indices import Index, format_index
from netbrew.inspection.pass_record import Unit
from netbrew.inspection.pooling import Box
from netbrew.inspection.receptive_field import receptive_field
from netbrew.inspection.replay import Replayer
from netbrew.inspection.value_ref import DATA, DIFF, UPDATE, Link, ValueRef, link_to
from netbrew.inspection.wiring import NodeTop, origin, readers_of
from netbrew.util.wording import format_number


@dataclass(frozen=True)
class Answer:
    explanation: Explanation
    loop: Loop | None = None
    unit: Unit | None = None  # the value, if it can have a receptive field and a saliency map
    field: Box | None = None


def saying(note: str) -> Answer:
    return Answer(Explanation("", [], note=note))


def objective_name(capture: Capture) -> str:
    """What the pass's diffs are gradients of."""
    goal = capture.goal
    if isinstance(goal, Unit):
        return f"{goal.layer.name}{format_index(goal.index)}"
    return "loss"


def heading(capture: Capture, layer: LayerCapture, ref: ValueRef) -> str:
    values = ref.array_in(layer)
    assert values is not None, "only what is drawn can be picked"
    name = link_to(layer, ref.side, ref.number, ref.part, ref.index).text
    name = (name, f"∂{objective_name(capture)} / ∂{name}", f"Update of {name}")[ref.part]
    return f"{name} = {format_number(values[ref.index], 6)}"


def answer(replayer: Replayer, capture: Capture, layer: LayerCapture, ref: ValueRef) -> Answer:
    if capture.is_unrecorded:
        return saying("The weights of this pass are gone, so it cannot be worked out again.")
    step = capture.record.solver_step
    if ref.part == UPDATE and step is not None:
        return Answer(explain_update(step, layer, ref.number, ref.index))
    if ref.part == DIFF and ref.side == "top":
        return _top_diff(replayer, capture, layer, ref)
    if ref.part == DIFF:
        return _diff(replayer, capture, layer, ref.side, ref.number, ref.index)
    return _weight(layer, ref) if ref.side == "param" else _value(replayer, capture, layer, ref)


def _weight(layer: LayerCapture, ref: ValueRef) -> Answer:
    steps = []
    for part, name in ((DATA, "value"), (DIFF, "gradient"), (UPDATE, "update")):
        other = replace(ref, part=part)
        if (values := other.array_in(layer)) is not None:
            links = () if part == DATA else (Link(name, other),)
            steps.append(Term(name, "", float(values[ref.index]), links))
    if ref.blob_in(layer).update is None:
        return Answer(Explanation("", [], steps=steps))
    value, update = steps[0].value, steps[-1].value
    steps.append(Term("next value", worked("{} − {}", value, update), value - update))
    return Answer(Explanation("next value = value − update", [], steps=steps))


def _value(replayer: Replayer, capture: Capture, layer: LayerCapture, ref: ValueRef) -> Answer:
    top = NodeTop(layer.index, ref.number)
    if ref.side == "bottom":
        top = origin(capture.wiring, layer.info.sources[ref.number])
        (layer,) = replayer.layers(capture, [capture.wiring[top.node].key])
    if layer.info.is_source:
        return saying("This value is an input: the net did not compute it.")
    image, field = capture.record.image_name, None
    if image is not None and ref.index:  # a scalar belongs to no one sample
        field = receptive_field(capture.wiring, top, ref.index, image)
    found = explain(layer, top.top, ref.index)
    if found is None:
        found = Explanation("", [], note=f"{layer.info.type} has no worked formula.")
    elif ref.side == "bottom":
        found = replace(found, formula=f"Made by {layer.info.key.name}:  {found.formula}")
    loop = loop_for(layer, "top", top.top, ref.index)
    return Answer(found, loop, Unit(layer.info.key, top.top, ref.index), field)


def _top_diff(replayer: Replayer, capture: Capture, layer: LayerCapture, ref: ValueRef) -> Answer:
    """A top's diff was written by the layer that reads it, unless the backward pass starts here."""
    goal = capture.goal
    if goal is not None and (goal.layer, goal.top) == (ref.layer, ref.number):
        if isinstance(goal, Unit):
            return saying(
                "This net has no loss, so the backward pass starts here, with a diff of 1 at the "
                "largest output."
            )
        return saying("The backward pass starts here, from the diff that you typed.")
    for node, bottom in readers_of(capture.wiring, NodeTop(layer.index, ref.number)):
        (reader,) = replayer.layers(capture, [capture.wiring[node].key])
        if reader.bottoms[bottom].diff is not None and reader.tops:
            return _diff(replayer, capture, reader, "bottom", bottom, ref.index)
        return saying(f"{reader.info.key.name} reads this blob, but sends no diff back to it.")
    if goal is None and layer.loss_weights[ref.number]:
        return saying("The backward pass starts here: the diff of a loss is its loss_weight.")
    return saying("No layer reads this blob, so no diff comes back to it.")


def _diff(
    replayer: Replayer, capture: Capture, layer: LayerCapture, side: Side, number: int, index: Index
) -> Answer:
    if not layer.tops:
        return saying("This layer has no output, so the diff that it sends back is 0.")
    found = chain_rule(capture, layer, side, number, index, replayer.checkpoint)
    maker = "Split" if layer.info.inserted else layer.info.key.name
    found = replace(found, formula=f"Backward through {maker}:  {found.formula}")
    largest = next((term.links[0].target.index for term in found.terms if term.links), ())
    return Answer(found, loop_for(layer, side, number, index, largest))
