"""PyTorch for the layers of SSD and the R-CNNs."""

from collections.abc import Callable

import numpy as np

from netbrew.blob import Floats
from netbrew.export.graph import Step
from netbrew.export.torch.code import Code, call
from netbrew.layers.forks.priors import PriorBox
from netbrew.layers.forks.proposal import MOST_OVERLAP, SMALLEST_SIDE, Proposal
from netbrew.proto.caffe_pb2 import PriorBoxParameter


def _constant(code: Code, step: Step, values: Floats) -> str:
    member = code.member(step, call(code.helper("Constant"), values.shape))
    code.store(f"{member}.values", values)
    return f"{member}()"


def _detection_output(code: Code, step: Step, *inputs: str) -> str:
    param = step.param.detection_output_param
    code.helpers |= {"suppress", "moved_boxes"}
    return call(
        code.helper("detect"),
        *inputs[:3],
        classes=param.num_classes,
        background=param.background_label_id,
        code=PriorBoxParameter.CodeType.Name(param.code_type),
        uses_variances=not param.variance_encoded_in_target,
        least=param.confidence_threshold if param.HasField("confidence_threshold") else -np.inf,
        top_k=param.nms_param.top_k if param.nms_param.HasField("top_k") else -1,
        overlap=param.nms_param.nms_threshold,
        eta=param.nms_param.eta,
        keep=param.keep_top_k,
    )


def _proposal(code: Code, step: Step, *inputs: str) -> str:
    layer = step.layer(Proposal)
    code.helpers |= {"suppress", "moved_boxes"}
    anchors = _constant(code, step, np.array(layer.anchors(step.shapes[0][2:])))
    both = call(
        code.helper("propose"), *inputs, anchors, SMALLEST_SIDE, MOST_OVERLAP, *layer.limits
    )
    return both if step.tops[1:] else f"{both}[0]"


def _roi_pooling(code: Code, step: Step, x: str, regions: str) -> str:
    scale = step.param.roi_pooling_param.spatial_scale
    return call(code.helper("roi_pool"), x, regions, step.tops[0].shape[2:], scale)


def _psroi_pooling(code: Code, step: Step, x: str, regions: str) -> str:
    param = step.param.psroi_pooling_param
    return call(code.helper("psroi_pool"), x, regions, param.group_size, param.spatial_scale)


TRANSLATIONS: dict[str, Callable[..., str]] = {
    "DetectionOutput": _detection_output,
    "PriorBox": lambda code, step, *sized: _constant(
        code, step, step.layer(PriorBox).priors(step.shapes)
    ),
    "Proposal": _proposal,
    "PSROIPooling": _psroi_pooling,
    "ROIPooling": _roi_pooling,
}
