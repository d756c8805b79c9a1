"""PriorBox, and how the offsets that a detector predicts move its priors."""

import math

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.errors import NetbrewError
from netbrew.kernels import elementwise
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.layers.rules import both_or_neither, describe_bottom, positive, require_images
from netbrew.proto.caffe_pb2 import LayerParameter, PriorBoxParameter
from netbrew.util.wording import plural


class PriorBox(Layer):
    """Default boxes around each cell of a feature map, which a detector learns to adjust."""

    type = "PriorBox"
    fork = "SSD"
    category = Category.VISION
    bottom_ports = Ports(("features", "image"))
    top_ports = Ports(("priors",))
    param_fields = ("prior_box_param",)
    common_fields = tuple(
        f"prior_box_param.{name}" for name in ("min_size", "max_size", "aspect_ratio", "variance")
    )
    starter = "prior_box_param { min_size: 30 aspect_ratio: 2 variance: [0.1, 0.1, 0.2, 0.2] }"
    name_stem = "priors"
    replayable = True

    def sizes(self) -> list[tuple[float, float]]:
        """The width and height of each prior of a cell, in pixels."""
        param, ratios = self.layer_param.prior_box_param, [1.0]
        for name in ("min_size", "max_size", "aspect_ratio", "variance"):
            if not all(0 < value < math.inf for value in getattr(param, name)):
                raise NetbrewError(f"Each {name} must be above 0.", field=f"prior_box_param.{name}")
        pairs = zip(param.min_size, param.max_size, strict=False)
        counts = 0, len(param.min_size)
        if not param.min_size or len(param.max_size) not in counts or any(a >= b for a, b in pairs):
            raise NetbrewError(
                "Give at least one min_size, and either no max_size or a larger one for each.",
                field="prior_box_param",
            )
        for ratio in param.aspect_ratio:
            if all(abs(ratio - known) >= 1e-6 for known in ratios):
                ratios += [ratio, float(np.float32(1 / ratio))] if param.flip else [ratio]
        sizes: list[tuple[float, float]] = []
        for index, side in enumerate(map(int, param.min_size)):
            sides = [side, *(math.sqrt(side * int(most)) for most in param.max_size[index:][:1])]
            sizes += [(each, each) for each in sides]
            sizes += [(side * math.sqrt(r), side / math.sqrt(r)) for r in ratios[1:]]
        return sizes

    def _per_axis(self, both: str, height: str, width: str) -> tuple[float, float] | None:
        """As (x, y), from one field for both axes or a field for each."""
        param = self.layer_param.prior_box_param
        apart = both_or_neither(param, "prior_box_param", height, width)
        if not apart and not param.HasField(both):
            return None
        x, y = (getattr(param, name) for name in ((width, height) if apart else (both, both)))
        if not (x > 0 and y > 0) or (apart and param.HasField(both)):
            raise NetbrewError(
                f"Give either {both}, or {height} and {width}, and make them larger than 0.",
                field=f"prior_box_param.{height if apart else both}",
            )
        return x, y

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        for index, shape in enumerate(bottoms):
            require_images(shape, self.type, index)
        self._per_axis("img_size", "img_h", "img_w")
        self._per_axis("step", "step_h", "step_w")
        if len(self.layer_param.prior_box_param.variance) not in (0, 1, 4):
            message = "Give four variances, or one for all four."
            raise NetbrewError(message, field="prior_box_param.variance")
        return [(1, 2, 4 * math.prod(bottoms[0][2:]) * len(self.sizes()))]

    def windows(self, bottoms: Shapes) -> None:
        return None

    def differentiable(self, bottom_index: int) -> bool:
        return False

    def caption(self) -> str:
        sizes = ", ".join(f"{size:g}" for size in self.layer_param.prior_box_param.min_size)
        return f"from {sizes} px" if sizes else ""

    def shape_formula(self, bottoms: Shapes) -> str:
        (rows, columns), each = bottoms[0][2:], len(self.sizes())
        return (
            f"{super().shape_formula(bottoms)}\npriors: {rows}×{columns} cells × {each} = "
            f"{rows * columns * each:,}, each with 4 corners and 4 variances"
        )

    def priors(self, bottoms: Shapes) -> Floats:
        """The top: the boxes, cell by cell, and then their variances."""
        param, (rows, columns) = self.layer_param.prior_box_param, bottoms[0][2:]
        image = np.array(self._per_axis("img_size", "img_h", "img_w") or bottoms[1][:1:-1], "f4")
        step = self._per_axis("step", "step_h", "step_w") or image / np.array([columns, rows], "f4")
        cells = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1).astype(np.float32)
        centres = ((cells + param.offset) * np.asarray(step, "f4")).reshape(-1, 1, 2)
        halves = np.array(self.sizes(), "f4").astype(np.float64) / 2
        boxes = np.concatenate([(centres - halves) / image, (centres + halves) / image], -1)
        variances = np.broadcast_to(list(param.variance) or [0.1], boxes.shape)
        both = [boxes.clip(0, 1) if param.clip else boxes, variances]
        return np.array(both, np.float32).reshape(1, 2, -1)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._priors = self.priors([blob.shape for blob in bottom])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        elementwise.copy(self._priors, top[0].data)


