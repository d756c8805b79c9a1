"""Groups of layers that are often used together.

Each is made for a name and, if that is known, the number of channels that it will be given.
It takes its input at every empty bottom, and its last layer gives its output.
"""

from collections.abc import Callable
from typing import NamedTuple

from netbrew.prototxt.links import OPEN


def layer_text(name: str, kind: str, bottoms: list[str], tops: list[str], fields: str = "") -> str:
    ends = [f'bottom: "{bottom}"' for bottom in bottoms] + [f'top: "{top}"' for top in tops]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(ends)} {fields} }}\n'


def _convolution(name: str, bottom: str, outputs: int, size: int, *, bias: bool = True) -> str:
    fields = f'num_output: {outputs} kernel_size: {size} weight_filler {{ type: "msra" }}'
    if size > 1:
        fields += f" pad: {size // 2}"
    if not bias:
        fields += " bias_term: false"
    return layer_text(name, "Convolution", [bottom], [name], f"convolution_param {{ {fields} }}")


def _in_place(blob: str, suffix: str, kind: str, fields: str = "") -> str:
    return layer_text(f"{blob}_{suffix}", kind, [blob], [blob], fields)


def _relu(blob: str) -> str:
    return _in_place(blob, "relu", "ReLU")


def _normalised(name: str, bottom: str, outputs: int, size: int) -> str:
    return (
        _convolution(name, bottom, outputs, size, bias=False)
        + _in_place(name, "bn", "BatchNorm", "batch_norm_param { moving_average_fraction: 0.9 }")
        + _in_place(name, "scale", "Scale", "scale_param { bias_term: true }")
    )


def convolution_block(name: str, channels: int | None) -> str:
    """Convolution, BatchNorm, Scale and ReLU: the usual unit of a deep net."""
    return _normalised(name, OPEN, max(channels or 0, 16), 3) + _relu(name)


def residual_block(name: str, channels: int | None) -> str:
    """Two convolutions, whose result is added to the block's input."""
    outputs = max(channels or 0, 16)
    text = _normalised(f"{name}_a", OPEN, outputs, 3) + _relu(f"{name}_a")
    text += _normalised(f"{name}_b", f"{name}_a", outputs, 3)
    shortcut = OPEN
    if outputs != channels:  # a sum needs equal shapes
        shortcut = f"{name}_shortcut"
        text += _normalised(shortcut, OPEN, outputs, 1)
    return text + layer_text(name, "Eltwise", [f"{name}_b", shortcut], [name]) + _relu(name)


def inception_block(name: str, channels: int | None) -> str:
    """Convolutions of three sizes and a pooling side by side, joined along the channels."""
    text = _convolution(f"{name}/1x1", OPEN, 8, 1) + _relu(f"{name}/1x1")
    for size, outputs in ((3, 16), (5, 4)):
        branch = f"{name}/{size}x{size}"
        text += _convolution(f"{branch}_reduce", OPEN, outputs // 2, 1) + _relu(f"{branch}_reduce")
        text += _convolution(branch, f"{branch}_reduce", outputs, size) + _relu(branch)
    pooling = "pooling_param { pool: MAX kernel_size: 3 stride: 1 pad: 1 }"
    text += layer_text(f"{name}/pool", "Pooling", [OPEN], [f"{name}/pool"], pooling)
    text += _convolution(f"{name}/pool_proj", f"{name}/pool", 4, 1) + _relu(f"{name}/pool_proj")
    branches = [f"{name}/{branch}" for branch in ("1x1", "3x3", "5x5", "pool_proj")]
    return text + layer_text(name, "Concat", branches, [name])


def classifier_head(name: str, channels: int | None) -> str:
    """Scores for ten classes, with the loss that trains them and their accuracy."""
    scores = 'inner_product_param { num_output: 10 weight_filler { type: "xavier" } }'
    return (
        layer_text(name, "InnerProduct", [OPEN], [name], scores)
        + layer_text("accuracy", "Accuracy", [name], ["accuracy"])
        + layer_text("loss", "SoftmaxWithLoss", [name], ["loss"])
    )


class Block(NamedTuple):
    title: str
    stem: str  # of its layers' names
    write: Callable[[str, int | None], str]
    ends_net: bool = False
    other_names: tuple[str, ...] = ()


BLOCKS = (
    Block("Conv-BN-Scale-ReLU", "conv", convolution_block),
    Block(
        "Residual block",
        "res",
        residual_block,
        other_names=("skip", "skip connection", "shortcut", "resnet"),
    ),
    Block("Inception block", "inception", inception_block),
    Block("Classifier head", "scores", classifier_head, ends_net=True),
)
