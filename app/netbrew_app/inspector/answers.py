"""Works out the answer to a click on a value. Runs on the inspector's worker thread."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from netbrew.inspection.capture import Capture, Request
from netbrew.inspection.explain import explain
from netbrew.inspection.explain.terms import Grid, worked
from netbrew.inspection.gradient_check import Verdict, check_gradient
from netbrew.inspection.indices import format_index
from netbrew.inspection.pass_record import Unit
from netbrew.inspection.pooling import Box
from netbrew.inspection.receptive_field import receptive_field
from netbrew.inspection.replay import Replayer
from netbrew.inspection.wiring import NodeTop, origin
from netbrew.util.wording import format_number
from netbrew_app.inspector.subjects import DATA, UPDATE, Pick

Row = tuple[str, str, str]  # what, its working, its value


@dataclass(frozen=True)
class Answer:
    formula: str = ""
    grids: Sequence[Grid] = ()
    rows: Sequence[Row] = ()
    note: str = ""
    tone: str = "muted"  # the note's
    unit: Unit | None = None  # the value, if it can have a receptive field and a saliency map
    field: Box | None = None


def objective_name(capture: Capture) -> str:
    goal = capture.goal
    return "loss" if goal is None else f"{goal.layer.name}{format_index(goal.index)}"


def heading(pick: Pick) -> str:
    copy = pick.place.copy_in(pick.layer)
    values = (copy.data, copy.diff, copy.update)[pick.place.part]
    assert values is not None, "only what is drawn can be picked"
    name = copy.name + (format_index(pick.index) if pick.index else "")
    name = (name, f"∂{objective_name(pick.capture)} / ∂{name}", f"Update of {name}")[
        pick.place.part
    ]
    return f"{name} = {format_number(values[pick.index], 6)}"


def answer(replayer: Replayer, pick: Pick) -> Answer:
    if pick.capture.is_unrecorded:
        return Answer(note="The weights of this pass are gone, so it cannot be worked out again.")
    if pick.place.side == "param" and pick.place.part in (DATA, UPDATE):
        return _parameter(pick)
    return _value(replayer, pick) if pick.place.part == DATA else _gradient(replayer, pick)


def _parameter(pick: Pick) -> Answer:
    copy = pick.place.copy_in(pick.layer)
    parts = {"value": copy.data, "gradient": copy.diff, "update": copy.update}
    known = {
        name: float(values[pick.index]) for name, values in parts.items() if values is not None
    }
    rows = [(name, "", format_number(value, 6)) for name, value in known.items()]
    if "update" not in known:
        return Answer(rows=rows)
    value, update = known["value"], known["update"]
    rows.append(("next value", worked("{} − {}", value, update), format_number(value - update, 6)))
    note = "The solver makes the update from the gradient, the rate, momentum and weight decay."
    return Answer("next value = value − update", rows=rows, note=note)


def _value(replayer: Replayer, pick: Pick) -> Answer:
    capture, layer, port = pick.capture, pick.layer, NodeTop(pick.layer.index, pick.place.number)
    if pick.place.side == "bottom":
        port = origin(capture.wiring, layer.info.sources[pick.place.number])
        key = capture.wiring[port.node].key
        layer = replayer.capture(capture.record, Request(key)).layers[key]
    if layer.info.is_source:
        return Answer(note="This value is an input: the net did not compute it.")
    image = capture.record.image_name
    field = None
    if image is not None and pick.index:  # a scalar belongs to no one sample
        field = receptive_field(capture.wiring, port, pick.index, image)
    unit = Unit(layer.info.key, port.top, pick.index)
    found = explain(layer, port.top, pick.index)
    if found is None:
        return Answer(note=f"{layer.info.type} has no worked formula.", unit=unit, field=field)
    rows = [(term.label, term.working, format_number(term.value)) for term in found.terms]
    if len(rows) > 1:
        rows.append(("sum", "", format_number(found.total, 6)))
    formula = found.formula
    if pick.place.side == "bottom":
        formula = f"Made by {layer.info.key.name}:  {formula}"
    return Answer(formula, found.grids, rows, found.note, unit=unit, field=field)


def _gradient(replayer: Replayer, pick: Pick) -> Answer:
    place = pick.place
    check, verdict = check_gradient(
        replayer, pick.capture, pick.layer, place.side, place.number, pick.index
    )
    working = worked("{} ÷ (2 × {})", check.above - check.below, check.step)
    rows = [
        ("backward pass", "", format_number(check.backward, 5)),
        ("finite difference", working, format_number(check.slope, 5)),
    ]
    if verdict is Verdict.KINK:
        rows.append(("slope just below", "", format_number(check.left, 5)))
        rows.append(("slope just above", "", format_number(check.right, 5)))
    tones = {Verdict.AGREES: "success", Verdict.ROUNDING: "success", Verdict.DISAGREES: "error"}
    tone = tones.get(verdict, "warning")
    formula = (
        f"Nudge the value by ±h, and divide the change in {objective_name(pick.capture)} by 2h."
    )
    return Answer(formula, rows=rows, note=verdict.value, tone=tone)
