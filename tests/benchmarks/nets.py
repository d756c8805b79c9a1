"""The nets that are timed, each described once for Netbrew, Caffe and PyTorch."""

import functools
from dataclasses import dataclass, field


@dataclass
class Step:
    kind: str
    inputs: list[str]
    output: str
    channels: int  # of its first input
    settings: dict = field(default_factory=dict)


class Design:
    """Each call adds a step that reads `self.last`, and returns the design."""

    def __init__(self, shape, classes=10):
        self.shape, self.classes = shape, classes
        self.steps, self.last, self._channels = [], "data", {"data": shape[1]}
        self.frozen = 0  # how many steps, from the first, do not learn

    @property
    def channels(self):
        return self._channels[self.last]

    def _add(self, kind, inputs=None, channels=None, in_place=False, **settings):
        output = self.last if in_place else f"{kind}{len(self.steps)}"
        self.steps.append(Step(kind, inputs or [self.last], output, self.channels, settings))
        self._channels[output] = channels or self.channels
        self.last = output
        return self

    def at(self, blob):
        self.last = blob
        return self

    def conv(self, outputs, kernel, stride=1, pad=None, groups=1, dilation=1, bias=True):
        pad = kernel // 2 * dilation if pad is None else pad
        settings = {"stride": stride, "pad": pad, "groups": groups, "dilation": dilation}
        return self._add(
            "conv", None, outputs, outputs=outputs, kernel=kernel, bias=bias, **settings
        )

    def dense(self, outputs):
        return self._add("dense", None, outputs, outputs=outputs)

    def pool(self, method, kernel, stride, pad=0):
        return self._add("pool", method=method, kernel=kernel, stride=stride, pad=pad)

    def mean(self):
        return self._add("mean")

    def lrn(self):
        return self._add("lrn")

    def relu(self):
        return self._add("relu", in_place=True)

    def curve(self, kind):
        return self._add(kind, in_place=True)

    def dropout(self):
        return self._add("dropout", in_place=True)

    def norm(self):
        return self._add("norm", in_place=True)

    def plus(self, other):
        return self._add("sum", [self.last, other])

    def join(self, blobs):
        return self._add("join", blobs, sum(self._channels[blob] for blob in blobs))

    def unit(self, outputs, kernel, stride=1, groups=1):
        return self.conv(outputs, kernel, stride, groups=groups, bias=False).norm()

    def residual(self, start, stride):
        end, outputs = self.last, self.channels
        if stride > 1 or self._channels[start] != outputs:
            start = self.at(start).unit(outputs, 1, stride).last
        return self.at(end).plus(start).relu()

    def prototxt(self, train=True):
        dims = " ".join(f"dim: {size}" for size in self.shape)
        layers = [("Input", [], "data", f"input_param {{ shape {{ {dims} }} }}")]
        for number, step in enumerate(self.steps):
            for kind, text in _CAFFE[step.kind]:
                frozen = _FROZEN.get(kind, "") if number < self.frozen else ""
                settings = {
                    k: int(v) if isinstance(v, bool) else v for k, v in step.settings.items()
                }
                layers.append((kind, step.inputs, step.output, text % settings + frozen))
        if train:
            labels = f"input_param {{ shape {{ dim: {self.shape[0]} }} }}"
            layers.insert(1, ("Input", [], "label", labels))
            layers.append(("SoftmaxWithLoss", [self.last, "label"], "loss", ""))
        lines = []
        for index, (kind, bottoms, top, text) in enumerate(layers):
            wires = "".join(f'bottom: "{name}" ' for name in bottoms) + f'top: "{top}"'
            lines.append(f'layer {{ name: "{kind.lower()}{index}" type: "{kind}" {wires} {text} }}')
        return "\n".join(lines)


