"""The things that can be shown of a layer, and which arrays each of them means."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from netbrew.blob import format_shape
from netbrew.inspection.capture import BlobCopy, Capture, LayerCapture, Side
from netbrew.inspection.indices import Array, Index
from netbrew.inspection.losses import loss_terms
from netbrew.inspection.pass_record import TopDiff
from netbrew.inspection.value_ref import DATA, UPDATE, ValueRef
from netbrew.inspection.wiring import origin
from netbrew.layers.registry import is_a
from netbrew_app.inspector.array_pane import Shown

Kind = Literal[
    "pooling",
    "unpooling",
    "in place",
    "top",
    "bottom",
    "param",
    "responses",
    "grad-cam",
    "made diff",
]
_MOST_SCORES = 200_000


@dataclass(frozen=True)
class Subject:
    kind: Kind
    number: int = 0


@dataclass(frozen=True)
class Place:
    """One array of a layer."""

    side: Side
    number: int
    part: int  # DATA, DIFF or UPDATE

    def copy_in(self, layer: LayerCapture) -> BlobCopy:
        return layer.side(self.side)[self.number]


@dataclass(frozen=True)
class Pick:
    """One value that the user asks about."""

    capture: Capture
    layer: LayerCapture
    place: Place
    index: Index

    @property
    def ref(self) -> ValueRef:
        place = self.place
        return ValueRef(self.layer.info.key, place.side, place.number, place.part, self.index)


def subjects_of(capture: Capture, layer: LayerCapture) -> dict[Subject, str]:
    """What can be shown of a layer, with its titles. The first is the default."""
    found: dict[Subject, str] = {}
    if layer.pooling is not None:
        found[Subject("pooling")] = "Pooling"
    if (ends := capture.mask_ends(layer)) is not None:
        title = "Unpooling" if layer.pooling is None else f"Unpooling in {ends[1].info.key.name}"
        found[Subject("unpooling")] = title
    if layer.in_place:
        found[Subject("in place")] = "Before and after"
    sides: list[tuple[Side, str]] = [("top", "Output "), ("bottom", "Input "), ("param", "")]
    for side, title in sides:
        for number, copy in enumerate(layer.side(side)):
            own = layer.param.bottom[number] if side == "bottom" else copy.name  # not a split's
            name = f"{title}{own}" if title else copy.name.capitalize()
            found[Subject(side, number)] = f"{name}  {format_shape(copy.shape)}"
    image = capture.record.image_name
    sees_images = image is not None and capture.record.inputs[image].ndim == 4
    shape = layer.tops[0].shape if layer.tops else ()
    if sees_images and len(shape) > 1 and not layer.info.is_source and not capture.is_unrecorded:
        found[Subject("responses")] = "Samples that excite a channel"
        if len(shape) == 4 and shape[2] * shape[3] > 1:
            found[Subject("grad-cam")] = "Grad-CAM: evidence for a class"
    return found


def subject_for(layer: LayerCapture, side: Side, number: int) -> Subject:
    """The best way to show one of a layer's arrays."""
    if side != "param" and number == 0 and layer.pooling is not None:
        return Subject("pooling")
    if number == 0 and layer.bottoms[1:] and is_a(layer.info.type, "Upsample"):
        return Subject("unpooling")
    if side != "param" and number == 0 and layer.in_place:
        return Subject("in place")
    return Subject(side, number)


def made_diff(layer: LayerCapture) -> Subject | None:
    """What the layer's backward pass writes: a bottom's diff, or else a gradient."""
    for side in ("bottom", "param"):
        for number, copy in enumerate(layer.side(side)):
            if copy.gets_diff:
                return subject_for(layer, side, number)
    return None


def places_of(subject: Subject, part: int) -> list[Place]:
    if subject.kind in ("pooling", "unpooling", "in place"):
        return [Place("bottom", 0, part), Place("top", 0, part)]
    if subject.kind == "top" or subject.kind == "bottom" or subject.kind == "param":
        return [Place(subject.kind, subject.number, part)]
    return []


def shown_at(capture: Capture, layer: LayerCapture, place: Place, sample: int) -> Shown:
    copy, record = place.copy_in(layer), capture.record
    values = (copy.data, copy.diff, copy.update)[place.part]
    parts = ("value", "gradient", "update") if place.side == "param" else ("data", "diff")
    absence = "" if values is not None else _absence(capture, layer, place)
    folding = () if record.image_name is None else record.inputs[record.image_name].shape[1:]
    shown = Shown(parts[place.part], values, absence, signed=place.part != DATA, image=folding)
    if place.side == "param":
        colour = _is_image(capture, layer, Place("bottom", 0, DATA))
        names = ("in", "out") if is_a(layer.info.type, "Deconvolution") else ("out", "in")
        return replace(shown, colour=colour, axis_names=names)
    label, geometry = record.label(sample), layer.pooling
    marks = None
    if geometry is not None and layer.mask is not None and place.side == "bottom":
        # Only the sample on screen is worth working out.
        sample = min(sample, len(layer.mask) - 1)
        marks = geometry.winners(layer.mask[sample])
    image = _is_image(capture, layer, place) and place.part == DATA
    return replace(
        shown,
        sample=sample,
        names=record.class_names,
        truth=int(label) if label is not None and label.is_integer() else None,
        photo=image,
        colour=place.part == DATA and marks is None,
        marks=marks,
    )


def sample_costs(layer: LayerCapture) -> Array | None:
    """Each sample's part of a loss, unless working that out would hold up the window."""
    bottoms = [copy.data for copy in layer.bottoms if copy.data is not None]
    if not layer.has_run or sum(each.size for each in bottoms) > _MOST_SCORES:
        return None
    terms = loss_terms(layer.param, bottoms)
    if terms is None or len(terms.costs) < 2:
        return None
    return np.asarray(terms.costs.reshape(len(terms.costs), -1).sum(1) / terms.divisor)


def _is_image(capture: Capture, layer: LayerCapture, place: Place) -> bool:
    """Whether the blob comes straight from a data layer."""
    if place.side == "top":
        return layer.info.is_source
    sources = layer.info.sources
    if place.number >= len(sources):
        return False
    return capture.wiring[origin(capture.wiring, sources[place.number]).node].is_source


def _absence(capture: Capture, layer: LayerCapture, place: Place) -> str:
    copy, record = place.copy_in(layer), capture.record
    if capture.is_unrecorded:
        return (
            "The run broke off in a pass that was not being watched, and this was not kept. To "
            "catch it, turn on Inspect > Break on the First Non-finite Value and train again."
        )
    if place.part == DATA:
        return "The forward pass has not reached this layer yet. Step forward to see it."
    if place.part == UPDATE and not record.setup.force_backward:
        return "The solver has not updated the weights in this iteration yet. Step to the update."
    if place.part == UPDATE:
        return (
            "Only an iteration of a run has an update. With no sample pinned, press Step or Train."
        )
    if isinstance(goal := capture.goal, TopDiff) and record.progress is None:
        return (
            f"The backward pass starts from the diff that you typed for {goal.layer.name}, and "
            "does not come here. Unpin the sample to start it from the loss again."
        )
    if copy.gets_diff and record.progress is not None:
        return "The backward pass has not reached this layer yet. Step backward to see it."
    if place.side == "param":
        return "This blob is not learned by gradient: it is a statistic, or its lr_mult is 0."
    if record.setup.force_backward:
        return "No gradient flows through this blob."
    return (
        "Training computes no gradient here, since no weight needs it. Pin a sample to see the "
        "gradients of all blobs."
    )
