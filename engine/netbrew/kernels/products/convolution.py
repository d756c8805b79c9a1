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
from netbrew.kernels.products.machine import Floats, check_sizes
from netbrew.kernels.products.program import Program
from netbrew.kernels.products.sweep import Axis, Geometry, Sweep

__all__ = ["Axis", "Geometry", "backward", "forward"]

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
    _run(Sweep(geometry, reverse, bias=bias is not None), bottom, weights, bias=bias, target=top)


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
        sweep = Sweep(geometry, not reverse, gradient=True)
        _run(sweep, top_diff, weights, None, bottom_diff, bottom, weight_diff)
        return
    if weight_diff is not None:
        # From the convolution's inputs, where a stride needs no phases.
        inputs, outputs = (top_diff, bottom) if reverse else (bottom, top_diff)
        sweep = Sweep(geometry, values=False, gradient=True)
        _run(sweep, inputs, weights, target_diff=outputs, weight_diff=weight_diff)
    if bottom_diff is not None:
        _run(Sweep(geometry, not reverse), top_diff, weights, target=bottom_diff)


def _run(
    sweep: Sweep,
    source: Floats,
    weights: Floats,
    bias: Floats | None = None,
    target: Floats | None = None,
    target_diff: Floats | None = None,
    weight_diff: Floats | None = None,
) -> None:
    batch, groups = sweep.geometry.batch, sweep.geometry.groups
    check_sizes(batch * groups * sweep.sources * math.prod(sweep.source_shape), source)
    check_sizes(batch * groups * sweep.targets * math.prod(sweep.target_shape), target, target_diff)
    check_sizes(groups * sweep.sources * sweep.targets * sweep.taps, weights, weight_diff)
    check_sizes(groups * sweep.targets, bias)
    if _has_cells(sweep):
        plan = _program(sweep, thread_count())
        machine.run(plan, source, weights, bias, target, target_diff, weight_diff)


def _has_cells(sweep: Sweep) -> bool:
    return all((sweep.geometry.batch, sweep.targets, *sweep.target_shape))


@lru_cache(_PLANS_KEPT)
def _program(sweep: Sweep, threads: int) -> Program:
    return planning.plan(sweep, schedule.choose(sweep, threads)[0], threads)


@lru_cache(_PLANS_KEPT)
def _better_together(geometry: Geometry, reverse: bool, threads: int) -> bool:
    """One sweep packs less, but two do no work for cells that a full convolution would add."""
    sweeps = (
        Sweep(geometry, not reverse, gradient=True),
        Sweep(geometry, not reverse),
        Sweep(geometry, values=False, gradient=True),
    )
    if not all(map(_has_cells, sweeps)):
        return False
    together, *apart = (schedule.choose(sweep, threads)[1] for sweep in sweeps)
    return together < sum(apart)
