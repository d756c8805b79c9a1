"""DetectionOutput."""

from collections.abc import Iterable

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.errors import NetbrewError, Problem
from netbrew.kernels.boxes import Indices, suppress
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.layers.forks.priors import count_priors, decode, split_priors
from netbrew.proto.caffe_pb2 import NonMaximumSuppressionParameter
from netbrew.util.wording import plural

DETECTION_COLUMNS = 7  # image, class, score and the box


class DetectionOutput(Layer):
    """Turns a detector's offsets and scores into rows of image, class, score and box.

    The number of rows is found in each forward pass.
    """

    type = "DetectionOutput"
    fork = "SSD"
    category = Category.VISION
    bottom_ports = Ports(("offsets", "probabilities", "priors"), ("image",))
    top_ports = Ports(("detections",))
    param_fields = ("detection_output_param", "transform_param")  # the second for SSD's display
    common_fields = tuple(
        f"detection_output_param.{name}"
        for name in ("num_classes", "confidence_threshold", "keep_top_k", "code_type", "nms_param")
    )
    starter = (
        "detection_output_param { num_classes: 2 code_type: CENTER_SIZE keep_top_k: 100 "
        "confidence_threshold: 0.01 nms_param { nms_threshold: 0.45 top_k: 400 } }"
    )
    name_stem = "detections"
    varying_axis = 2
    reshapes_each_pass = True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        count_priors(self.layer_param, "detection_output_param", bottoms)
        check_suppression(
            self.layer_param.detection_output_param.nms_param, "detection_output_param"
        )
        return [(1, 1, 1, DETECTION_COLUMNS)]

    def windows(self, bottoms: Shapes) -> None:
        return None

    def differentiable(self, bottom_index: int) -> bool:
        return False

    def caption(self) -> str:
        return plural(self.layer_param.detection_output_param.num_classes, "class", "classes")

    def shape_formula(self, bottoms: Shapes) -> str:
        return f"{super().shape_formula(bottoms)}\nrows: one for each box that a pass finds"

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        if self.layer_param.detection_output_param.save_output_param.output_directory:
            yield Problem(
                "note",
                "SSD would write the detections to output_directory. Netbrew only gives them as "
                "this layer's top.",
                field="detection_output_param.save_output_param",
            )

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        rows = self._detect(*(blob.data for blob in bottom[:3]))
        if not len(rows):
            rows = np.full((bottom[0].shape[0], DETECTION_COLUMNS), -1, np.float32)
            rows[:, 0] = np.arange(len(rows))
        top[0].reshape(1, 1, *rows.shape)
        top[0].data = rows

    def _detect(self, offsets: Floats, probabilities: Floats, priors: Floats) -> Floats:
        param, (boxes, variances) = self.layer_param.detection_output_param, split_priors(priors)
        batch, classes, nms = len(offsets), param.num_classes, param.nms_param
        scores = probabilities.reshape(batch, len(boxes), classes)
        least = param.confidence_threshold if param.HasField("confidence_threshold") else -np.inf
        wanted = (scores > least) & (np.arange(classes) != param.background_label_id)
        found = np.flatnonzero(wanted)
        images, rest = np.divmod(found, len(boxes) * classes)
        places, labels = np.divmod(rest, classes)
        values, groups = scores.ravel()[found], images * classes + labels

        chosen = _best_of_each(groups, values, nms.top_k if nms.HasField("top_k") else -1)
        moves = offsets.reshape(batch, len(boxes), 1 if param.share_location else classes, 4)
        at = places[chosen]
        moves = moves[images[chosen], at, 0 if param.share_location else labels[chosen]]
        moves = moves if param.variance_encoded_in_target else moves * variances[at]
        moved = decode(param.code_type, boxes[at], moves)
        starts = np.searchsorted(groups[chosen], np.arange(batch * classes + 1))
        kept = suppress(moved, nms.nms_threshold, starts=starts, eta=nms.eta, most=param.keep_top_k)

        left = chosen[kept]
        best = np.sort(_best_of_each(images[left], values[left], param.keep_top_k))
        columns = [each[left[best]] for each in (images, labels, values)]
        return np.column_stack([*columns, moved[kept[best]]]).astype(np.float32)


def _best_of_each(groups: Indices, scores: Floats, most: int) -> Indices:
    """Places by group and falling score, equals in their order, and `most` of each unless -1."""
    order = np.lexsort((-scores, groups))
    ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order if most < 0 else order[ranks < most]


def check_suppression(param: NonMaximumSuppressionParameter, block: str) -> None:
    if not (param.nms_threshold >= 0 and 0 < param.eta <= 1):
        raise NetbrewError(
            f"nms_threshold is {param.nms_threshold:g} and eta {param.eta:g}. Use a threshold of "
            "0 or more, such as 0.45, and an eta above 0 and at most 1.",
            field=f"{block}.nms_param",
        )
