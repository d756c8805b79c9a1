"""Small nets of one layer, with many options. Gradients, exports and Caffe are checked on them."""

import math
from dataclasses import dataclass

import numpy as np

from netbrew.layers.registry import is_a, layer_types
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
class Given:
    """A bottom whose values have a meaning, such as boxes. They repeat to fill the shape."""

    shape: tuple
    values: tuple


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
            elif isinstance(bottom, Given):
                values = np.resize(bottom.values, shape)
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
                0.5 + np.abs(values) if is_a(layer.type, "BatchNorm", "BN") and index else values
            )


def case(kind, settings, *bottoms, **options):
    names = {"Deconvolution": "convolution", "Im2col": "convolution", "LSTM": "recurrent"}
    names |= {"RNN": "recurrent", "InnerProduct": "inner_product", "BatchNorm": "batch_norm"}
    names |= {"ConvolutionDepthwise": "convolution", "DepthwiseConvolution": "convolution"}
    names |= {"Normalize": "norm", "PriorBox": "prior_box", "MultiBoxLoss": "multibox_loss"}
    names |= {"ROIPooling": "roi_pooling", "PSROIPooling": "psroi_pooling"}
    if layer_types()[kind].fork:
        options["like_caffe"] = False
    if settings and "_param" not in settings:
        settings = f"{names.get(kind, kind.lower())}_param {{ {settings} }}"
    return Case(kind, settings, bottoms, **options)


IMAGE, ROWS, LABELS = (2, 4, 5, 6), (4, 5), Whole((4,), 5)
SEQUENCE, CONT, STATE = (4, 2, 3), Whole((4, 2), 2), (1, 2, 5)
REGIONS = Given((3, 5), (0, 0, 0, 9, 7, 1, 3, 1, 6, 12, 1, -4, 2, 3, 3))
_CORNERS = [(x, y, x + 0.4, y + 0.55) for x in (0.05, 0.2, 0.65) for y in (0.1, 0.3)]
PRIORS = Given((1, 2, 24), (*np.ravel(_CORNERS).tolist(), *(0.1, 0.1, 0.2, 0.2) * 6))
DETECTOR = (2, 24), (2, 18), PRIORS
BOXES = Given(
    (1, 1, 3, 8),
    (
        0,
        1,
        0,
        0.1,
        0.1,
        0.5,
        0.7,
        0,
        0,
        2,
        0,
        0.6,
        0.4,
        0.9,
        0.9,
        1,
        1,
        2,
        0,
        0.2,
        0.3,
        0.7,
        0.8,
        0,
    ),
)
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
            *("DetectionEvaluate", "DetectionOutput", "Permute", "PriorBox", "ShuffleChannel"),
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
    # The forks' layers and fields
    case("Axpy", "", (2, 4, 1, 1), IMAGE, IMAGE),
    case("Axpy", "", ROWS, ROWS, ROWS),
    case("BN", "bn_mode: LEARN", IMAGE),
    case("BN", "bn_mode: INFERENCE", IMAGE),
    case("BN", "eps: 0.1", IMAGE),
    case("BN", "frozen: true", ROWS),
    case("ConvolutionDepthwise", "num_output: 7 kernel_size: 3 pad: 1 stride: 2", IMAGE),
    case("DepthwiseConvolution", "num_output: 8 group: 4 kernel_size: 2", IMAGE),
    case(
        "DetectionEvaluate",
        "detection_evaluate_param { num_classes: 3 }",
        Given((1, 1, 2, 7), (0, 1, 0.9, 0.1, 0.1, 0.5, 0.6)),
        BOXES,
    ),
    *(
        case("DetectionOutput", f"detection_output_param {{ num_classes: 3 {settings} }}", *bottoms)
        for settings, bottoms in (
            ("", DETECTOR),
            ("code_type: CENTER_SIZE keep_top_k: 3 nms_param { top_k: 4 }", DETECTOR),
            ("confidence_threshold: 9", DETECTOR),
            (
                "code_type: CORNER_SIZE share_location: false variance_encoded_in_target: true "
                "background_label_id: -1 confidence_threshold: 0",
                ((2, 72), (2, 18), PRIORS),
            ),
        )
    ),
    case("Dropout", "dropout_ratio: 0.3 scale_train: false", IMAGE, **NEW),
    case("Interp", "zoom_factor: 3 pad_beg: -1", IMAGE),
    case("Interp", "height: 1 width: 4", IMAGE),
    case("Interp", "use_blob_size: true", IMAGE, (2, 1, 7, 3)),
    *(
        case("MultiBoxLoss", f"num_classes: 3 {settings}", *DETECTOR, BOXES)
        for settings in (
            "code_type: CENTER_SIZE neg_pos_ratio: 1",
            "conf_loss_type: LOGISTIC loc_loss_type: L2 loc_weight: 0.5 mining_type: NONE",
            "mining_type: HARD_EXAMPLE sample_size: 3 encode_variance_in_target: true",
            "use_prior_for_matching: false map_object_to_agnostic: true",
        )
    ),
    case(
        "MultiBoxLoss",
        "num_classes: 3 share_location: false mining_type: NONE",
        (2, 72),
        *DETECTOR[1:],
        BOXES,
    ),
    case("Normalize", "", IMAGE),
    case("Normalize", "across_spatial: false channel_shared: false", IMAGE),
    case("Normalize", "channel_shared: false eps: 0.1", ROWS),
    case("Permute", "order: [0, 2, 3, 1]", IMAGE),
    case("Permute", "order: 1", IMAGE),
    case("PriorBox", "min_size: 4 max_size: 9 aspect_ratio: 2", IMAGE, (2, 1, 10, 12)),
    case("PSROIPooling", "output_dim: 2 group_size: 2 spatial_scale: 0.5", (2, 8, 5, 6), REGIONS),
    case("ReLU6", "", Given(ROWS, (-1, 0.5, 3, 7, 5.5, -0.2, 9))),
    case("ROIPooling", "pooled_h: 2 pooled_w: 3 spatial_scale: 0.5", IMAGE, REGIONS),
    case("ShuffleChannel", "shuffle_channel_param { group: 2 }", (2, 6, 3, 2)),
    case("SmoothL1Loss", "", ROWS, ROWS),
    case(
        "SmoothL1Loss",
        "smooth_l1_loss_param { sigma: 2 }",
        ROWS,
        ROWS,
        Positive(ROWS),
        Positive(ROWS),
    ),
    case(
        "SoftmaxWithLoss",
        "loss_param { weight_by_label_freqs: true class_weighting: [2, 0.5, 1] }",
        (2, 3, 4),
        Whole((2, 4), 3),
        **NEW,
    ),
    case("Upsample", "scale: 3", IMAGE),
    case(
        "Upsample", "pad_out_h: true", (2, 2, 2, 2), Given((2, 2, 2, 2), (5, 2, 8, 11, 0, 7, 9, -1))
    ),
]
