"""Finds a net's repeated blocks, and the stages that runs of them make."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.diagram.annotations import Group
from netbrew.diagram.arranging import arrange
from netbrew.diagram.graph import GraphNode, NetGraph, Port
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.identity import layer_keys

Block = list[GraphNode]  # neighbours on the trunk

_LONGEST_PERIOD = 12
_DASH = " – "
_NUMBERED = re.compile(r"\D*\d*")


def repeated_groups(analysis: NetAnalysis) -> list[Group]:
    """Each repeated block, and each run of like blocks that work at one picture size."""
    graph = NetGraph(analysis)
    arrange(graph)  # which tells the long wires that gather results from the others
    blocks = _with_periods(_only_repeated(_by_folder(_between_cuts(_trunk(graph)))))
    found = [(_name_of(block), block) for block in blocks if len(block) > 1]
    for _, alike in itertools.groupby(blocks, _stage_of):
        if len(stage := list(alike)) > 1:
            name = _range(_name_of(stage[0]), _name_of(stage[-1]))
            found.append((name, [node for block in stage for node in block]))
    keys = _keys_by_name(analysis.net)
    groups = []
    for name, nodes in found:
        names = (report.name for node in nodes for report in node.reports)
        groups.append(Group(name, frozenset().union(*map(keys.__getitem__, names))))
    return list({group.layers: group for group in groups}.values())


def group_of(analysis: NetAnalysis, reports: Sequence[LayerReport]) -> Group:
    """It takes in their namesakes in the other phase, and is named by what their names share."""
    keys, names = layer_keys(analysis.net), {report.name for report in reports}
    indexes = [report.definition.index for report in reports] + [
        layer.index
        for layer in analysis.net.layers
        if layer.param.name in names and analysis.report_at(layer.index) is None
    ]
    return Group(
        _common_name([each.name for each in reports]), frozenset(map(keys.__getitem__, indexes))
    )


def _keys_by_name(net: NetDefinition) -> dict[str, set[str]]:
    keys, found = layer_keys(net), dict[str, set[str]]()
    for layer in net.layers:
        found.setdefault(layer.param.name, set()).add(keys[layer.index])
    return found


def _inputs(node: GraphNode) -> list[Port]:
    return [wire.source for port in node.bottoms for wire in port.wires if not wire.is_stub]


def _trunk(graph: NetGraph) -> list[GraphNode]:
    """What the deepest node depends on, which leaves out data layers and side heads."""
    depths: dict[GraphNode, int] = {}
    for node in graph.nodes:
        depths[node] = 1 + max((depths[top.node] for top in _inputs(node)), default=0)
    wanted = {max(depths, key=depths.__getitem__)} if depths else set()
    for node in reversed(graph.nodes):
        if node in wanted:
            wanted.update(top.node for top in _inputs(node))
    return [node for node in graph.nodes if node in wanted and node.bottoms]


def _between_cuts(trunk: list[GraphNode]) -> Iterator[Block]:
    """Cuts the trunk wherever all that is still needed comes from one node."""
    last_read = {top.node: place for place, node in enumerate(trunk) for top in _inputs(node)}
    block: Block = []
    first_inputs = _inputs(trunk[0]) if trunk else []
    readers = {wire.target.node for top in first_inputs for wire in top.wires}
    # The data itself may be the first block's shortcut.
    near = enumerate(trunk[:_LONGEST_PERIOD])
    needed_until = max((place for place, node in near if node in readers), default=0)
    for place, node in enumerate(trunk):
        block.append(node)
        if needed_until <= place:
            yield block
            block = []
        needed_until = max(needed_until, last_read.get(node, 0))


def _by_folder(blocks: Iterable[Block]) -> Iterator[Block]:
    """Authors mark what belongs together, as in "fire2/squeeze" and "fire2/expand"."""
    for folder, run in itertools.groupby(blocks, lambda block: _folder(block[0].head.name)):
        if folder:
            yield [node for block in run for node in block]
        else:
            yield from run


def _only_repeated(blocks: Iterable[Block]) -> list[Block]:
    """A block that has no like, such as the whole of a U-Net, falls apart into its nodes."""
    blocks = list(blocks)
    counts = Counter(_types(block) for block in blocks if len(block) > 1)
    kept: list[Block] = []
    for block in blocks:
        is_marked = all(_folder(node.head.name) for node in block)
        kept += [block] if is_marked or counts[_types(block)] > 1 else [[node] for node in block]
    return kept


def _with_periods(blocks: list[Block]) -> list[Block]:
    """Joins plain nodes that come round again, as in convolution, pooling, convolution, pooling."""
    kinds: list[Hashable] = [_types(each) if len(each) == 1 else id(each) for each in blocks]
    joined, start = [], 0
    while start < len(blocks):
        period, turns = 1, 1
        for length in range(1, _LONGEST_PERIOD + 1):
            pattern, count = kinds[start : start + length], 1
            while kinds[start + count * length : start + (count + 1) * length] == pattern:
                count += 1
            if count > 1 and length * count > period * turns:
                period, turns = length, count
        for _ in range(turns):
            joined.append([node for block in blocks[start : start + period] for node in block])
            start += period
    return joined


def _types(block: Block) -> frozenset[str]:
    """Not their numbers, so that a residual block with a projection is like one without."""
    return frozenset(report.param.type for node in block for report in node.reports)


def _stage_of(block: Block) -> Hashable:
    shape = next(iter(block[-1].reports[-1].top_shapes), None)
    if shape is not None:
        return _types(block), shape[2:]
    return _types(block), _NUMBERED.findall(block[0].head.name)[0]  # as "res3" in "res3a"


def _folder(name: str) -> str:
    return name.partition("/")[0] if "/" in name else ""


def _name_of(block: Block) -> str:
    return _folder(block[0].head.name) or _common_name([node.head.name for node in block])


def _common_name(names: Sequence[str]) -> str:
    shared = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    start = "".join(letters[0] for letters in shared).rstrip("_/-. ")
    ends_a_word = not any(name[len(start) :][:1].isalnum() for name in names)
    return start if start and ends_a_word else _range(names[0], names[-1])


def _range(first: str, last: str) -> str:
    return _DASH.join(dict.fromkeys([first.partition(_DASH)[0], last.rpartition(_DASH)[2]]))
