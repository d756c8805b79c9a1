"""The starter for boxes: a small SSD whose priors follow the data's own boxes."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netbrew.analysis.report import NetAnalysis
from netbrew.data import boxes
from netbrew.data.annotated import AnnotatedLmdb
from netbrew.data.dataset import DataSet
from netbrew.data.source import spread_indexes
from netbrew.data.writing import LABEL_MAP_FILE
from netbrew.starters.base import DATA_FOLDER, Feed, Schedule, Starter, Wishes
from netbrew.starters.feeding import plain_feed
from netbrew.starters.schedule import BUDGET, schedule_for, solver_text
from netbrew.starters.text import Fields, NetText, Word
from netbrew.starters.vectors import analysed, refuse_pretrained, starter_of
from netbrew.util.wording import format_count, plural

MOST_PIXELS = 160 * 160
AP_VERSION = "MaxIntegral"  # the area under the whole curve, as Pascal VOC has had it since 2010
_WIDTHS = {2: 16, 4: 32, 8: 64, 16: 96, 32: 96, 64: 96}  # by stride
_SIZE_STEP = 1.45  # between priors, so that any box overlaps one by half
_MEASURED = 2000


class Priors(NamedTuple):
    sizes: dict[int, list[int]]  # in pixels, by the stride of the map that has them
    ratios: list[float]  # beside 1, and each also on its side


def box_feed(dataset: DataSet, wishes: Wishes) -> Feed:
    feed = plain_feed(dataset, 16)
    size = dict(zip(("height", "width"), dataset.shape[1:], strict=True))
    feed = replace(feed, transform={**feed.transform, "resize_param": size}, augmentation="None.")
    if wishes.augmentation == "none":
        return feed
    variation = {
        "mirror": True,
        "expand_param": {"prob": 0.3, "max_expand_ratio": 1.4},
        "emit_constraint": {"emit_type": Word("CENTER")},
    }
    crop = {"min_scale": 0.7, "max_scale": 1, "min_aspect_ratio": 0.9, "max_aspect_ratio": 1.1}
    samplers = [
        {"max_sample": 1, "max_trials": 1},
        {"sampler": crop, "sample_constraint": {"min_object_coverage": 0.9}, "max_sample": 2},
    ]
    said = "Each picture is zoomed, shifted and mirrored at random, with its boxes."
    own = {"batch_sampler": samplers}
    return replace(feed, variation=variation, own_variation=own, augmentation=said)


def box_schedule(net: NetAnalysis, dataset: DataSet, feed: Feed) -> Schedule:
    schedule = schedule_for(
        net, dataset, feed, rate=0.003, decay=0.0001, epochs=60, fewest=2500, budget=1.5 * BUDGET
    )
    return replace(schedule, ap_version=AP_VERSION)


def ssd_starter(dataset: DataSet, wishes: Wishes, feed: Feed) -> Starter:
    refuse_pretrained(wishes)
    net, priors = NetText(wishes.title, f"An SSD for {dataset.summary()}."), priors_for(dataset)
    _add_box_layers(net, dataset, feed)
    maps = _add_body(net, max(*priors.sizes, 16), min(priors.sizes))
    bottoms = _add_heads(net, maps, priors, dataset.outputs)
    _add_ending(net, bottoms, dataset.outputs)
    analysis = analysed(net, dataset)
    schedule = box_schedule(analysis, dataset, feed)
    sizes = [size for each in priors.sizes.values() for size in each]
    body = (
        f"An SSD that looks on {plural(len(priors.sizes), 'map')} for objects of {min(sizes)} to "
        f"{max(sizes)} pixels; {format_count(analysis.param_count)} weights."
    )
    starter = starter_of(net, solver_text(schedule), body, dataset, feed, schedule)
    return replace(
        starter, caveats=["This net has layers from SSD's Caffe, which stock Caffe lacks."]
    )


def priors_for(dataset: DataSet) -> Priors:
    assert isinstance(dataset.train, AnnotatedLmdb)
    objects = np.concatenate(dataset.train.objects(spread_indexes(dataset.train.count, _MEASURED)))
    corners = objects[:, boxes.CORNERS] if len(objects) else np.array([[0, 0, 0.3, 0.3]])
    width, height = ((corners[:, 2:] - corners[:, :2]) * dataset.shape[:0:-1]).clip(1).T
    least, most = np.quantile(np.sqrt(width * height), [0.03, 0.97]).clip(5) * [0.95, 1.1]
    count = max(math.ceil(math.log(most / least, _SIZE_STEP)) + 1, 2)
    sizes: dict[int, list[int]] = {}
    for size in sorted({round(each) for each in np.geomspace(least, most, count)}):
        stride = 2 ** int(np.clip(math.floor(math.log2(size / 1.8)), 2, 6))
        sizes.setdefault(stride, []).append(size)
    stretch = np.quantile(np.maximum(width / height, height / width), 0.9)
    return Priors(sizes, [ratio for ratio in (2.0, 3.5) if stretch > 0.7 * ratio])


def _add_box_layers(net: NetText, dataset: DataSet, feed: Feed) -> None:
    for phase, part in (("TRAIN", dataset.train), ("TEST", dataset.test or dataset.train)):
        is_training = phase == "TRAIN"
        stored = {
            "source": f"{DATA_FOLDER}/{part.path.name}",
            "batch_size": feed.batch_size if is_training else feed.test_batch_size,
            "backend": Word("LMDB"),
        }
        own = {
            **(feed.own_variation if is_training else {}),
            "label_map_file": f"{DATA_FOLDER}/{LABEL_MAP_FILE}",
        }
        transform = {**feed.transform, **(feed.variation if is_training else {})}
        net.comment(
            f"The training pictures and their boxes. {feed.normalisation} {feed.augmentation}"
            if is_training
            else "The test pictures, which the net never learns from."
        )
        net.layer(
            "data", "AnnotatedData", [], ("data", "label"), phase,
            transform_param=transform, data_param=stored, annotated_data_param=own,
        )  # fmt: skip


def _add_body(net: NetText, coarsest: int, finest: int) -> dict[int, str]:
    """The map of each stride."""
    net.comment("The body. Each stage halves the size, so that its cells see larger objects.")
    maps, top = {}, "data"
    for stage, (stride, width) in enumerate(_WIDTHS.items(), 1):
        if stride <= coarsest:
            top = net.convolution_block(str(stage), top, width, stride=2)
            maps[stride] = top = (
                net.convolution_block(f"{stage}b", top, width) if stage > 1 else top
            )
    net.comment("Each coarser map tells the next finer one what lies around its cells.")
    for stride in sorted((each for each in maps if finest <= each < coarsest), reverse=True):
        wider = net.enlarge(f"up{stride}", maps[2 * stride], _WIDTHS[stride], 2)
        wider = net.layer(f"crop{stride}", "Crop", [wider, maps[stride]])
        both = net.layer(f"sum{stride}", "Eltwise", [wider, maps[stride]])
        maps[stride] = net.convolution_block(f"_map{stride}", both, _WIDTHS[stride])
    return maps


def _add_heads(net: NetText, maps: dict[int, str], priors: Priors, classes: int) -> list[str]:
    """The offsets, the scores and the priors, each of all the maps."""
    parts: dict[str, list[str]] = {"offsets": [], "scores": [], "priors": []}
    for stride, sizes in priors.sizes.items():
        count = len(sizes) * (1 + 2 * len(priors.ratios))
        net.comment(
            f"Each cell of the map with stride {stride} has {plural(count, 'prior')}: boxes to "
            f"start from. For each the net gives 4 offsets and {classes} class scores."
        )
        for name, values in (("offsets", 4), ("scores", classes)):
            top = net.convolution(f"{name}{stride}", maps[stride], count * values, is_last=True)
            top = net.layer(f"{top}_last", "Permute", [top], permute_param={"order": [0, 2, 3, 1]})
            parts[name].append(net.layer(f"{name}{stride}_flat", "Flatten", [top]))
        settings = {
            "min_size": sizes,
            "aspect_ratio": priors.ratios,
            "variance": [0.1, 0.1, 0.2, 0.2],
            "step": stride,
        }
        bottoms = [maps[stride], "data"]
        parts["priors"].append(
            net.layer(f"priors{stride}", "PriorBox", bottoms, prior_box_param=settings)
        )
    if len(priors.sizes) == 1:
        return [tops[0] for tops in parts.values()]
    net.comment("The answers of all the maps, one after another.")
    return [
        net.layer(name, "Concat", tops, concat_param={"axis": 2 if name == "priors" else 1})
        for name, tops in parts.items()
    ]


def _add_ending(net: NetText, bottoms: list[str], classes: int) -> None:
    (offsets, scores, priors), coding = bottoms, Word("CENTER_SIZE")
    counted: Fields = {"num_classes": classes}
    net.comment(
        "Priors that overlap a true box learn it, and the worst of the rest the background."
    )
    settings = {**counted, "code_type": coding}
    net.layer(
        "loss", "MultiBoxLoss", [*bottoms, "label"], (), "TRAIN", multibox_loss_param=settings
    )
    net.comment("A test turns the scores into probabilities, and keeps the best boxes.")
    shape = {"shape": {"dim": [0, -1, classes]}}
    top = net.layer("score_rows", "Reshape", [scores], phase="TEST", reshape_param=shape)
    top = net.layer("prob", "Softmax", [top], phase="TEST", softmax_param={"axis": 2})
    top = net.layer("prob_flat", "Flatten", [top], phase="TEST")
    settings |= {
        "confidence_threshold": 0.02,
        "keep_top_k": 100,
        "nms_param": {"nms_threshold": 0.45, "top_k": 200},
    }
    top = net.layer(
        "detections", "DetectionOutput", [offsets, top, priors], (), "TEST",
        detection_output_param=settings,
    )  # fmt: skip
    net.comment("Marks each box right or wrong, from which the solver works out mAP.")
    settings = {**counted, "evaluate_difficult_gt": False}
    net.layer(
        "detection_eval", "DetectionEvaluate", [top, "label"], (), "TEST",
        detection_evaluate_param=settings,
    )  # fmt: skip
