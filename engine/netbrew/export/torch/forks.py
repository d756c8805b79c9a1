"""PyTorch for the forks' layers, but those of detectors."""

from collections.abc import Callable

import numpy as np

from netbrew.export.graph import Step
from netbrew.export.torch.code import Code, call, literal
from netbrew.layers.forks.bn import BN
from netbrew.layers.forks.reordering import Permute
from netbrew.layers.forks.resizing import Interp, Upsample


def _scale(code: Code, step: Step, x: str) -> str:
    """With the layer's first blobs as each channel's factor and bias."""
    shape = (step.weights[0].size, *[1] * (len(step.shapes[0]) - 2))
    weights = {k: v.reshape(shape) for k, v in zip(("weight", "bias"), step.weights, strict=False)}
    constructor = call(code.helper("Scale"), shape, bias="bias" in weights or None)
    return f"{code.member(step, constructor, **weights)}({x})"


def _normalize(code: Code, step: Step, x: str) -> str:
    param = step.param.norm_param
    axes = tuple(range(1, len(step.shapes[0]))) if param.across_spatial else 1
    squares = call(f"{x}.square().sum", axes, keepdim=True)
    return _scale(code, step, f"{x} / ({squares} + {literal(param.eps)}).sqrt()")


def _bn(code: Code, step: Step, x: str) -> str:
    layer, param, axes = step.layer(BN), step.param.bn_param, len(step.shapes[0])
    if not layer.remembers and not layer.from_batch:
        return _scale(code, step, x)
    frozen = code.helper("FrozenBatchNorm") if param.frozen else None
    constructor = call(
        frozen or f"nn.BatchNorm{2 if axes == 4 else 1}d",
        step.shapes[0][1],
        eps=max(layer.eps, 1e-30),  # PyTorch refuses 0
        momentum=round(1 - param.momentum, 6) if layer.remembers and not frozen else None,
        track_running_stats=None if layer.remembers else False,
    )
    factors, shifts, *stored = (each.ravel() for each in step.weights)
    member = code.member(step, constructor, weight=factors, bias=shifts)
    for key, values in zip(("mean", "var"), stored, strict=False):
        code.store(f"{member}.running_{key}", values)
        code.store(f"{member}.num_batches_tracked", np.int64(0))
    if frozen:
        code.members.append(f"{member}.requires_grad_(False)")
    others = (0, *range(2, axes))
    tops = [
        f"{member}({x})" if axes <= 4 else f"{member}({x}.flatten(2)).view_as({x})",
        f"{x}.mean({others}).view(1, -1, 1, 1)",
        f"{x}.var({others}, correction=0).view(1, -1, 1, 1)",
    ]
    return ", ".join(tops[: len(step.tops)])


def _axpy(code: Code, step: Step, factors: str, x: str, y: str) -> str:
    ones = [1] * (len(step.shapes[1]) - 2)
    return f"{call(f'{factors}.reshape', -1, step.shapes[1][1], *ones)} * {x} + {y}"


def _upsample(code: Code, step: Step, x: str, *mask: str) -> str:
    if mask:
        return call(code.helper("unpool"), x, *mask, step.tops[0].shape[2:])
    return call("F.interpolate", x, scale_factor=step.layer(Upsample).scale)


def _interp(code: Code, step: Step, x: str, *reference: str) -> str:
    spans = step.layer(Interp).region(step.shapes[0])
    if tuple(map(len, spans)) != step.shapes[0][2:]:
        x = f"{x}[..., {', '.join(f'{span.start}:{span.stop}' for span in spans)}]"
    return call("F.interpolate", x, step.tops[0].shape[2:], mode="bilinear", align_corners=True)


TRANSLATIONS: dict[str, Callable[..., str]] = {
    "Axpy": _axpy,
    "BN": _bn,
    "Interp": _interp,
    "Normalize": _normalize,
    "Permute": lambda code, step, x: call(
        f"{x}.permute", step.layer(Permute).transposition(step.shapes[0])[1]
    ),
    "ReLU6": lambda code, step, x: f"F.relu6({x})",
    "ShuffleChannel": lambda code, step, x: (
        f"{x}.unflatten(1, ({step.param.shuffle_channel_param.group}, -1))"
        ".transpose(1, 2).flatten(1, 2)"
    ),
    "Upsample": _upsample,
}
