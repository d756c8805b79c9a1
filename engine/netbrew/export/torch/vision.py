"""PyTorch for the layers that slide a window over an image."""

from netbrew.export.graph import FREE, Step
from netbrew.export.torch.code import Code, brief, call, linear, literal
from netbrew.layers.convolution import Filters
from netbrew.layers.lrn import LRN
from netbrew.layers.pooling import Pooling
from netbrew.layers.pooling_geometry import PoolAxis
from netbrew.layers.sliding import Sliding
from netbrew.layers.spp import SPP
from netbrew.proto.caffe_pb2 import PoolingParameter


def convolution(code: Code, step: Step, *inputs: str) -> str:
    param, shape = step.param.convolution_param, step.shapes[0]
    sliding, is_transposed = Sliding.of(param, shape), step.report.is_a("Deconvolution")
    channels, sizes = shape[sliding.axis], shape[sliding.axis + 1 :]
    outputs, groups = step.layer(Filters).outputs_and_groups(shape)
    if len(sizes) > 3:
        raise step.refusal(f"PyTorch convolves over 3 axes at most, not {len(sizes)}. Use fewer.")
    weights = dict(zip(("weight", "bias"), step.weights, strict=False))
    if not sizes:  # PyTorch needs a spatial axis
        sliding = Sliding(sliding.axis, (1,), (1,), (0,), (1,))
        weights["weight"] = weights["weight"][..., None]
    constructor = call(
        f"nn.Conv{'Transpose' if is_transposed else ''}{len(sliding.kernel)}d",
        channels,
        outputs,
        brief(sliding.kernel),
        stride=brief(sliding.stride, 1),
        padding=brief(sliding.pad, 0),
        dilation=brief(sliding.dilation, 1),
        groups=brief((groups,), 1),
        bias=None if param.bias_term else False,
    )
    member = code.member(step, constructor, **weights)
    ends = sliding.pad if is_transposed else sliding.end_pad(sizes or (1,))
    overhang = tuple(end - pad for end, pad in zip(ends, sliding.pad, strict=True))
    is_plain = sliding.axis == 1 and bool(sizes)
    results = []
    for x, top in zip(inputs, step.tops, strict=True):
        x = x if is_plain else call(f"{x}.reshape", FREE, channels, *(sizes or [1]))
        x = call("F.pad", x, _pads((0,) * len(ends), overhang)) if any(overhang) else x
        results.append(f"{member}({x})" + ("" if is_plain else call(".reshape", *top.shape)))
    return ", ".join(results)


def im2col(code: Code, step: Step, x: str) -> str:
    sliding = Sliding.of(step.param.convolution_param, step.shapes[0])
    pads = _pads(sliding.pad, sliding.end_pad(step.shapes[0][sliding.axis + 1 :]))
    geometry = sliding.axis, sliding.kernel, sliding.stride, pads, sliding.dilation
    return call(code.helper("patches"), x, *geometry)


def _pads(before: tuple[int, ...], after: tuple[int, ...]) -> tuple[int, ...]:
    """As F.pad takes them: from the last axis to the first."""
    return tuple(each for pair in zip(before[::-1], after[::-1], strict=True) for each in pair)


def pooling(code: Code, step: Step, x: str) -> str:
    param, axes = step.param.pooling_param, step.layer(Pooling).axes(step.shapes[0])
    if len(step.tops) > 1 or param.pool == PoolingParameter.STOCHASTIC:
        return _exact_pool(code, x, param.pool, axes, len(step.tops) > 1)
    kind = "MaxPool2d" if param.pool == PoolingParameter.MAX else "AvgPool2d"
    if param.global_pooling:
        return f"{code.member(step, f'nn.Adaptive{kind}(1)')}({x})"
    rounds_up = param.round_mode == PoolingParameter.CEIL
    if any(axis.ends_outside or 2 * axis.pad > axis.kernel for axis in axes):
        return _exact_pool(code, x, param.pool, axes)
    constructor = call(
        f"nn.{kind}",
        brief(tuple(axis.kernel for axis in axes)),
        stride=brief(tuple(axis.stride for axis in axes)),
        padding=brief(tuple(axis.pad for axis in axes), 0),
        ceil_mode=rounds_up or None,
    )
    return f"{code.member(step, constructor)}({x})"


def _exact_pool(
    code: Code, x: str, method: int, axes: tuple[PoolAxis, ...], with_mask: bool = False
) -> str:
    kernel, stride, pad, size = zip(
        *((axis.kernel, axis.stride, axis.pad, axis.pooled) for axis in axes), strict=True
    )
    name = literal(PoolingParameter.PoolMethod.Name(method))
    settings = {"kernel": kernel, "stride": stride, "pad": pad, "size": size}
    return call(code.helper("pool"), x, name, **settings, with_mask=with_mask or None)


def spp(code: Code, step: Step, x: str) -> str:
    grids = [
        _exact_pool(code, x, level.layer_param.pooling_param.pool, level.axes(step.shapes[0]))
        for level in step.layer(SPP).levels(step.shapes[0])
    ]
    if len(grids) == 1:
        return grids[0]
    return f"torch.cat([{', '.join(f'{grid}.flatten(1)' for grid in grids)}], dim=1)"


def lrn(code: Code, step: Step, x: str) -> str:
    param, size = step.param.lrn_param, step.param.lrn_param.local_size
    if step.layer(LRN).across_channels:
        settings = {"alpha": param.alpha, "beta": param.beta, "k": param.k}
        return f"{code.member(step, call('nn.LocalResponseNorm', size, **settings))}({x})"
    energy = call("F.avg_pool2d", f"{x} * {x}", size, stride=1, padding=size // 2)
    return f"{x} / ({linear(energy, param.alpha, 1.0)}) ** {literal(param.beta)}"
