"""The layers between the data and the last layer. Each gives its top and a sentence about it."""

from __future__ import annotations

import math

from netbrew.blob import Shape
from netbrew.starters.text import NetText
from netbrew.util.wording import plural

_WIDTHS = (16, 32, 64, 96, 128)
_LARGEST_FULL_SIDE = 80  # the first convolution takes larger pictures in strides
_LAST_SIDE = 7  # halving ends at this side or below


def convolutional_body(
    net: NetText, top: str, shape: Shape, count: int, outputs: int, *, keeps_places: bool = False
) -> tuple[str, str]:
    """`shape` is a sample's after any crop. With `keeps_places` the last map is not averaged."""
    sides = list(shape[1:])
    stride = max(math.ceil(math.sqrt(math.prod(sides)) / _LARGEST_FULL_SIDE), 1)
    sides = [math.ceil(side / stride) for side in sides]
    halvings = 0
    while min(sides) >= 4 and (math.prod(sides) > _LAST_SIDE**2 or not halvings):
        sides, halvings = [math.ceil(side / 2) for side in sides], halvings + 1
    blocks = max(halvings + 1, 4)
    # Small pictures are cheap, and many samples or classes can feed a wider net.
    wider = 2 if (count >= 5000 or outputs > 20) and halvings < 3 else 1
    for number in range(blocks):
        width = wider * _WIDTHS[min(number + (halvings < 2), len(_WIDTHS) - 1)]
        if number == 0:
            net.comment(
                "Block 1. The convolution finds small patterns. BatchNorm standardises each "
                "channel, which keeps training steady, and Scale learns a gain and a bias for it."
            )
            top = net.convolution_block("1", top, width, 2 * stride + 1, stride)
        else:
            net.comment(f"Block {number + 1} finds patterns in those of block {number}.")
            top = net.convolution_block(str(number + 1), top, width)
        if blocks - 1 - halvings <= number < blocks - 1:
            top = net.pool(f"pool{number + 1}", top)
    if keeps_places:
        net.comment("A coarse map of the patterns, so that the answer can depend on their places.")
        top = net.pool("features", top, "AVE") if min(sides) > 2 else top
    else:
        net.comment("How strongly each pattern shows, wherever in the picture it is.")
        top = net.pool("features", top, "MAX", None)
    return top, f"{plural(blocks, 'convolution')} with BatchNorm"


def perceptron_body(net: NetText, top: str, inputs: int) -> tuple[str, str]:
    width, depth = 64 if inputs <= 32 else 128, 3
    net.comment(
        "Each hidden layer mixes all of its inputs, and its ReLU lets the result bend. The first "
        "one's weights decay fastest, so that it drops the inputs that say nothing."
    )
    for number in range(1, depth + 1):
        top = net.inner_product(f"hidden{number}", top, width, decay=4 if number == 1 else 1)
        net.relu(str(number), top)
    return top, f"{depth} hidden layers of {width} units"
