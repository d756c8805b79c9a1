"""Gives the user's own net what a new project would get for its data, but for the layers."""

from __future__ import annotations

from collections.abc import Mapping

from netbrew.analysis.net import analyse
from netbrew.analysis.report import LayerReport
from netbrew.data.dataset import DataSet
from netbrew.errors import NetbrewError, errors_among
from netbrew.layers.data.images import ImageLayer
from netbrew.project.use_dataset import data_layer
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.document import Document
from netbrew.starters.base import Feed, Wishes
from netbrew.starters.copies import reading_originals
from netbrew.starters.feeding import harmless_changes, has_pictures
from netbrew.starters.invariance import Probe
from netbrew.starters.schedule import describe_schedule, solver_parts
from netbrew.starters.segmenter import MASK_CHANGES
from netbrew.starters.text import Fields
from netbrew.tasks.registry import task_of_data, task_of_net

# Those of other update rules and rate policies.
_OUTDATED = ("gamma", "stepsize", "stepvalue", "rms_decay", "delta")


def feed_for(dataset: DataSet) -> Feed:
    """Looks at the samples, which takes a second or so. Adds no file to them."""
    return task_of_data(dataset).feed(dataset, Wishes(may_copy=False))


def tune(net: Document, solver: Document, dataset: DataSet, feed: Feed) -> list[str]:
    """For a net that reads the data set and suits it. Says what it changed.

    Trained weights need their own normalisation and rate, and a net that is not for the data's
    task, such as an autoencoder, has its own needs. Those are left alone.
    """
    task, found = task_of_data(dataset), task_of_net(analyse(net.definition(), TRAIN))
    has_solver = bool(solver.text.strip()) and solver.parses
    if found is None or found[0] is not task or _has_errors(net):
        return []
    if has_solver and solver.solver_definition().param.weights:
        return []
    layers = [report for phase in (TRAIN, TEST) if (report := data_layer(net, phase))]
    changes = _set_transforms(net, layers, feed)
    if not has_solver:
        return changes
    before = net.text, solver.text
    field = f"{layers[0].traits.param_fields[0]}.batch_size"
    net.set_field(layers[0].definition.index, field, feed.batch_size)
    schedule = task.schedule(analyse(net.definition(), TRAIN), dataset, feed)
    settings = {name: v for part in solver_parts(schedule).values() for name, v in part.items()}
    del settings["test_iter"], settings["test_initialization"]  # `adapt` covers the test set
    for name, value in {**dict.fromkeys(_OUTDATED), **settings}.items():
        solver.set_field(None, name, value)
    if (net.text, solver.text) != before:
        changes.append(f"train for {describe_schedule(schedule, dataset, feed).rstrip('.')}")
    return changes


def _set_transforms(net: Document, layers: list[LayerReport], feed: Feed) -> list[str]:
    def put(fields: Fields, reports: list[LayerReport]) -> bool:
        before = net.text
        for report in reports:
            for name, value in fields.items():
                net.set_field(report.definition.index, f"transform_param.{name}", value)
        return net.text != before

    changes = []
    if "scale" in feed.transform:
        levels = {name: feed.transform[name] for name in ("mean_value", "scale")}
        if put({"mean_file": None, **levels}, layers):
            changes.append("bring the pixels to mean 0 and deviation 1")
    crop = feed.transform.get("crop_size")
    if crop and not layers[0].param.transform_param.crop_size:
        uncropped = net.text
        put({"crop_size": crop}, layers)
        if _has_errors(net):  # its layers need the whole picture
            net.text = uncropped
        else:
            changes.append(f"crop to {crop}×{crop}, at a random place in training")
    if "mirror" in feed.variation:
        mirror = bool(feed.variation["mirror"])
        if mirror != layers[0].param.transform_param.mirror:
            put({"mirror": mirror or None}, layers[:1])
            changes.append("mirror at random" if mirror else "not mirror, which may change a class")
    return changes


def _has_errors(net: Document) -> bool:
    return any(errors_among(analyse(net.definition(), phase).problems) for phase in (TRAIN, TEST))


def picture_layer(net: Document) -> ImageLayer:
    """The one that brings training its pictures."""
    report = data_layer(net, TRAIN)
    layer = report.layer if report else None
    if not isinstance(layer, ImageLayer) or not has_pictures(DataSet(layer.source)):
        raise NetbrewError(
            "Augmentation needs a Data or ImageData layer that reads pictures for training."
        )
    return layer


def live_changes(layer: ImageLayer) -> dict[str, float]:
    """The fields of `augment` that suit its pictures. Takes a second or so."""
    dataset = DataSet(reading_originals(layer).source)
    if dataset.has_masks:
        return dict(MASK_CHANGES)
    if dataset.has_boxes:
        raise NetbrewError("Pictures with boxes are varied by AnnotatedData's own fields.")
    if dataset.class_names is None:
        raise NetbrewError("These pictures have no classes, so moving them may falsify a label.")
    return harmless_changes(Probe(dataset))


def augment_live(net: Document, changes: Mapping[str, float]) -> None:
    """In place of any stored copies."""
    layer, report = picture_layer(net), data_layer(net, TRAIN)
    assert report is not None
    if (original := reading_originals(layer)) is not layer:
        net.set_field(report.definition.index, layer.source_field, original.settings.source)
    for name, amount in changes.items():
        net.set_field(report.definition.index, f"transform_param.augment.{name}", amount)
