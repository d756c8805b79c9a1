"""The settings in which runs differ."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath

from google.protobuf.message import Message

from netbrew.errors import NetbrewError
from netbrew.prototxt.values import format_float
from netbrew.training.folder import RunFolder

Setting = tuple[str, str]  # a layer's name, or "" for the run as a whole, and a field

_SEED = ("", "random_seed")
_IGNORED = {"net", "train_net", "test_net", "snapshot_prefix", "name", "bottom", "top", "include"}


def read_settings(folder: RunFolder) -> dict[Setting, str]:
    found = {("", "net"): folder.record.net_name}
    with suppress(NetbrewError):
        plan = folder.plan()
        found |= {("", path): text for path, text in _flatten(plan.solver.param)}
        if plan.weights:
            found["", "weights"] = ", ".join(path.name for path in plan.weights)
        layers = plan.net.layers if plan.net else ()
        found["", "layers"] = str(len(layers))
        for layer in reversed(layers):  # of two with one name, the first is the one that trains
            found |= {(layer.param.name, path): text for path, text in _flatten(layer.param)}
    return found


def differing(runs: Sequence[dict[Setting, str]]) -> list[Setting]:
    """A layer counts only among the runs that have it, and the seed only if nothing else does."""
    found = []
    for key in dict.fromkeys(key for run in runs for key in run):
        comparable = (run for run in runs if not key[0] or (key[0], "type") in run)
        if len({run.get(key) for run in comparable}) > 1:
            found.append(key)
    return sorted((key for key in found if key != _SEED), key=lambda key: bool(key[0])) or found


def short_name(setting: Setting) -> str:
    layer, path = setting
    head, _, rest = path.partition(".")
    return f"{layer} {rest if rest and head.endswith('_param') else path}".strip()


def short_field(name: str) -> str:
    """Of a swept field: "conv1.convolution_param.num_output" gives "conv1 num_output"."""
    return re.sub(r"\.\w+_param\.", " ", name)


def _flatten(message: Message, prefix: str = "") -> Iterator[tuple[str, str]]:
    for field, content in message.ListFields():
        if not prefix and (field.name in _IGNORED or field.name.endswith("net_param")):
            continue
        values = list(content) if field.is_repeated else [content]
        if field.message_type is not None:
            for index, value in enumerate(values):
                place = f"[{index}]" if field.is_repeated else ""
                yield from _flatten(value, f"{prefix}{field.name}{place}.")
        elif field.enum_type is not None:
            names = field.enum_type.values_by_number
            yield prefix + field.name, ", ".join(names[value].name for value in values)
        else:
            yield prefix + field.name, ", ".join(map(_text, values))


def _text(value: object) -> str:
    if isinstance(value, str):  # of a path, the end is what tells
        return "/".join(PurePath(value).parts[-2:])
    return format_float(value) if isinstance(value, float) else str(value).lower()
