"""A solver or net as a tree of the members that Caffe's source gives it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from netbrew.blob import Blob, format_shape
from netbrew.inspection.indices import Array
from netbrew.net.net import Net
from netbrew.net.nodes import Node
from netbrew.solver.solver import Solver
from netbrew.util.wording import format_number, plural

Path = tuple[int, ...]  # a child's number at each level


@dataclass(frozen=True)
class Member:
    """One row of the tree. It holds no array, so it may cross threads: see `copy_arrays`."""

    name: str
    value: str
    memory: int | None  # bytes
    is_array: bool
    children: tuple[Member, ...]


@dataclass(frozen=True)
class _Entry:
    name: str
    thing: object
    label: str = ""


def describe(root: Solver | Net) -> tuple[Member, ...]:
    names = _blob_names(root)
    return tuple(_member(entry, names) for entry in _children(root))


def copy_arrays(root: Solver | Net, path: Path) -> tuple[Array, Array | None]:
    """The data, and the diff if it is a blob, as they stand in memory."""
    thing: object = root
    for number in path:
        thing = list(_children(thing))[number].thing
    if isinstance(thing, Blob):
        return thing.data.copy(), thing.diff.copy()
    return np.array(thing), None


def _member(entry: _Entry, names: dict[int, str]) -> Member:
    thing = entry.thing
    if isinstance(thing, Blob | np.ndarray):
        label = entry.label or names.get(id(thing), "")
        text = f"{label}  {format_shape(thing.shape)}".strip()
        return Member(entry.name, text, thing.nbytes, True, ())
    children = tuple(_member(child, names) for child in _children(thing))
    memory = None
    if isinstance(thing, Node):
        text = f"{thing.layer.name}  {thing.layer.layer_param.type}"
        text += "" if thing.definition else ", inserted"
        memory = sum(blob.nbytes for blob in thing.layer.blobs) or None
    elif isinstance(thing, Net):
        text = thing.name
    elif children:
        text = entry.label or plural(len(children), "item")
        if all(child.is_array for child in children):
            memory = sum(child.memory or 0 for child in children)
    else:
        text = f"{entry.label}  {_plain(thing)}".strip()
    return Member(entry.name, text, memory, False, children)


def _plain(thing: object) -> str:
    if isinstance(thing, bool | np.bool_):
        return str(thing).lower()
    if isinstance(thing, float | np.floating):
        return format_number(float(thing), 6)
    if isinstance(thing, list | tuple):
        return f"[{', '.join(map(_plain, thing))}]"
    return str(thing)


def _children(thing: object) -> Iterator[_Entry]:
    if isinstance(thing, Solver):
        owners = [f"{each.layer_name} {each.role}" for each in thing.net.parameters]
        yield _Entry("iter_", thing.iter)
        yield _Entry("GetLearningRate()", thing.rate)
        yield _Entry("history_", _labelled(thing.history, owners))
        yield _Entry("net_", thing.net)
        yield _Entry("test_nets_", thing.test_nets)
    elif isinstance(thing, Net):
        yield from _net_members(thing)
    elif isinstance(thing, Node):
        layer = thing.layer
        yield _Entry("blobs_", list(layer.blobs))
        yield _Entry("param_propagate_down_", layer.param_propagate_down)
        yield _Entry("loss_", layer.loss_weights)
        yield _Entry("layer_need_backward_", thing.need_backward)
        yield _Entry("bottom_need_backward_", thing.propagate_down)
        yield from (_Entry(name, member) for name, member in layer.internals().items())
    elif isinstance(thing, list | tuple):
        for number, item in enumerate(thing):
            if isinstance(item, _Entry):
                yield item
            elif isinstance(item, Blob | Net | Node | np.ndarray):
                yield _Entry(f"[{number}]", item)


def _net_members(net: Net) -> Iterator[_Entry]:
    layers = [node.layer.name for node in net.nodes]
    yield _Entry("layers_", net.nodes)
    yield _Entry("blobs_", list({id(b): b for node in net.nodes for b in node.top}.values()))
    yield _Entry("bottom_vecs_", _labelled([node.bottom for node in net.nodes], layers))
    yield _Entry("top_vecs_", _labelled([node.top for node in net.nodes], layers))
    yield _Entry("params_", [blob for node in net.nodes for blob in node.layer.blobs])
    yield _Entry("learnable_params_", [parameter.blob for parameter in net.parameters])


def _labelled(things: Sequence[object], labels: Sequence[str]) -> list[_Entry]:
    return [_Entry(f"[{n}]", thing, labels[n % len(labels)]) for n, thing in enumerate(things)]


def _blob_names(root: Solver | Net) -> dict[int, str]:
    names: dict[int, str] = {}
    for net in (root.net, *root.test_nets) if isinstance(root, Solver) else (root,):
        for node in net.nodes:
            names.update(zip(map(id, node.top), node.top_names, strict=True))
            roles = node.layer.learnables([blob.shape for blob in node.bottom])
            for blob, learnable in zip(node.layer.blobs, roles, strict=False):
                names[id(blob)] = f"{node.layer.name} {learnable.role}"
    return names
