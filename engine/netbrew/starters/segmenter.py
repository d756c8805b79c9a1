"""The starter for masks: a small U-Net."""

from __future__ import annotations

import math
from dataclasses import replace

from netbrew.analysis.report import NetAnalysis
from netbrew.data.dataset import DataSet
from netbrew.data.overlay import VOID
from netbrew.starters.base import DATA_FOLDER, Feed, Schedule, Starter, Wishes
from netbrew.starters.feeding import plain_feed
from netbrew.starters.schedule import BUDGET, schedule_for, solver_text
from netbrew.starters.text import NetText
from netbrew.starters.vectors import analysed, refuse_pretrained, starter_of
from netbrew.util.wording import format_count

MOST_PIXELS = 128 * 128
_WIDTHS = (16, 24, 48, 64, 64, 64)
_LAST_SIDE = 8  # halving ends at this side or below
MASK_CHANGES = {"shift": 0.06, "turn": 15.0, "zoom": 0.2}  # a colour may be what tells a class


def mask_feed(dataset: DataSet, wishes: Wishes) -> Feed:
    feed = plain_feed(dataset, 8)
    if wishes.augmentation == "none" or dataset.hdf5_names:
        return replace(feed, augmentation="None.")
    height, width = (side - side // 8 for side in dataset.shape[1:])
    own = {"mirror": True, "crop_height": height, "crop_width": width}
    said = f"Each picture is cropped to {height}×{width} and mirrored at random, with its mask."
    feed = replace(feed, own_variation=own, augmentation=said)
    if wishes.augmentation != "live":
        return feed
    said += " It is also shifted, turned and zoomed."
    return replace(feed, variation={"augment": MASK_CHANGES}, augmentation=said)


def mask_schedule(net: NetAnalysis, dataset: DataSet, feed: Feed) -> Schedule:
    return schedule_for(
        net, dataset, feed, rate=0.004, decay=0.0001, epochs=40, fewest=2000, budget=1.5 * BUDGET
    )


def u_net_starter(dataset: DataSet, wishes: Wishes, feed: Feed) -> Starter:
    refuse_pretrained(wishes)
    net = NetText(wishes.title, f"A U-Net for {dataset.summary()}.")
    add_mask_layers(net, dataset, feed)
    top, levels = u_net(net, "data", min(dataset.shape[1:]))
    add_mask_loss(net, top, dataset.outputs)
    analysis = analysed(net, dataset)
    schedule = mask_schedule(analysis, dataset, feed)
    body = f"A U-Net of {levels} levels; {format_count(analysis.param_count)} weights."
    starter = starter_of(net, solver_text(schedule), body, dataset, feed, schedule)
    caveat = "DenseImageData, which reads the masks, is from SegNet's Caffe. Stock Caffe lacks it."
    return replace(starter, caveats=[*starter.caveats, caveat])


def add_mask_layers(net: NetText, dataset: DataSet, feed: Feed) -> None:
    for phase, part in (("TRAIN", dataset.train), ("TEST", dataset.test or dataset.train)):
        is_training = phase == "TRAIN"
        settings = {
            "source": f"{DATA_FOLDER}/{part.path.name}",
            "root_folder": f"{DATA_FOLDER}/",
            "batch_size": feed.batch_size if is_training else feed.test_batch_size,
            "is_color": None if dataset.shape[0] == 3 else False,
            **({"shuffle": True, **feed.own_variation} if is_training else {}),
        }
        transform = {**feed.transform, **(feed.variation if is_training else {})}
        net.comment(
            f"The training pictures and their masks. {feed.normalisation} {feed.augmentation}"
            if is_training
            else "The test pictures, which the net never learns from."
        )
        net.layer(
            "data", "DenseImageData", [], ("data", "label"), phase,
            transform_param=transform, dense_image_data_param=settings,
        )  # fmt: skip


def u_net(net: NetText, top: str, side: int) -> tuple[str, int]:
    """Gives its top, which is as large as its bottom, and its number of levels."""
    levels = min(max(math.ceil(math.log2(side / _LAST_SIDE)), 1) + 1, len(_WIDTHS))
    net.comment("The way down. Each level sees half the detail, and twice as far.")
    skips = []
    for level, width in enumerate(_WIDTHS[:levels], 1):
        top = net.pool(f"pool{level - 1}", top) if level > 1 else top
        top = net.convolution_block(str(level), top, width)
        if level > 2 or level == levels:
            top = net.convolution_block(f"{level}b", top, width)
        skips.append(top)
    net.comment(
        "The way up. A Deconvolution doubles the size, Crop trims what an odd size left over, "
        "and the sum brings back that level's detail from the way down."
    )
    for level in range(levels - 1, 0, -1):
        width, skip = _WIDTHS[level - 1], skips[level - 1]
        top = net.enlarge(f"up{level}", top, width, 2)
        top = net.layer(f"crop{level}", "Crop", [top, skip])
        top = net.layer(f"sum{level}", "Eltwise", [top, skip])
        top = net.convolution_block(f"{level}u", top, width, 3 if level > 1 else 1)
    return top, levels


def add_mask_loss(net: NetText, top: str, classes: int) -> None:
    net.comment(f"At each pixel, a score for each of the {classes} classes in labels.txt.")
    scores = net.convolution("scores", top, classes, 1, is_last=True)
    net.comment(f"The mean loss over the pixels. Those marked {VOID} are void, and do not count.")
    void = {"ignore_label": VOID}
    net.layer("loss", "SoftmaxWithLoss", [scores, "label"], loss_param=void)
    net.layer("accuracy", "Accuracy", [scores, "label"], phase="TEST", accuracy_param=void)
