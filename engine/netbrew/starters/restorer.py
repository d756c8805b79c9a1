"""The starter for pictures with target pictures: a net that learns what to add to its input."""

from __future__ import annotations

import math

from netbrew.analysis.report import NetAnalysis
from netbrew.data.dataset import DataSet
from netbrew.data.importing.reader import Progress
from netbrew.starters.base import Feed, Schedule, Starter, Wishes
from netbrew.starters.feeding import add_data_layers, batch_sizes
from netbrew.starters.schedule import schedule_for, solver_text
from netbrew.starters.text import NetText
from netbrew.starters.vectors import analysed, refuse_pretrained, starter_of
from netbrew.util.wording import format_count

_WIDTH, _DEPTH = 24, 5


def target_feed(dataset: DataSet) -> Feed:
    return Feed(*batch_sizes(dataset, 8))


def target_schedule(net: NetAnalysis, dataset: DataSet, feed: Feed) -> Schedule:
    return schedule_for(net, dataset, feed, rate=0.003, decay=0, epochs=30, fewest=2000)


def restorer_starter(dataset: DataSet, wishes: Wishes, feed: Feed, progress: Progress) -> Starter:
    refuse_pretrained(wishes)
    net = NetText(wishes.title, f"A first net for {dataset.summary()}.")
    picture, target = add_data_layers(net, dataset, feed, progress)
    own, wanted = dataset.train.shapes[:2]
    factor = wanted[1] // own[1]
    net.comment("Centres the pixels. No layer pools, so that no detail is lost.")
    top = net.layer("centred", "Power", [picture], power_param={"shift": -0.5})
    for number in range(1, _DEPTH + 1):
        top = net.relu(str(number), net.convolution(f"conv{number}", top, _WIDTH))
    if factor > 1:
        net.comment(f"Makes {factor}×{factor} cells from each one.")
        top = net.relu("_up", net.enlarge("up", top, _WIDTH // 2, factor))
    if own[0] != wanted[0]:
        top = net.convolution("output", top, wanted[0], is_last=True)
    else:
        net.comment("The net learns only the correction, which is easier than the whole picture.")
        top = net.convolution("correction", top, wanted[0], is_last=True)
        picture = _repeated(net, picture, own[0], factor) if factor > 1 else picture
        top = net.layer("output", "Eltwise", [picture, top])
    net.comment("Half the squared error, summed over a picture. The weight evens out its size.")
    weight = float(f"{200 / math.prod(wanted):.2g}")
    net.layer("loss", "EuclideanLoss", [top, target], loss_weight=weight)
    analysis = analysed(net, dataset)
    schedule = target_schedule(analysis, dataset, feed)
    body = f"{_DEPTH + 1} convolutions at full size; {format_count(analysis.param_count)} weights."
    return starter_of(net, solver_text(schedule), body, dataset, feed, schedule)


def _repeated(net: NetText, picture: str, channels: int, factor: int) -> str:
    settings = {
        "num_output": channels,
        "group": channels,
        "kernel_size": factor,
        "stride": factor,
        "bias_term": False,
        "weight_filler": {"type": "constant", "value": 1},
    }
    frozen = {"lr_mult": 0, "decay_mult": 0}
    return net.layer("blocky", "Deconvolution", [picture], param=frozen, convolution_param=settings)