def count_priors(layer: LayerParameter, block: str, bottoms: Shapes) -> int:
    """For a layer whose first bottoms are offsets, scores and priors. Refuses any that disagree."""
    param, priors = getattr(layer, block), bottoms[2]
    field = f"{block}.num_classes"
    classes = positive(param.num_classes, field, "the number of classes, the background included")
    named = [describe_bottom(layer, bottoms, index) for index in range(3)]
    if (
        len(priors) < 3
        or not priors[0]
        or priors[1] != 2
        or priors[2] % 4
        or math.prod(priors[3:]) != 1
    ):
        raise NetbrewError(
            f"{named[2]} must be priors, of 1×2×(4 for each box). Connect a PriorBox, or several "
            "joined by a Concat with axis: 2.",
            field="bottom[2]",
        )
    if not bottoms[0] or bottoms[0][:1] != bottoms[1][:1]:
        message = f"{named[0]} and {named[1]} must have the same batch size. Check both."
        raise NetbrewError(message, field="bottom[1]")
    count = priors[2] // 4
    offsets, scores = (math.prod(shape[1:]) for shape in bottoms[:2])
    wanted = 4 * count * (1 if param.share_location else classes)
    if offsets != wanted:
        raise NetbrewError(
            f"{plural(count, 'prior')} need {wanted:,} offsets for each image, but {named[0]} has "
            f"{offsets:,}. Give each of its convolutions 4 outputs for each prior of a cell.",
            field="bottom[0]",
        )
    if scores != count * classes:
        remedy = "Give each of its convolutions num_classes outputs for each prior of a cell."
        if count and scores % count == 0:
            remedy = f"Set num_classes to {scores // count}, or change its convolutions' outputs."
        raise NetbrewError(
            f"{plural(count, 'prior')} and {plural(classes, 'class', 'classes')} need "
            f"{count * classes:,} scores for each image, but {named[1]} has {scores:,}. {remedy}",
            field=field,
        )
    return count


def split_priors(priors: Floats) -> tuple[Floats, Floats]:
    """The boxes and their variances, each (priors, 4)."""
    return priors[0, 0].reshape(-1, 4), priors[0, 1].reshape(-1, 4)


def _centres_and_sizes(boxes: Floats) -> tuple[Floats, Floats]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]


def decode(code: int, priors: Floats, offsets: Floats) -> Floats:
    """The boxes that the priors become. The offsets are already multiplied by the variances."""
    centres, sizes = _centres_and_sizes(priors)
    if code == PriorBoxParameter.CENTER_SIZE:
        centres, halves = centres + offsets[..., :2] * sizes, np.exp(offsets[..., 2:]) * sizes / 2
        return np.concatenate([centres - halves, centres + halves], -1)
    return priors + (offsets if code == PriorBoxParameter.CORNER else offsets * np.tile(sizes, 2))


def encode(code: int, priors: Floats, boxes: Floats) -> Floats:
    """The reverse of `decode`."""
    centres, sizes = _centres_and_sizes(priors)
    if code == PriorBoxParameter.CENTER_SIZE:
        goals, extents = _centres_and_sizes(boxes)
        return np.concatenate([(goals - centres) / sizes, np.log(extents / sizes)], -1)
    moves = boxes - priors
    return moves if code == PriorBoxParameter.CORNER else moves / np.tile(sizes, 2)
