"""Records a first pass of a net that is not training, for the inspector to replay."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from netbrew.analysis.net import analyse
from netbrew.errors import Problem, errors_among
from netbrew.inspection.pass_record import PassRecord
from netbrew.inspection.recording import record_of
from netbrew.inspection.stand_ins import fed_definition
from netbrew.inspection.wiring import NodeTop, Wiring, feeds_only_indices, wiring_of
from netbrew.layers.registry import is_a
from netbrew.net.net import Net
from netbrew.prototxt.definition import NetDefinition

_COSTLY = 10**9  # multiply-adds a pass, above which one made-up sample is enough


def first_pass(
    definition: NetDefinition,
    phase: int,
    title: str,
    *,
    seed: int = 0,
    allow_python: bool = False,
    load_weights: Callable[[Net], object] | None = None,
) -> PassRecord:
    """A net outside any run, on its first batch. Input layers get random whole numbers."""
    definition, blocking_problem = _runnable_part(definition, phase)
    net = Net.build(definition, phase, seed=seed, allow_python=allow_python, forward_only=True)
    with closing(net):
        if load_weights is not None:
            load_weights(net)
        wiring, made_up = wiring_of(net), False
        for index, info in enumerate(wiring):
            if is_a(info.type, "Input", "MemoryData"):
                _make_up(net, wiring, index)
                made_up = True
            elif info.is_source:
                net.executor.forward(index, index + 1)
        learned = [each.blob.data for each in net.parameters if each.blob.data.ndim > 1]
        blank = learned and load_weights is None and not any(each.any() for each in learned)
        record = record_of(net, wiring, "All weights are 0: load a caffemodel" if blank else title)
        costly = sum(report.multiply_adds for report in net.analysis.layers) > _COSTLY
    setup = replace(record.setup, force_backward=True)
    record = replace(record, setup=setup, made_up=made_up, blocking_problem=blocking_problem)
    if made_up and costly and record.batch_size > 1:
        alone = replace(record, inputs=record.sample(0))
        if not errors_among(analyse(fed_definition(setup, alone.input_shapes), phase).problems):
            return alone
    return record


def _make_up(net: Net, wiring: Wiring, index: int) -> None:
    """Fills an input with random digits. Labels and other indices stay 0, always in range."""
    chance = np.random.default_rng([net.seed, index])
    for top, blob in enumerate(net.nodes[index].top):
        is_index = feeds_only_indices(wiring, NodeTop(index, top))
        blob.data[...] = chance.integers(0, 1 if is_index else 10, blob.shape)


def _runnable_part(definition: NetDefinition, phase: int) -> tuple[NetDefinition, Problem | None]:
    """The net without the layers that have errors and those that need them, and one error."""
    analysis = analyse(definition, phase)
    reports, spoiled = analysis.layers, analysis.cannot_run
    errors = errors_among(problem for report in reports for problem in report.problems)
    if not errors or len(spoiled) == len(reports):
        return definition, None
    gone = {reports[position].definition for position in spoiled}
    indexes = {layer.index for layer in gone} - {None}
    layers = tuple(layer for layer in definition.layers if layer not in gone)
    problems = tuple(each for each in definition.problems if each.layer_index not in indexes)
    return replace(definition, layers=layers, problems=problems), errors[0]
