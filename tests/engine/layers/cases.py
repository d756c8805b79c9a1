"""Small nets of one layer, with many options. Gradients, exports and Caffe are checked on them."""

import math
from dataclasses import dataclass

import numpy as np

from netbrew.layers.registry import is_a
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt.reading import parse_net


@dataclass(frozen=True)
class Whole:
    """A bottom of labels, indices or flags, from 0 to below `limit`."""

    shape: tuple
    limit: int


@dataclass(frozen=True)
class Positive:
    shape: tuple


@dataclass(frozen=True)
class Case:
    type: str
    settings: str
    bottoms: tuple
    tops: int = 1
    like_caffe: bool = True  # False where Caffe 1.0 lacks the option, or has a fault

    def __str__(self):
        return f"{self.type} {self.settings}".strip()

    def text(self, in_place=False):
        """The bottoms are x0, x1... and the tops y0, y1..."""
        bottoms = [f"x{index}" for index in range(len(self.bottoms))]
        tops = [f"y{index}" for index in range(self.tops)]
        text = ""
        for name, bottom in zip(bottoms, self.bottoms, strict=True):
            dims = " ".join(f"dim: {size}" for size in getattr(bottom, "shape", bottom))
            text += f'layer {{ name: "{name}" type: "Input" top: "{name}" '
            text += f"input_param {{ shape {{ {dims} }} }} }}\n"
        if in_place:
            text += 'layer { name: "copy" type: "Power" bottom: "x0" top: "y0" }\n'
            bottoms[0] = "y0"
        wiring = [f'bottom: "{name}"' for name in bottoms] + [f'top: "{name}"' for name in tops]
        body = f'name: "subject" type: "{self.type}" {" ".join(wiring)} {self.settings}'
        return f"{text}layer {{ {body} }}\n"

    def inputs(self):
        """Values lie well apart, and off 0, so that a small step crosses no kink."""
        random, inputs = np.random.default_rng(0), {}
        for index, bottom in enumerate(self.bottoms):
            shape = getattr(bottom, "shape", bottom)
            values = random.permutation(math.prod(shape)).reshape(shape)
            if isinstance(bottom, Whole):
                values = values % bottom.limit
            elif isinstance(bottom, Positive):
                values = 0.3 + values / values.size
            else:
                step = 0.03 if values.size > 40 else 0.15
                values = (values - values.size // 2 + 0.5 + 0.13 * index) * step
            inputs[f"x{index}"] = np.asarray(values, np.float32)
        return inputs

    def build(self, phase=TRAIN, in_place=False):
        net = Net.build(parse_net(self.text(in_place)), phase, seed=1, force_backward=True)
        seed_weights(net)
        for name, values in self.inputs().items():
            net.blobs[name].data[...] = values
        return net


def seed_weights(net):
    random = np.random.default_rng(1)
    for layer in net.layers:
        for index, blob in enumerate(layer.blobs):
            values = random.normal(0, 0.5, blob.shape)
            blob.data[...] = (
                0.5 + np.abs(values) if is_a(layer.type, "BatchNorm") and index else values
            )


def case(kind, settings, *bottoms, **options):
    names = {"Deconvolution": "convolution", "Im2col": "convolution", "LSTM": "recurrent"}
    names |= {"RNN": "recurrent", "InnerProduct": "inner_product", "BatchNorm": "batch_norm"}
    if settings and "_param" not in settings:
        settings = f"{names.get(kind, kind.lower())}_param {{ {settings} }}"
    return Case(kind, settings, bottoms, **options)


IMAGE, ROWS, LABELS = (2, 4, 5, 6), (4, 5), Whole((4,), 5)
SEQUENCE, CONT, STATE = (4, 2, 3), Whole((4, 2), 2), (1, 2, 5)
NEW = FAULTY = {"like_caffe": False}

# The one list of what a type may lack. Losses and data layers need no translation.
UNEXPLAINED, UNTRANSLATED = "explanation", "translation"
LACKING = {
    "Python": {UNEXPLAINED, UNTRANSLATED},
    # These only move, pick or count values.
    **{
        name: {UNEXPLAINED}
        for name in (
            *("Accuracy", "ArgMax", "BatchReindex", "Concat", "Crop", "Embed", "Filter", "Flatten"),
            *("Im2col", "Parameter", "Reshape", "Silence", "Slice", "Split", "SPP", "Tile"),
        )
    },
    # One value depends on every earlier step.
    "LSTM": {UNEXPLAINED},
    "RNN": {UNEXPLAINED},
}


def lacking(what):
    return {name for name, things in LACKING.items() if what in things}


CASES = [
    *(case(kind, "", IMAGE) for kind in ("AbsVal", "BNLL", "ReLU", "Sigmoid", "TanH", "Flatten")),
    case("Accuracy", "top_k: 2", ROWS, LABELS),
    case("Accuracy", "ignore_label: 1", (2, 3, 4), Whole((2, 4), 3), tops=2),
    case("ArgMax", "", ROWS),
    case("ArgMax", "top_k: 3 out_max_val: true", IMAGE),
    case("ArgMax", "top_k: 2 axis: -1", Whole(IMAGE, 3)),
    case("ArgMax", "axis: 1", Whole(IMAGE, 2)),
    case("ArgMax", "axis: 2 out_max_val: true", IMAGE),
    case("BatchNorm", "", IMAGE),
    case("BatchNorm", "use_global_stats: true eps: 0.01", (2, 3, 4)),
    case("BatchNorm", "use_global_stats: false", ROWS),
    case("BatchNorm", "eps: 0.1", (7,), **FAULTY),
    case("BatchReindex", "", ROWS, Whole((6,), 4)),
    case("Bias", "", IMAGE),
    case("Bias", "axis: -2 num_axes: -1", IMAGE),
    case("Bias", "axis: 0", IMAGE, (2, 4)),
    case("Clip", "min: -0.6 max: 0.9", IMAGE, **NEW),
    case("Concat", "", IMAGE, (2, 1, 5, 6)),
    case("Concat", "axis: 0", ROWS, ROWS, ROWS),
    case("ContrastiveLoss", "contrastive_loss_param { margin: 3 }", ROWS, ROWS, Whole((4,), 2)),
    case(
        "ContrastiveLoss",
        "contrastive_loss_param { margin: 9 legacy_version: true }",
        *(ROWS, ROWS, Whole((4,), 2)),
    ),
    case("Convolution", "num_output: 3 kernel_size: 3 pad: 1", IMAGE),
    case("Convolution", "num_output: 6 kernel_size: 2 group: 2 dilation: 2 stride: 2", IMAGE),
    case("Convolution", "num_output: 2 kernel_h: 6 kernel_w: 2 stride: 2 pad_w: 1", IMAGE),
    case("Convolution", "num_output: 2 kernel_size: 2 axis: 2 bias_term: false", IMAGE),
    case("Convolution", "num_output: 2 kernel_size: 1 axis: -1", IMAGE),
    case("Convolution", "num_output: 2 kernel_size: [2, 3, 2] pad: [0, 1, 1]", (1, 2, 3, 4, 3)),
    case("Convolution", "num_output: 2 kernel_size: 3", IMAGE, IMAGE, tops=2),
    case("Crop", "offset: 1", IMAGE, (2, 1, 3, 3)),
    case("Crop", "axis: 0 offset: [0, 1]", ROWS, (2, 3)),
    case("Deconvolution", "num_output: 6 kernel_size: 4 stride: 2 pad: 1 group: 2", IMAGE),
    case("Deconvolution", "num_output: 2 kernel_size: 2 stride: 3 dilation: 2", (2, 3, 4)),
    case("Dropout", "dropout_ratio: 0.3", IMAGE),
    case("Eltwise", "coeff: [1, -2, 0.5]", ROWS, ROWS, ROWS),
    case("Eltwise", "operation: PROD", ROWS, ROWS, ROWS),
    case("Eltwise", "operation: MAX", ROWS, ROWS, ROWS),
    case("ELU", "alpha: 0.7", IMAGE),
    case("Embed", "input_dim: 5 num_output: 3", Whole((4, 2), 5)),
    case("Embed", "input_dim: 5 num_output: 3 bias_term: false", Whole((4,), 5)),
    case("EuclideanLoss", "", (4, 2, 3), (4, 6)),
    case("Exp", "base: 2 scale: 0.5 shift: -1", ROWS),
    case("Filter", "", ROWS, (4, 2, 3), Whole((4, 1), 2), tops=2),
    case("Flatten", "axis: 0 end_axis: -2", IMAGE),
    case("HingeLoss", "", (4, 2, 3), Whole((4,), 6)),
    case("HingeLoss", "hinge_loss_param { norm: L2 }", ROWS, LABELS),
    case("Im2col", "kernel_h: 2 kernel_w: 3 stride: 2 pad: 1 dilation: 2", IMAGE),
    case("Im2col", "kernel_size: 2 axis: 2", IMAGE),
    case("InfogainLoss", "", ROWS, LABELS, Positive((5, 5))),
    case(
        "InfogainLoss",
        "loss_param { ignore_label: 1 normalization: FULL }",
        *((2, 3, 4), Whole((2, 4), 3), Positive((3, 3))),
        tops=2,
        **FAULTY,
    ),
    case("InnerProduct", "num_output: 3", IMAGE),
    case("InnerProduct", "num_output: 3 axis: 2 transpose: true", IMAGE),
    case("InnerProduct", "num_output: 3 axis: -1 bias_term: false", IMAGE),
    case("Log", "base: 10 scale: 2 shift: 0.5", Positive(ROWS)),
    case("LRN", "local_size: 3 alpha: 0.5 k: 2", IMAGE),
    case("LRN", "local_size: 3 beta: -0.5", IMAGE),
    case("LRN", "local_size: 3 k: 2 norm_region: WITHIN_CHANNEL", IMAGE),
    case("LSTM", "num_output: 5", SEQUENCE, CONT),
    case("LSTM", "num_output: 5", (4, 2, 2, 2), CONT, (2, 3, 2)),
    case(
        "LSTM",
        "num_output: 5 expose_hidden: true",
        *(SEQUENCE, Positive((4, 2)), (2, 3), STATE, STATE),
        tops=3,
        **FAULTY,
    ),
    case("MultinomialLogisticLoss", "", Positive((4, 5, 1, 1)), LABELS),
    case("MVN", "", IMAGE),
    case("MVN", "eps: 0.3 across_channels: true", IMAGE, **FAULTY),
    case("MVN", "normalize_variance: false", (2, 3, 4)),
    case("Parameter", "shape { dim: 2 dim: 3 }"),
    case("Pooling", "kernel_size: 2 stride: 2", IMAGE),
    case("Pooling", "kernel_size: 3 stride: 2 pad: 1", IMAGE, tops=2),
    case("Pooling", "kernel_size: 3 stride: 2 pad: 2", IMAGE),
    case("Pooling", "kernel_size: 1 stride: 3", IMAGE, tops=2, **FAULTY),
    case("Pooling", "kernel_size: 2 stride: 2 round_mode: FLOOR", IMAGE, **NEW),
    case("Pooling", "kernel_size: 7 stride: 3", IMAGE),
    case("Pooling", "global_pooling: true", IMAGE),
    case("Pooling", "pool: AVE global_pooling: true", IMAGE),
    case("Pooling", "pool: AVE kernel_size: 3 stride: 2", IMAGE),
    case("Pooling", "pool: AVE kernel_size: 3 stride: 2 pad: 1", IMAGE),
    case("Pooling", "pool: AVE kernel_size: 4 stride: 3 pad: 3", IMAGE),
    case("Pooling", "pool: AVE kernel_h: 2 kernel_w: 1 stride: 3 pad_h: 1 pad_w: 0", IMAGE),
    case("Pooling", "pool: AVE kernel_size: 1 stride: 3", IMAGE, **FAULTY),
    case("Pooling", "pool: STOCHASTIC kernel_size: 3 stride: 2", Positive((1, 2, 4, 5)), **NEW),
    case("Power", "scale: -2 shift: 1", ROWS),
    case("Power", "power: 3 shift: 0.2", ROWS),
    case("Power", "power: -0.5 scale: 2", Positive(ROWS)),
    case("PReLU", "", IMAGE),
    case("PReLU", "channel_shared: true", ROWS),
    case("Reduction", "", Positive(ROWS)),
    case("Reduction", "operation: ASUM axis: 1 coeff: -2", IMAGE),
    case("Reduction", "operation: SUMSQ axis: -1", IMAGE),
    case("Reduction", "operation: MEAN axis: 2", IMAGE),
    case("ReLU", "negative_slope: 0.1", ROWS),
    case("ReLU", "negative_slope: -0.5", ROWS),
    case("Reshape", "shape { dim: [0, -1, 3] }", IMAGE),
    case("Reshape", "shape { dim: [2, 2] } axis: 1 num_axes: 1", IMAGE),
    case("Reshape", "shape { dim: [1] } axis: -1 num_axes: 0", ROWS),
    case("RNN", "num_output: 5", SEQUENCE, CONT, (2, 3)),
    case(
        "RNN",
        "num_output: 5 expose_hidden: true",
        SEQUENCE,
        Positive((4, 2)),
        STATE,
        tops=2,
        **FAULTY,
    ),
    case("Scale", "bias_term: true", IMAGE),
    case("Scale", "axis: 0", (1, 3, 4)),
    case("Scale", "num_axes: 0 bias_term: true", ROWS),
    case("Scale", "axis: 0", IMAGE, (2, 4)),
    case("Scale", "axis: 2 bias_term: true", IMAGE, (5,)),
    case("SigmoidCrossEntropyLoss", "", ROWS, Positive(ROWS)),
    case(
        "SigmoidCrossEntropyLoss",
        "loss_param { ignore_label: 2 normalize: true }",
        ROWS,
        Whole(ROWS, 3),
    ),
    case("Silence", "", ROWS, tops=0),
    case("Slice", "", IMAGE, tops=2),
    case("Slice", "axis: -1 slice_point: [1, 4]", IMAGE, tops=3),
    case("Softmax", "", IMAGE),
    case("Softmax", "axis: -1", (2, 3, 4)),
    case("SoftmaxWithLoss", "", ROWS, LABELS),
    case(
        "SoftmaxWithLoss",
        "loss_param { ignore_label: 0 }",
        (2, 3, 4),
        Whole((2, 4), 3),
        tops=2,
        **FAULTY,
    ),
    case("Split", "", ROWS, tops=3),
    case("SPP", "pyramid_height: 2", IMAGE),
    case("SPP", "pyramid_height: 3 pool: AVE", (1, 2, 7, 9)),
    case("SPP", "pyramid_height: 1", IMAGE),
    case("Swish", "beta: 1.5", ROWS, **NEW),
    case("Threshold", "threshold: 0.3", ROWS),
    case("Tile", "tiles: 3 axis: 2", IMAGE),
]