_FILLER = 'weight_filler { type: "xavier" }'
_CONVOLUTION = (
    "convolution_param { num_output: %(outputs)d kernel_size: %(kernel)d stride: %(stride)d "
    f"pad: %(pad)d group: %(groups)d dilation: %(dilation)d bias_term: %(bias)d {_FILLER} }}"
)
_POOLING = (
    "pooling_param { pool: %(method)s kernel_size: %(kernel)d stride: %(stride)d pad: %(pad)d }"
)
_CAFFE = {
    "conv": [("Convolution", _CONVOLUTION)],
    "dense": [("InnerProduct", f"inner_product_param {{ num_output: %(outputs)d {_FILLER} }}")],
    "pool": [("Pooling", _POOLING)],
    "mean": [("Pooling", "pooling_param { pool: AVE global_pooling: true }")],
    "lrn": [("LRN", "lrn_param { local_size: 5 alpha: 0.0001 beta: 0.75 }")],
    "relu": [("ReLU", "")],
    "tanh": [("TanH", "")],
    "elu": [("ELU", "")],
    "sigmoid": [("Sigmoid", "")],
    "dropout": [("Dropout", "")],
    "norm": [("BatchNorm", ""), ("Scale", "scale_param { bias_term: true }")],
    "sum": [("Eltwise", "")],
    "join": [("Concat", "")],
}
_FROZEN = {
    "Convolution": " param { lr_mult: 0 }",
    "BatchNorm": " batch_norm_param { use_global_stats: true }",
    "Scale": " param { lr_mult: 0 } param { lr_mult: 0 }",
}

# The rate is tiny so that the one batch is never learned, and gradients keep their usual size.
RATE, MOMENTUM, DECAY = 1e-6, 0.9, 5e-4
SOLVER = f'base_lr: {RATE} momentum: {MOMENTUM} weight_decay: {DECAY} lr_policy: "fixed"'


def lenet(batch=64, image=(1, 28, 28), kernel=5):
    net = Design((batch, *image)).conv(20, kernel, pad=0).pool("MAX", 2, 2)
    return net.conv(50, kernel, pad=0).pool("MAX", 2, 2).dense(500).relu().dense(10)


def cifar10_quick():
    net = Design((100, 3, 32, 32)).conv(32, 5).pool("MAX", 3, 2).relu()
    net.conv(32, 5).relu().pool("AVE", 3, 2).conv(64, 5).relu().pool("AVE", 3, 2)
    return net.dense(64).dense(10)


def resnet20():
    net = Design((64, 3, 32, 32)).unit(16, 3).relu()
    for block in range(9):
        width, stride, start = 16 << block // 3, 2 if block in (3, 6) else 1, net.last
        net.unit(width, 3, stride).relu().unit(width, 3).residual(start, stride)
    return net.mean().dense(10)


def bottlenecks(shape, counts, classes):
    net = Design(shape, classes).unit(64, 7, 2).relu().pool("MAX", 3, 2)
    for stage, count in enumerate(counts):
        for block in range(count):
            width, stride, start = 64 << stage, 2 if stage and not block else 1, net.last
            net.unit(width, 1, stride).relu().unit(width, 3).relu().unit(4 * width, 1)
            net.residual(start, stride)
    return net.mean().dense(classes)


def frozen_resnet18():
    net = Design((16, 3, 128, 128)).unit(64, 7, 2).relu().pool("MAX", 3, 2)
    for block in range(8):
        width, stride, start = 64 << block // 2, 2 if block in (2, 4, 6) else 1, net.last
        net.unit(width, 3, stride).relu().unit(width, 3).residual(start, stride)
    net.frozen = len(net.steps)
    return net.mean().dense(10)


def odd_sizes():
    net = Design((37, 3, 29, 31), 7).conv(13, 3).relu().conv(27, 5).relu().pool("MAX", 2, 2)
    return net.conv(45, 3, pad=0).relu().pool("AVE", 3, 2).dense(77).relu().dense(7)


def network_in_network():
    net = Design((32, 3, 32, 32))
    for kernel in (5, 3):
        net.conv(96, kernel).relu().conv(80, 1).relu().conv(48, 1).relu().pool(
            "MAX", 3, 2
        ).dropout()
    return net.conv(96, 3).relu().conv(10, 1).mean()


def large_kernels():
    net = Design((16, 3, 64, 64)).conv(24, 7, 2).relu().conv(32, 7).relu().pool("MAX", 2, 2)
    return net.conv(48, 7, 2).relu().dense(10)


