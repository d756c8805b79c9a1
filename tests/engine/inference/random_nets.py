"""Seeded nets of every kind of layer that the forward pass treats specially, wired at random."""

import numpy as np

from netbrew.analysis.net import analyse
from netbrew.errors import errors_among
from netbrew.prototxt.reading import parse_net

CHANNELS = (1, 3, 4, 8, 12, 16, 20, 32, 48, 70, 96)
ONE_TO_ONE = (
    ("ReLU", ""),
    ("ReLU", ""),
    ("ReLU", "relu_param { negative_slope: 0.1 }"),
    ("PReLU", ""),
    ("PReLU", "prelu_param { channel_shared: true }"),
    ("Clip", "clip_param { min: -0.5 max: 1 }"),
    ("BatchNorm", ""),
    ("BatchNorm", "batch_norm_param { use_global_stats: false }"),
    ("Scale", "scale_param { bias_term: true }"),
    ("Scale", "scale_param { axis: 2 num_axes: 0 }"),
    ("Bias", ""),
    ("Power", "power_param { scale: -0.7 shift: 0.2 }"),
    ("Dropout", ""),
    ("Sigmoid", ""),
    ("TanH", ""),
    ("ELU", "elu_param { alpha: 0.6 }"),
    ("Swish", "swish_param { beta: 1.5 }"),
    ("AbsVal", ""),
    ("Softmax", ""),
    ("ReLU6", ""),
    ("BN", "bn_param { bn_mode: INFERENCE }"),
    ("BN", "bn_param { bn_mode: LEARN }"),
    ("Dropout", "dropout_param { dropout_ratio: 0.3 scale_train: false }"),
    ("ShuffleChannel", "shuffle_channel_param { group: 4 }"),
    ("Upsample", "upsample_param { scale: 2 }"),
    ("Permute", "permute_param { order: [0, 2, 3, 1] }"),
    ("Permute", "permute_param { order: [0, 1, 3, 2] }"),
)


class RandomNet:
    def __init__(self, seed, layers=14):
        self.random = np.random.default_rng(seed)
        self.shape = (self.pick(1, 1, 2, 3), self.pick(*CHANNELS[:6]), *self.sizes())
        dims = " ".join(f"dim: {size}" for size in self.shape)
        self.text = f'input: "data" input_shape {{ {dims} }}\n'
        self.shapes, self.count = {"data": self.shape}, 0
        self.convolve("data")
        moves = [self.convolve] * 4 + [self.map] * 5 + [self.combine] * 2 + [self.join] * 2
        moves += [self.pool, self.normalize, self.slice, self.crop, self.gate, self.deconvolve]
        moves += [self.add_priors]
        while self.count < layers:
            names = list(self.shapes)
            self.pick(*moves)(names[-1] if self.random.random() < 0.7 else self.pick(*names))

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def sizes(self):
        return self.random.integers(5, 27, 2).tolist()

    def add(self, kind, bottoms, settings="", tops=1):
        """Leaves out a layer that does not fit. `tops` is a count, or else their names."""
        name = f"layer{self.count}"
        tops = [f"{name}_{n}" for n in range(tops)] if isinstance(tops, int) else tops
        wires = [f'bottom: "{b}"' for b in bottoms] + [f'top: "{top}"' for top in tops]
        fields = " ".join([f'name: "{name}" type: "{kind}"', *wires, settings])
        text = f"{self.text}layer {{ {fields} }}\n"
        analysis = analyse(parse_net(text))
        if errors_among(analysis.problems) or max(map(np.prod, analysis.shapes.values())) > 2e5:
            return None
        self.text, self.shapes, self.count = text, analysis.shapes, self.count + 1
        return tops[0]

    def filters(self, kind, bottom, stride):
        channels = self.shapes[bottom][1]
        groups = self.pick(1, 1, 1, channels, 2, 4)
        outputs = self.pick(channels, channels, self.pick(*CHANNELS), 2 * channels)
        height = self.pick(1, 1, 2, 3, 3, 3, 5)
        width, gap = self.pick(height, height, height, 1, 4), self.pick(1, 1, 1, 2)
        pads = [self.pick(side // 2 * gap, side // 2 * gap, 0, 3) for side in (height, width)]
        settings = (
            f"num_output: {outputs} group: {groups} kernel_size: [{height}, {width}] pad: {pads} "
            f"stride: {stride} dilation: {gap} bias_term: {self.pick('true', 'false')}"
        )
        return self.add(kind, [bottom], f"convolution_param {{ {settings} }}")

    def convolve(self, bottom):
        self.filters("Convolution", bottom, self.pick(1, 1, 1, 2, [1, 3]))

    def deconvolve(self, bottom):
        self.filters("Deconvolution", bottom, self.pick(1, 2, 2, [3, 2], 5))

    def map(self, bottom):
        kind, settings = self.pick(*ONE_TO_ONE)
        self.add(kind, [bottom], settings, self.pick(1, [bottom]))

    def others(self, bottom, axes):
        wanted = np.take(self.shapes[bottom], axes)
        alike = [n for n, shape in self.shapes.items() if all(np.take(shape, axes) == wanted)]
        return [self.pick(*alike) for _ in range(self.pick(1, 1, 2))]

    def combine(self, bottom):
        bottoms = [bottom, *self.others(bottom, [0, 1, 2, 3])][:: self.pick(1, -1)]
        factors = f"coeff: {[self.pick(1, -0.5, 2) for _ in bottoms]}"
        settings = self.pick("", "", "", factors, "operation: PROD", "operation: MAX")
        self.add("Eltwise", bottoms, f"eltwise_param {{ {settings} }}")

    def join(self, bottom):
        self.add("Concat", [*self.others(bottom, [0, 2, 3]), bottom][:: self.pick(1, -1)])

    def pool(self, bottom):
        window = f"kernel_size: {self.pick(2, 3)} stride: {self.pick(1, 2)} pad: {self.pick(0, 1)}"
        settings = f"pool: {self.pick('MAX', 'AVE')} {window}"
        self.add("Pooling", [bottom], f"pooling_param {{ {settings} }}")

    def normalize(self, bottom):
        settings = f"local_size: {self.pick(3, 5)} alpha: 0.3 beta: {self.pick(0.75, 0.4)} k: 2"
        self.add("LRN", [bottom], f"lrn_param {{ {settings} }}")

    def slice(self, bottom):
        point = self.random.integers(self.shapes[bottom][1])
        self.add("Slice", [bottom], f"slice_param {{ slice_point: {point} }}", 2)

    def crop(self, bottom):
        self.add("Crop", [bottom, self.pick(*self.shapes)], "crop_param { offset: [1, 0] }")

    def gate(self, bottom):
        means = self.add("Pooling", [bottom], "pooling_param { pool: AVE global_pooling: true }")
        gates = self.add("Flatten", [means])
        if self.pick(True, False):
            self.add("Scale", [bottom, gates], "scale_param { axis: 0 }")
        else:
            self.add(
                "Axpy", [self.pick(gates, means), bottom, self.others(bottom, [0, 1, 2, 3])[0]]
            )

    def add_priors(self, bottom):
        self.add("PriorBox", [bottom, "data"], "prior_box_param { min_size: 4 }")

    @property
    def shapes(self):
        return {name: shape for name, shape in self._shapes.items() if len(shape) == 4}

    @shapes.setter
    def shapes(self, shapes):
        self._shapes = shapes
