"""Convolution with any number of axes, groups, strides and dilations, and its gradients.

Arrays are float32 and contiguous: inputs (batch, inputs, ...), outputs (batch, outputs, ...) and
weights (outputs, inputs / groups, ...). A deconvolution is the same run in `reverse`, from the
convolution's outputs to its inputs.
"""

from __future__ import annotations

import math
from functools import lru_cache

from netbrew.jit import thread_count
from netbrew.kernels.products import machine, planning, schedule
from netbrew.kernels.products.costs import MOST_WEIGHTS
from netbrew.kernels.products.geometry import Axis, ConvolutionPass, Geometry
from netbrew.kernels.products.machine import Floats, check_sizes
from netbrew.kernels.products.program import Program
from netbrew.kernels.products.schedule import MOST_PARTS

__all__ = ["Axis", "Geometry", "backward", "forward", "most_scratch"]

_PLANS_KEPT = 512


def forward(
    geometry: Geometry,
    bottom: Floats,
    weights: Floats,
    bias: Floats | None,
    top: Floats,
    *,
    reverse: bool = False,
) -> None:
    """Overwrites `top`."""
    _run(
        ConvolutionPass(geometry, reverse, bias=bias is not None),
        bottom,
        weights,
        bias=bias,
        target=top,
    )


def backward(
    geometry: Geometry,
    bottom: Floats,
    weights: Floats,
    top_diff: Floats,
    bottom_diff: Floats | None,
    weight_diff: Floats | None,
    *,
    reverse: bool = False,
) -> None:
    """Overwrites `bottom_diff` and adds to `weight_diff`. Either may be None, if not wanted."""
    both = bottom_diff is not None and weight_diff is not None
    if both and _better_together(geometry, reverse, thread_count()):
        conv = ConvolutionPass(geometry, not reverse, gradient=True)
        _run(conv, top_diff, weights, None, bottom_diff, bottom, weight_diff)
        return
    if weight_diff is not None:
        # From the convolution's inputs, where a stride needs no phases.
        inputs, outputs = (top_diff, bottom) if reverse else (bottom, top_diff)
        conv = ConvolutionPass(geometry, values=False, gradient=True)
        _run(conv, inputs, weights, target_diff=outputs, weight_diff=weight_diff)
    if bottom_diff is not None:
        _run(ConvolutionPass(geometry, not reverse), top_diff, weights, target=bottom_diff)


def most_scratch(weights: int, values: int) -> int:
    """About the most floats that a layer's passes use beside its weights and its blobs' values."""
    packed = min(3 * values, 2 * MOST_WEIGHTS) + (MOST_PARTS + 4) * min(weights, MOST_WEIGHTS)
    return thread_count() * packed


def _run(
    conv: ConvolutionPass,
    source: Floats,
    weights: Floats,
    bias: Floats | None = None,
    target: Floats | None = None,
    target_diff: Floats | None = None,
    weight_diff: Floats | None = None,
) -> None:
    batch, groups = conv.geometry.batch, conv.geometry.groups
    check_sizes(batch * groups * conv.sources * math.prod(conv.source_shape), source)
    check_sizes(batch * groups * conv.targets * math.prod(conv.target_shape), target, target_diff)
    check_sizes(groups * conv.sources * conv.targets * conv.taps, weights, weight_diff)
    check_sizes(groups * conv.targets, bias)
    if _has_cells(conv):
        plan = _program(conv, thread_count())
        machine.run(plan, source, weights, bias, target, target_diff, weight_diff)


def _has_cells(conv: ConvolutionPass) -> bool:
    return all((conv.geometry.batch, conv.targets, *conv.target_shape))


@lru_cache(_PLANS_KEPT)
def _program(conv: ConvolutionPass, threads: int) -> Program:
    chosen, _ = schedule.choose(conv, threads)
    return planning.plan(conv, chosen, schedule.parts_for(conv, chosen, threads))


@lru_cache(_PLANS_KEPT)
def _better_together(geometry: Geometry, reverse: bool, threads: int) -> bool:
    """Both gradients in one pass pack the top diff once, but also compute its padded border."""
    passes = (
        ConvolutionPass(geometry, not reverse, gradient=True),
        ConvolutionPass(geometry, not reverse),
        ConvolutionPass(geometry, values=False, gradient=True),
    )
    if not all(map(_has_cells, passes)):
        return False
    together, *apart = (schedule.choose(conv, threads)[1] for conv in passes)
    return together < sum(apart)
