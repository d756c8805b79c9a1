"""Every value that each blob takes in one pass of a model."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from netbrew.analysis.net import analyse
from netbrew.blob import Floats
from netbrew.model.embedded_net import match
from netbrew.model.model import Model
from netbrew.net.nodes import input_blob


class Traced(NamedTuple):
    blob: str
    layer: str
    values: Floats


def trace(
    model: Model, inputs: Mapping[str, Floats], *, as_far_as_fits: bool = False
) -> list[Traced]:
    """With `as_far_as_fits` it stops before a layer that cannot run or whose weights do not fit."""
    definition = model.deploy.definition
    if as_far_as_fits:
        analysis = analyse(definition)
        misfits = {each.layer for each in match(analysis, model.weights()).mismatched}
        stuck = (r.position for r in analysis.layers if r.name in misfits)
        end = min((*stuck, *analysis.cannot_run), default=None)
        definition = replace(definition, layers=definition.layers[:end])
    found = []
    with closing(model.open_net(definition)) as net:
        for name, values in inputs.items():
            blob = input_blob(net.nodes, name)
            blob.reshape(*values.shape)
            blob.data = values
        for place, node in enumerate(net.nodes):
            net.executor.forward(place, place + 1)
            if (own := node.definition) is not None:
                for name, top in zip(own.param.top, node.top, strict=False):
                    found.append(Traced(name, own.param.name, top.data.copy()))
    return found
