"""The starter of the tasks that answer with one row of numbers: scores or quantities."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from netbrew.analysis.net import analyse
from netbrew.analysis.report import NetAnalysis
from netbrew.data.dataset import DataSet
from netbrew.data.importing.reader import Progress
from netbrew.data.writing import PIXEL_SCALE
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt.reading import parse_net
from netbrew.starters import pretrained, resnet
from netbrew.starters.base import Feed, Schedule, Starter, Wishes
from netbrew.starters.bodies import convolutional_body, perceptron_body
from netbrew.starters.feeding import add_data_layers, has_pictures, picture_feed, table_feed
from netbrew.starters.schedule import BUDGET, describe_schedule, schedule_for, solver_text
from netbrew.starters.text import NetText
from netbrew.util.wording import format_count

# Adds the last layer and the loss to a net, given the tops of the features and the truths.
Ending = Callable[[NetText, str, str], object]

NOT_STOCK = (
    "Only Netbrew can vary pictures live. Stock Caffe cannot read the net until "
    "augment is removed from it."
)


def vector_feed(dataset: DataSet, wishes: Wishes) -> Feed:
    if wishes.pretrained:
        if not has_pictures(dataset) or dataset.shape[0] != 3 or not _has_pixels(dataset):
            raise NetbrewError(
                "ResNet-18 takes ordinary pictures, which these samples are not. Start from "
                "scratch instead."
            )
        expected = {"mean_value": list(resnet.MEANS), "scale": resnet.SCALE}
        return picture_feed(dataset, replace(wishes, may_copy=False), 16, expected)
    if has_pictures(dataset):
        return picture_feed(dataset, wishes)
    return table_feed(dataset)


def vector_schedule(net: NetAnalysis, dataset: DataSet, feed: Feed) -> Schedule:
    """For a net that starts from random weights."""
    count = dataset.train.count
    if has_pictures(dataset):
        rate = 0.004 if any(each.traits.normalizes for each in net.layers) else 0.001
        return schedule_for(net, dataset, feed, rate=rate, decay=0.001, epochs=40, fewest=1200)
    # L1 lets the net drop the columns that say nothing. Fewer rows need more of it.
    decay = float(f"{min(0.1 / count, 0.001):.1g}")
    return schedule_for(
        net, dataset, feed, rate=0.01, decay=decay, epochs=40, fewest=5000, regularization="L1"
    )


def vector_starter(
    dataset: DataSet, wishes: Wishes, feed: Feed, ending: Ending, progress: Progress
) -> Starter:
    net = NetText(wishes.title, f"A first net for {dataset.summary()}.")
    top, truth = add_data_layers(net, dataset, feed, progress)
    if wishes.pretrained:
        top, body = _pretrained_body(net, top, dataset)
    elif has_pictures(dataset):
        crop = feed.transform.get("crop_size")
        shape = (dataset.shape[0], crop, crop) if isinstance(crop, int) else dataset.shape
        sizes = shape, dataset.train.count, dataset.outputs
        top, body = convolutional_body(net, top, *sizes, keeps_places=not dataset.class_names)
    else:
        top, body = perceptron_body(net, top, math.prod(dataset.shape))
    ending(net, top, truth)
    analysis = analysed(net, dataset)
    if wishes.pretrained:
        schedule = schedule_for(
            analysis, dataset, feed, rate=0.005, decay=0.001, epochs=10, fewest=150, budget=BUDGET
        )
    else:
        schedule = vector_schedule(analysis, dataset, feed)
    solver = solver_text(schedule, pretrained.WEIGHTS if wishes.pretrained else None)
    body = f"{body}; {format_count(analysis.param_count)} weights."
    return starter_of(net, solver, body, dataset, feed, schedule)


def refuse_pretrained(wishes: Wishes) -> None:
    if wishes.pretrained:
        raise NetbrewError(
            "ResNet-18 is offered for a class or some numbers for each picture. For masks, boxes "
            "and target pictures, start from scratch."
        )


def analysed(net: NetText, dataset: DataSet) -> NetAnalysis:
    """The training net, as it will be in the project that holds the data set."""
    return analyse(parse_net(str(net), dataset.folder.with_name("starter")), TRAIN)


def starter_of(
    net: NetText, solver: str, body: str, dataset: DataSet, feed: Feed, schedule: Schedule
) -> Starter:
    choices = {
        "Data": f"{dataset.summary()}. {feed.normalisation}".strip(),
        "Augmentation": feed.augmentation,
        "Net": body,
        "Training": describe_schedule(schedule, dataset, feed),
    }
    starter = Starter(str(net), solver, {key: text for key, text in choices.items() if text})
    return replace(starter, caveats=[NOT_STOCK]) if feed.variation.get("augment") else starter


def _has_pixels(dataset: DataSet) -> bool:
    record = dataset.import_record
    is_scaled = record is not None and record.scale == PIXEL_SCALE
    return is_scaled or dataset.train.sample(0)[0].dtype.kind == "u"


def _pretrained_body(net: NetText, top: str, dataset: DataSet) -> tuple[str, str]:
    if dataset.hdf5_names:
        net.comment("Brings the stored pixels, from 0 to 1, to the range that the weights expect.")
        scale, shift = resnet.SCALE / PIXEL_SCALE, -resnet.SCALE * sum(resnet.MEANS) / 3
        settings = {"scale": round(scale, 3), "shift": round(shift, 3)}
        top = net.layer("pixels", "Power", [top], power_param=settings)
    top = resnet.resnet_body(net, top)
    net.comment("Standardises the features on these pictures, so that the head learns quickly.")
    settings = {"moving_average_fraction": 0.95, "eps": 0.01}
    top = net.layer("features", "BatchNorm", [top], batch_norm_param=settings)
    return top, "ResNet-18 from ImageNet, frozen, under a new last layer"
