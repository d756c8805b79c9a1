"""Field paths such as "param[0].lr_mult", and where they lead in a file's own spelling."""

from __future__ import annotations

import re
from typing import NamedTuple

from netbrew.errors import NetbrewError
from netbrew.prototxt import legacy
from netbrew.prototxt.syntax import Node, shorten

_STEP = re.compile(r"([A-Za-z_]\w*)(?:\[([0-9]{1,9})\])?")


class PathStep(NamedTuple):
    name: str
    position: int | None = None


def split(path: str) -> list[PathStep]:
    steps = []
    for part in path.split("."):
        found = _STEP.fullmatch(part)
        if not found:
            raise NetbrewError(
                f'"{shorten(path, 80)}" is not the path of a field. '
                'Write it like "convolution_param.num_output" or "bottom[1]".'
            )
        steps.append(PathStep(found[1], None if found[2] is None else int(found[2])))
    return steps


def follow(node: Node, steps: list[PathStep]) -> list[Node]:
    """The node at each step, for as far as the file has them."""
    trail = []
    for name, position in steps:
        matches = node.named(name)
        if (position or 0) >= len(matches):
            break
        node = matches[position or 0]
        trail.append(node)
    return trail


def has(node: Node, *names: str) -> bool:
    return len(follow(node, [PathStep(name) for name in names])) == len(names)


def as_written(block: Node, steps: list[PathStep]) -> list[PathStep]:
    """Today's path of a field, turned into the older one if that is what `block` uses."""
    names = [step.name for step in steps]
    if len(steps) == 2:
        outer, inner = names
        if block.name == "layers" and outer == "param" and inner in legacy.V1_PARAM_LISTS:
            return [PathStep(legacy.V1_PARAM_LISTS[inner], steps[0].position or 0)]
        if (
            block.name == "layers"
            and outer == "transform_param"
            and inner in legacy.TRANSFORM_FIELDS
        ):
            for home in legacy.TRANSFORM_HOMES.values():
                if has(block, home, inner):
                    return [PathStep(home), steps[1]]
        if inner == "round_mode" and has(block, outer, "ceil_mode") and not has(block, *names):
            return [steps[0], PathStep("ceil_mode")]
    if names == ["type"] and has(block, "solver_type") and not has(block, "type"):
        return [PathStep("solver_type")]
    return steps
