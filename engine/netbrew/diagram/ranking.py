"""Which row of a layered layout each box goes in. Boxes are numbered in execution order."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_LONGEST_SIDE_BRANCH = 4


class Edge(NamedTuple):
    source: int  # always less than `target`
    target: int
    source_offset: float = 0  # of the edge's end from the middle of its box
    target_offset: float = 0


def rank(count: int, edges: Sequence[Edge]) -> list[int]:
    """Each box's row: the first below all of its sources."""
    rows = [0] * count
    for edge in sorted(edges, key=lambda edge: edge.target):
        rows[edge.target] = max(rows[edge.target], rows[edge.source] + 1)
    return rows


def dead_ends(count: int, edges: Sequence[Edge]) -> dict[int, int]:
    """The boxes that begin a short, plain chain which leads nowhere else, with its length."""
    children, parents = _children(edges), Counter(edge.target for edge in edges)
    lengths: dict[int, int] = {}
    for box in reversed(range(count)):
        if parents[box] == 1 and len(children[box]) <= 1:
            length = 1 + sum(lengths.get(child, _LONGEST_SIDE_BRANCH) for child in children[box])
            if length <= _LONGEST_SIDE_BRANCH:
                lengths[box] = length
    return lengths


def clear_side_branches(rows: list[int], drawn: Sequence[Edge], edges: Sequence[Edge]) -> list[int]:
    """Lowers each fork of a trunk below the side branches of the fork before it.

    Branches can then stand above one another. Side by side, they would push the trunk askew.
    """
    children, dead = _children(drawn), dead_ends(len(rows), drawn)
    drops = {box: [(child, 1) for child in found] for box, found in _children(edges).items()}
    for box, found in list(children.items()):
        onward = [child for child in found if child not in dead]
        if len(onward) == 1 and len(found) > 2:
            fork = onward[0]
            while len(children[fork]) == 1:
                fork = children[fork][0]
            drops[box].append((fork, max(dead.get(child, 0) for child in found)))
    rows = list(rows)
    for box in sorted(drops):
        for lower, drop in drops[box]:
            rows[lower] = max(rows[lower], rows[box] + drop)
    return rows


def _children(edges: Sequence[Edge]) -> defaultdict[int, list[int]]:
    children = defaultdict(list)
    for edge in edges:
        children[edge.source].append(edge.target)
    return children
