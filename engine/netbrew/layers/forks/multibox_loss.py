"""MultiBoxLoss: matching priors to true boxes, mining the background, and the two losses."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from google.protobuf import text_format
from numpy.typing import NDArray

from netbrew.blob import Floats, Shape
from netbrew.data.boxes import CORNERS, DIFFICULT
from netbrew.errors import NetbrewError
from netbrew.kernels import boxes
from netbrew.kernels.boxes import Indices
from netbrew.layers import labels
from netbrew.layers.activations import sigmoid, softmax
from netbrew.layers.base import Blobs, Ports, Shapes
from netbrew.layers.forks.detection_evaluate import LABEL_COLUMNS, require_rows, true_boxes
from netbrew.layers.forks.detection_output import DetectionOutput, check_suppression
from netbrew.layers.forks.priors import count_priors, decode, encode, split_priors
from netbrew.layers.forks.smooth_l1 import smooth_l1
from netbrew.layers.losses import Loss
from netbrew.proto.caffe_pb2 import LayerParameter
from netbrew.proto.caffe_pb2 import MultiBoxLossParameter as Settings
from netbrew.util.wording import plural

_BLOCK = "multibox_loss_param"


class Terms(NamedTuple):
    """What a batch costs. The gradients are of the sums, and are 0 in rows that are not listed."""

    box_costs: Floats  # for each image, with loc_weight
    class_costs: Floats
    divisor: int
    offset_rows: Indices  # of the offsets, as (-1, 4)
    offset_slopes: Floats
    score_rows: Indices  # of the scores, as (-1, classes)
    score_slopes: Floats


class MultiBoxLoss(Loss):
    """A detector's loss: of the boxes and classes of matched priors, and of the background."""

    type = "MultiBoxLoss"
    fork = "SSD"
    bottom_ports = Ports(("offsets", "scores", "priors", "label"))
    param_fields = (_BLOCK, "loss_param")
    common_fields = tuple(
        f"{_BLOCK}.{name}"
        for name in ("num_classes", "overlap_threshold", "neg_pos_ratio", "code_type", "loc_weight")
    )
    starter = "multibox_loss_param { num_classes: 2 code_type: CENTER_SIZE }"
    predicted_bottoms = 3
    takes_boxes = True

    @property
    def mining(self) -> int:
        param = self.layer_param.multibox_loss_param
        is_off = param.HasField("do_neg_mining") and not param.do_neg_mining
        return Settings.NONE if is_off else param.mining_type

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        param = self.layer_param.multibox_loss_param
        count_priors(self.layer_param, _BLOCK, bottoms)
        require_rows(self, bottoms, 3, LABEL_COLUMNS, "the second top of an AnnotatedData")
        check_suppression(param.nms_param, _BLOCK)
        background = param.background_label_id
        for name, is_faulty, message in (
            ("bp_inside", param.bp_inside, "is true, which Netbrew cannot run. Remove it."),
            (
                "share_location",
                not param.share_location and self.mining != Settings.NONE,
                "is false, and mining needs one box for each prior. Set mining_type: NONE.",
            ),
            (
                "background_label_id",
                background + param.map_object_to_agnostic >= param.num_classes,
                f"is {background}, which {param.num_classes} classes have no room for. Use 0.",
            ),
            ("neg_pos_ratio", not param.neg_pos_ratio >= 0, "must be 0 or more, such as 3."),
            ("sample_size", param.sample_size < 1, "must be 1 or more, such as 64."),
        ):
            if is_faulty:
                raise NetbrewError(f"{name} {message}", field=f"{_BLOCK}.{name}")
        return [()]

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index < 2

    def caption(self) -> str:
        return plural(self.layer_param.multibox_loss_param.num_classes, "class", "classes")

    def detector(self, names: Sequence[str]) -> list[LayerParameter]:
        """The layers that turn this loss's first bottoms into detections, given four free names."""
        param, (offsets, scores, priors, _) = (
            self.layer_param.multibox_loss_param,
            self.layer_param.bottom,
        )
        activation = "Softmax" if param.conf_loss_type == Settings.SOFTMAX else "Sigmoid"
        kinds = "Reshape", activation, "Flatten", DetectionOutput.type
        sources = [scores], names[:1], names[1:2], [offsets, names[2], priors]
        rows, chances, _, output = layers = [
            LayerParameter(name=name, type=kind, bottom=bottoms, top=[name])
            for name, kind, bottoms in zip(names, kinds, sources, strict=True)
        ]
        rows.reshape_param.shape.dim[:] = 0, -1, param.num_classes
        if activation == "Softmax":
            chances.softmax_param.axis = 2
        text_format.Merge(DetectionOutput.starter, output)
        own = output.detection_output_param
        own.num_classes, own.code_type = param.num_classes, param.code_type
        own.share_location, own.background_label_id = (
            param.share_location,
            param.background_label_id,
        )
        own.variance_encoded_in_target = param.encode_variance_in_target
        return layers

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self._terms = terms = self.terms(*(blob.data for blob in bottom))
        top[0].data = (terms.box_costs.sum() + terms.class_costs.sum()) / terms.divisor

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        terms = self._terms
        gradients = (terms.offset_rows, terms.offset_slopes), (terms.score_rows, terms.score_slopes)
        for blob, wanted, (rows, slopes) in zip(bottom, propagate_down, gradients, strict=False):
            if wanted:
                blob.diff = 0
                blob.diff.reshape(-1, slopes.shape[1])[rows] = slopes * (
                    top[0].diff / terms.divisor
                )

    def terms(self, offsets: Floats, scores: Floats, priors: Floats, label: Floats) -> Terms:
        param, (prior_boxes, variances) = self.layer_param.multibox_loss_param, split_priors(priors)
        batch, count, classes = len(offsets), len(prior_boxes), param.num_classes
        kinds = 1 if param.share_location else classes  # of boxes that each prior predicts
        offsets, scores = offsets.reshape(batch, count, kinds, 4), scores.reshape(-1, classes)
        truths, starts = self._truths(label, batch, kinds)
        corners = truths[:, 1:][:, CORNERS]
        matches, overlaps = self._match(offsets, priors, corners, starts)

        images, kind, places = np.nonzero(matches >= 0)
        matched = matches[images, kind, places]
        targets = np.full((batch, count), param.background_label_id)
        targets[images, places] = truths[matched, 1]
        goals = encode(param.code_type, prior_boxes[places], corners[matched])
        # Either way, the errors are in units of the variances.
        units = 1 / variances[places] if param.encode_variance_in_target else np.float32(1)
        errors = offsets[images, places, kind] * units - goals / variances[places]
        is_smooth = param.loc_loss_type == Settings.SMOOTH_L1
        box_costs, box_slopes = smooth_l1(errors) if is_smooth else (errors * errors / 2, errors)
        box_costs = box_costs.sum(1)

        costs = self._class_costs(scores, targets.ravel()).reshape(batch, count)
        if self.mining == Settings.NONE:
            chosen = np.ones((batch, count), np.bool_)
        else:
            hardness = costs.copy()
            hardness[images, places] += box_costs
            chosen = self._mine(hardness, matches[:, 0], overlaps[:, 0], offsets, priors)
        used, rows = chosen[images, places], np.flatnonzero(chosen)
        raw, is_right = scores[rows], targets.ravel()[rows, None] == np.arange(classes)
        chances = softmax(raw) if param.conf_loss_type == Settings.SOFTMAX else sigmoid(raw)
        mode = labels.normalization(self.layer_param.loss_param)
        box_totals = np.bincount(images[used], box_costs[used], batch).astype(np.float32)
        return Terms(
            param.loc_weight * box_totals,
            costs.sum(1, where=chosen),
            labels.normalizer(mode, batch, count, int(used.sum())),
            ((images * count + places) * kinds + kind)[used],
            np.asarray(param.loc_weight * box_slopes * units, np.float32)[used],
            rows,
            chances - is_right,
        )

    def _truths(self, label: Floats, batch: int, kinds: int) -> tuple[Floats, Indices]:
        """The label rows by image and kind of box, and where each such group starts."""
        param = self.layer_param.multibox_loss_param
        classes = None if param.map_object_to_agnostic else param.num_classes
        rows = true_boxes(label, classes, param.background_label_id, bottom=3)
        if (rows[:, 0] >= batch).any():
            raise NetbrewError(
                f"A box belongs to image {rows[:, 0].max():g}, but the batch has "
                f"{plural(batch, 'image')}, counted from 0. Correct the labels.",
                field="bottom[3]",
            )
        rows = rows[np.logical_or(param.use_difficult_gt, rows[:, 1 + DIFFICULT] == 0)]
        if param.map_object_to_agnostic:
            rows[:, 1] = param.background_label_id + 1
        groups = rows[:, 0].astype(np.int64) * kinds + rows[:, 1].astype(np.int64) % kinds
        order = np.argsort(groups, kind="stable")
        return rows[order], np.searchsorted(groups[order], np.arange(batch * kinds + 1))

    def _predicted(self, offsets: Floats, priors: Floats) -> Floats:
        """The boxes as (images × kinds, priors, 4)."""
        param, (prior_boxes, variances) = self.layer_param.multibox_loss_param, split_priors(priors)
        moves = offsets.swapaxes(1, 2).reshape(-1, len(prior_boxes), 4)
        moves = moves if param.encode_variance_in_target else moves * variances
        return decode(param.code_type, prior_boxes, moves)

    def _match(
        self, offsets: Floats, priors: Floats, truths: Floats, starts: Indices
    ) -> tuple[NDArray[np.int32], Floats]:
        """For (images, kinds, priors): the true box of each, and its best overlap with any."""
        param, (batch, count, kinds, _) = self.layer_param.multibox_loss_param, offsets.shape
        is_fixed = param.use_prior_for_matching
        candidates = split_priors(priors)[0] if is_fixed else self._predicted(offsets, priors)
        matches = np.full((batch * kinds, count), boxes.UNMATCHED, np.int32)
        if param.ignore_cross_boundary_bbox:
            crosses = ((candidates < 0) | (candidates > 1)).any(-1)
            matches[np.broadcast_to(crosses, matches.shape)] = boxes.LEFT_OUT
        threshold = np.inf if param.match_type == Settings.BIPARTITE else param.overlap_threshold
        overlaps = boxes.match(candidates, truths, starts, threshold, matches)
        return matches.reshape(batch, kinds, count), overlaps.reshape(batch, kinds, count)

    def _class_costs(self, scores: Floats, targets: Indices) -> Floats:
        right = np.take_along_axis(scores, targets[:, None], 1)[:, 0]
        columns = np.ascontiguousarray(scores.T)  # NumPy is slow along a short last axis
        if self.layer_param.multibox_loss_param.conf_loss_type == Settings.LOGISTIC:
            return np.asarray(np.logaddexp(0, columns).sum(0) - right)
        most = columns.max(0)
        costs = np.log(np.exp(columns - most).sum(0)) + (most - right)
        return np.asarray(np.minimum(costs, -math.log(labels.SMALLEST_FLOAT)))

    def _mine(
        self,
        costs: Floats,
        matches: NDArray[np.int32],
        overlaps: Floats,
        offsets: Floats,
        priors: Floats,
    ) -> NDArray[np.bool_]:
        """Which priors of each image the loss covers."""
        param = self.layer_param.multibox_loss_param
        if self.mining == Settings.MAX_NEGATIVE:
            chosen = matches >= 0
            eligible = (matches == boxes.UNMATCHED) & (overlaps < param.neg_overlap)
            quotas = np.minimum(chosen.sum(1, np.float32) * param.neg_pos_ratio, costs.shape[1])
        else:
            chosen, eligible = np.zeros(costs.shape, np.bool_), matches != boxes.LEFT_OUT
            quotas = np.full(len(costs), param.sample_size)
        nms = param.nms_param
        thins_out = param.HasField("nms_param") and nms.nms_threshold > 0
        for image, quota in enumerate(map(int, quotas)):
            places = np.flatnonzero(eligible[image])
            if thins_out:
                places = places[np.argsort(-costs[image, places], kind="stable")]
                places = places[: nms.top_k] if nms.HasField("top_k") and nms.top_k >= 0 else places
                own = split_priors(priors)[0]
                if not param.use_prior_for_nms:
                    own = self._predicted(offsets[image : image + 1], priors)[0]
                places = places[boxes.suppress(own[places], nms.nms_threshold, most=quota)]
            elif quota < len(places):
                places = places[np.argpartition(-costs[image, places], quota)[:quota]]
            chosen[image, places] = True
        return chosen