def strided():
    net = Design((48, 3, 48, 48)).conv(32, 3, 2).relu().conv(64, 4, 2, 1).relu()
    return net.conv(96, 3, 2).relu().conv(128, 3, 2).relu().dense(10)


def mobile():
    net = Design((16, 3, 96, 96)).unit(16, 3, 2).relu()
    for outputs, stride in [(32, 1), (64, 2), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1)]:
        net.unit(net.channels, 3, stride, groups=net.channels).relu().unit(outputs, 1).relu()
    return net.mean().dense(10)


def vgg():
    net = Design((16, 3, 32, 32))
    for width in (64, 128, 256):
        net.conv(width, 3).relu().conv(width, 3).relu().pool("MAX", 2, 2)
    return net.dense(256).relu().dropout().dense(10)


def alex():
    net = Design((8, 3, 131, 131), 100).conv(48, 11, 4, 0).relu().lrn().pool("MAX", 3, 2)
    net.conv(128, 5, groups=2).relu().lrn().pool("MAX", 3, 2).conv(192, 3).relu()
    return net.conv(128, 3, groups=2).relu().pool("MAX", 3, 2).dense(1024).relu().dense(100)


def inception():
    net = Design((16, 3, 56, 56)).conv(64, 3, 2).relu()
    for _ in range(2):
        start = net.last
        branches = [
            net.at(start).conv(32, 1).relu().last,
            net.at(start).conv(48, 1).relu().conv(64, 3).relu().last,
            net.at(start).conv(8, 1).relu().conv(16, 5).relu().last,
            net.at(start).pool("MAX", 3, 1, 1).conv(16, 1).relu().last,
        ]
        net.join(branches).pool("MAX", 3, 2)
    return net.mean().dense(10)


def dilated():
    net = Design((1, 3, 128, 128)).conv(24, 3).relu()
    for dilation in (1, 2, 4):
        net.conv(24, 3, dilation=dilation).relu()
    return net.mean().dense(10)


def smooth():
    net = Design((64, 1, 28, 28)).conv(16, 5).curve("tanh").pool("AVE", 2, 2)
    net.conv(32, 3).curve("elu").conv(32, 3).curve("sigmoid").pool("AVE", 2, 2)
    return net.dense(120).curve("tanh").dense(10)


def perceptron():
    net = Design((128, 1, 28, 28)).dense(512).norm().relu().dropout()
    return net.dense(256).norm().relu().dense(10)


# Each net's title and design.
TRAINED = {
    "lenet": ("LeNet, batch 64", lenet),
    "cifar": ("`cifar10_quick`, batch 100", cifar10_quick),
    "resnet20": ("ResNet-20, batch 64", resnet20),
    "odd": ("Odd channels and sizes, batch 37", odd_sizes),
    "nin": ("Mostly 1×1, batch 32", network_in_network),
    "large": ("7×7 kernels, batch 16", large_kernels),
    "strided": ("All strided, batch 48", strided),
    "mobile": ("Depthwise, as in MobileNet, batch 16", mobile),
    "vgg": ("Wide 3×3, as in VGG, batch 16", vgg),
    "alex": ("11×11, groups and LRN, batch 8", alex),
    "inception": ("Inception blocks, batch 16", inception),
    "bottleneck": (
        "Bottleneck blocks, batch 8",
        functools.partial(bottlenecks, (8, 3, 96, 96), (1, 1, 1), 10),
    ),
    "dilated": ("Dilated, 128×128, batch 1", dilated),
    "smooth": ("TanH, ELU and Sigmoid, batch 64", smooth),
    "mlp": ("Perceptron with BatchNorm, batch 128", perceptron),
    "frozen": ("ResNet-18 with a frozen body, batch 16", frozen_resnet18),
}
DESIGNS = {name: design for name, (_, design) in TRAINED.items()} | {
    "lenet640": functools.partial(lenet, 640),
    "lenet_resized": functools.partial(lenet, 7, (3, 45, 33), 3),
    "resnet50": functools.partial(bottlenecks, (1, 3, 224, 224), (3, 4, 6, 3), 1000),
}
